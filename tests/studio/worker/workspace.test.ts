import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type BlobStore, memoryStore } from "../../../src/platform/browser/blob-store.ts";
import { Workspace } from "../../../src/studio/worker/workspace/workspace.ts";

const RECORD = "workspace/workspace.json";
const bytes = (text: string) => new TextEncoder().encode(text);
const fileOf = (text: string) => [{ name: "rows/a:b?.csv", blob: new Blob([text]) }];

async function open(store: BlobStore, writable = true) {
  const warnings: string[] = [];
  const workspace = new Workspace(store, (message) => warnings.push(message));
  await workspace.load({ writable });
  return { workspace, warnings };
}

async function saveData(workspace: Workspace, text: string) {
  const { kept } = await workspace.keep(fileOf(text));
  if (kept) await workspace.update({ data: { files: kept } });
}

async function savedData(store: BlobStore) {
  const { workspace } = await open(store);
  const [{ blob }] = await workspace.read(workspace.record.data!.files);
  return blob.text();
}

/** Fails every write and removal after the first few. */
function failingAfter(operations: number, store: BlobStore): BlobStore {
  const allow = async () => {
    if (operations-- <= 0) throw new DOMException("No room.", "QuotaExceededError");
  };
  return {
    ...store,
    write: (path, content) => allow().then(() => store.write(path, content)),
    remove: (path) => allow().then(() => store.remove(path)),
  };
}

describe("the workspace", () => {
  it("reads version 1", async () => {
    const store = memoryStore();
    const run = {
      status: "finished",
      model: "starter",
      data: "a.csv",
      step: 4,
      totalSteps: 4,
      validationRows: 2,
      seconds: 1.5,
      gpu: "SwiftShader",
    };
    const facts = {
      id: "one",
      created: "2026-01-01T00:00:00.000Z",
      name: "starter-reward",
      base: "starter",
      rank: 8,
      parameters: 10,
      hasHead: true,
      onlyCopy: true,
      run,
    };
    const record = {
      version: 1,
      preferences: { endpoint: "http://127.0.0.1:1", memoryLimit: 1024 },
      settings: { epochs: "2" },
      data: { files: { folder: "d", names: ["a.csv"] }, mapping: { kind: "prompt", prompt: ["q"] } },
      validation: { folder: "v", names: ["b.csv"] },
      model: { origin: "hub", name: "owner/name", revision: "abc" },
      templates: [{ model: "owner/name", template: null, templateVars: { a: 1 } }],
      adapters: [{ files: { folder: "a", names: [] }, base: { origin: "starter", name: "starter" }, facts }],
      shownAdapter: "one",
      choices: { n: "4" },
      corrections: [{ key: 7 }, { key: 8, value: 0.5 }],
      picks: [{ kind: "pair", prompt: [{ role: "user", content: "Hi" }], chosen: "a", rejected: "b" }],
    };
    await store.write(RECORD, bytes(JSON.stringify(record)));
    await store.write("workspace/files/d/0", bytes("q\nHello"));
    expect((await open(store)).workspace.record).toEqual({
      ...record,
      version: 2,
      version1Rewards: ["one", "owner/name"],
    });
    expect(await savedData(store)).toBe("q\nHello");
  });

  it("holds the last whole save, and no stray files, wherever saving fails", async () => {
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 0, max: 10 }), async (operations) => {
        const store = memoryStore();
        await saveData((await open(store)).workspace, "0");
        const { workspace, warnings } = await open(failingAfter(operations, store));
        let lastSaved = "0";
        for (const text of ["1", "2", "3"]) {
          await saveData(workspace, text);
          if (warnings.length === 0) lastSaved = text;
        }
        // A save is two writes and a removal, so the third is whole after eight operations.
        expect(new Set(warnings.map((warning) => warning.includes("storage is full")))).toEqual(
          new Set(operations < 8 ? [true] : []),
        );
        expect(lastSaved).toBe(String(Math.min(3, Math.floor((operations + 1) / 3))));
        expect(await savedData(store)).toBe(lastSaved);
        expect(await store.list("workspace/files")).toHaveLength(1);
      }),
      { seed: 1, numRuns: 50 },
    );
  });

  it("keeps a model's folder while the adapter still needs it", async () => {
    const store = memoryStore();
    const { workspace } = await open(store);
    const { kept } = await workspace.keep(fileOf("weights"));
    const base = { origin: "folder", name: "mine", files: kept } as const;
    const facts = {
      id: "one",
      created: "",
      name: "a",
      base: "mine",
      rank: 1,
      parameters: 1,
      hasHead: true,
      onlyCopy: false,
    };
    await workspace.update({ model: base, adapters: [{ files: { folder: "a", names: [] }, base, facts }] });
    await workspace.update({ model: undefined });
    expect(await store.list("workspace/files")).toEqual([kept!.folder]);
    await workspace.update({ adapters: [] });
    expect(await store.list("workspace/files")).toEqual([]);
  });

  it.each([
    ['{"version": 3}', "newer Merit"],
    ['{"version": 1, "data": 5}', "damaged"],
    ['{"vers', "damaged"],
  ])("leaves %s and its files untouched", async (text, cause) => {
    const store = memoryStore();
    await store.write(RECORD, bytes(text));
    await store.write("workspace/files/x/0", bytes("precious"));
    const { workspace, warnings } = await open(store);
    await saveData(workspace, "new");
    await workspace.update({ settings: { epochs: "1" } });
    expect(warnings).toEqual([expect.stringContaining(cause)]);
    expect(await (await store.blob(RECORD))!.text()).toBe(text);
    expect(await store.list("workspace/files")).toEqual(["x"]);
  });

  it("saves nothing from a second tab", async () => {
    const store = memoryStore();
    await saveData((await open(store)).workspace, "first");
    await (await open(store, false)).workspace.update({ data: undefined });
    expect(await savedData(store)).toBe("first");
  });
});

it("lets only the tab that saves clear the workspace", async () => {
  const store = memoryStore();
  await saveData((await open(store)).workspace, "kept");
  await expect((await open(store, false)).workspace.clear()).rejects.toThrow("another tab");
  expect(await savedData(store)).toBe("kept");
});
