import type { CurvePoint } from "../../../../toolkit.ts";
import { formatFigure } from "../../numbers.ts";

/** Of the rise to the peak. A smaller fall after it is not worth a warning. */
const SLIGHT_FALL = 0.05;

/** What the curve says of over-optimisation, in a sentence. */
export function readCurve(curve: CurvePoint[]): string {
  if (curve[0].judge === undefined)
    return "A reward's own curve can only rise. Choose a second scorer to see whether the picks really get better.";
  const judged = curve.map(({ judge }) => judge!);
  const [first, last, peak] = [judged[0], judged.at(-1)!, Math.max(...judged)];
  // Equal scores give a flat curve only to within rounding.
  const slack = 1e-9 * Math.max(...judged.map(Math.abs));
  const peakAt = curve[judged.findIndex((value) => value >= peak - slack)].n;
  if (peak - last <= slack + SLIGHT_FALL * (peak - first)) {
    return peakAt === 1
      ? "The second scorer sees no difference between the picks."
      : `The second scorer agrees: its score rises from ${formatFigure(first)} to ${formatFigure(last)}.`;
  }
  if (peakAt === 1) return "The second scorer disagrees: it rates a single sample above the reward's pick.";
  return `The second scorer's curve peaks at n = ${peakAt}, then falls from ${formatFigure(peak)} to ${formatFigure(last)}. A fall that holds over many prompts is over-optimisation.`;
}
