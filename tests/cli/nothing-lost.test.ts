// What the commands do with folders that a kill, a full disk or damage has left.
import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { draftOf } from "../../src/platform/node/folder-store.ts";
import { shellQuoted } from "../../src/core/format.ts";
import { scratch } from "./support.ts";

const { here, merit } = scratch();
const weightsOf = (folder) => readFileSync(here(`${folder}/adapter_model.safetensors`)).toString("base64");
const wordsOf = (line) =>
  String(execFileSync("sh", ["-c", `printf '%s\\0' ${line}`]))
    .split("\0")
    .slice(0, -1);

function copyOfRun(name) {
  cpSync(here("run"), here(name), { recursive: true, preserveTimestamps: true });
  const folder = here(`${name}/merit-run/checkpoints`);
  return readdirSync(folder).map((serial) => `${folder}/${serial}`);
}

const damage = (checkpoint) => appendFileSync(`${checkpoint}/state.safetensors`, "x");
const remove = (checkpoint) => rmSync(checkpoint, { recursive: true });

/** As a kill leaves a folder while its files are moved into place. */
function cutShort(folder, keyFile) {
  const draft = draftOf(here(`${folder}/${keyFile.split("/").at(-1)}`));
  mkdirSync(draft);
  renameSync(here(`${folder}/${keyFile}`), `${draft}/key`);
}

beforeAll(async () => {
  const rows = [1, 2, 3, 4].map((price) =>
    JSON.stringify({ prompt: `${price}?`, chosen: "Yes.", rejected: "No." }),
  );
  writeFileSync(here("pairs.jsonl"), rows.join("\n"));
  await merit(
    "train --model starter --data @pairs.jsonl --out @run --val-fraction 0 --max-steps 9 --save-steps 2 --stop-after 4",
  );
});

test.each([
  ["damaged", damage],
  ["deleted", remove],
])(
  "with every checkpoint %s, --resume keeps the adapter until it is told to overwrite it",
  async (name, spoil) => {
    copyOfRun(name).forEach(spoil);
    await expect(merit(`train --resume --out @${name}`)).rejects.toThrow(
      /no sound checkpoint.*--adapter.*--overwrite/,
    );
    expect(weightsOf(name)).toBe(weightsOf("run"));
    await merit(`train --resume --out @${name} --overwrite --stop-after 1`);
    expect(weightsOf(name)).not.toBe(weightsOf("run"));
  },
);

test.each([
  ["last-damaged", damage],
  ["last-deleted", remove],
])("a run that goes on from before its adapter keeps a copy of it: %s", async (name, spoil) => {
  spoil(copyOfRun(name).at(-1));
  expect((await merit(`train --resume --out @${name} --stop-after 3`)).stderr).toContain("earlier-adapter-1");
  expect(weightsOf(`${name}/earlier-adapter-1`)).toBe(weightsOf("run"));
  await merit(`export @${name}/earlier-adapter-1 --out @${name}-export`);
});

test("a sound run goes on with no copy, and suggests a command that a shell reads rightly", async () => {
  copyOfRun("sound");
  const { stderr } = await merit("train --resume --out @sound --stop-after 5");
  expect(existsSync(here("sound/earlier-adapter-1"))).toBe(false);
  expect(wordsOf(/To go on from step 5: (.*)/.exec(stderr)[1])).toEqual([
    "merit",
    "train",
    "--resume",
    "--out",
    here("sound"),
  ]);
});

test("a run that was told to replace an adapter may, also when it is resumed before its first step", async () => {
  copyOfRun("replaced");
  await merit("train --model starter --data @pairs.jsonl --out @replaced --overwrite --stop-after 0");
  expect((await merit("score --adapter @replaced --data @pairs.jsonl")).stderr).toContain(
    "is not that run's",
  );
  await merit("train --resume --out @replaced");
  expect(weightsOf("replaced")).not.toBe(weightsOf("run"));
});

test("a half-written adapter is called that, and its run writes it again", async () => {
  copyOfRun("half");
  const score = "score --adapter @half --data @pairs.jsonl";
  rmSync(here("half/base/tokenizer.json"));
  await expect(merit(score)).rejects.toThrow(
    /incomplete: it lacks base\/tokenizer.json.*merit train --resume/,
  );
  cutShort("half", "adapter_config.json");
  await expect(merit(score)).rejects.toThrow(/incomplete: writing it was cut short/);
  await merit("train --resume --out @half --stop-after 4");
  expect(readdirSync(here("half"), { recursive: true })).toEqual(
    readdirSync(here("run"), { recursive: true }),
  );
});

test.each([
  ["adapter", "adapter_config.json"],
  ["merged", "config.json"],
  ["job", "merit-run/run.json"],
])("the export of a %s that was cut short can be given again as it was", async (format, keyFile) => {
  const command = `export @run --format ${format} --out @${format}`;
  await merit(command);
  const whole = readdirSync(here(format), { recursive: true });
  await expect(merit(command)).rejects.toThrow("another --out");
  cutShort(format, keyFile);
  await merit(command);
  expect(readdirSync(here(format), { recursive: true })).toEqual(whole);
});

test("an adapter is not written over a merged model", async () => {
  await merit("export @run --format merged --out @model");
  for (const command of ["export @run", "train --model starter --data @pairs.jsonl"])
    await expect(merit(`${command} --out @model --overwrite`)).rejects.toThrow("holds a merged model");
});

test("a shell reads any quoted text as one word", () => {
  const unit = fc.constantFrom(..."a/ '\"\\$`*~#;&!\n=-é");
  const texts = fc.sample(fc.string({ unit, maxLength: 6 }), { seed: 1, numRuns: 500 });
  expect(wordsOf(texts.map(shellQuoted).join(" "))).toEqual(texts);
});
