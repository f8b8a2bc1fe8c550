// A run's figures and curves, live or finished.
import { ArrowRight } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { formatCount } from "../../../../toolkit.ts";
import type { RunState } from "../../../worker/runs/state.ts";
import { LinkButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { type Line, LineChart } from "../../components/LineChart.tsx";
import type { Axis } from "../../components/Plot.tsx";
import {
  FROM_ZERO,
  LossCard,
  LossStat,
  OptimiserCards,
  RunNotices,
  stepAxis,
  StepStat,
  TimeStat,
  VerdictNotice,
} from "../../components/RunParts.tsx";
import { Stat, Stats } from "../../components/Stats.tsx";
import { formatInteger, formatFigure, formatPercent, percentTick } from "../../numbers.ts";
import { hrefOf } from "../../route.ts";
import { AttributesCard } from "./AttributesCard.tsx";

const NEXT_STEPS = (
  <>
    <LinkButton size="compact" icon={ArrowRight} href={hrefOf("inspect")}>
      Inspect what it learned
    </LinkButton>
    <LinkButton size="compact" icon={ArrowRight} href={hrefOf("best-of")}>
      Use it in Best-of-n
    </LinkButton>
  </>
);

function RunStats({ run }: { run: RunState }): ReactNode {
  const { evals, lengthBaseline } = run;
  const last = evals.at(-1);
  return (
    <Stats>
      <StepStat run={run} />
      {last && "eval_accuracy" in last && (
        <Stat
          label="Accuracy"
          value={formatPercent(last.eval_accuracy)}
          note={lengthBaseline && `${lengthBaseline.name} ${formatPercent(lengthBaseline.accuracy)}`}
        />
      )}
      {last && "eval_auc" in last && (
        <>
          <Stat
            label="AUC"
            value={formatFigure(last.eval_auc)}
            note={`Length alone gets ${formatFigure(last.eval_baseline_auc)}`}
          />
          <Stat label="Calibration error" value={formatPercent(last.eval_calibration_error)} />
        </>
      )}
      {last && "eval_mse" in last && (
        <>
          <Stat
            label="Squared error"
            value={formatFigure(last.eval_mse)}
            note={`The mean gets ${formatFigure(last.eval_baseline_mse)}`}
          />
          <Stat
            label="Spearman"
            value={formatFigure(last.eval_spearman)}
            note={`Pearson ${formatFigure(last.eval_pearson)}`}
          />
        </>
      )}
      <LossStat run={run} />
      <TimeStat run={run} />
    </Stats>
  );
}

const ACCURACY: Axis = {
  label: "Accuracy",
  tick: percentTick,
  range: (_, least) => [Math.max(0, Math.min(0.4, least - 0.05)), 1],
};

const AUC: Axis = { label: "AUC", range: ACCURACY.range };

function ValidationChart({ run }: { run: RunState }): ReactNode {
  const { evals, totalSteps, lengthBaseline } = run;
  const isPairs = "eval_accuracy" in evals[0];
  const lines = useMemo((): Line[] => {
    const last = evals.at(-1)!;
    const baseline =
      "eval_auc" in last
        ? last.eval_baseline_auc
        : "eval_mse" in last
          ? last.eval_baseline_mse
          : lengthBaseline!.accuracy;
    return [
      {
        label: "Model",
        look: "main",
        x: evals.map(({ step }) => step),
        y: evals.map((line) =>
          "eval_auc" in line ? line.eval_auc : "eval_mse" in line ? line.eval_mse : line.eval_accuracy,
        ),
        dots: true,
      },
      {
        label: lengthBaseline?.name ?? ("eval_auc" in last ? "Length alone" : "Predict the mean"),
        look: "baseline",
        x: [0, totalSteps],
        y: [baseline, baseline],
      },
    ];
  }, [evals, totalSteps, lengthBaseline]);
  return (
    <LineChart
      x={stepAxis(run)}
      y={
        isPairs ? ACCURACY : "eval_auc" in evals[0] ? AUC : { label: "Mean squared error", range: FROM_ZERO }
      }
      format={isPairs ? formatPercent : formatFigure}
      lines={lines}
      height={200}
    />
  );
}

/** `children` go under the two main charts, above the lesser ones. */
export function RunView({ run, children }: { run: RunState; children?: ReactNode }): ReactNode {
  return (
    <>
      <VerdictNotice run={run} nextSteps={NEXT_STEPS} />
      <RunNotices run={run} />
      <RunStats run={run} />
      <div className="charts">
        <LossCard run={run} />
        {run.validationRows > 0 && (
          <Card
            title="Validation"
            note={
              formatCount(run.validationRows, "held-out row") +
              (run.corrected.validation > 0 ? `, ${formatInteger(run.corrected.validation)} corrected` : "")
            }
          >
            {run.evals.length > 0 ? (
              <ValidationChart run={run} />
            ) : (
              <p className="chart-pending">Not measured yet</p>
            )}
          </Card>
        )}
      </div>
      <AttributesCard line={run.evals.at(-1)} />
      {children}
      <OptimiserCards run={run} />
    </>
  );
}
