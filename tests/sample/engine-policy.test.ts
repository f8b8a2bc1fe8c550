import { beforeAll, describe, expect, it } from "vitest";
import { createPromptEncoder } from "../../src/hub/prompt-encoder.ts";
import { Policy } from "../../src/node.ts";
import { loadStarter, sampleExamples } from "../support/fixture-models.ts";
import { testRuntime } from "../support/backends.ts";

const runtime = testRuntime();
const [{ prompt }] = sampleExamples("pairs");
const SAMPLING = { n: 3, temperature: 1, topP: 0.95, topK: 0, maxNewTokens: 48, seed: 1, stop: [] };

describe("the engine's policy", () => {
  let starter, policy, whole;
  beforeAll(async () => {
    starter = await loadStarter();
    policy = await Policy.fromWeights(starter, { runtime });
    whole = await policy.generate(prompt, SAMPLING);
  });

  it("writes n different responses that end by themselves, and repeats them for a seed", async () => {
    expect(new Set(whole.map(({ text }) => text)).size).toBe(3);
    for (const completion of whole)
      expect(completion).toMatchObject({
        truncated: false,
        text: expect.stringMatching(/^[A-Z][^<]+[.?!]$/),
      });
    expect(await policy.generate(prompt, { ...SAMPLING, n: 2 })).toEqual(whole.slice(0, 2));
  });

  it("marks a response that the limit cut", async () => {
    const [cut] = await policy.generate(prompt, { ...SAMPLING, n: 1, maxNewTokens: 3 });
    expect(cut).toMatchObject({ truncated: true, tokens: 3 });
    expect(whole[0].text.startsWith(cut.text)).toBe(true);
  });

  it("ends at a stop text that spans tokens, and never streams any of it", async () => {
    const words = whole[0].text.split(" ");
    const stop = ` ${words[2]} ${words[3][0]}`;
    const streamed = [];
    const [stopped] = await policy.generate(
      prompt,
      { ...SAMPLING, n: 1, stop: [stop] },
      { onText: (_, text) => streamed.push(text) },
    );
    expect(stopped).toMatchObject({ text: whole[0].text.split(stop)[0], truncated: false });
    expect(streamed.filter((text) => !stopped.text.startsWith(text))).toEqual([]);
  });

  it("shortens a prompt to leave room for the response, and says when none is left", async () => {
    const encoder = createPromptEncoder(starter.model);
    const { ids, text } = encoder.encode([{ role: "user", content: "well ".repeat(2000) }], 1000);
    expect(ids.length).toBeLessThanOrEqual(24);
    expect(text).toMatch(/assistant\W*$/);
    expect(() => encoder.encode(prompt, 1024)).toThrow("leave no room");
  });

  it("refuses a reward adapter", async () => {
    await expect(Policy.fromWeights({ ...starter, adapter: { head: {} } }, { runtime })).rejects.toThrow(
      "is a reward model",
    );
  });
});
