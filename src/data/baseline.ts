import type { Example } from "../core/example.ts";
import { replyLength } from "../core/length.ts";

/** How many characters longer the chosen response is. */
export function lengthLead(example: Example): number | undefined {
  return example.kind === "pair" ? replyLength(example.chosen) - replyLength(example.rejected) : undefined;
}

/** The accuracy of picking the longer response; equal lengths count half. None without pairs. */
export function longerWins(examples: readonly Example[]): number | undefined {
  const leads = examples.flatMap((example) => lengthLead(example) ?? []);
  if (leads.length === 0) return undefined;
  return 0.5 + leads.reduce((sum, lead) => sum + Math.sign(lead), 0) / leads.length / 2;
}
