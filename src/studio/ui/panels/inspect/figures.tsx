// Estimates and verdicts in a table's cells.
import { ArrowDown, ArrowUp, Check, CircleHelp, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import {
  type Estimate,
  formatDifference,
  formatMetric,
  isShare,
  type Metric,
  type Verdict,
} from "../../../../toolkit.ts";
import type { Tone } from "../../components/Notice.tsx";

export const CELL_CHARACTERS = 300;
export const TONES: Record<Verdict["outcome"], Tone> = {
  better: "success",
  unclear: "info",
  worse: "warning",
};

const OUTCOMES = {
  better: { label: "Better", icon: ArrowUp, look: "accent" },
  worse: { label: "Worse", icon: ArrowDown, look: "warning" },
  unclear: { label: "Unclear", icon: CircleHelp, look: "" },
  fine: { label: "Fine", icon: Check, look: "accent" },
  concern: { label: "Concern", icon: TriangleAlert, look: "warning" },
};

export function Outcome({ outcome }: { outcome: keyof typeof OUTCOMES }): ReactNode {
  const { label, icon: Icon, look } = OUTCOMES[outcome];
  return (
    <span className={`badge with-icon ${look}`}>
      <Icon aria-hidden />
      {label}
    </span>
  );
}

interface EstimateCellProps {
  estimate?: Estimate;
  format: (value: number) => string;
  unit?: string;
}

export function EstimateCell({ estimate, format, unit }: EstimateCellProps): ReactNode {
  return (
    <td className="number">
      <strong>{estimate ? format(estimate.value) : "–"}</strong>
      {estimate && unit}
      <small>{estimate ? (estimate.interval?.map(format).join(" to ") ?? "no interval") : "undefined"}</small>
    </td>
  );
}

/** The model's, the baseline's, and the difference. */
export function MetricCells({ metric: { id, model, baseline, difference } }: { metric: Metric }): ReactNode {
  return (
    <>
      <EstimateCell estimate={model} format={(value) => formatMetric(id, value)} />
      <EstimateCell estimate={baseline} format={(value) => formatMetric(id, value)} />
      <EstimateCell
        estimate={difference}
        format={(value) => formatDifference(id, value)}
        unit={isShare(id) ? " points" : undefined}
      />
    </>
  );
}
