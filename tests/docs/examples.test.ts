// Runs the docs' commands and TypeScript, a page at a time and in order. scripts/checks/docs.py runs their Python.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Papa from "papaparse";
import { afterEach, expect, it, vi } from "vitest";
import { scratch } from "../cli/support.ts";
import { blocksOf, commandsIn, read, ROOT } from "./pages.ts";

const { here, merit } = scratch();
const HUB_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const sample = (name, rows = 16) => read(`public/samples/${name}.jsonl`).split("\n", rows).join("\n");
const RATINGS = Papa.parse(
  blocksOf("docs/tutorial.md")
    .find(({ language }) => language === "csv")
    .code.trim(),
);
const FILES = {
  "pairs.jsonl": sample("pairs"),
  "new.jsonl": sample("demonstrations"),
  "prompts.jsonl": sample("prompts", 2),
  "ratings.csv": Papa.unparse(RATINGS.data),
  "new.csv": Papa.unparse(RATINGS.data.map((row) => row.slice(0, 2))),
  "public/samples/pairs.jsonl": sample("pairs"),
  "public/samples/prompts.jsonl": sample("prompts", 2),
};

afterEach(() => {
  process.chdir(ROOT);
  vi.restoreAllMocks();
});

it.each([
  ["README.md", /"score":-?\d/, ["my-reward", "reward", "merged"]],
  ["docs/tutorial.md", /"kind".*"score":-?\d.*"candidates"/s, ["reward", "adapter", "merged", "report.html"]],
  ["docs/api.md", /"eval_accuracy".*"kind":"cpu".*"score":-?\d/s, ["reward", "policy"]],
  ["docs/inspect.md", /"verdict"/, ["run", "report.html"]],
  ["docs/best-of-n.md", /"judge_score":-?\d/, ["sft.jsonl"]],
  ["docs/labelling.md", /from the starter's rule.*"judge_score":-?\d/s, ["labels.jsonl", "reward"]],
  ["docs/runs.md", /Resuming after step|is finished/, ["run.merit-run", "elsewhere"]],
])("runs the code of %s on the starter", async (page, printed, written) => {
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(here(join(page, name))), { recursive: true });
    writeFileSync(here(join(page, name)), text);
  }
  process.chdir(here(page));
  vi.stubEnv("MERIT_DEVICE", "cpu");
  let output = "";
  for (const method of ["log", "info", "warn"])
    vi.spyOn(console, method).mockImplementation((...values) => (output += JSON.stringify(values)));

  for (const [index, block] of blocksOf(page).entries()) {
    const code = block.code.replaceAll(HUB_MODEL, "starter");
    for (const args of block.language === "sh" ? commandsIn(code) : [])
      output += Object.values(await merit(args)).join("");
    if (!["js", "ts"].includes(block.language)) continue;
    const file = here(join(page, `block-${index}.ts`));
    writeFileSync(file, code.replace('"merit-studio"', JSON.stringify(join(ROOT, "src/node.ts"))));
    await import(file);
  }
  expect(output).toMatch(printed);
  expect(readdirSync(".")).toEqual(expect.arrayContaining(written));
});
