// Figures in tables and tiles, where a value may be missing. Sentences use the library's formats.
import { formatShare } from "../../toolkit.ts";

const NO_VALUE = "–";

export function formatInteger(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

/** Three significant digits. Trailing zeros stay, so that a live figure keeps its width. */
export function formatFigure(value: number | null | undefined): string {
  if (value == null || !Number.isFinite(value)) return NO_VALUE;
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size < 1e-3 || size >= 1e7) return Number(value.toPrecision(3)).toExponential();
  return size >= 999.5 ? formatInteger(value) : value.toPrecision(3);
}

/** As the data has them. */
export function describeLabels({
  value,
  values,
}: {
  value: number;
  values?: Record<string, number | null>;
}): string {
  return values
    ? Object.entries(values)
        .map(([name, label]) => `${name} ${label ?? "–"}`)
        .join(", ")
    : String(value);
}

/** As short as the value allows, for axis ticks and labels: 0.5 and not 0.500. */
export function formatShort(value: number): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e7)) return formatFigure(value);
  return value.toLocaleString("en-US", { maximumSignificantDigits: size < 1e4 ? 4 : 7 });
}

export function formatPercent(share: number | null | undefined): string {
  return share == null || !Number.isFinite(share) ? NO_VALUE : formatShare(share);
}

export function percentTick(share: number): string {
  return `${formatShort(100 * share)}%`;
}

/** With its sign, and to three significant digits unless `decimals` are given. */
export function formatSigned(value: number, decimals?: number): string {
  const size = decimals === undefined ? formatFigure(Math.abs(value)) : Math.abs(value).toFixed(decimals);
  return Number(size) === 0 ? size : `${value < 0 ? "-" : "+"}${size}`;
}

/** One text's reward, the same in every panel. */
export function formatScore(score: number | undefined): string {
  return score?.toFixed(4) ?? NO_VALUE;
}
