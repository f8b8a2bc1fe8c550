import { type ReactNode, useMemo, useState } from "react";
import uPlot from "uplot";
import { formatCount } from "../../../toolkit.ts";
import type { Bins } from "../../worker/data/histogram.ts";
import { formatShort } from "../numbers.ts";
import { Plot, token } from "./Plot.tsx";

interface HistogramProps {
  bins: Bins;
  /** What was measured, for the horizontal axis. */
  label: string;
}

function describeBin({ start, width, counts, whole }: Bins, index: number): string {
  const from = start + index * width;
  const to = from + width - (whole ? 1 : 0);
  const range = to === from ? formatShort(from) : `${formatShort(from)} to ${formatShort(to)}`;
  return `${range}: ${formatCount(counts[index], "row")}`;
}

export function Histogram({ bins, label }: HistogramProps): ReactNode {
  const [hovered, setHovered] = useState<number>();
  const { width, counts, whole } = bins;
  // A bar of whole numbers stands on them, not to their right.
  const start = bins.start - (whole ? 0.5 : 0);
  const data = useMemo(
    (): uPlot.AlignedData => [counts.map((_, index) => start + (index + 0.5) * width), counts],
    [start, width, counts],
  );
  const summary = `Median ${formatShort(bins.median)}, from ${formatShort(bins.min)} to ${formatShort(bins.max)}`;
  const margin = Math.max(0, 5 - counts.length / 2) * width;

  return (
    <div className="chart">
      <p className="legend">
        {hovered !== undefined && hovered < counts.length ? describeBin(bins, hovered) : summary}
      </p>
      <Plot
        description={`Histogram of ${label.toLowerCase()}. ${summary}.`}
        height={164}
        x={{ label, integers: whole, range: [start - margin, start + counts.length * width + margin] }}
        y={{ label: "Rows", integers: true, range: (_, __, most) => [0, most * 1.05] }}
        data={data}
        series={() => [
          {
            fill: token("accent"),
            width: 0,
            points: { show: false },
            paths: uPlot.paths.bars!({ size: [0.85, 48] }),
          },
        ]}
        shape={[label, start, width, counts.length].join()}
        onHover={setHovered}
      />
    </div>
  );
}
