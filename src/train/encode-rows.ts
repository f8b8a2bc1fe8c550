// From a run's examples to its rows of tokens. A row that cannot be encoded is set aside, with the reason.
import { MeritError } from "../core/errors.ts";
import { type Example, repliesOf, type Reply, replyOf } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import { Pacer } from "../core/pacer.ts";
import { wholePromptKey } from "../data/grouping.ts";
import { createPromptEncoder } from "../hub/prompt-encoder.ts";
import { promptBudget } from "../hub/text-encoder.ts";
import type { Encoded, ExchangeEncoder } from "../hub/types.ts";
import type { Exchange } from "../rewards/reward.ts";
import { type ObjectiveName, OBJECTIVES } from "./objectives/index.ts";
import type { Row } from "./objectives/objective.ts";
import type { PreparedRun, RunRequest, SetAsideRow } from "./prepare.ts";

/** An example's sequences, or none if it adds nothing. */
type ExampleEncoder = (example: Example, set: SetAsideRow["set"]) => Encoded[];

/** Each turn is a sequence of its own, as a template may rewrite earlier turns; the forest shares the rest. */
function exchangesOf(example: Example, everyTurn = false): Exchange<Reply>[] {
  const { prompt } = example;
  const turns = everyTurn && example.kind === "demonstration" ? prompt : [];
  const earlier = turns.flatMap((message, at) =>
    message.role === "assistant" &&
    message.weight !== 0 &&
    prompt.slice(0, at).some((turn) => turn.role === "user")
      ? { prompt: prompt.slice(0, at), response: replyOf([message]) }
      : [],
  );
  return [...earlier, ...repliesOf(example).map((response) => ({ prompt, response }))];
}

function distinctPrompts({ model, settings }: RunRequest, { encoding }: ExchangeEncoder): ExampleEncoder {
  const encoder = createPromptEncoder(model, { ...encoding, maxLength: promptBudget(encoding) });
  const seen = { train: new Set<number>(), validation: new Set<number>() };
  return (example, set) => {
    const key = wholePromptKey(example);
    if (seen[set].has(key)) return [];
    seen[set].add(key);
    try {
      const { ids, shortened } = encoder.encode(example.prompt, settings.maxNewTokens);
      return [{ sequence: { ids }, shortened }];
    } catch (error) {
      if (error instanceof MeritError) return [{ reason: error.message }];
      throw error;
    }
  };
}

function exampleEncoder(request: RunRequest, name: ObjectiveName, encoder: ExchangeEncoder): ExampleEncoder {
  const objective = OBJECTIVES[name];
  if (objective.hasRollouts) return distinctPrompts(request, encoder);
  const encode = objective.trains === "policy" ? encoder.encodeTargets : encoder.encode;
  return (example) =>
    exchangesOf(example, request.everyTurn).map(({ prompt, response }) => encode(prompt, response));
}

/** `rows` has a place for each training example, and then each validation example. */
export async function encodeRows(
  request: RunRequest,
  objective: ObjectiveName,
  encoder: ExchangeEncoder,
  job: JobOptions,
): Promise<Pick<PreparedRun, "setAside" | "shortened"> & { rows: (Row | undefined)[] }> {
  const examples = request.examples.concat(request.validation ?? []);
  const rows = examples.map((): Row | undefined => undefined);
  const setAside: SetAsideRow[] = [];
  let shortened = 0;
  const { targetOf } = OBJECTIVES[objective];
  const encode = exampleEncoder(request, objective, encoder);
  const pacer = new Pacer(job);
  for (const [index, example] of examples.entries()) {
    if (pacer.due) await pacer.pause({ label: "Tokenizing", done: index, total: examples.length });
    const past = index - request.examples.length;
    const place =
      past < 0 ? ({ set: "train", index } as const) : ({ set: "validation", index: past } as const);
    const sides = encode(example, place.set);
    const error = sides.find((side) => side.sequence === undefined);
    if (error) setAside.push({ ...place, reason: error.reason });
    if (error || sides.length === 0) continue;
    if (sides.some((side) => side.sequence && side.shortened)) shortened++;
    const sequences = sides.flatMap((side) => side.sequence ?? []);
    rows[index] = { example, sequences, target: targetOf?.(example, request.settings) ?? 0 };
  }
  return { rows, setAside, shortened };
}
