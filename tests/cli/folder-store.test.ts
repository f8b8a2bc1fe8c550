import { closeSync, mkdtempSync, openSync, readdirSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { folderStore } from "../../src/platform/node/folder-store.ts";
import { readText } from "../../src/core/file-store.ts";

const root = mkdtempSync(join(tmpdir(), "merit-store-"));
const store = folderStore(root);
afterAll(() => rmSync(root, { recursive: true }));

async function* chunks(fault?) {
  yield Buffer.from("two ");
  if (fault) throw fault;
  yield Buffer.from("chunks");
}

test("writes, lists, reads and removes", async () => {
  await store.write("a/b/file", chunks());
  expect(await store.list("a")).toEqual(["b"]);
  const file = await store.open("a/b/file");
  expect(Buffer.from(await file.read(4, 100)).toString()).toBe("chunks");
  expect([await store.open("a"), await store.open("a/b/file/below")]).toEqual([undefined, undefined]);
  await store.remove("a");
  await store.remove("a");
  expect([await store.list("a"), await store.open("a/b/file")]).toEqual([[], undefined]);
});

test("a failed write leaves the old file, and nothing else", async () => {
  await store.write("kept/file", Buffer.from("old"));
  await expect(store.write("kept/file", chunks(new Error("Cut")))).rejects.toThrow("Cut");
  expect(await readText(await store.open("kept/file"))).toBe("old");
  expect(readdirSync(join(root, "kept"))).toEqual(["file"]);
});

test("reads past 4 GiB of a sparse file", async () => {
  const descriptor = openSync(join(root, "big"), "w");
  writeSync(descriptor, "end", 2 ** 32 + 5);
  closeSync(descriptor);
  const file = await store.open("big");
  expect(file.size).toBe(2 ** 32 + 8);
  expect(Buffer.from(await file.read(2 ** 32 + 5, 3)).toString()).toBe("end");
});

test("stays inside its folder", async () => {
  await expect(folderStore(join(root, "inner")).open("../big")).rejects.toThrow(/outside/);
});
