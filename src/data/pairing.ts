// Rated responses to pairs: every two responses to a prompt are compared by their ratings.
import { type Example, type PairExample, replyText, type ScoredExample } from "../core/example.ts";
import { formatCount } from "../core/format.ts";
import { groupIndices, wholePromptKey } from "./grouping.ts";

/** A group's responses must fit one micro-batch together. */
export const LARGEST_GROUP = 8;
const TIE = { share: 0.5, isTie: true } as const;

/** Two of a group's responses, by their places in it. */
export interface Comparison {
  chosen: number;
  rejected: number;
  pair: PairExample;
}

export interface Pairing {
  /** `members` index the examples. Each is in at least one comparison. */
  groups: { members: number[]; comparisons: Comparison[] }[];
  /** Pairs and responses that were left out, by cause. */
  leftOut: Record<"equal" | "identical" | "apart" | "responses", number>;
}

/** Dealt out in order of rating, so that each group has good responses and bad. */
function dealt(sorted: number[]): number[][] {
  const count = Math.ceil(sorted.length / LARGEST_GROUP);
  const groups = Array.from({ length: count }, (): number[] => []);
  sorted.forEach((index, place) => groups[place % count].push(index));
  return groups;
}

export function pairRated(examples: readonly ScoredExample[], keepsTies = false): Pairing {
  const groups: Pairing["groups"] = [];
  const leftOut = { equal: 0, identical: 0, apart: 0, responses: examples.length };
  for (const all of groupIndices(examples, wholePromptKey)) {
    leftOut.apart += (all.length * (all.length - 1)) / 2;
    for (const group of dealt(all.sort((a, b) => examples[b].value - examples[a].value))) {
      const members: number[] = [];
      const placeOf = (index: number): number =>
        members.includes(index) ? members.indexOf(index) : members.push(index) - 1;
      const comparisons: Comparison[] = [];
      for (const [place, first] of group.entries()) {
        for (const second of group.slice(place + 1)) {
          const [{ prompt, response: chosen, value }, { response: rejected, value: other }] = [
            examples[first],
            examples[second],
          ];
          const pair: PairExample = { kind: "pair", prompt, chosen, rejected, ...(value === other && TIE) };
          leftOut.apart--;
          if (replyText(chosen) === replyText(rejected)) leftOut.identical++;
          else if (pair.isTie && !keepsTies) leftOut.equal++;
          else comparisons.push({ chosen: placeOf(first), rejected: placeOf(second), pair });
        }
      }
      leftOut.responses -= members.length;
      if (members.length > 0) groups.push({ members, comparisons });
    }
  }
  return { groups, leftOut };
}

function describeShares(pairs: readonly PairExample[]): string {
  const ties = pairs.filter(({ isTie }) => isTie).length;
  const divided = pairs.filter(({ isTie, share }) => !isTie && share !== undefined).length;
  return `With soft labels, ${formatCount(ties, "tie")} and ${formatCount(divided, "pair")} with divided votes are learnt as shares.`;
}

/** What the pairwise objective makes of these examples, where that is more than a pair for each. */
export function describePairing(examples: readonly Example[], softLabels = false): string | undefined {
  const rated = examples.filter((example) => example.kind === "scored");
  if (rated.length === 0)
    return softLabels ? describeShares(examples.filter((example) => example.kind === "pair")) : undefined;
  const { groups, leftOut } = pairRated(rated, softLabels);
  const pairs = groups.flatMap(({ comparisons }) => comparisons.map(({ pair }) => pair));
  const causes = [
    leftOut.equal > 0 && `${formatCount(leftOut.equal, "pair")} with equal ratings`,
    leftOut.identical > 0 && `${formatCount(leftOut.identical, "pair")} of identical responses`,
    leftOut.apart > 0 &&
      `${formatCount(leftOut.apart, "pair")} across groups, as a group holds at most ${LARGEST_GROUP} responses`,
    leftOut.responses > 0 && `${formatCount(leftOut.responses, "response")} with nothing to be compared with`,
  ].filter(Boolean);
  return [
    `The ratings make ${formatCount(pairs.length, "pair")}, in ${formatCount(groups.length, "group")} of responses to one prompt.`,
    "A group counts as one row of a batch.",
    ...(causes.length > 0 ? [`Left out: ${causes.join("; ")}.`] : []),
    ...(softLabels
      ? [
          `With soft labels, equal ratings make ${formatCount(pairs.filter(({ isTie }) => isTie).length, "tie")}.`,
        ]
      : []),
  ].join(" ");
}
