// The figures and curves that only GRPO and PPO have.
import { type ReactNode, useMemo } from "react";
import { smoothed } from "../../../worker/runs/curves.ts";
import type { RunState } from "../../../worker/runs/state.ts";
import { Card } from "../../components/Card.tsx";
import { type Line, LineChart } from "../../components/LineChart.tsx";
import { LESSER_HEIGHT, stepAxis, StepCard, stepLine } from "../../components/RunParts.tsx";
import { Stat } from "../../components/Stats.tsx";
import { formatFigure, formatPercent, percentTick } from "../../numbers.ts";
import { type HeldOutKey, heldOutSeries, valueIn } from "../../run-series.ts";

const SCORERS = { reward: "Reward", judge: "Second scorer" };
const NO_VALUES: Line["y"] = [];

type Scorer = keyof typeof SCORERS;

function scorersOf({ cast, curves }: RunState): Scorer[] {
  const hasJudge = cast.judge !== undefined || curves.rollouts?.judge.some((value) => value !== null);
  return hasJudge ? ["reward", "judge"] : ["reward"];
}

/** On the held-out prompts if there are any, else on the latest steps' samples. */
function ScorerStat({ run: { heldOut, curves }, scorer }: { run: RunState; scorer: Scorer }): ReactNode {
  const measured = heldOut.flatMap((line) => valueIn(line, `eval_${scorer}`) ?? []);
  const values = measured.length > 0 ? measured : smoothed(curves.rollouts?.[scorer] ?? []);
  const from = values.length > 1 && `from ${formatFigure(values[0])}`;
  return (
    <Stat
      label={SCORERS[scorer]}
      value={formatFigure(values.at(-1))}
      note={from || (measured.length > 0 && "Held out")}
    />
  );
}

export function RolloutStats({ run }: { run: RunState }): ReactNode {
  return (
    <>
      {scorersOf(run).map((scorer) => (
        <ScorerStat key={scorer} {...{ run, scorer }} />
      ))}
      <Stat label="KL" value={formatFigure(run.curves.rollouts?.kl.at(-1))} note="Nats a token" />
    </>
  );
}

interface ScoreCardProps {
  run: RunState;
  title: string;
  note?: string;
  raw: Line["y"];
  heldOutKey: HeldOutKey;
  height: number;
}

function ScoreCurveCard({ run, title, note, raw, heldOutKey, height }: ScoreCardProps): ReactNode {
  const { curves, heldOut, overOptimisedSince } = run;
  const lines = useMemo((): Line[] => {
    const measured = heldOutSeries(heldOut, heldOutKey);
    return [
      stepLine(curves, "Raw", "faint", raw),
      stepLine(curves, "Smoothed", "main", smoothed(raw)),
      ...(measured ? [{ label: "Held out", look: "second", ...measured, dots: true } as const] : []),
    ];
  }, [curves, heldOut, heldOutKey, raw]);
  return (
    <Card {...{ title, note }}>
      <LineChart
        x={stepAxis(run)}
        y={{ label: "Mean score" }}
        lines={lines}
        marks={overOptimisedSince === undefined ? undefined : [{ x: overOptimisedSince, label: "They part" }]}
        height={height}
      />
    </Card>
  );
}

/** Each scorer and each part of the reward has a chart of its own, as their scales differ. */
export function ScorerCards({ run }: { run: RunState }): ReactNode {
  const parts = Object.entries(run.curves.parts);
  return (
    <>
      <div className="charts">
        {scorersOf(run).map((scorer) => (
          <ScoreCurveCard
            key={scorer}
            run={run}
            title={SCORERS[scorer]}
            note={run.cast[scorer]}
            raw={run.curves.rollouts?.[scorer] ?? NO_VALUES}
            heldOutKey={`eval_${scorer}`}
            height={200}
          />
        ))}
      </div>
      {parts.length > 1 && (
        <div className="charts">
          {parts.map(([name, raw]) => (
            <ScoreCurveCard
              key={name}
              {...{ run, raw }}
              title={`Part: ${name}`}
              note="Before its weight"
              heldOutKey={`eval_rewards/${name}`}
              height={LESSER_HEIGHT}
            />
          ))}
        </div>
      )}
    </>
  );
}

export function RolloutCards({ run }: { run: RunState }): ReactNode {
  const { kl, length, entropy, clip_fraction, value_loss, truncated } = run.curves.rollouts ?? {};
  const cutOff = truncated?.at(-1);
  return (
    <>
      <div className="charts">
        <StepCard
          run={run}
          title="KL"
          label="From the starting policy"
          axis={{ label: "Nats a token", range: undefined }}
          values={kl ?? NO_VALUES}
        />
        <StepCard
          run={run}
          title="Length"
          note={cutOff ? `${formatPercent(cutOff)} reach the token limit` : undefined}
          label="Of a response"
          axis={{ label: "Tokens" }}
          values={length ?? NO_VALUES}
        />
        <StepCard
          run={run}
          title="Entropy"
          label="Of a token"
          axis={{ label: "Nats" }}
          values={entropy ?? NO_VALUES}
        />
        <StepCard
          run={run}
          title="Clip fraction"
          note={clip_fraction?.every((share) => !share) ? "None so far" : undefined}
          label="Tokens clipped"
          axis={{ label: "Share", tick: percentTick }}
          format={formatPercent}
          values={clip_fraction ?? NO_VALUES}
        />
      </div>
      {run.objective === "ppo" && (
        <StepCard
          run={run}
          title="Value loss"
          label="Before its weight"
          axis={{ label: "Loss" }}
          values={value_loss ?? NO_VALUES}
        />
      )}
    </>
  );
}
