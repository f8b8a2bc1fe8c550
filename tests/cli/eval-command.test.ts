// merit eval in this process, on an adapter that merit train really made.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { addEvalCommand } from "../../src/cli/commands/eval.ts";
import { addTrainCommand } from "../../src/cli/commands/train.ts";
import { jsonLines, parseLines } from "../data/helpers.ts";

const folder = mkdtempSync(join(tmpdir(), "merit-eval-"));
const read = (name) => readFileSync(join(folder, name), "utf8");
const SAMPLE = parseLines(
  readFileSync(new URL("../../public/samples/scored.jsonl", import.meta.url), "utf8"),
);

/** `@name` is a file in the scratch folder. */
async function merit(line) {
  const output = { stdout: "", stderr: "" };
  const spies = ["stdout", "stderr"].map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((text) => Boolean((output[name] += text))),
  );
  const program = new Command().exitOverride();
  for (const add of [addTrainCommand, addEvalCommand]) add(program);
  const args = line.split(" ").map((word) => (word.startsWith("@") ? join(folder, word.slice(1)) : word));
  await program.parseAsync(args, { from: "user" }).finally(() => spies.forEach((spy) => spy.mockRestore()));
  return output;
}

beforeAll(async () => {
  const rows = SAMPLE.slice(0, 24).map((row, index) => ({ ...row, shop: `shop ${index % 2}` }));
  writeFileSync(join(folder, "data.jsonl"), jsonLines(rows));
  writeFileSync(join(folder, "bare.jsonl"), jsonLines([{ input: "Q", output: "A" }]));
  await merit("train --model starter --data @data.jsonl --out @run --val-fraction 0.5 --max-steps 1");
});
afterAll(() => rmSync(folder, { recursive: true }));

it("gives training's own validation figures on the held-out rows, as JSON, a page and a file of scores", async () => {
  const { stdout, stderr } = await merit(
    "eval --adapter @run --data @data.jsonl --held-out 0.5 --probes 2 --html @report.html --scores @scores.jsonl",
  );
  const { reward, evaluation, slicings, probes } = JSON.parse(stdout);
  const trained = parseLines(read("run/metrics.jsonl")).at(-1);
  const [mse, pearson] = evaluation.metrics;
  expect([reward, evaluation.rows, slicings[0].column, probes[0].count]).toEqual(["run", 12, "shop", 2]);
  expect(mse.model.value).toBeCloseTo(trained.eval_mse, 4);
  expect(mse.baseline.value).toBeCloseTo(trained.eval_baseline_mse, 10);
  expect(pearson.model.value).toBeCloseTo(trained.eval_pearson, 3);
  for (const text of [stderr, read("report.html")]) expect(text).toContain(evaluation.verdict.sentence);
  const errors = parseLines(read("scores.jsonl")).map(({ value, merit }) => (merit.score - value) ** 2);
  expect(errors.reduce((a, b) => a + b) / 12).toBeCloseTo(mse.model.value, 10);
});

it.each([
  ["--data @bare.jsonl", "no labels"],
  ["--data @data.jsonl --slice shops", 'no column "shops"'],
  ["--data @data.jsonl --html @missing/report.html", "Cannot write"],
  ["--data @data.jsonl --html @run/README.md", "--overwrite"],
  ["--data @data.jsonl --html @run", "is a folder"],
  ["--data @data.jsonl --scores @data.jsonl", "named twice"],
  ["--data @data.jsonl --held-out 2", "such as 0.1"],
  ["--data @data.jsonl --combine worst", "there are none"],
  ["--data @data.jsonl --probes many", "whole number"],
])("refuses %s", async (flags, cause) => {
  await expect(merit(`eval --adapter @run ${flags}`)).rejects.toThrow(cause);
});

it("says after training that a model is untested if nothing was held out", async () => {
  const train = (fraction) =>
    merit(
      `train --model starter --data @data.jsonl --out @held-${fraction} --val-fraction ${fraction} --max-steps 1`,
    );
  expect((await train(0)).stderr).toContain("this model has not been tested");
  expect((await train(0.5)).stderr).not.toContain("has not been tested");
});
