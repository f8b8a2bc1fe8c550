// Everything that the first release stored still opens, and gives what it gave then. That release made the fixtures:
// see scripts/fixtures/make_stored.js. tests/e2e/stored.spec.ts opens its workspace in the browser.
import { cpSync, readFileSync } from "node:fs";
import { afterEach, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { openFile } from "../../src/platform/node/folder-store.ts";
import { readFloats } from "../../src/hub/checkpoint.ts";
import { readSafetensors } from "../../src/hub/safetensors.ts";
import { scratch } from "../cli/support.ts";
import { parseLines } from "../data/helpers.ts";
import { mockHub } from "../hub/mock-hub.ts";

const { here, merit } = scratch();
const read = (path) => readFileSync(here(path), "utf8");
let hub;

/** Another device rounds otherwise. `renewed` keys have a value that is of the moment or the format's version. */
function like(value, renewed = []) {
  if (typeof value === "number") return expect.closeTo(value, 4);
  if (Array.isArray(value)) return value.map((each) => like(each, renewed));
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).filter(([key]) => !renewed.includes(key));
  return Object.fromEntries(entries.map(([key, each]) => [key, like(each, renewed)]));
}

async function tensorsIn(path) {
  const tensors = [...(await readSafetensors(await openFile(here(path)), path))];
  return Object.fromEntries(
    await Promise.all(tensors.map(async ([name, each]) => [name, [...(await readFloats(each))]])),
  );
}

beforeAll(() =>
  cpSync(new URL("../fixtures/stored/version-1", import.meta.url), here(""), { recursive: true }),
);

// The base is in that release's cache alone, which must be enough.
beforeEach(async () => {
  hub = await mockHub({});
  vi.stubEnv("HF_ENDPOINT", hub.url);
  vi.stubEnv("MERIT_CACHE", here("cache"));
});
afterEach(() => expect(hub.requests).toEqual([]));

test.each([
  ["adapter", "--adapter @pairwise"],
  ["merged", "--model @merged"],
])("the %s model gives its scores", async (name, flags) => {
  const { stdout } = await merit(`score ${flags} --data @pairs.jsonl`);
  expect(parseLines(stdout)).toMatchObject(like(parseLines(read(`expected/${name}.jsonl`)), ["reason"]));
});

test.each([
  ["pairwise", "pairwise"],
  ["job", "pairwise"],
  ["pairwise.merit-run", "pairwise"],
  ["dpo.merit-run", "dpo"],
  ["ppo.merit-run", "ppo"],
])("the run in %s ends as it did", async (path, objective) => {
  const [out, expected] = [`${path}-ended`, `expected/${objective}`];
  const isFolder = !path.endsWith(".merit-run");
  if (isFolder) cpSync(here(path), here(out), { recursive: true });
  const { stderr } = await merit(`train --resume ${isFolder ? "" : `@${path} `}--out @${out}`);
  expect(stderr).toContain("Resuming after step 2 of 4");
  expect(await tensorsIn(`${out}/adapter_model.safetensors`)).toEqual(
    like(await tensorsIn(`${expected}/adapter_model.safetensors`)),
  );
  expect(parseLines(read(`${out}/metrics.jsonl`))).toMatchObject(
    like(parseLines(read(`${expected}/metrics.jsonl`)), ["seconds"]),
  );
});

test("a job is exported again with the same facts, rows and starting weights", async () => {
  await merit("export @job --format job --out @job-again");
  expect(JSON.parse(read("job-again/job/job.json"))).toMatchObject(
    like(JSON.parse(read("job/job/job.json")), ["version"]),
  );
  for (const name of ["rows", "start"])
    expect(readFileSync(here(`job-again/job/${name}.safetensors`))).toEqual(
      readFileSync(here(`job/job/${name}.safetensors`)),
    );
});

test("the evaluation report and the file of scores keep every key, and their figures", async () => {
  const { stdout } = await merit(
    "eval --adapter @pairwise --data @pairs.jsonl --probes 2 --scores @scores-again.jsonl",
  );
  const wording = ["files", "file", "mistakePlaces", "sentence", "reason"];
  expect(JSON.parse(stdout)).toMatchObject(like(JSON.parse(read("report.json")), wording));
  expect(parseLines(read("scores-again.jsonl"))).toMatchObject(
    like(parseLines(read("scores.jsonl")), wording),
  );
});

test("the file of scores reads as the data that it came from", async () => {
  const [again, first] = [
    await merit("data @scores.jsonl"),
    await merit("data @pairs.jsonl --set-aside @set-aside-again.jsonl"),
  ];
  expect(parseLines(first.stdout)).toHaveLength(6);
  expect(again.stdout).toBe(first.stdout);
  expect(parseLines(read("set-aside-again.jsonl"))).toMatchObject(
    like(parseLines(read("set-aside.jsonl")), ["file", "reason"]),
  );
});
