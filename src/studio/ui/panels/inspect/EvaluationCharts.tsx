import { type ReactNode, useMemo } from "react";
import { type Distribution, type Evaluation, formatCount } from "../../../../toolkit.ts";
import { Card } from "../../components/Card.tsx";
import { type Layer, ScatterChart } from "../../components/ScatterChart.tsx";
import { formatFigure, formatPercent } from "../../numbers.ts";
import { BarsChart } from "./BarsChart.tsx";

const ZERO = [{ x: 0, label: "" }];

function diagonal(label: string, points: Layer["points"]): Layer {
  const values = points.flatMap(({ x, y }) => [x, y]);
  return {
    label,
    look: "baseline",
    points: [Math.min(...values), Math.max(...values)].map((x) => ({ x, y: x })),
  };
}

function layersOf({
  kind,
  isLogit,
  scatter = [],
  calibration,
  length,
}: Evaluation): Record<"scatter" | "calibration" | "length", Layer[]> {
  const isPair = kind === "pair";
  return {
    scatter: [
      { label: "A row", look: "dots", points: scatter },
      diagonal(`${isLogit ? "Probability" : "Score"} equals label`, scatter),
    ],
    calibration: [
      diagonal("Calibrated", isPair ? [{ x: 0.5, y: 1 }] : calibration.bins),
      {
        label: isPair ? "Pairs of like confidence" : "Rows of like score",
        look: "main",
        points: calibration.bins,
      },
    ],
    length: [
      { label: "A response", look: "dots", points: length.points },
      { label: "Mean", look: "main", points: length.bins },
    ],
  };
}

export function DistributionCard({
  distribution: { histogram, percentiles },
}: {
  distribution: Distribution;
}): ReactNode {
  const [low, median, high] = [5, 50, 95].map((percent) => formatFigure(percentiles[percent]));
  return (
    <Card title="Scores">
      <BarsChart histogram={histogram} label="Score" noun="response" />
      <p className="field-help">
        The median is {median}, and nine in ten lie from {low} to {high}.
      </p>
    </Card>
  );
}

export function EvaluationCharts({ evaluation }: { evaluation: Evaluation }): ReactNode {
  const { margins, ties, calibration, length, distribution } = evaluation;
  const noun = evaluation.isLogit ? "probability" : "score";
  const layers = useMemo(() => layersOf(evaluation), [evaluation]);
  const tick = (share: number): string => `${Math.round(100 * share)}%`;
  return (
    <div className="charts">
      {margins ? (
        <Card title="Margins">
          <BarsChart
            histogram={margins}
            label="Chosen score less rejected score"
            noun="pair"
            isSigned
            marks={ZERO}
          />
          <p className="field-help">
            Right of zero, the model agrees with the label.
            {ties ? ` It ties on ${formatCount(ties, "pair")}, and a tie is not a win.` : ""}
          </p>
        </Card>
      ) : (
        <Card title="Scores against labels">
          <ScatterChart
            x={{ label: "Label" }}
            y={{ label: evaluation.isLogit ? "Probability" : "Score" }}
            layers={layers.scatter}
          />
          <p className="field-help">Above the line, the model overrates a response.</p>
        </Card>
      )}
      <Card title="Calibration">
        {margins ? (
          <ScatterChart
            x={{ label: "The model's confidence", tick }}
            y={{ label: "Pairs right", tick, range: (_, least) => [Math.max(0, least - 0.05), 1.02] }}
            layers={layers.calibration}
            format={formatPercent}
          />
        ) : (
          <ScatterChart
            x={{ label: `Mean ${noun}` }}
            y={{ label: "Mean label" }}
            layers={layers.calibration}
          />
        )}
        <p className="field-help">
          {margins
            ? `Below the line, the model is overconfident. The mean gap is ${(100 * calibration.error).toFixed(1)} points.`
            : `On the line, a ${noun} means what it says. The mean gap is ${formatFigure(calibration.error)}.`}
        </p>
      </Card>
      <Card title="Reward against length">
        <ScatterChart
          x={{ label: "Characters in the response", integers: true }}
          y={{ label: "Score" }}
          layers={layers.length}
        />
        <p className="field-help">{length.sentence}</p>
      </Card>
      <DistributionCard distribution={distribution} />
    </div>
  );
}
