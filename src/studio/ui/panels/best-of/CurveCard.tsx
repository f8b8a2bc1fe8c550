import { type ReactNode, useMemo } from "react";
import type { CurvePoint } from "../../../../toolkit.ts";
import type { Cast } from "../../../worker/best-of/state.ts";
import { Card } from "../../components/Card.tsx";
import { type Line, LineChart } from "../../components/LineChart.tsx";
import { formatFigure } from "../../numbers.ts";
import { readCurve } from "./curve-reading.ts";

const MOST_DOTS = 32;

export function CurveCard({
  curve,
  cast: { reward, judge },
}: {
  curve: CurvePoint[];
  cast: Cast;
}): ReactNode {
  // Each scorer has its own scale, and so its own chart.
  const charts = useMemo((): Line[][] => {
    const shared = { x: curve.map(({ n }) => n), dots: curve.length <= MOST_DOTS };
    const own: Line = { ...shared, label: reward, look: "main", y: curve.map((point) => point.reward) };
    if (!judge || curve[0]?.judge === undefined) return [[own]];
    return [[own], [{ ...shared, label: judge, look: "second", y: curve.map((point) => point.judge!) }]];
  }, [curve, reward, judge]);
  if (curve.length < 2) return null;
  const listed = curve.filter(({ n }) => Number.isInteger(Math.log2(n)) || n === curve.length);
  return (
    <Card title="Reward against n" note="The expected score of the best of n">
      <div className="charts">
        {charts.map((lines, index) => (
          <LineChart
            key={index}
            x={{ label: "n", integers: true }}
            y={{ label: index === 0 ? "Reward" : "Second scorer" }}
            lines={lines}
            height={180}
            describe={(n) => `KL ≤ ${curve[n - 1]?.kl.toFixed(2)}`}
          />
        ))}
      </div>
      <p>{readCurve(curve)}</p>
      <div className="scroller" role="group" aria-label="The curve's values" tabIndex={0}>
        <table className="table dense">
          <thead>
            <tr>
              {["n", "KL bound (nats)", "Reward", "Second scorer"]
                .slice(0, 2 + charts.length)
                .map((title) => (
                  <th key={title} className="number">
                    {title}
                  </th>
                ))}
            </tr>
          </thead>
          <tbody>
            {listed.map((point) => (
              <tr key={point.n}>
                <td className="number">{point.n}</td>
                <td className="number">{point.kl.toFixed(2)}</td>
                <td className="number">{formatFigure(point.reward)}</td>
                {charts.length > 1 && <td className="number">{formatFigure(point.judge)}</td>}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}
