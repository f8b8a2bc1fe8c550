// The browser's file stores: the origin's private file system, and memory where there is none.
import { fileOfBlob, type FileStore } from "../../core/file-store.ts";

export interface BlobStore extends FileStore {
  blob(path: string): Promise<Blob | undefined>;
}

const UNFINISHED = "unfinished";

async function unlessMissing<T>(promise: Promise<T>): Promise<T | undefined> {
  try {
    return await promise;
  } catch (error) {
    if (error instanceof DOMException && ["NotFoundError", "TypeMismatchError"].includes(error.name))
      return undefined;
    throw error;
  }
}

function withOpen(store: Omit<BlobStore, "open">): BlobStore {
  return {
    ...store,
    async open(path) {
      const blob = await store.blob(path);
      return blob && fileOfBlob(blob);
    },
  };
}

/** `move` is in every browser that has WebGPU, but not yet in TypeScript's types. */
type MovableFile = FileSystemFileHandle & {
  move(folder: FileSystemDirectoryHandle, name: string): Promise<void>;
};

export function opfsStore(root?: FileSystemDirectoryHandle): BlobStore {
  async function folderAt(path: string, create = false): Promise<FileSystemDirectoryHandle> {
    let folder = root ?? (await navigator.storage.getDirectory());
    for (const name of path.split("/").filter(Boolean))
      folder = await folder.getDirectoryHandle(name, { create });
    return folder;
  }

  async function locate(path: string, create = false): Promise<[FileSystemDirectoryHandle, string]> {
    const cut = path.lastIndexOf("/") + 1;
    return [await folderAt(path.slice(0, cut), create), path.slice(cut)];
  }

  return withOpen({
    blob: (path) =>
      unlessMissing(
        locate(path).then(async ([folder, name]) => (await folder.getFileHandle(name)).getFile()),
      ),

    async write(path, content) {
      const unfinished = await folderAt(UNFINISHED, true);
      const draftName = crypto.randomUUID();
      const draft = (await unfinished.getFileHandle(draftName, { create: true })) as MovableFile;
      let stream: FileSystemWritableFileStream | undefined;
      try {
        stream = await draft.createWritable();
        for await (const chunk of content instanceof Uint8Array ? [content] : content) {
          await stream.write(chunk as Uint8Array<ArrayBuffer>);
        }
        await stream.close();
        await draft.move(...(await locate(path, true)));
      } catch (error) {
        await stream?.abort().catch(() => undefined);
        await unfinished.removeEntry(draftName).catch(() => undefined);
        throw error;
      }
    },

    async list(path) {
      const names: string[] = [];
      for await (const name of (await unlessMissing(folderAt(path)))?.keys() ?? []) names.push(name);
      return names.sort();
    },

    remove: (path) =>
      unlessMissing(locate(path).then(([folder, name]) => folder.removeEntry(name, { recursive: true }))),
  });
}

/** Removes what a closed tab left half written. It fails, harmlessly, while another tab is writing. */
export async function sweepUnfinished(store: BlobStore): Promise<void> {
  await store.remove(UNFINISHED).catch(() => undefined);
}

export function memoryStore(): BlobStore {
  const blobs = new Map<string, Blob>();
  const under = (folder: string): string[] =>
    [...blobs.keys()].filter((path) => path.startsWith(`${folder}/`));
  return withOpen({
    blob: (path) => Promise.resolve(blobs.get(path)),

    async write(path, content) {
      const parts: Blob[] = [];
      for await (const chunk of content instanceof Uint8Array ? [content] : content) {
        parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>]));
      }
      blobs.set(path, new Blob(parts));
    },

    list: (folder) =>
      Promise.resolve(
        [...new Set(under(folder).map((path) => path.slice(folder.length + 1).split("/")[0]))].sort(),
      ),

    remove(path) {
      for (const each of [path, ...under(path)]) blobs.delete(each);
      return Promise.resolve();
    },
  });
}
