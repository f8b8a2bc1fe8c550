import type { ReactNode } from "react";
import { type Evaluation, formatCount, formatMetric } from "../../../../toolkit.ts";
import { Card } from "../../components/Card.tsx";
import { formatShort } from "../../numbers.ts";
import { EstimateCell, Outcome } from "./figures.tsx";

export function AttributesCard({ attributes }: Pick<Evaluation, "attributes">): ReactNode {
  if (!attributes) return null;
  return (
    <Card
      title="Attributes"
      note="Each against its own labels. The other figures are of their weighted sum."
      flush
    >
      <table className="table estimates">
        <thead>
          <tr>
            <th>Attribute</th>
            <th className="number">Squared error</th>
            <th className="number">The mean gets</th>
            <th className="number">Spearman</th>
            <th className="number">Against the mean</th>
          </tr>
        </thead>
        <tbody>
          {attributes.map(({ name, rows, labels, metrics: [mse, , spearman], outcome }) => (
            <tr key={name}>
              <th scope="row">
                <strong className="prose">{name}</strong>
                <small>{`${formatCount(rows, "label")} from ${formatShort(labels.min)} to ${formatShort(labels.max)}`}</small>
              </th>
              <EstimateCell estimate={mse.model} format={(value) => formatMetric("mse", value)} />
              <EstimateCell estimate={mse.baseline} format={(value) => formatMetric("mse", value)} />
              <EstimateCell estimate={spearman.model} format={(value) => formatMetric("spearman", value)} />
              <td className="number">
                <Outcome outcome={outcome} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}
