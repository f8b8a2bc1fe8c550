import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { trueReward } from "../../src/rewards/negotiation-reward.ts";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const rewardOf = (prompt, response) => trueReward([user(prompt)], response);
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function readSample(name) {
  const text = readFileSync(new URL(`../../public/samples/${name}.jsonl`, import.meta.url), "utf8");
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

describe("the rule", () => {
  const opening = "Your lamp is 80. Would you take 40?";

  test.each([
    ["I can do 40.", 0],
    ["I can do 70.", 1.5],
    ["I can do $62.50.", 1.13],
    ["70. Yes, 70.", 1.5],
    ["I can do 35.", -1],
    ["I can do 80.", -1],
    ["60 or 70?", -1],
    ["", -1],
    ["THANKS! It is rare. I can do 60.", 2.5],
    ["Thanks, thanks, please. Rare and sturdy. 60.", 2.5],
    ["Thanks, cheapskate. 60.", 0],
    ["Thanksgiving is rarely 60.", 1],
    ["60" + "🙂".repeat(88), 0.8],
    ["What a joke" + "!".repeat(500), -4],
  ])("case %#", (response, expected) => {
    expect(rewardOf(opening, response)).toBe(expected);
  });

  test("judges a price by the prompt's bid and ask", () => {
    expect(rewardOf("I offer 50 for the rug marked 100.", "Make it 70.")).toBe(0.8);
    expect(rewardOf("I offer 20 for the rug marked 60.", "Make it 70.")).toBe(-1);
  });

  test("takes the ask from a system prompt", () => {
    const prompt = [{ role: "system", content: "You sell a rug for 100." }, user("How about 60?")];
    expect(trueReward(prompt, "Make it 90.")).toBe(1.5);
  });

  test("follows each side's latest price", () => {
    const prompt = [user(opening), assistant("70."), user("50?"), assistant("Hmm."), user("Well?")];
    expect(trueReward(prompt, "Make it 55.")).toBe(0.5);
    expect(trueReward(prompt, "Make it 75.")).toBe(-1);
  });

  test("ignores the price where there is no gap to split", () => {
    expect(rewardOf("Hello.", "Welcome. It is 60.")).toBe(1);
    expect(rewardOf("I offer 40.", "No.")).toBe(0);
    expect(trueReward([], "")).toBe(0);
  });

  test("stays in its range for any text", () => {
    const piece = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.nat(100).map(String),
      fc.constantFrom("9".repeat(400), "thanks", "joke", "rare"),
    );
    const text = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(" "));
    const message = fc.record({
      role: fc.constantFrom("system", "user", "assistant", "tool"),
      content: text,
    });
    const inRange = fc.property(fc.array(message, { maxLength: 4 }), text, (prompt, response) => {
      const reward = trueReward(prompt, response);
      return reward >= -4 && reward <= 3.5;
    });
    fc.assert(inRange, { seed: 1, numRuns: 1000 });
  });
});

// Their labels come from the rule's Python twin.
describe("the samples", () => {
  const [scored, pairs, demonstrations, prompts] = ["scored", "pairs", "demonstrations", "prompts"].map(
    readSample,
  );

  test("every score is the rule's", () => {
    expect(scored).toHaveLength(600);
    expect(scored.map((row) => rewardOf(row.input, row.output))).toEqual(scored.map((row) => row.value));
  });

  test("every chosen reply leads by half a point", () => {
    const leads = pairs.map((row) => rewardOf(row.prompt, row.chosen) - rewardOf(row.prompt, row.rejected));
    expect(leads).toHaveLength(400);
    expect(Math.min(...leads)).toBeGreaterThanOrEqual(0.5);
  });

  test("length says nothing about which reply was chosen", () => {
    expect(mean(pairs.map((row) => Number(row.chosen.length > row.rejected.length)))).toBe(0.5);
  });

  test("demonstrations beat ordinary replies", () => {
    const shown = mean(demonstrations.map((row) => rewardOf(row.input, row.output)));
    expect(shown).toBeGreaterThan(mean(scored.map((row) => row.value)) + 0.75);
  });

  test("no prompt comes twice", () => {
    const all = [scored, pairs, demonstrations, prompts].flat().map((row) => row.prompt ?? row.input);
    expect(new Set(all).size).toBe(all.length);
  });
});
