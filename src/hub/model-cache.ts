// The cache of Hub models: models/<id>/<commit>/<file>/ holds a file, and models/<id>/refs/<revision> a commit.
import { readText, type FileStore } from "../core/file-store.ts";
import { openCachedFile, storedParts, tryWrite } from "./cached-file.ts";
import { shardsOf, WEIGHTS_FILE, WEIGHTS_INDEX } from "./checkpoint.ts";
import { VOCAB_FILE } from "./wordpiece.ts";

const ROOT = "models";
const REFS = "refs";

export interface CachedModel {
  id: string;
  bytes: number;
  /** Whether it loads without the Hub. */
  complete: boolean;
}

export const isCommit = (revision: string): boolean => /^[0-9a-f]{40}$/.test(revision);

const modelFolder = (id: string): string => `${ROOT}/${encodeURIComponent(id)}`;
const refPath = (id: string, revision: string): string =>
  `${modelFolder(id)}/${REFS}/${encodeURIComponent(revision)}`;

export function fileFolder(id: string, revision: string, path: string): string {
  return `${modelFolder(id)}/${encodeURIComponent(revision)}/${encodeURIComponent(path)}`;
}

/** The commit that this revision was when it was first fetched. */
export async function readRef(store: FileStore, id: string, revision: string): Promise<string | undefined> {
  const file = await store.open(refPath(id, revision)).catch(() => undefined);
  const commit = file && (await readText(file));
  return commit && isCommit(commit) ? commit : undefined;
}

export async function writeRef(
  store: FileStore,
  id: string,
  revision: string,
  commit: string,
): Promise<void> {
  await tryWrite(store, refPath(id, revision), new TextEncoder().encode(commit));
}

async function isComplete(store: FileStore, folder: string): Promise<boolean> {
  const open = (path: string): ReturnType<typeof openCachedFile> =>
    openCachedFile(store, `${folder}/${encodeURIComponent(path)}`);
  try {
    const index = await open(WEIGHTS_INDEX);
    const weights = index ? shardsOf(JSON.parse(await readText(index))) : [WEIGHTS_FILE];
    const tokenizer = (await open(VOCAB_FILE)) ? VOCAB_FILE : "tokenizer.json";
    return (await Promise.all(["config.json", tokenizer, ...weights].map(open))).every(Boolean);
  } catch {
    return false;
  }
}

export async function listCachedModels(store: FileStore): Promise<CachedModel[]> {
  const models: CachedModel[] = [];
  for (const name of await store.list(ROOT)) {
    const model = { id: decodeURIComponent(name), bytes: 0, complete: false };
    for (const revision of await store.list(`${ROOT}/${name}`)) {
      if (revision === REFS) continue;
      const folder = `${ROOT}/${name}/${revision}`;
      for (const file of await store.list(folder)) {
        for (const part of await storedParts(store, `${folder}/${file}`)) model.bytes += part.size;
      }
      model.complete ||= await isComplete(store, folder);
    }
    if (model.bytes > 0) models.push(model);
  }
  return models.sort((first, second) => first.id.localeCompare(second.id));
}

export function removeCachedModel(store: FileStore, id: string): Promise<void> {
  return store.remove(modelFolder(id));
}
