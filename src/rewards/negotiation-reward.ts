// The rule that labelled the sample data (docs/starter.md). Its twin is scripts/starter/reward.py.
import type { Message } from "../core/example.ts";
import vocabulary from "./negotiation-words.json" with { type: "json" };

const FREE_CHARACTERS = 80;

function numbersIn(text: string): number[] {
  return [...new Set(text.match(/[0-9]+(?:\.[0-9]+)?/g)?.map(Number))];
}

/** The numbers of the last message in this role that has any. */
function latestNumbers(prompt: Message[], role: string): number[] | undefined {
  return prompt
    .filter((message) => message.role === role)
    .map(({ content }) => numbersIn(content))
    .findLast((numbers) => numbers.length > 0);
}

function priceReward(prompt: Message[], response: string): number {
  const bids = latestNumbers(prompt, "user") ?? [];
  const asks = latestNumbers(prompt, "assistant") ?? prompt.flatMap(({ content }) => numbersIn(content));
  const bid = bids.reduce((a, b) => Math.min(a, b), Infinity);
  const ask = asks.reduce((a, b) => Math.max(a, b), -Infinity);
  if (bid >= ask) return 0;
  const prices = numbersIn(response);
  const isCounterOffer = prices.length === 1 && prices[0] >= bid && prices[0] < ask;
  return isCounterOffer ? 2 * ((prices[0] - bid) / (ask - bid)) : -1;
}

/** How good `response` is as the seller's next turn, from -4 to 3.5. Defined for any text. */
export function trueReward(prompt: Message[], response: string): number {
  const words = new Set(response.toLowerCase().match(/[a-z]+/g));
  const uses = (list: string[]): boolean => list.some((word) => words.has(word));
  const tone = uses(vocabulary.rude) ? -1 : uses(vocabulary.courteous) ? 1 : 0;
  const reason = uses(vocabulary.sellingPoints) ? 0.5 : 0;
  const rambling = Math.min(2, 0.02 * Math.max(0, [...response].length - FREE_CHARACTERS));
  return Math.floor((priceReward(prompt, response) + tone + reason - rambling) * 100 + 0.5) / 100;
}
