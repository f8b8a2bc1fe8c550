import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { buildDataset } from "../../../src/data/dataset.ts";
import { readTable } from "../../../src/data/read-table.ts";
import { countCorrected, exampleKey, withCorrections } from "../../../src/studio/worker/data/corrections.ts";
import { joinablePicks, togglePick } from "../../../src/studio/worker/data/picks.ts";

const pair = (asked: string, chosen: string, rejected: string) => ({
  kind: "pair" as const,
  prompt: [{ role: "user", content: asked }],
  chosen,
  rejected,
});

describe("corrections", async () => {
  const table = await readTable([
    { name: "a.csv", blob: new Blob(["q,a,b,x,y\nHi,Yes,No,1,5\nHi,No,Yes,2,6"]) },
  ]);
  const pairs = await buildDataset(table, { kind: "pair", prompt: ["q"], chosen: "a", rejected: "b" });
  const scoredBy = (column: string) =>
    buildDataset(table, { kind: "scored", prompt: ["q"], response: "a", value: [{ column, weight: 1 }] });

  it("leave only the last set's mark, whatever came before", () => {
    const keys = pairs.examples.map(exampleKey);
    fc.assert(
      fc.property(fc.array(fc.subarray([0, 1]), { minLength: 1 }), (sets) => {
        const result = sets.reduce(
          (data, set) =>
            withCorrections(
              data,
              set.map((row) => ({ key: keys[row] })),
            ),
          pairs,
        );
        const last = sets.at(-1)!;
        expect(result.examples).toMatchObject([
          { chosen: last.includes(0) ? "No" : "Yes" },
          { chosen: last.includes(1) ? "Yes" : "No" },
        ]);
        expect(countCorrected(result)).toBe(last.length);
      }),
      { seed: 1 },
    );
  });

  it("follow a row when it is read again, but not to another label column", async () => {
    const corrections = [{ key: exampleKey((await scoredBy("x")).examples[1]), value: 0 }];
    expect(withCorrections(await scoredBy("x"), corrections).examples).toMatchObject([
      { value: 1 },
      { value: 0 },
    ]);
    expect(withCorrections(await scoredBy("y"), corrections).examples).toMatchObject([
      { value: 5 },
      { value: 6 },
    ]);
  });
});

describe("picks", () => {
  it("are taken back by a second click, and replaced by their opposite", () => {
    const [first, second] = [pair("1", "a", "b"), pair("2", "a", "b")];
    expect(togglePick([first, second], first)).toEqual([second]);
    expect(togglePick([first, second], pair("1", "b", "a"))).toEqual([second, pair("1", "b", "a")]);
  });

  it("join pairs only, once, and never on a held-out prompt", () => {
    const picks = [pair("known", "a", "b"), pair("known", "c", "b"), pair(" held ", "c", "d")];
    const validation = [pair("held", "a", "b")];
    expect(joinablePicks(picks, { train: [pair("known", "a", "b")], validation })).toEqual([picks[1]]);
    const scored = { kind: "scored" as const, prompt: [], response: "a", value: 1 };
    expect(joinablePicks(picks, { train: [scored], validation: [] })).toEqual([]);
  });
});
