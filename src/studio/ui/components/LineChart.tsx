import { type ReactNode, useMemo, useState } from "react";
import uPlot from "uplot";
import { formatFigure, formatShort } from "../numbers.ts";
import { type Axis, type Mark, Plot, token } from "./Plot.tsx";

/** Lines differ in dash and weight as well as colour. charts.css draws the same in the legend. */
const LOOKS = {
  main: { colour: "accent", width: 2, dash: [] },
  faint: { colour: "accent-faint", width: 1, dash: [] },
  second: { colour: "text", width: 1.5, dash: [2, 3] },
  baseline: { colour: "muted", width: 1.5, dash: [6, 4] },
  third: { colour: "accent-text", width: 1.5, dash: [8, 3, 2, 3] },
  fourth: { colour: "text", width: 1, dash: [] },
};

const BAND_END: uPlot.Series = { stroke: "transparent", spanGaps: true, points: { show: false } };

export interface Line {
  label: string;
  look: keyof typeof LOOKS;
  x: number[];
  y: (number | null)[];
  /** Marks each point, for values that are measured now and then. */
  dots?: boolean;
  /** The ends of its interval, at the same positions. */
  band?: Record<"low" | "high", number[]>;
}

interface LineChartProps {
  x: Axis;
  y: Axis;
  lines: Line[];
  format?: (value: number | null | undefined) => string;
  height?: number;
  marks?: Mark[];
  /** More to say of the position under the pointer. */
  describe?: (x: number) => string;
}

function seriesOf({ look, dots = false }: Line): uPlot.Series {
  const { colour, width, dash } = LOOKS[look];
  const stroke = token(colour);
  return {
    stroke,
    width,
    dash: dash.map((length) => length * devicePixelRatio),
    spanGaps: true,
    points: { show: dots, size: 5, fill: stroke },
  };
}

/** The legend gives each line's value under the pointer, or else its latest. */
export function LineChart({
  x,
  y,
  lines,
  format = formatFigure,
  height = 220,
  marks,
  describe,
}: LineChartProps): ReactNode {
  const [hovered, setHovered] = useState<number>();
  const data = useMemo(() => {
    const ends = lines.flatMap(({ x, band }) => (band ? [band.high, band.low].map((y) => ({ x, y })) : []));
    return uPlot.join([...lines, ...ends].map((line): uPlot.AlignedData => [line.x, line.y]));
  }, [lines]);
  const banded = lines.filter(({ band }) => band);
  const at = hovered === undefined ? undefined : data[0][hovered];
  const indexIn = (line: Line): number => line.x.findLastIndex((position) => position <= (at ?? Infinity));

  return (
    <div className="chart">
      <ul className="legend">
        {lines.map((line) => (
          <li key={line.label}>
            <span className={`swatch ${line.look}`} />
            {line.label} <strong>{format(line.y[indexIn(line)])}</strong>
          </li>
        ))}
        {banded.map((line) => (
          <li key={line.label}>
            <span className="swatch block band" />
            95% interval{" "}
            <strong>
              {format(line.band!.low[indexIn(line)])} to {format(line.band!.high[indexIn(line)])}
            </strong>
          </li>
        ))}
      </ul>
      <Plot
        description={`${y.label} by ${x.label.toLowerCase()}`}
        {...{ x, y, data, height, marks }}
        series={() => [...lines.map(seriesOf), ...banded.flatMap(() => [{ ...BAND_END }, { ...BAND_END }])]}
        bands={banded.map((_, index) => lines.length + 1 + 2 * index)}
        shape={JSON.stringify([x, y, marks, lines.map(({ label, look, dots }) => [label, look, dots])])}
        onHover={setHovered}
      />
      {at !== undefined && (
        <span className="chart-position badge figures">
          {x.label} {formatShort(at)}
          {describe && `, ${describe(at)}`}
        </span>
      )}
    </div>
  );
}
