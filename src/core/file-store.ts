/** A file read in ranges, so that one larger than any ArrayBuffer can be used. */
export interface ReadableFile {
  size: number;
  read(offset: number, length: number): Promise<Uint8Array<ArrayBuffer>>;
}

/** Lasting storage: OPFS in the browser, a folder in Node. Paths are relative and use "/". */
export interface FileStore {
  open(path: string): Promise<ReadableFile | undefined>;
  /** Creates missing folders. The file appears whole or not at all. */
  write(path: string, content: Uint8Array | AsyncIterable<Uint8Array>): Promise<void>;
  /** The names directly inside a folder; none if it does not exist. */
  list(folder: string): Promise<string[]>;
  /** Removes a file, or a folder with its contents, if it exists. */
  remove(path: string): Promise<void>;
}

export function fileOfBlob(blob: Blob): ReadableFile {
  return {
    size: blob.size,
    read: async (offset, length) => new Uint8Array(await blob.slice(offset, offset + length).arrayBuffer()),
  };
}

export async function readText(file: ReadableFile): Promise<string> {
  return new TextDecoder().decode(await file.read(0, file.size));
}

export function fileOfBytes(bytes: Uint8Array): ReadableFile {
  return {
    size: bytes.length,
    // Not `slice`, which on a Node Buffer makes no copy.
    read: (offset, length) => Promise.resolve(new Uint8Array(bytes.subarray(offset, offset + length))),
  };
}

/** One folder of a store, as a store. */
export function subStore(store: FileStore, folder: string): FileStore {
  const inside = (path: string): string => (path ? `${folder}/${path}` : folder);
  return {
    open: (path) => store.open(inside(path)),
    write: (path, content) => store.write(inside(path), content),
    list: (path) => store.list(inside(path)),
    remove: (path) => store.remove(inside(path)),
  };
}

/** Files that are already at hand, such as a dropped folder's, as a store. Changes go to the map. */
export function mapStore(files = new Map<string, ReadableFile>()): FileStore {
  const under = (folder: string): string[] =>
    [...files.keys()].filter((path) => folder === "" || path.startsWith(`${folder}/`));
  return {
    open: (path) => Promise.resolve(files.get(path)),
    async write(path, content) {
      const parts: Uint8Array<ArrayBuffer>[] = [];
      for await (const part of content instanceof Uint8Array ? [content] : content)
        parts.push(new Uint8Array(part));
      files.set(path, parts.length === 1 ? fileOfBytes(parts[0]) : fileOfBlob(new Blob(parts)));
    },
    list(folder) {
      const names = under(folder).map((path) => path.slice(folder ? folder.length + 1 : 0).split("/")[0]);
      return Promise.resolve([...new Set(names)].sort());
    },
    remove(path) {
      for (const each of [path, ...under(path)]) files.delete(each);
      return Promise.resolve();
    },
  };
}

/** As Node and the browsers say it. */
export function isStorageFull(error: unknown): boolean {
  const { code, name } = (error ?? {}) as { code?: unknown; name?: unknown };
  return code === "ENOSPC" || code === "EDQUOT" || name === "QuotaExceededError";
}
