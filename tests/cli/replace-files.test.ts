import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { expect, test, vi } from "vitest";
import { draftOf } from "../../src/platform/node/folder-store.ts";
import { writeOutput } from "../../src/platform/node/output-file.ts";
import { isHalfWritten, replaceFiles } from "../../src/platform/node/replace-files.ts";
import { scratch } from "./support.ts";

const disk = vi.hoisted(() => ({ before: undefined }));
vi.mock("node:fs/promises", async (original) => {
  const files = await original();
  const guarded =
    (name) =>
    async (path, ...rest) => (await disk.before?.(name, path), files[name](path, ...rest));
  return { ...files, rename: guarded("rename"), rm: guarded("rm"), writeFile: guarded("writeFile") };
});

const { here } = scratch();
const OLD = { key: "old", weights: "old", "base/tokens": "old", "base/extra": "old" };
const NEW = { key: "new", weights: "new", "base/tokens": "new" };
const FULL = Object.assign(new Error("write failed"), { code: "ENOSPC" });

function replace(folder, texts) {
  const files = new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
  return replaceFiles(folder, { files, keyFile: "key", obsolete: ["base"] });
}

function contents(folder, keep = () => true) {
  const paths = readdirSync(folder, { recursive: true }).map((path) => join(folder, path));
  const files = paths.filter((path) => statSync(path).isFile() && keep(path));
  return Object.fromEntries(files.map((path) => [relative(folder, path), readFileSync(path, "utf8")]));
}

/** As if the process were killed: from its operation number `count` on, nothing more of `work` happens. */
async function killedAt(count, work) {
  const killed = new Promise((resolve) => {
    disk.before = () => (count-- === 0 ? new Promise(() => resolve(true)) : undefined);
  });
  return Promise.race([killed, work().then(() => false)]).finally(() => (disk.before = undefined));
}

test("wherever it is killed, a set is old, new or seen to be broken, and a retry leaves only the new", async () => {
  const seen = new Set();
  for (let count = 0, isKilled = true; isKilled; count++) {
    const folder = here(`killed-${count}`);
    await replace(folder, OLD);
    writeFileSync(join(folder, "notes"), "mine");
    isKilled = await killedAt(count, () => replace(folder, NEW));
    const { notes, ...set } = contents(folder, (path) => !path.includes(".unfinished"));
    seen.add(set.key);
    expect(notes).toBe("mine");
    expect(isHalfWritten(folder, "key")).toBe(set.key === undefined);
    if (set.key) expect([OLD, NEW]).toContainEqual(set);
    await replace(folder, NEW);
    expect(contents(folder)).toEqual({ ...NEW, notes });
    expect(readdirSync(folder)).toHaveLength(4);
  }
  expect([...seen]).toEqual(["old", undefined, "new"]);
});

test.each(Object.keys(NEW))("a disk that fills at %s leaves the old set, and nothing else", async (name) => {
  const folder = here(`full-${name.replace("/", "-")}`);
  await replace(folder, OLD);
  disk.before = (operation, path) =>
    operation === "writeFile" && path.includes(`/${name}.`, folder.length + 1) && Promise.reject(FULL);
  await expect(replace(folder, NEW).finally(() => (disk.before = undefined))).rejects.toBe(FULL);
  expect(contents(folder)).toEqual(OLD);
  expect(readdirSync(folder)).toHaveLength(3);
});

test("a single file is replaced whole, through a link and with its mode, and only its own drafts are swept", async () => {
  mkdirSync(here("single"));
  const [page, link] = [here("single/page.html"), here("link.html")];
  const [own, other] = [draftOf(page), draftOf(here("single/other.html"))];
  writeFileSync(page, "old", { mode: 0o600 });
  symlinkSync(page, link);
  disk.before = (operation) => operation === "writeFile" && Promise.reject(FULL);
  await expect(writeOutput(link, "new").finally(() => (disk.before = undefined))).rejects.toThrow(
    "the disk is full",
  );
  expect(readFileSync(page, "utf8")).toBe("old");

  for (const draft of [own, other]) writeFileSync(draft, "half");
  await writeOutput(link, new Blob(["ne", "w"]));
  expect([readFileSync(page, "utf8"), statSync(page).mode & 0o777]).toEqual(["new", 0o600]);
  expect([existsSync(own), existsSync(other)]).toEqual([false, true]);
});
