// Training on what the policy writes: each step samples, has the samples scored, and learns from them.
import { MeritError } from "../core/errors.ts";
import { hash } from "../core/random.ts";
import { mean, sampleVariance, standardDeviation } from "../inspect/statistics.ts";
import { generationBytes } from "../model/generation-plan.ts";
import { Generator } from "../model/generator.ts";
import { pieces } from "../ops/matrix.ts";
import type { Course, CourseRequest, StepResult } from "./course.ts";
import { initialAdapter } from "./initial-adapter.ts";
import { Learner } from "./learner.ts";
import { generationSize } from "./memory-needs.ts";
import type { RolloutValidation } from "./metrics.ts";
import type { RolloutObjective, Row } from "./objectives/objective.ts";
import { RolloutBatch } from "./rollout-batch.ts";
import { type Rollout, rollOut, type RolloutSource } from "./rollouts.ts";
import { runBatches, validationSampling } from "./schedule.ts";

/** Under a memory limit, the rest is left for the reward model's workspace. */
const TRAINING_SHARE = 0.75;

const lengthOf = ({ sequence }: Rollout): number => sequence.ids.length - sequence.firstTarget;
const judgedOf = (rollouts: Rollout[]): number[] => rollouts.flatMap(({ judge }) => judge ?? []);

/** Half the width of the 95% interval of the mean. */
function marginOf(values: number[]): number {
  return values.length > 1 ? 1.96 * Math.sqrt(sampleVariance(values) / values.length) : NaN;
}

export class RolloutCourse implements Course {
  readonly labelScale = 1;
  readonly startsTrained = true;
  readonly learner: Learner;
  private readonly request: CourseRequest;
  private readonly objective: RolloutObjective;
  private readonly source: RolloutSource;
  private readonly batchAt: (stepsDone: number) => Row[];

  private constructor(
    request: CourseRequest,
    objective: RolloutObjective,
    learner: Learner,
    source: RolloutSource,
  ) {
    this.request = request;
    this.objective = objective;
    this.learner = learner;
    this.source = source;
    this.batchAt = runBatches(request.prepared);
  }

  static async create(request: CourseRequest, objective: RolloutObjective): Promise<RolloutCourse> {
    const { base, prepared, job, reward, judge } = request;
    const { rollout: rules, settings } = prepared;
    if (!reward)
      throw new MeritError(`${settings.objective.toUpperCase()} needs a reward model to train against.`);
    if (!rules) throw new Error("The run was not prepared for sampling.");
    const model = { ...base, outputWeight: await base.lmHead(job) };
    const size = generationSize(prepared);
    const learner = await Learner.create(model, initialAdapter(prepared), prepared, job, {
      memory: request.resume?.memory,
      bytes: request.memoryBytes ?? TRAINING_SHARE * (base.backend.freeBytes - generationBytes(model, size)),
    });
    const generator = Generator.sharing(base, model.outputWeight, learner.network.parameters);
    const source = { generator, size, rules, temperature: settings.temperature, reward, judge };
    const course = new RolloutCourse(request, objective, learner, source);
    try {
      await generator.reserve(size, job);
    } catch (error) {
      course.dispose();
      throw error;
    }
    return course;
  }

  async step(stepsDone: number, learningRate: number, signal?: AbortSignal): Promise<StepResult> {
    const { learner, objective } = this;
    const { seed, groupSize, passes, valueCoef } = learner.plan.settings;
    const sampling = { samplesEach: groupSize, seed: hash(seed, stepsDone + 1), signal };
    const rollouts = await rollOut(this.source, this.batchAt(stepsDone), sampling);
    this.request.onSamples?.(
      rollouts.map(({ prompt, response, truncated, reward, judge }) => ({
        prompt,
        response,
        truncated,
        reward,
        judge,
      })),
      stepsDone + 1,
    );

    const batch = await RolloutBatch.measure(learner, objective, rollouts, signal);
    const results = [];
    for (let pass = 0; pass < passes; pass++) {
      // Once the weights have changed, the step has to be finished.
      const means = await batch.accumulate(pass === 0 ? signal : undefined);
      results.push({ ...(await learner.update(learningRate)), ...means });
    }

    const [first] = results;
    const applied = results.filter(({ skipped }) => !skipped);
    const valueLoss = mean(results.map((result) => result.valueLoss));
    const rewards = rollouts.map(({ reward }) => reward);
    const judged = judgedOf(rollouts);
    const unscored = rollouts.filter(({ isUnscored }) => isUnscored).length;
    return {
      loss: mean(results.map(({ policyLoss }) => policyLoss)) + valueCoef * valueLoss,
      grad_norm: mean(applied.map(({ gradientNorm }) => gradientNorm)),
      tokens: first.tokens * passes,
      reward: mean(rewards),
      reward_std: standardDeviation(rewards),
      ...(judged.length > 0 && { judge: mean(judged) }),
      kl: first.kl,
      length: mean(rollouts.map(lengthOf)),
      truncated: mean(rollouts.map(({ truncated }) => Number(truncated))),
      entropy: first.entropy,
      clip_fraction: mean(results.map(({ clipped }) => clipped)),
      ...(objective.hasValueModel && { value_loss: valueLoss }),
      ...(unscored > 0 && { unscored }),
      ...(applied.length === 0 && { skipped: true }),
    };
  }

  /** Every validation draws with the same seeds, so that two differ by the policy alone. */
  async validate(step: number, signal?: AbortSignal): Promise<RolloutValidation> {
    const { validation, settings } = this.request.prepared;
    const { prompts, samplesEach } = validationSampling(validation.length);
    const sampling = { samplesEach, seed: hash(settings.seed, 0), signal };
    const rollouts = await rollOut(this.source, validation.slice(0, prompts), sampling);
    const groups = pieces(rollouts.length, samplesEach).map(({ first, count }) =>
      rollouts.slice(first, first + count),
    );
    const rewards = groups.map((group) => mean(group.map(({ reward }) => reward)));
    const judged = groups.map((group) => mean(judgedOf(group))).filter(Number.isFinite);
    return {
      step,
      eval_rows: prompts,
      eval_reward: mean(rewards),
      eval_reward_margin: marginOf(rewards),
      ...(judged.length > 0 && { eval_judge: mean(judged), eval_judge_margin: marginOf(judged) }),
      eval_length: mean(rollouts.map(lengthOf)),
    };
  }

  dispose(): void {
    this.source.generator.dispose();
    this.learner.dispose();
  }
}
