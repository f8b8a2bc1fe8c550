import fc from "fast-check";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { MeritError } from "../../src/core/errors.ts";
import { openCheckpoint, readFloats } from "../../src/hub/checkpoint.ts";
import { writeSafetensors } from "../../src/hub/safetensors.ts";
import { fixtureJson, fixturePath, memorySource, rawSafetensors } from "./support.ts";

const NUMBERS = new Uint8Array(readFileSync(fixturePath("hub/numbers.safetensors")));
const open = (content) => openCheckpoint(memorySource({ "model.safetensors": content }));
const fileOf = (...names) =>
  writeSafetensors(
    new Map(names.map((name) => [name, { shape: [1], values: Float32Array.of(name.length) }])),
  );

test("widens each format as PyTorch does, and leaves out integer buffers", async () => {
  const checkpoint = await open(NUMBERS);
  const expected = fixtureJson("hub/numbers.json");
  expect([...checkpoint.keys()].sort()).toEqual(["bf16", "f16", "f32"]);
  for (const [name, tensor] of checkpoint) expect([...(await readFloats(tensor))]).toEqual(expected[name]);
});

test("drops prefixes and renames gamma and beta", async () => {
  const checkpoint = await open(
    fileOf("model.norm.weight", "bert.a.LayerNorm.gamma", "a.LayerNorm.beta", "score.weight"),
  );
  expect([...checkpoint.keys()]).toEqual([
    "norm.weight",
    "a.LayerNorm.weight",
    "a.LayerNorm.bias",
    "score.weight",
  ]);
});

test("joins shards, and names one that is missing or elsewhere", async () => {
  const index = (second) => ({
    "model.safetensors.index.json": { weight_map: { a: "1.safetensors", bb: second } },
  });
  const shards = { "1.safetensors": fileOf("a"), "2.safetensors": fileOf("bb") };
  const checkpoint = await openCheckpoint(memorySource({ ...shards, ...index("2.safetensors") }));
  expect(await Promise.all([...checkpoint.values()].map(readFloats))).toEqual([
    Float32Array.of(1),
    Float32Array.of(2),
  ]);
  await expect(openCheckpoint(memorySource({ ...shards, ...index("3.safetensors") }))).rejects.toThrow(
    /lacks 3\.safetensors/,
  );
  await expect(openCheckpoint(memorySource(index("../2.safetensors")))).rejects.toThrow(/own folder/);
});

test("reads only what is asked for, at offsets past 2^32", async () => {
  const far = 6 * 2 ** 30;
  const head = rawSafetensors({
    big: { dtype: "BF16", shape: [3, 2 ** 30], data_offsets: [0, far] },
    last: { dtype: "F32", shape: [2], data_offsets: [far, far + 8] },
  });
  const reads = [];
  const read = async (offset, length) => {
    reads.push([offset, length]);
    return offset < head.length ? head.slice(offset, offset + length) : new Uint8Array(length);
  };
  const checkpoint = await openCheckpoint({
    name: "big",
    open: async (path) => (path === "model.safetensors" ? { size: head.length + far + 8, read } : undefined),
  });
  await checkpoint.get("last").read(4, 4);
  expect(reads.slice(2)).toEqual([[head.length + far + 4, 4]]);
});

test("a file cut at any byte is called cut off", async () => {
  for (let size = 0; size < NUMBERS.length; size++) {
    await expect(open(NUMBERS.slice(0, size))).rejects.toThrow(/model\.safetensors of memory is cut off/);
  }
});

test.each([
  ["version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n", /Git LFS pointer/],
  ["<!DOCTYPE html><title>Sign in</title>", /web page/],
  ["PK\x03\x04 a zipped pickle", /not a safetensors file/],
  [rawSafetensors("{ not json"), /damaged/],
  [
    rawSafetensors({ w: { dtype: "F32", shape: [3], data_offsets: [0, 8] } }, new Uint8Array(8)),
    /w has 8 bytes/,
  ],
  [
    rawSafetensors({ "q.weight": { dtype: "I8", shape: [8], data_offsets: [0, 8] } }, new Uint8Array(8)),
    /q\.weight as I8/,
  ],
  [null, /pytorch_model\.bin.*save_pretrained/],
])("names what is wrong with bad file %#", async (content, message) => {
  await expect(open(content)).rejects.toThrow(message);
});

test("a damaged byte gives a MeritError or a readable checkpoint", async () => {
  const damage = fc.asyncProperty(fc.nat(NUMBERS.length - 1), fc.nat(255), async (at, byte) => {
    const read = open(NUMBERS.with(at, byte)).then((checkpoint) =>
      Promise.all([...checkpoint.values()].map(readFloats)),
    );
    const outcome = await read.catch((error) => error);
    expect(Array.isArray(outcome) || outcome instanceof MeritError).toBe(true);
  });
  await fc.assert(damage, { seed: 1, numRuns: 300 });
});
