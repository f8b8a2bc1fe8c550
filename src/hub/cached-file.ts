// A downloaded file in the store: numbered parts, then a marker. A store cannot append, so parts are what lets a
// download go on after a reload.
import { z } from "zod";
import { MeritError } from "../core/errors.ts";
import { fileOfBlob, readText, type FileStore, type ReadableFile } from "../core/file-store.ts";
import { jsonBytes } from "../core/json.ts";

export const PART_BYTES = 16 * 2 ** 20;
const MARKER = "complete.json";

/** A null size records that the repository has no such file, so that a cached model opens offline. */
const markerSchema = z.object({ version: z.literal(1), size: z.int().min(0).nullable() });

function joinParts(parts: ReadableFile[]): ReadableFile {
  const size = parts.reduce((sum, part) => sum + part.size, 0);
  return {
    size,
    async read(offset, length) {
      const bytes = new Uint8Array(Math.max(0, Math.min(length, size - offset)));
      for (let done = 0; done < bytes.length;) {
        const [index, start] = [Math.floor((offset + done) / PART_BYTES), (offset + done) % PART_BYTES];
        const wanted = Math.min(bytes.length - done, PART_BYTES - start);
        const piece = await parts[index].read(start, wanted).catch(() => undefined);
        if (piece?.length !== wanted)
          throw new MeritError("The model left the cache while in use. Load it again.");
        bytes.set(piece, done);
        done += wanted;
      }
      return bytes;
    },
  };
}

/** The parts that are there, up to the first gap. Only the last may be short. */
export async function storedParts(store: FileStore, folder: string): Promise<ReadableFile[]> {
  const parts: ReadableFile[] = [];
  while ((parts.at(-1)?.size ?? PART_BYTES) === PART_BYTES) {
    const part = await store.open(`${folder}/${parts.length}`).catch(() => undefined);
    if (!part || part.size > PART_BYTES) break;
    parts.push(part);
  }
  return parts;
}

/** Null if the file is known not to exist; undefined if it is not, or not wholly, in the cache. */
export async function openCachedFile(
  store: FileStore,
  folder: string,
): Promise<ReadableFile | null | undefined> {
  try {
    const marker = await store.open(`${folder}/${MARKER}`);
    if (!marker) return undefined;
    const { size } = markerSchema.parse(JSON.parse(await readText(marker)));
    if (size === null) return null;
    const file = joinParts(await storedParts(store, folder));
    return file.size === size ? file : undefined;
  } catch {
    return undefined;
  }
}

/** False if the store is full, or will not be written for any other reason. */
export function tryWrite(store: FileStore, path: string, bytes: Uint8Array): Promise<boolean> {
  return store.write(path, bytes).then(
    () => true,
    () => false,
  );
}

export function writeMarker(store: FileStore, folder: string, size: number | null): Promise<boolean> {
  return tryWrite(store, `${folder}/${MARKER}`, jsonBytes({ version: 1, size }));
}

async function* inParts(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array<ArrayBuffer>> {
  let [part, filled] = [new Uint8Array(PART_BYTES), 0];
  for await (let chunk of chunks) {
    while (chunk.length > 0) {
      const taken = chunk.subarray(0, PART_BYTES - filled);
      part.set(taken, filled);
      filled += taken.length;
      chunk = chunk.subarray(taken.length);
      if (filled < PART_BYTES) continue;
      yield part;
      [part, filled] = [new Uint8Array(PART_BYTES), 0];
    }
  }
  if (filled > 0) yield part.slice(0, filled);
}

/**
 * Stores `chunks` after the parts already `kept`. If the store fills up, the file moves to Blobs, which a browser
 * can page out, and gives its room back so that a run can still be saved.
 */
export async function cacheFile(
  store: FileStore,
  folder: string,
  kept: ReadableFile[],
  chunks: AsyncIterable<Uint8Array>,
): Promise<ReadableFile> {
  const parts = [...kept];
  let isStored = true;
  for await (const bytes of inParts(chunks)) {
    const path = `${folder}/${parts.length}`;
    const stored = isStored && (await tryWrite(store, path, bytes)) && (await store.open(path));
    if (!stored && isStored) {
      isStored = false;
      for (const [index, part] of parts.entries())
        parts[index] = fileOfBlob(new Blob([await part.read(0, part.size)]));
      await store.remove(folder).catch(() => undefined);
    }
    parts.push(stored || fileOfBlob(new Blob([bytes])));
  }
  const file = joinParts(parts);
  if (isStored) await writeMarker(store, folder, file.size);
  return file;
}
