import CRC32 from "crc-32";
import { Gunzip } from "fflate";
import { DataError } from "../../core/errors.ts";
import { tooLarge } from "../limits.ts";
import { checkRoom, damaged, type Reading } from "./reading.ts";

const CHUNK_BYTES = 2 ** 20;
const MOST_EXPANSION = 1032;
/** Small enough that one slice cannot unpack to far past the limit. */
const GZIP_SLICE_BYTES = 2 ** 15;
/** A member ends with the checksum and the size of its content. */
const GZIP_TRAILER_BYTES = 8;

export function startsWith(bytes: Uint8Array, ...signature: number[]): boolean {
  return signature.every((byte, index) => bytes[index] === byte);
}

export async function bytesOf(blob: Blob, start = 0, end = blob.size): Promise<Uint8Array<ArrayBuffer>> {
  // Node 20 aborts the whole process on a slice at NaN, which a damaged file can ask for.
  if (!Number.isInteger(start) || !Number.isInteger(end)) throw new RangeError("an offset is missing");
  return new Uint8Array(await blob.slice(start, end).arrayBuffer());
}

/** A gzip file ends with its last member's size, so most that are too large need not be unpacked to tell. */
export async function checkGzipSize({ blob, name, room }: Reading): Promise<void> {
  if (blob.size * MOST_EXPANSION <= room.bytes || blob.size < 4) return;
  const declared = new DataView((await bytesOf(blob, blob.size - 4)).buffer).getUint32(0, true);
  if (declared <= room.bytes) return;
  throw new DataError(`${tooLarge(name).message} If it is not that large, the file is cut off.`);
}

/** A file's bytes, unpacked if they are gzip. It can be read more than once. */
export class ByteSource {
  /** Unpacked bytes that the latest pass gave. */
  size = 0;
  readonly reading: Reading;
  readonly gzip: boolean;

  constructor(reading: Reading, gzip: boolean) {
    this.reading = reading;
    this.gzip = gzip;
  }

  async *chunks(): AsyncGenerator<Uint8Array> {
    const { blob, name, pacer } = this.reading;
    const unpack = this.gzip ? this.#unpacker() : (bytes: Uint8Array): Uint8Array[] => [bytes];
    this.size = 0;
    for (let done = 0; done < blob.size; done += CHUNK_BYTES) {
      for await (const chunk of unpack(await bytesOf(blob, done, done + CHUNK_BYTES), done)) {
        this.size += chunk.length;
        checkRoom(this.reading, { bytes: this.size });
        if (pacer.due) await pacer.pause({ label: `Reading ${name}`, done, total: blob.size, unit: "bytes" });
        if (chunk.length > 0) yield chunk;
      }
    }
  }

  /** fflate, because DecompressionStream in a browser refuses a file that was appended to. It checks no checksum. */
  #unpacker(): (bytes: Uint8Array, offset: number) => AsyncIterable<Uint8Array> {
    const { reading } = this;
    const { blob } = reading;
    const unpacked: Uint8Array[] = [];
    const members: { end: number; checksum: number }[] = [];
    let checksum = 0;
    const gunzip = new Gunzip((chunk) => {
      checksum = CRC32.buf(chunk, checksum);
      unpacked.push(chunk);
    });
    const endMember = (end: number): void => {
      members.push({ end, checksum });
      checksum = 0;
    };
    gunzip.onmember = endMember;
    return async function* (bytes, offset) {
      for (let start = 0; start < bytes.length; start += GZIP_SLICE_BYTES) {
        const last = offset + start + GZIP_SLICE_BYTES >= blob.size;
        try {
          gunzip.push(bytes.subarray(start, start + GZIP_SLICE_BYTES), last);
          if (last) endMember(blob.size);
          for (const member of members.splice(0)) {
            const at = member.end - GZIP_TRAILER_BYTES;
            const stored = at >= offset ? bytes.subarray(at - offset) : await bytesOf(blob, at, member.end);
            if (new DataView(stored.buffer, stored.byteOffset).getInt32(0, true) !== member.checksum)
              throw new Error("its checksum does not match");
          }
        } catch (error) {
          throw damaged(reading, "gzip", error);
        }
        yield* unpacked.splice(0);
      }
    };
  }
}
