// The report's four charts.
import { formatCount, formatFixed, formatNumber, formatShare } from "../../core/format.ts";
import type { Bin, Evaluation, Histogram, Point } from "../types.ts";
import { markup, type Content, type Markup } from "./markup.ts";
import { renderPlot, type Scale } from "./plot.ts";

function dots(points: readonly Point[], x: Scale, y: Scale): Content {
  return points.map(
    (point) =>
      markup`<circle class="dot" cx="${x(point.x)}" cy="${y(point.y)}" r="2.5"><title>${formatNumber(point.x)}, ${formatNumber(point.y)}</title></circle>`,
  );
}

function trend(bins: readonly Bin[], x: Scale, y: Scale, format = formatNumber): Content {
  return [
    markup`<polyline class="trend" points="${bins.map((bin) => `${x(bin.x)},${y(bin.y)}`).join(" ")}"/>`,
    bins.map(
      (bin) =>
        markup`<circle class="knot" cx="${x(bin.x)}" cy="${y(bin.y)}" r="4"><title>${format(bin.x)}, ${format(bin.y)} (mean of ${bin.count})</title></circle>`,
    ),
  ];
}

function diagonal(values: number[], x: Scale, y: Scale): Markup {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return markup`<path class="guide" d="M${x(low)} ${y(low)}L${x(high)} ${y(high)}"/>`;
}

function bars({ edges, counts }: Histogram, x: Scale, y: Scale, kindOf: (edge: number) => string): Content {
  return counts.map((count, index) => {
    const [from, to] = edges.slice(index);
    const shape = `M${x(from) + 0.5} ${y(0)}V${y(count)}H${x(to) - 0.5}V${y(0)}z`;
    return markup`<path class="${kindOf(from)}" d="${shape}"><title>${formatNumber(from)} to ${formatNumber(to)}: ${count}</title></path>`;
  });
}

function sampleNote(shown: number, total: number): string {
  return shown < total ? ` The dots are a sample of ${shown.toLocaleString("en-US")}.` : "";
}

function marginChart(margins: Histogram, ties = 0): Markup {
  const tallest = Math.max(...margins.counts);
  return renderPlot({
    title: "Margins",
    x: { label: "Chosen score less rejected score", values: [0, ...margins.edges] },
    y: { label: "Pairs", values: [0, tallest], whole: true },
    marks: (x, y) => [
      bars(margins, x, y, (edge) => (edge < 0 ? "wrong" : "bar")),
      markup`<path class="guide" d="M${x(0)} ${y(0)}V${y(tallest)}"/>`,
    ],
    legend: [
      ["wrong", "Wrong or tied"],
      ["bar", "Right"],
    ],
    caption: `Right of zero, the model agrees with the label.${ties > 0 ? ` It ties on ${formatCount(ties, "pair")}.` : ""}`,
  });
}

function scatterChart(points: Point[], rows: number, noun: string): Markup {
  const values = points.flatMap(({ x, y }) => [x, y]);
  return renderPlot({
    title: "Scores against labels",
    x: { label: "Label", values },
    y: { label: noun, values },
    marks: (x, y) => [diagonal(values, x, y), dots(points, x, y)],
    legend: [
      ["dot", "A row"],
      ["guide", `${noun} equals label`],
    ],
    caption: `Above the line, the model overrates a response.${sampleNote(points.length, rows)}`,
  });
}

function calibrationChart({ kind, isLogit, calibration: { bins, error } }: Evaluation): Markup {
  const isPair = kind === "pair";
  const noun = isLogit ? "probability" : "score";
  const values = isPair ? [0.5, 1] : bins.flatMap(({ x, y }) => [x, y]);
  const format = isPair ? (share: number): string => `${Math.round(100 * share)}%` : undefined;
  return renderPlot({
    title: "Calibration",
    x: { label: isPair ? "The model's confidence" : `Mean ${noun}`, values, format },
    y: {
      label: isPair ? "Pairs right" : "Mean label",
      values: [...values, ...bins.map(({ y }) => y)],
      format,
    },
    marks: (x, y) => [diagonal(values, x, y), trend(bins, x, y, isPair ? formatShare : formatNumber)],
    legend: [
      ["trend", isPair ? "Pairs of like confidence" : "Rows of like score"],
      ["guide", "Calibrated"],
    ],
    caption: isPair
      ? `Below the line, the model is overconfident. The mean gap is ${formatFixed(100 * error, 1)} points.`
      : `On the line, a ${noun} means what it says. The mean gap is ${formatNumber(error)}.`,
  });
}

function lengthChart({ length: { points, bins, sentence }, distribution }: Evaluation): Markup {
  const all = [...points, ...bins];
  return renderPlot({
    title: "Reward against length",
    x: { label: "Response length (characters)", values: all.map(({ x }) => x), whole: true },
    y: { label: "Score", values: all.map(({ y }) => y) },
    marks: (x, y) => [dots(points, x, y), trend(bins, x, y)],
    legend: [
      ["dot", "A response"],
      ["trend", "Mean"],
    ],
    caption: sentence + sampleNote(points.length, distribution.count),
  });
}

function distributionChart({ distribution: { histogram, percentiles } }: Evaluation): Markup {
  const [low, median, high] = [5, 50, 95].map((percent) => formatNumber(percentiles[percent]));
  return renderPlot({
    title: "Scores",
    x: { label: "Score", values: histogram.edges },
    y: { label: "Responses", values: [0, ...histogram.counts], whole: true },
    marks: (x, y) => bars(histogram, x, y, () => "bar"),
    legend: [["bar", "All responses"]],
    caption: `The median is ${median}, and nine in ten lie from ${low} to ${high}.`,
  });
}

export function renderCharts(evaluation: Evaluation): Markup {
  const { margins, scatter, ties, rows, isLogit } = evaluation;
  return markup`<div class="charts">
    ${margins && marginChart(margins, ties)}${scatter && scatterChart(scatter, rows, isLogit ? "Probability" : "Score")}
    ${calibrationChart(evaluation)}${lengthChart(evaluation)}${distributionChart(evaluation)}
  </div>`;
}
