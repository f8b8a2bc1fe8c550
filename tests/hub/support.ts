import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { folderStore } from "../../src/platform/node/folder-store.ts";
import { fileOfBlob } from "../../src/core/file-store.ts";
import { folderSource } from "../../src/hub/sources.ts";

export const fixturePath = (path) => fileURLToPath(new URL(`../fixtures/${path}`, import.meta.url));
export const fixtureJson = (path) => JSON.parse(readFileSync(fixturePath(path), "utf8"));
export const fixtureSource = (path) => folderSource(path, folderStore(fixturePath(path)).open);
export const user = (content) => [{ role: "user", content }];

/** Files by path, over those of `under`. An object is written as JSON, and null hides a file. */
export function memorySource(files, under?) {
  return folderSource("memory", async (path) => {
    const content = files[path];
    if (content === undefined) return under?.open(path);
    if (content === null) return undefined;
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    return fileOfBlob(new Blob([isRaw ? content : JSON.stringify(content)]));
  });
}

export function memoryStore(capacity = Infinity) {
  const files = new Map();
  const used = () => [...files.values()].reduce((sum, blob) => sum + blob.size, 0);
  return {
    files,
    used,
    open: async (path) => files.get(path) && fileOfBlob(files.get(path)),
    async write(path, bytes) {
      if (used() + bytes.length > capacity) throw new DOMException("Full", "QuotaExceededError");
      files.delete(path);
      files.set(path, new Blob([bytes]));
    },
    async list(folder) {
      const inside = [...files.keys()].filter((path) => path.startsWith(`${folder}/`));
      return [...new Set(inside.map((path) => path.slice(folder.length + 1).split("/")[0]))];
    },
    async remove(path) {
      for (const key of files.keys()) if (key === path || key.startsWith(`${path}/`)) files.delete(key);
    },
  };
}

/** A safetensors file with this header, whatever it says. */
export function rawSafetensors(header, data = new Uint8Array()) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(json.length));
  return new Uint8Array(Buffer.concat([length, json, data]));
}
