import { MeritError } from "../../../index.ts";

/**
 * From a classifier's logits to one score. A lone logit is the score. Of several, it is the log-odds of the
 * good label, which unlike its probability does not flatten near certainty. Of two, the second is the default.
 */
export function labelScorer(
  name: string,
  labels: Record<string, string>,
  wanted = "",
): (logits: number[]) => number {
  const choices = Object.values(labels).join(", ");
  const named = Object.keys(labels).find((id) => labels[id].toLowerCase() === wanted.trim().toLowerCase());
  if (wanted.trim() !== "" && named === undefined)
    throw new MeritError(`${name} has no label "${wanted}". Its labels: ${choices || "none are named"}.`);
  const checkSettled = (count: number): void => {
    if (count > 2 && named === undefined)
      throw new MeritError(`${name} has ${count} labels. Say which is the good one: ${choices}.`);
  };
  checkSettled(Object.keys(labels).length);

  return (logits) => {
    if (logits.length === 1) return logits[0];
    checkSettled(logits.length);
    const good = Number(named ?? 1);
    const others = logits.filter((_, index) => index !== good);
    const highest = Math.max(...others);
    return (
      logits[good] - highest - Math.log(others.reduce((sum, logit) => sum + Math.exp(logit - highest), 0))
    );
  };
}
