import { type ReactNode, useMemo, useState } from "react";
import uPlot from "uplot";
import { formatCount, type Histogram } from "../../../../toolkit.ts";
import { type Mark, Plot, token } from "../../components/Plot.tsx";
import { formatShort } from "../../numbers.ts";

interface BarsChartProps {
  histogram: Histogram;
  label: string;
  /** What is counted: "pair". */
  noun: string;
  /** Bars below zero are the model's mistakes. */
  isSigned?: boolean;
  marks?: Mark[];
  height?: number;
}

export function BarsChart({
  histogram,
  label,
  noun,
  isSigned,
  marks = [],
  height = 210,
}: BarsChartProps): ReactNode {
  const { edges, counts } = histogram;
  const [hovered, setHovered] = useState<number>();
  const data = useMemo((): uPlot.AlignedData => {
    const side = (isBelow: boolean): number[] =>
      counts.map((count, index) => (Boolean(isSigned && edges[index] < 0) === isBelow ? count : 0));
    return [counts.map((_, index) => (edges[index] + edges[index + 1]) / 2), side(false), side(true)];
  }, [edges, counts, isSigned]);
  const ends = [...edges, ...marks.map(({ x }) => x)];
  const room = edges[1] - edges[0];
  const range: [number, number] = [Math.min(...ends) - room, Math.max(...ends) + room];
  const bars = (colour: string): uPlot.Series => ({
    fill: token(colour),
    width: 0,
    points: { show: false },
    paths: uPlot.paths.bars!({ size: [0.85, 48] }),
  });
  const isFaint = marks.length > 0 && !isSigned;
  const total = formatCount(
    counts.reduce((sum, count) => sum + count),
    noun,
  );
  return (
    <div className="chart">
      <ul className="legend">
        {isSigned && (
          <li>
            <span className="swatch block wrong" />
            Wrong or tied
          </li>
        )}
        <li>
          <span className={isFaint ? "swatch block faint" : "swatch block"} />
          {isSigned ? "Right" : total}
        </li>
        {hovered !== undefined && hovered < counts.length && (
          <li>
            {formatShort(edges[hovered])} to {formatShort(edges[hovered + 1])}:{" "}
            {formatCount(counts[hovered], noun)}
          </li>
        )}
      </ul>
      <Plot
        description={`Histogram of ${label.toLowerCase()}, over ${total}`}
        {...{ data, height, marks }}
        x={{ label, range }}
        y={{
          label: `${noun[0].toUpperCase()}${noun.slice(1)}s`,
          integers: true,
          range: (_, __, most) => [0, most * 1.2],
        }}
        series={() => [bars(isFaint ? "accent-faint" : "accent"), bars("danger")]}
        shape={JSON.stringify([label, range, marks])}
        onHover={setHovered}
      />
    </div>
  );
}
