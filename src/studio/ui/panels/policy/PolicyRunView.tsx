// A policy's run: its verdict, figures and curves, live or finished.
import { ArrowRight } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { formatCount } from "../../../../toolkit.ts";
import { hasReward } from "../../../worker/choices.ts";
import { usesReward } from "../../../worker/policy/choices.ts";
import type { RunState } from "../../../worker/runs/state.ts";
import { Button, LinkButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { type Line, LineChart } from "../../components/LineChart.tsx";
import { Notice } from "../../components/Notice.tsx";
import {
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
import { headlineOf, heldOutSeries } from "../../run-series.ts";
import { useStudio, worker } from "../../studio.ts";
import { SamplesCard } from "./Answers.tsx";
import { RolloutCards, RolloutStats, ScorerCards } from "./RolloutCards.tsx";

function Verdict({ run }: { run: RunState }): ReactNode {
  const { id, objective } = run;
  const isNext = useStudio(({ choices }) => usesReward(choices.objective) && choices.policyStart === id);
  const canScore = useStudio(hasReward);
  const useInBestOf = (): void => void worker.choose({ policy: "", policyAdapter: id });
  const nextSteps = (
    <>
      <LinkButton
        size="compact"
        icon={ArrowRight}
        href={hrefOf(canScore ? "best-of" : "train")}
        onClick={useInBestOf}
      >
        {canScore ? "Use it in Best-of-n" : "Train a reward model for it"}
      </LinkButton>
      {!usesReward(objective) && !isNext && (
        <Button size="compact" onClick={() => void worker.choose({ objective: "grpo", policyStart: id })}>
          Improve it by GRPO
        </Button>
      )}
    </>
  );
  return <VerdictNotice {...{ run, nextSteps }} />;
}

function ValidationCard({ run }: { run: RunState }): ReactNode {
  const { heldOut, totalSteps, validationRows } = run;
  const isDpo = run.objective === "dpo";
  const lines = useMemo((): Line[] => {
    const series = heldOutSeries(heldOut, isDpo ? "eval_accuracy" : "eval_perplexity");
    const chance: Line = { label: "Chance", look: "baseline", x: [0, totalSteps], y: [0.5, 0.5] };
    return series
      ? [{ label: "Policy", look: "main", dots: true, ...series }, ...(isDpo ? [chance] : [])]
      : [];
  }, [heldOut, isDpo, totalSteps]);
  return (
    <Card title="Validation" note={formatCount(validationRows, "held-out row")}>
      {lines.length === 0 ? (
        <p className="chart-pending">Not measured yet</p>
      ) : (
        <LineChart
          x={stepAxis(run)}
          y={isDpo ? { label: "Accuracy", tick: percentTick } : { label: "Perplexity" }}
          format={isDpo ? formatPercent : formatFigure}
          lines={lines}
          height={200}
        />
      )}
    </Card>
  );
}

function SupervisedStats({ run }: { run: RunState }): ReactNode {
  const [first, last] = [run.heldOut[0], run.heldOut.at(-1)];
  const note = first !== last && first.step === 0 ? `from ${headlineOf(first).value}` : "Held out";
  return (
    <>
      {last && <Stat {...headlineOf(last)} note={note} />}
      <LossStat run={run} />
    </>
  );
}

/** `children` go under the main charts, above the lesser ones. */
export function PolicyRunView({ run, children }: { run: RunState; children?: ReactNode }): ReactNode {
  const hasRollouts = usesReward(run.objective);
  return (
    <>
      <Verdict run={run} />
      {run.overOptimisedSince !== undefined && (
        <Notice
          tone="warning"
          title={`The reward and the second scorer part ways from step ${formatInteger(run.overOptimisedSince)}`}
        >
          The policy may be gaming the reward model. Read its samples; then raise Beta, train for fewer steps,
          or label some of these responses and train the reward model again.
        </Notice>
      )}
      <RunNotices run={run} />
      <Stats>
        <StepStat run={run} />
        {hasRollouts ? <RolloutStats run={run} /> : <SupervisedStats run={run} />}
        <TimeStat run={run} />
      </Stats>
      {hasRollouts ? (
        <ScorerCards run={run} />
      ) : (
        <div className="charts">
          <LossCard run={run} />
          {run.validationRows > 0 && <ValidationCard run={run} />}
        </div>
      )}
      {children}
      {hasRollouts && <SamplesCard key={run.id} run={run} />}
      {hasRollouts && <RolloutCards run={run} />}
      <OptimiserCards run={run} />
    </>
  );
}
