import type { ReactNode } from "react";
import { type EvalMetrics, formatCount } from "../../../../toolkit.ts";
import { Card } from "../../components/Card.tsx";
import { formatFigure } from "../../numbers.ts";

const FIGURES = {
  mse: "Squared error",
  baseline_mse: "The mean gets",
  spearman: "Spearman",
  pearson: "Pearson",
} as const;

/** Each attribute's figures in one validation, if the run has attributes. */
export function AttributesCard({ line }: { line?: EvalMetrics }): ReactNode {
  if (!line || !("eval_mse" in line) || !line.eval_attributes) return null;
  return (
    <Card title="Attributes" note={`On held-out rows, at step ${line.step}`} flush>
      <table className="table estimates">
        <thead>
          <tr>
            <th>Attribute</th>
            {Object.values(FIGURES).map((title) => (
              <th key={title} className="number">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {Object.entries(line.eval_attributes).map(([name, metrics]) => (
            <tr key={name}>
              <th scope="row">
                <strong className="prose">{name}</strong>
                <small>{`Mean ${formatFigure(metrics.mean)}, scale ${formatFigure(metrics.scale)}; ${formatCount(metrics.rows, "label")}`}</small>
              </th>
              {(Object.keys(FIGURES) as (keyof typeof FIGURES)[]).map((key) => (
                <td key={key} className="number">
                  {formatFigure(metrics[key])}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}
