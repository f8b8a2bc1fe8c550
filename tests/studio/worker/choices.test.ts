import { describe, expect, it } from "vitest";
import {
  chosenReward,
  otherReward,
  samplingError,
  samplingOf,
  savableChoices,
} from "../../../src/studio/worker/choices.ts";

describe("choices", () => {
  it("fall back to the newest reward when the chosen one is gone", () => {
    const adapters = ["old", "new", "policy"].map((id) => ({
      id,
      name: id,
      base: "b",
      hasHead: id !== "policy",
    }));
    const state = (reward: string) => ({ adapters, choices: { reward } });
    expect(["old", "removed", "policy"].map((id) => chosenReward(state(id))?.id)).toEqual([
      "old",
      "new",
      "new",
    ]);
    expect(["old", "new"].map((id) => otherReward(state("old"), id)?.id)).toEqual([undefined, "new"]);
  });

  it("read sampling settings as typed", () => {
    expect(samplingOf({ n: " 4 ", temperature: "", stop: "END\n\n\\nUser:" })).toMatchObject({
      n: 4,
      temperature: 1,
      stop: ["END", "\nUser:"],
    });
    expect(samplingError("n", "0")).toBe("Must be at least 1.");
    expect(() => samplingOf({ topP: "most" })).toThrow("Top-p");
  });

  it.each([
    ["http://localhost:8000/v1", "http://localhost:8000/v1"],
    ["http://me:secret@localhost:8000", "http://localhost:8000"],
    ["localhost:8000/v1?key=secret", "localhost:8000/v1"],
  ])("save the address %s as %s", (serverUrl, saved) => {
    expect(savableChoices({ serverUrl }).serverUrl).toBe(saved);
  });
});
