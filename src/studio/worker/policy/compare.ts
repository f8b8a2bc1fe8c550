// A policy's answers beside those of the policy that it started as, drawn with the same random numbers.
import type { Message } from "../../../core/example.ts";
import type { Reward } from "../../../core/reward.ts";
import { splitByPrompt } from "../../../data/split.ts";
import { RunInputs } from "../../../runs/inputs.ts";
import type { StoredRun } from "../../../runs/stored-run.ts";
import { distinctPrompts } from "../../../sample/bulk.ts";
import type { Policy } from "../../../sample/policy.ts";
import { openAdapter } from "../model/adapters.ts";
import { chosenReward } from "../choices.ts";
import { type Job, runJob } from "../jobs.ts";
import { refuseDuringRun } from "../model/choose.ts";
import { openReward } from "../model/rewards.ts";
import { castOf, heldUnder } from "../runs/list.ts";
import type { Answer, Comparison } from "../runs/state.ts";
import { enginePolicyOf, openJudge } from "../best-of/samplers.ts";
import { readSample } from "../data/side-files.ts";
import { studio } from "../state.ts";

const PROMPTS_A_TURN = 4;
const MOST_ROWS = 12;
const SAMPLING = { n: 1, temperature: 1, topP: 1, topK: 0, maxNewTokens: 64, stop: [] };

let turn = 0;

/** The run's held-out prompts if it has any, else its others, else the sample's. */
async function examplePrompts(stored: StoredRun | undefined, job: Job): Promise<Message[][]> {
  if (!stored) return distinctPrompts(await readSample("prompts", job));
  const inputs = await RunInputs.open(stored.store);
  const examples = (await inputs.rows("examples"))!;
  const heldOut =
    (await inputs.rows("validation")) ??
    splitByPrompt(examples, stored.record.settings.valFraction ?? 0).validation.map((row) => examples[row]);
  return distinctPrompts(heldOut.length > 0 ? heldOut : examples);
}

async function compare(
  id: string,
  prompts: Message[][],
  earlier: Comparison["rows"],
  job: Job,
): Promise<void> {
  refuseDuringRun();
  const stored = heldUnder(id).run?.stored;
  const trained = await openAdapter(id, job);
  const start = stored && (await (await RunInputs.open(stored.store)).adapter("start"));
  const startName = castOf(id).start ?? (start ? "the starting adapter" : undefined);
  const before = await enginePolicyOf({ model: trained.model, adapter: start }, startName, job);
  const after = await enginePolicyOf(trained, undefined, job);
  const entry = chosenReward(studio.getState());
  const reward = entry && (await openReward(entry, job));
  const judge = reward && (await openJudge(job));
  const { maxNewTokens } = stored?.record.settings ?? SAMPLING;
  const { signal } = job;

  async function answer(policy: Policy, prompt: Message[], seed: number): Promise<Answer> {
    const [{ text, truncated }] = await policy.generate(
      prompt,
      { ...SAMPLING, maxNewTokens, seed },
      { signal },
    );
    const scoreBy = async (scorer?: Reward): Promise<number | undefined> =>
      (await scorer?.score([{ prompt, response: text }], { signal }))?.[0].score;
    return { text, truncated, reward: await scoreBy(reward), judge: await scoreBy(judge) };
  }

  const cast = { start: before.name, reward: reward?.name, judge: judge?.name };
  const rows: Comparison["rows"] = [];
  for (const prompt of prompts) {
    job.onProgress({ label: "Writing answers", done: rows.length, total: prompts.length });
    const seed = turn++;
    rows.push({
      prompt,
      before: await answer(before, prompt, seed),
      after: await answer(after, prompt, seed),
    });
    studio.setState({ comparison: { id, cast, rows: [...rows, ...earlier].slice(0, MOST_ROWS) } });
  }
}

function comparing(work: (job: Job) => Promise<void>): Promise<void> {
  return runJob(
    { channel: "compare", label: "Opening the policies", failure: "Could not compare the answers" },
    work,
  );
}

export function compareAnswers(id: string): Promise<void> {
  return comparing(async (job) => {
    const all = await examplePrompts(heldUnder(id).run?.stored, job);
    const prompts = Array.from(
      { length: Math.min(PROMPTS_A_TURN, all.length) },
      (_, at) => all[(turn + at) % all.length],
    );
    await compare(id, prompts, [], job);
  });
}

export function compareOn(id: string, prompt: Message[]): Promise<void> {
  const { comparison } = studio.getState();
  return comparing((job) => compare(id, [prompt], comparison?.id === id ? comparison.rows : [], job));
}
