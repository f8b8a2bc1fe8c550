// What a new run is given, gathered from the studio's current choices.
import { MeritError } from "../../../core/errors.ts";
import type { Example } from "../../../core/example.ts";
import { formatCount } from "../../../core/format.ts";
import { promptKey } from "../../../data/grouping.ts";
import { quantizationOf } from "../../../hub/types.ts";
import type { RunRequest } from "../../../train/prepare.ts";
import { joinablePicks } from "../data/picks.ts";
import { nameOfTable, readSample } from "../data/side-files.ts";
import type { Job } from "../jobs.ts";
import { isBase, openAdapter } from "../model/adapters.ts";
import { encodingChosenFor } from "../model/encoding.ts";
import { POLICY_SAMPLES, policySource, startingPolicy } from "../policy/choices.ts";
import { withQuantization, type OpenModel, splitExamples, type Session } from "../session.ts";
import { promptsSeenBy } from "./seen-prompts.ts";
import { type Form, type PolicyObjective, settingsOf, textsIn } from "./settings-form.ts";

export interface GatheredRun {
  model: OpenModel;
  inputs: RunRequest;
  /** The names of the data and of the starting adapter. */
  data: string;
  startName?: string;
  /** The prompts that the starting adapter was trained on. */
  seen: Set<number>;
}

type Rows = Pick<RunRequest, "examples" | "validation" | "everyTurn"> & { data: string };

async function rewardRun(session: Session, job: Job): Promise<GatheredRun> {
  const { model } = session;
  const {
    settings,
    continueFromAdapter,
    adapter: shown,
    adapters,
    model: chosen,
    choices,
    picks,
  } = session.state;
  const { train, validation } = splitExamples(session);
  if (!model || !chosen || train.length === 0) throw new MeritError("A run needs data and a model.");
  if (train[0].kind === "demonstration")
    throw new MeritError("These rows have no labels. A reward model needs scored or compared responses.");
  const candidates = [
    continueFromAdapter ? shown : undefined,
    adapters.find(({ id }) => id === choices.rewardStart),
  ];
  const adapter = candidates.find((each) => each?.base === model.choice.name);
  const continues = adapter !== undefined;
  const start = continues ? await openAdapter(session, adapter.id, job) : undefined;
  if (start && !isBase(model.choice, start.model.choice)) {
    throw new MeritError(
      `${adapter?.name} was trained on another copy of ${model.choice.name}. To start from it on this one, ` +
        "download it and import it again.",
    );
  }
  // A policy has seen no labels.
  const seen = adapter?.hasHead ? await promptsSeenBy(session, adapter.id) : new Set<number>();
  const isUsersOwn = seen.size === 0 || session.data?.validation;
  const joined = choices.usePicks ? joinablePicks(picks.pairs, { train, validation }) : [];
  return {
    model,
    seen,
    data:
      nameOfTable(session.data!.table) +
      (joined.length > 0 ? `, with ${formatCount(joined.length, "pick")}` : ""),
    startName: continues ? adapter.name : undefined,
    inputs: {
      model: model.files,
      examples: joined.length > 0 ? [...train, ...joined] : train,
      validation: isUsersOwn ? validation : validation.filter((row) => !seen.has(promptKey(row))),
      settings: settingsOf(settings),
      template: chosen.template,
      templateVars: chosen.templateVars,
      start: start?.adapter,
    },
  };
}

async function policyRows(session: Session, objective: PolicyObjective, job: Job): Promise<Rows> {
  const source = policySource(session.state);
  if (source === "sample") {
    const sample = POLICY_SAMPLES[objective];
    return { examples: await readSample(session, sample, job), data: `${sample}.jsonl` };
  }
  const { table, dataset } = source === "file" ? session.sideFiles.policyData! : session.data!;
  const { train, validation } = splitExamples(session);
  const hasOwnShare = Boolean(textsIn(session.state, objective).valFraction?.trim());
  const splitsItself = source === "file" || (hasOwnShare && !session.data!.validation);
  return {
    ...(splitsItself ? { examples: dataset!.examples } : { examples: train, validation }),
    everyTurn: dataset!.mapping.kind === "demonstration" && dataset!.mapping.response === undefined,
    data: nameOfTable(table),
  };
}

function asDemonstration(example: Example): Example {
  return example.kind === "pair"
    ? { kind: "demonstration", prompt: example.prompt, response: example.chosen }
    : example;
}

async function policyRun(session: Session, objective: PolicyObjective, job: Job): Promise<GatheredRun> {
  const facts = startingPolicy(session.state);
  const start = facts && (await openAdapter(session, facts.id, job));
  const model = start?.model ?? session.model;
  if (!model) throw new MeritError("A policy needs a chat model.");
  const { data, examples, validation, everyTurn } = await policyRows(session, objective, job);
  const fit = (rows: Example[]): Example[] => (objective === "sft" ? rows.map(asDemonstration) : rows);
  const { template, templateVars } = start?.adapter.encoding ?? encodingChosenFor(session, model.choice.name);
  return {
    ...{ model, data, startName: facts?.name, seen: new Set() },
    inputs: {
      ...{ model: model.files, everyTurn, template, templateVars, start: start?.adapter },
      examples: fit(examples),
      validation: validation && fit(validation),
      settings: { ...settingsOf(textsIn(session.state, objective)), objective },
    },
  };
}

export async function gatherInputs(session: Session, form: Form, job: Job): Promise<GatheredRun> {
  const run = await (form === "reward" ? rewardRun(session, job) : policyRun(session, form, job));
  // Left blank, it is as the starting adapter was trained.
  const isSet = Boolean(textsIn(session.state, form).quantize);
  const quantize = (!isSet && run.inputs.start?.base.quantize) || run.inputs.settings.quantize;
  const model = withQuantization(run.model, quantizationOf(quantize));
  return {
    ...run,
    model,
    inputs: { ...run.inputs, model: model.files, settings: { ...run.inputs.settings, quantize } },
  };
}
