// A run's base and scorers: as chosen for a new run, as recorded for a stored one, and on the device.
import { MeritError } from "../../../core/errors.ts";
import type { JobOptions } from "../../../core/job.ts";
import type { Reward } from "../../../core/reward.ts";
import { isHubId } from "../../../hub/sources.ts";
import { createExchangeEncoder } from "../../../hub/text-encoder.ts";
import { type Adapter, STARTER } from "../../../hub/types.ts";
import { rewardModel } from "../../../model/reward-model.ts";
import type { ScorerInput, ScorerRole } from "../../../runs/inputs.ts";
import type { TrainerOptions } from "../../../train/trainer.ts";
import type { NewRun } from "../../../runs/stored-run.ts";
import { SAMPLE_REWARD, SAMPLE_REWARD_ID } from "../../../sample/sample-reward.ts";
import { type PreparedRun, prepareRun } from "../../../train/prepare.ts";
import { openOnnxJudge } from "../best-of/samplers.ts";
import { otherReward, type RewardEntry } from "../choices.ts";
import { baseOf, hasSameWeights, isLoaded, releaseAllBut, scorerOf } from "../device.ts";
import { baseName } from "../dropped-files.ts";
import type { Job } from "../jobs.ts";
import { findBase, openBase } from "../model/adapters.ts";
import { currentReward, encodingOf, type Reader, weightsOf } from "../model/rewards.ts";
import { usesReward } from "../policy/choices.ts";
import { START_NOTE, unusedName } from "../runs/list.ts";
import { withQuantization, type HeldRun, type OpenModel, type Session } from "../session.ts";
import type { RunBases } from "../workspace/format.ts";
import { gatherInputs } from "./inputs.ts";
import type { Form } from "./settings-form.ts";

/** Weights for the engine, or else something that scores by itself. */
interface RunScorer {
  name: string;
  weights?: Reader;
  own?: Reward;
}

export interface RunParts extends Partial<Record<ScorerRole, RunScorer>> {
  model: OpenModel;
  prepared: PreparedRun;
}

const SAMPLE_SCORER = { name: SAMPLE_REWARD_ID, own: SAMPLE_REWARD };

export function scorerInput(scorer: RunScorer | undefined): ScorerInput | undefined {
  const { model, adapter, encoding } = scorer?.weights ?? {};
  return scorer && { name: scorer.name, model: model?.files, adapter, encoding };
}

/** The encoding is settled now, so that the run goes on reading as it began. */
async function trainedScorer(session: Session, { id, name }: RewardEntry, job: Job): Promise<RunScorer> {
  const weights = await weightsOf(session, id, job);
  const { encoding } = createExchangeEncoder(weights.model.files, encodingOf(session, weights));
  return { name, weights: { ...weights, encoding } };
}

async function chosenJudge(session: Session, job: Job): Promise<RunScorer | undefined> {
  const { judge } = session.state.choices;
  if (judge === SAMPLE_REWARD_ID) return SAMPLE_SCORER;
  const own = judge === "onnx" ? await openOnnxJudge(session, job) : undefined;
  if (own) return { name: own.name, own };
  const other = otherReward(session.state, judge);
  return other && trainedScorer(session, other, job);
}

export async function newRunParts(
  session: Session,
  form: Form,
  job: Job,
): Promise<{ parts: RunParts; fresh: NewRun; bases: RunBases; seen: Set<number> }> {
  const { model, inputs, data, startName, seen } = await gatherInputs(session, form, job);
  const reward = usesReward(form) ? await trainedScorer(session, currentReward(session), job) : undefined;
  const judge = reward && (await chosenJudge(session, job));
  const sharesBase =
    form === "ppo" && hasSameWeights(withQuantization(reward!.weights!.model, model.files.quantize), model);
  const request = { ...inputs, critic: sharesBase ? reward!.weights!.adapter : undefined };
  const prepared = await prepareRun(request, job);
  const models = Object.entries({
    base: model,
    reward: reward?.weights?.model,
    judge: judge?.weights?.model,
  });
  return {
    parts: { model, prepared, reward, judge },
    fresh: {
      ...{ data, request, prepared, reward: scorerInput(reward), judge: scorerInput(judge) },
      name: unusedName(session, `${baseName(model.choice.name)}-${form}`),
      notes: startName ? { [START_NOTE]: startName } : {},
    },
    bases: Object.fromEntries(models.flatMap(([role, each]) => (each ? [[role, each.choice]] : []))),
    seen,
  };
}

export async function recordedBase(
  session: Session,
  { id }: HeldRun,
  role: keyof RunBases,
  base: Adapter["base"],
  job: JobOptions,
): Promise<OpenModel> {
  const { workspace } = session;
  const choice = workspace.record.runBases?.[id]?.[role];
  if (choice) return withQuantization(await openBase(session, choice, job), base.quantize);
  // Another model of the same shape would go unnoticed, so its name has to match.
  const isElsewhere = base.name !== STARTER && !isHubId(base.name);
  const model = isElsewhere ? session.model : await findBase(session, base, job);
  if (!model || baseName(model.choice.name) !== baseName(base.name))
    throw new MeritError(
      `It needs the folder ${baseName(base.name)}. Choose that in the Model panel, and then resume the run.`,
    );
  const { runBases } = workspace.record;
  await workspace.update({ runBases: { ...runBases, [id]: { ...runBases?.[id], [role]: model.choice } } });
  return withQuantization(model, base.quantize);
}

async function recordedScorer(
  session: Session,
  held: HeldRun,
  role: ScorerRole,
  job: Job,
): Promise<RunScorer | undefined> {
  const { name, base, adapter, encoding } = (await held.stored!.scorer(role)) ?? {};
  if (name === undefined) return undefined;
  const model = base && (await recordedBase(session, held, role, base, job));
  if (model) return { name, weights: { model, adapter, encoding } };
  if (name === SAMPLE_REWARD_ID) return SAMPLE_SCORER;
  const chosen = role === "judge" ? await chosenJudge(session, job) : undefined;
  return chosen?.own && chosen.name === name ? chosen : undefined;
}

export async function storedRunParts(session: Session, held: HeldRun, job: Job): Promise<RunParts> {
  const stored = held.stored!;
  const model = await recordedBase(session, held, "base", stored.record.base, job);
  return {
    model,
    prepared: await stored.prepare(model.files, job),
    reward: await recordedScorer(session, held, "reward", job),
    judge: await recordedScorer(session, held, "judge", job),
  };
}

/** Call what it gives inside a turn on the device. It opens a new device if the last one was lost. */
export function engineOpener(session: Session, { model, reward, judge }: RunParts): TrainerOptions["open"] {
  const models = [model, ...[reward, judge].flatMap((scorer) => scorer?.weights?.model ?? [])];
  return async (job) => {
    const load = async ({ name, weights, own }: RunScorer): Promise<Reward> =>
      own ??
      rewardModel(
        name,
        await scorerOf(session, weights!, job),
        createExchangeEncoder(weights!.model.files, encodingOf(session, weights!)),
      );
    releaseAllBut(session, ...models);
    const base = await baseOf(session, model, job);
    const scorers = { reward: reward && (await load(reward)), judge: judge && (await load(judge)) };
    if (!models.every((model) => isLoaded(session, model))) {
      throw new MeritError(
        "The policy and its scorers do not fit in memory together. Use scorers on the policy's own base, or hold it in fewer bits.",
      );
    }
    return { base, ...scorers };
  };
}
