import { type ReactNode, useMemo, useState } from "react";
import type uPlot from "uplot";
import { formatFigure } from "../numbers.ts";
import { type Axis, Plot, token } from "./Plot.tsx";

export interface Layer {
  label: string;
  /** A cloud of dots, a line through means, or a guide. */
  look: "dots" | "main" | "baseline";
  points: { x: number; y: number }[];
}

interface ScatterChartProps {
  x: Axis;
  y: Axis;
  layers: Layer[];
  format?: (value: number) => string;
}

const PADDED: Axis["range"] = (_, least, most) => {
  const room = (most - least) * 0.03 || 1;
  return [least - room, most + room];
};

function seriesOf({ look }: Layer): uPlot.Series {
  const stroke = token({ dots: "accent-veiled", main: "accent", baseline: "muted" }[look]);
  const points = { show: look !== "baseline", size: look === "dots" ? 5 : 7, fill: stroke, stroke };
  if (look === "dots") return { stroke, points, paths: () => null };
  const dash = look === "baseline" ? [6 * devicePixelRatio, 4 * devicePixelRatio] : [];
  return { stroke, points, dash, width: look === "main" ? 2 : 1.5, spanGaps: true };
}

/** Unlike a line chart's, its points may share an x. The nearest to the pointer is given in the corner. */
export function ScatterChart({ x, y, layers, format = formatFigure }: ScatterChartProps): ReactNode {
  const [hovered, setHovered] = useState<number>();
  const { marks, data } = useMemo(() => {
    const all = layers.flatMap((layer) => layer.points.map((point) => ({ ...point, layer })));
    all.sort((a, b) => a.x - b.x);
    const ys = layers.map((layer) => all.map((mark) => (mark.layer === layer ? mark.y : null)));
    return { marks: all, data: [all.map((mark) => mark.x), ...ys] as uPlot.AlignedData };
  }, [layers]);

  function hover(index: number | undefined, plot: uPlot): void {
    if (index === undefined) return setHovered(undefined);
    const { left = 0, top = 0 } = plot.cursor;
    const distances = marks.map((mark) =>
      Math.hypot(plot.valToPos(mark.x, "x") - left, plot.valToPos(mark.y, "y") - top),
    );
    setHovered(distances.indexOf(Math.min(...distances)));
  }

  const near = hovered === undefined ? undefined : marks[hovered];
  return (
    <div className="chart">
      <ul className="legend">
        {layers.map(({ label, look }) => (
          <li key={label}>
            <span className={`swatch ${look}`} />
            {label}
          </li>
        ))}
      </ul>
      <Plot
        description={`${y.label} by ${x.label.toLowerCase()}`}
        {...{ y, data }}
        x={{ range: PADDED, ...x }}
        height={210}
        series={() => layers.map(seriesOf)}
        shape={JSON.stringify([x, y, layers.map(({ label }) => label)])}
        onHover={hover}
      />
      {near && (
        <span className="chart-position badge figures">
          {format(near.x)}, {format(near.y)}
        </span>
      )}
    </div>
  );
}
