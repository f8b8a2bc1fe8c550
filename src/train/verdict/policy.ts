// What a policy's validations show, in a sentence.
import { formatCount, formatNumber, formatShare } from "../../core/format.ts";
import type { RolloutValidation, Validation } from "../metrics.ts";
import { FEWEST_ROWS, type RunVerdict, Z_95 } from "./types.ts";

type Outcome = Exclude<RunVerdict["outcome"], "diverged">;

function outcomeOf(gain: number, margin: number, rows: number): Outcome {
  if (rows < FEWEST_ROWS || !(Math.abs(gain) > margin)) return "unclear";
  return gain > 0 ? "better" : "worse";
}

/** Treats the two validations as independent, which is cautious, as they share their prompts. */
function changeIn(
  scorer: "eval_reward" | "eval_judge",
  first: RolloutValidation,
  last: RolloutValidation,
): { outcome: Outcome; words: string } | undefined {
  const [from, to] = [first, last].map((line) => line[scorer]);
  if (from === undefined || to === undefined) return undefined;
  const margin = Math.hypot(...[first, last].map((line) => line[`${scorer}_margin`] ?? Infinity));
  return {
    outcome: outcomeOf(to - from, margin, last.eval_rows),
    words: `went from ${formatNumber(from)} to ${formatNumber(to)}`,
  };
}

function judgeRollouts(first: RolloutValidation, last: RolloutValidation): RunVerdict | undefined {
  const reward = changeIn("eval_reward", first, last);
  if (!reward) return undefined;
  const judge = changeIn("eval_judge", first, last);
  const sentence =
    `On ${formatCount(last.eval_rows, "held-out prompt")} the reward ${reward.words}` +
    (judge
      ? `, and the second scorer ${judge.words}.`
      : ". Only a second scorer can tell whether the gain is real.");
  if (reward.outcome === "unclear")
    return { outcome: "unclear", title: "The change in reward could be chance", sentence };
  if (reward.outcome === "worse") return { outcome: "worse", title: "The reward fell", sentence };
  if (!judge) return { outcome: "better", title: "The reward rose", sentence };
  const endings = {
    better: "and the second scorer agrees",
    unclear: "but the second scorer's change could be chance",
    worse: "but the second scorer fell",
  };
  return { outcome: judge.outcome, title: `The reward rose, ${endings[judge.outcome]}`, sentence };
}

/** Undefined until there is something to compare. */
export function judgePolicy(heldOut: (Validation | RolloutValidation)[]): RunVerdict | undefined {
  const [first, last] = [heldOut[0], heldOut.at(-1)];
  if (!last || last.step === 0) return undefined;
  if ("eval_accuracy" in last) {
    const outcome = outcomeOf(
      last.eval_accuracy - 0.5,
      (Z_95 * 0.5) / Math.sqrt(last.eval_rows),
      last.eval_rows,
    );
    const titles = {
      better: "The policy moved towards the chosen responses",
      unclear: "The policy's move could be chance",
      worse: "The policy moved towards the rejected responses",
    };
    const sentence = `On ${formatShare(last.eval_accuracy)} of ${formatCount(last.eval_rows, "held-out pair")}, the chosen response gained more than the rejected one. Chance is 50%.`;
    return { outcome, title: titles[outcome], sentence };
  }
  if (first === last) return undefined;
  if ("eval_reward" in first && "eval_reward" in last) return judgeRollouts(first, last);
  if (!("eval_perplexity" in first && "eval_perplexity" in last)) return undefined;
  const isBetter = last.eval_perplexity < first.eval_perplexity;
  return {
    outcome: isBetter ? "better" : "worse",
    title: `The policy predicts the demonstrations ${isBetter ? "better" : "no better"}`,
    sentence: `On ${formatCount(last.eval_rows, "held-out row")} its perplexity went from ${formatNumber(first.eval_perplexity)} to ${formatNumber(last.eval_perplexity)}.`,
  };
}
