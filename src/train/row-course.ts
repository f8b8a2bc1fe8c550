// Training on the responses that the rows hold. Labels are divided by their scale on the way in, so that 0-100
// trains as 0-1 does; scores, losses and the exported head are in the labels' own units.
import type { Adapter } from "../hub/types.ts";
import { scoreSequences } from "../model/scorer.ts";
import type { Course, CourseRequest, StepResult } from "./course.ts";
import { freshHead } from "./fresh-head.ts";
import { identityPooler, initialAdapter, scaledHead } from "./initial-adapter.ts";
import { Learner } from "./learner.ts";
import type { Validation } from "./metrics.ts";
import type { LabelUnits, Objective, Row } from "./objectives/objective.ts";
import type { PreparedRun } from "./prepare.ts";
import { runBatches } from "./schedule.ts";

const AS_THEY_ARE = { mean: 0, scale: 1 };

/** The head is missing if neither the starting adapter nor the checkpoint has one. */
function rewardAdapter(
  { base, prepared }: CourseRequest,
  objective: Objective,
): { adapter: Adapter; units: LabelUnits } {
  const adapter = initialAdapter(prepared);
  if (base.config.family === "bert" && !base.weights.pooler)
    adapter.pooler ??= identityPooler(base.config.hidden);
  const units = (!adapter.head && objective.unitsOf?.(prepared.train)) || AS_THEY_ARE;
  adapter.head ??= base.head && scaledHead(base.head, 1 / units.scale);
  return { adapter, units };
}

export class RowCourse implements Course {
  readonly learner: Learner;
  readonly labelScale: number;
  readonly startsTrained: boolean;
  /** The reference never changes, so each row is scored by it once. */
  readonly referenceTargets?: Float32Array;
  private readonly prepared: PreparedRun;
  private readonly objective: Objective;
  private readonly rowIndices: Map<Row, number>;
  private readonly batchAt: (stepsDone: number) => Row[];

  private constructor(
    { prepared, resume }: CourseRequest,
    objective: Objective,
    start: Pick<Course, "learner" | "labelScale" | "startsTrained">,
  ) {
    const rows = prepared.train.concat(prepared.validation);
    this.prepared = prepared;
    this.objective = objective;
    this.learner = start.learner;
    this.labelScale = resume?.labelScale ?? start.labelScale;
    this.startsTrained = start.startsTrained;
    this.rowIndices = new Map(rows.map((row, index) => [row, index]));
    this.batchAt = runBatches(prepared);
    if (objective.targetFromReference)
      this.referenceTargets = Float32Array.from(rows, (_, index) => resume?.referenceTargets?.[index] ?? NaN);
  }

  static async create(request: CourseRequest, objective: Objective): Promise<RowCourse> {
    const { base, prepared, job, resume } = request;
    const rows = prepared.train.concat(prepared.validation);
    const choice = { memory: resume?.memory, bytes: request.memoryBytes };
    if (objective.trains === "policy") {
      const model = { ...base, outputWeight: await base.lmHead(job) };
      const learner = await Learner.create(model, initialAdapter(prepared), prepared, job, choice);
      learner.cacheFrozenLayers(rows);
      // Against its own reference, an untrained policy ties on every row.
      return new RowCourse(request, objective, {
        learner,
        labelScale: 1,
        startsTrained: !objective.targetFromReference,
      });
    }
    const { adapter, units } = rewardAdapter(request, objective);
    const learner = await Learner.create(base, adapter, prepared, job, choice);
    learner.cacheFrozenLayers(rows);
    try {
      if (!adapter.head && !resume)
        learner.write({
          ...adapter,
          head: await freshHead(learner.network, prepared, units.mean / units.scale, job),
        });
    } catch (error) {
      learner.dispose();
      throw error;
    }
    // A fresh head scores every row alike, which tells nothing.
    const startsTrained = adapter.head !== undefined;
    return new RowCourse(request, objective, { learner, labelScale: units.scale, startsTrained });
  }

  async step(stepsDone: number, learningRate: number, signal?: AbortSignal): Promise<StepResult> {
    const { learner, labelScale } = this;
    const rows = await this.withTargets(this.batchAt(stepsDone), signal);
    const scaled = rows.map((row) => ({ ...row, target: row.target / labelScale }));
    const tokens = await learner.accumulate(scaled, stepsDone + 1, signal);
    const { loss, gradientNorm, skipped } = await learner.update(learningRate);
    return { loss: loss * labelScale ** 2, grad_norm: gradientNorm, tokens, ...(skipped && { skipped }) };
  }

  async validate(step: number, signal?: AbortSignal): Promise<Validation> {
    const { settings, train } = this.prepared;
    const validation = await this.withTargets(this.prepared.validation, signal);
    const scores = await scoreSequences(
      this.learner.network,
      validation.flatMap((row) => row.sequences),
      { signal },
    );
    const evaluation = this.objective.evaluate(
      scores.map((score) => score * this.labelScale),
      { validation, train, settings },
    );
    return { step, eval_rows: validation.length, ...evaluation };
  }

  dispose(): void {
    this.learner.dispose();
  }

  private async withTargets(rows: Row[], signal?: AbortSignal): Promise<Row[]> {
    const { referenceTargets: known, objective } = this;
    const { network, plan } = this.learner;
    if (!known || !objective.targetFromReference || !plan.reference) return rows;
    const indexOf = (row: Row): number => this.rowIndices.get(row) ?? -1;
    const unknown = rows.filter((row) => Number.isNaN(known[indexOf(row)]));
    const scores = await scoreSequences(
      { ...network, parameters: plan.reference },
      unknown.flatMap((row) => row.sequences),
      { signal },
    );
    for (const row of unknown)
      known[indexOf(row)] = objective.targetFromReference(
        scores.splice(0, row.sequences.length),
        plan.settings,
      );
    return rows.map((row) => ({ ...row, target: known[indexOf(row)] }));
  }
}
