// A folder that counts only once its list of checksums is there. The list is written last, in sha256sum's format.
import { DamagedFileError } from "../core/errors.ts";
import { type FileStore, readText } from "../core/file-store.ts";

export const MANIFEST = "SHA256SUMS";
/** No part starts with a dot, so a path cannot leave the folder. */
const MANIFEST_LINE = /^([\da-f]{64}) [ *]((?:\w[\w.-]*\/)*\w[\w.-]*)$/;

export async function sha256(bytes: Uint8Array): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", bytes as Uint8Array<ArrayBuffer>);
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

type Files = Iterable<readonly [string, Uint8Array]> | AsyncIterable<readonly [string, Uint8Array]>;

/** A failed write takes its own files away again, so that a full disk is left no fuller. */
export async function writeManifestFolder(store: FileStore, folder: string, files: Files): Promise<void> {
  try {
    let manifest = "";
    for await (const [name, bytes] of files) {
      await store.write(`${folder}/${name}`, bytes);
      manifest += `${await sha256(bytes)}  ${name}\n`;
    }
    await store.write(`${folder}/${MANIFEST}`, new TextEncoder().encode(manifest));
  } catch (error) {
    await store.remove(folder).catch(() => undefined);
    throw error;
  }
}

/** The manifest goes first, so that a folder half removed is not taken for a damaged one. */
export async function removeManifestFolder(store: FileStore, folder: string): Promise<void> {
  await store.remove(`${folder}/${MANIFEST}`);
  await store.remove(folder);
}

export class ManifestFolder {
  readonly path: string;
  private readonly store: FileStore;
  private readonly sums: Map<string, string>;

  private constructor(store: FileStore, path: string, sums: Map<string, string>) {
    this.store = store;
    this.path = path;
    this.sums = sums;
  }

  /** Undefined if it was never finished. */
  static async open(store: FileStore, path: string): Promise<ManifestFolder | undefined> {
    const manifest = await store.open(`${path}/${MANIFEST}`);
    if (!manifest) return undefined;
    const lines = (await readText(manifest)).trimEnd().split(/\r?\n/);
    const sums = lines.map((line) => {
      const [, sum, name] = MANIFEST_LINE.exec(line) ?? [];
      if (!name) throw new DamagedFileError(`${path}/${MANIFEST} is damaged.`);
      return [name, sum] as const;
    });
    return new ManifestFolder(store, path, new Map(sums));
  }

  get names(): string[] {
    return [...this.sums.keys()];
  }

  has(name: string): boolean {
    return this.sums.has(name);
  }

  async read(name: string): Promise<Uint8Array> {
    const path = `${this.path}/${name}`;
    const file = this.has(name) ? await this.store.open(path) : undefined;
    if (!file) throw new DamagedFileError(`${path} is missing.`);
    const bytes = await file.read(0, file.size);
    if ((await sha256(bytes)) !== this.sums.get(name))
      throw new DamagedFileError(`${path} is damaged: it does not match its checksum.`);
    return bytes;
  }

  async *files(): AsyncGenerator<[string, Uint8Array]> {
    for (const name of this.names) yield [name, await this.read(name)];
  }
}
