// What the view of any run has, whatever it trains.
import { type ReactNode, useMemo } from "react";
import { formatCount, formatDuration } from "../../../toolkit.ts";
import type { Curves } from "../../worker/runs/curves.ts";
import { isLive, type RunState } from "../../worker/runs/state.ts";
import { STATUS_NAMES } from "../names.ts";
import { formatInteger, formatFigure } from "../numbers.ts";
import { heldOutSeries } from "../run-series.ts";
import { useStudio } from "../studio.ts";
import { Card } from "./Card.tsx";
import { type Line, LineChart } from "./LineChart.tsx";
import { Notice, type Tone } from "./Notice.tsx";
import type { Axis } from "./Plot.tsx";
import { Stat } from "./Stats.tsx";

export const FROM_ZERO: Axis["range"] = (_, __, most) => [0, most * 1.08 || 1];
export const LESSER_HEIGHT = 124;

export function stepAxis({ totalSteps }: RunState): Axis {
  return { label: "Step", integers: true, range: [0, totalSteps] };
}

export function stepLine({ steps }: Curves, label: string, look: Line["look"], y: Line["y"]): Line {
  return { label, look, x: steps, y, dots: y.length === 1 };
}

const TONES: Record<NonNullable<RunState["verdict"]>["outcome"], Tone> = {
  better: "success",
  unclear: "info",
  worse: "warning",
  diverged: "warning",
};

/** Shown once the run has ended. A divergence is shown at once, and without the `nextSteps`. */
export function VerdictNotice({ run, nextSteps }: { run: RunState; nextSteps: ReactNode }): ReactNode {
  const { status, verdict, validationRows } = run;
  const hasDiverged = verdict?.outcome === "diverged";
  if (status !== "finished" && status !== "stopped" && !hasDiverged) return null;
  if (!verdict) {
    return (
      <Notice tone="info" title="The model was not measured against a baseline" actions={nextSteps}>
        {validationRows > 0 ? "The run stopped before any step was validated." : "No rows were held out."}
      </Notice>
    );
  }
  const { outcome, title, sentence, advice } = verdict;
  return (
    <Notice tone={TONES[outcome]} title={title} actions={!hasDiverged && nextSteps}>
      {advice ? `${sentence} ${advice}` : sentence}
    </Notice>
  );
}

/** What went wrong on the way, and what can be done about it. */
export function RunNotices({ run }: { run: RunState }): ReactNode {
  const { status, step, curves, recoveryNotice, headNote, corrected, earlyStop } = run;
  const isTrained = step === run.totalSteps || earlyStop !== undefined;
  const goesOn =
    step > 0
      ? `Resume goes on from step ${formatInteger(step)}, its last checkpoint, and ends as if nothing had happened.`
      : "Resume starts it again, with the same data and settings.";
  return (
    <>
      {status === "interrupted" && (
        <Notice tone="info" title={isTrained ? "This run has no adapter yet" : "This run is unfinished"}>
          {isTrained ? "Every step is done. Resume makes its adapter, once its base can be opened." : goesOn}
        </Notice>
      )}
      {earlyStop && (
        <Notice tone="info" title="Validation stopped improving">
          {earlyStop} The adapter is the last step's. The best checkpoint is kept too, and Runs can export it.
        </Notice>
      )}
      {status === "failed" && <Notice tone="info">Nothing else was changed. {goesOn}</Notice>}
      {corrected.train + corrected.validation > 0 && (
        <Notice tone={corrected.validation > 0 ? "warning" : "info"} title="This run has corrected labels">
          {corrected.train > 0
            ? `It trains on ${formatCount(corrected.train, "corrected row")}.`
            : "None is of a training row, so they change nothing that it learns."}
          {corrected.validation > 0 &&
            ` Its figures count ${formatCount(corrected.validation, "held-out row")} by your label and not the file's.`}
        </Notice>
      )}
      {headNote && (
        <Notice tone="warning" title="The model's own head is not used as it is">
          {headNote}
        </Notice>
      )}
      {recoveryNotice && (
        <Notice tone="info" title={isLive(status) ? "The run is going on" : "The run went on"}>
          {recoveryNotice}
        </Notice>
      )}
      {curves.skipped > 0 && (
        <Notice tone="warning" title={`${formatCount(curves.skipped, "step")} changed nothing`}>
          The gradient was not finite. If it goes on, lower the learning rate.
        </Notice>
      )}
    </>
  );
}

export function StepStat({ run }: { run: RunState }): ReactNode {
  return (
    <Stat
      label="Step"
      value={`${formatInteger(run.step)} / ${formatInteger(run.totalSteps)}`}
      note={run.status === "pausing" ? "Pausing after this step" : STATUS_NAMES[run.status]}
    />
  );
}

export function LossStat({ run: { curves } }: { run: RunState }): ReactNode {
  return (
    <Stat
      label="Training loss"
      value={formatFigure(curves.smoothedLoss.at(-1))}
      note={curves.loss.length > 0 && `from ${formatFigure(curves.loss[0])}`}
    />
  );
}

export function TimeStat({ run }: { run: RunState }): ReactNode {
  const secondsLeft = useStudio(({ jobs }) =>
    run.status === "running" ? jobs.train?.secondsLeft : undefined,
  );
  const { tokensPerSecond } = run.curves;
  const speed = tokensPerSecond && `${formatInteger(tokensPerSecond)} tokens/s`;
  return (
    <Stat
      label="Time"
      value={run.step > 0 ? formatDuration(run.seconds) : "–"}
      note={
        <span title={run.gpu && `On ${run.gpu}`}>
          {secondsLeft === undefined ? speed : `${formatDuration(secondsLeft)} left`}
        </span>
      }
    />
  );
}

export function LossCard({ run }: { run: RunState }): ReactNode {
  const { curves, heldOut } = run;
  const lines = useMemo((): Line[] => {
    const measured = heldOutSeries(heldOut, "eval_loss");
    return [
      stepLine(curves, "Raw", "faint", curves.loss),
      stepLine(curves, "Smoothed", "main", curves.smoothedLoss),
      ...(measured ? [{ label: "Held out", look: "second", ...measured, dots: true } as const] : []),
    ];
  }, [curves, heldOut]);
  return (
    <Card title="Loss">
      <LineChart x={stepAxis(run)} y={{ label: "Loss", range: FROM_ZERO }} lines={lines} height={200} />
    </Card>
  );
}

interface CurveCardProps {
  run: RunState;
  title: string;
  note?: string;
  /** In the legend. */
  label: string;
  axis: Axis;
  values: Line["y"];
  format?: (value: number | null | undefined) => string;
}

/** A small chart of one figure of each step. */
export function StepCard({ run, title, note, label, axis, values, format }: CurveCardProps): ReactNode {
  const { curves } = run;
  const lines = useMemo(() => [stepLine(curves, label, "main", values)], [curves, label, values]);
  return (
    <Card title={title} note={note}>
      <LineChart
        x={stepAxis(run)}
        y={{ range: FROM_ZERO, ...axis }}
        {...{ lines, format }}
        height={LESSER_HEIGHT}
      />
    </Card>
  );
}

export function OptimiserCards({ run }: { run: RunState }): ReactNode {
  const { learningRate, gradNorm } = run.curves;
  return (
    <div className="charts">
      <StepCard run={run} title="Learning rate" label="Rate" axis={{ label: "Rate" }} values={learningRate} />
      <StepCard
        run={run}
        title="Gradient norm"
        label="Before clipping"
        axis={{ label: "Norm" }}
        values={gradNorm}
      />
    </div>
  );
}
