import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parseConfig } from "../../../src/architectures/index.ts";
import { weightBytes } from "../../../src/model/memory-plan.ts";
import { listModels } from "../../../src/studio/worker/model/catalogue.ts";
import { testSession } from "../support.ts";

describe("the short list", () => {
  const [starter, ...real] = listModels(testSession());

  it("has the shape of the starter that ships", () => {
    const config = parseConfig(JSON.parse(readFileSync("public/starter/config.json", "utf8")));
    expect(starter.weightBytes).toBe(weightBytes(config));
  });

  it.each(real)("gives $id a shape that accounts for its file", ({ id, weightBytes, downloadBytes }) => {
    // Qwen3's file holds its tied embeddings twice, and a reward run never loads the 7B's LM head.
    const unusedBytes =
      { "Qwen/Qwen3-0.6B": 151_936 * 1024 * 2, "Qwen/Qwen2.5-7B-Instruct": 152_064 * 3584 * 2 }[id] ?? 0;
    expect(weightBytes / (downloadBytes! - unusedBytes)).toBeCloseTo(1, 2);
  });
});
