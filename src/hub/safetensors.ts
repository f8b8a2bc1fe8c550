// The safetensors format: an 8-byte length, a JSON header, then the tensors' bytes. Only the header is read here.
import { z } from "zod";
import type { Dtype } from "../architectures/types.ts";
import { DamagedFileError, MeritError } from "../core/errors.ts";
import type { ReadableFile } from "../core/file-store.ts";
import { describeStandIn } from "./json-file.ts";
import { DTYPE_BYTES, type StoredTensor } from "./types.ts";

const LENGTH_BYTES = 8;
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const FLOAT_TYPES: Record<string, Dtype | undefined> = { F32: "f32", F16: "f16", BF16: "bf16" };

const offset = z.int().min(0);
const headerSchema = z.record(
  z.string(),
  z.object({ dtype: z.string(), shape: z.array(offset), data_offsets: z.tuple([offset, offset]) }),
);

type Header = z.output<typeof headerSchema>;

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((product, length) => product * length, 1);
}

function cutOff(label: string, size: number, needed: number): DamagedFileError {
  const [has, needs] = [size, needed].map((bytes) => bytes.toLocaleString("en-US"));
  return new DamagedFileError(
    `${label} is cut off: it has ${has} bytes and needs at least ${needs}. Download or copy it again.`,
  );
}

async function readHeader(file: ReadableFile, label: string): Promise<{ header: Header; start: number }> {
  if (file.size < LENGTH_BYTES) throw cutOff(label, file.size, LENGTH_BYTES);
  const opening = await file.read(0, Math.min(file.size, 64));
  const length = Number(new DataView(opening.buffer, opening.byteOffset).getBigUint64(0, true));
  if (length > MAX_HEADER_BYTES) {
    const standIn = describeStandIn(new TextDecoder().decode(opening));
    throw new DamagedFileError(`${label} ${standIn ?? "is damaged, or is not a safetensors file"}.`);
  }
  const start = LENGTH_BYTES + length;
  if (start > file.size) throw cutOff(label, file.size, start);
  const text = new TextDecoder().decode(await file.read(LENGTH_BYTES, length));
  try {
    const json = JSON.parse(text) as Record<string, unknown>;
    delete json.__metadata__;
    return { header: headerSchema.parse(json), start };
  } catch {
    throw new DamagedFileError(`${label} is damaged: its safetensors header cannot be read.`);
  }
}

/** The file's float tensors, under their own names. Buffers of other types, such as position_ids, are left out. */
export async function readSafetensors(file: ReadableFile, label: string): Promise<Map<string, StoredTensor>> {
  const { header, start } = await readHeader(file, label);
  const entries = Object.entries(header);
  const needed = entries.reduce((end, [, entry]) => Math.max(end, start + entry.data_offsets[1]), start);
  if (needed > file.size) throw cutOff(label, file.size, needed);

  const tensors = new Map<string, StoredTensor>();
  for (const [name, { dtype: type, shape, data_offsets: range }] of entries) {
    const dtype = FLOAT_TYPES[type];
    if (!dtype && /\.(weight|bias)$/.test(name)) {
      throw new MeritError(`${label} stores ${name} as ${type}. Merit reads F32, F16 and BF16 weights.`);
    }
    if (!dtype) continue;
    const bytes = range[1] - range[0];
    if (bytes !== elementCount(shape) * DTYPE_BYTES[dtype]) {
      throw new DamagedFileError(
        `${label} is damaged: ${name} has ${bytes} bytes, which does not fit its shape.`,
      );
    }
    const read: StoredTensor["read"] = async (from, length) => {
      if (from < 0 || from + length > bytes) throw new RangeError(`Read past the end of ${name}.`);
      const data = await file.read(start + range[0] + from, length);
      if (data.length < length) throw new MeritError(`${label} was cut off while it was being read.`);
      return data;
    };
    tensors.set(name, { dtype, shape, read });
  }
  return tensors;
}

export interface FloatTensor {
  shape: number[];
  values: Float32Array;
}

export function tensorBytes({ dtype, shape }: Pick<StoredTensor, "dtype" | "shape">): number {
  return elementCount(shape) * DTYPE_BYTES[dtype];
}

/** What opens a file whose tensors follow in this order. */
export function safetensorsHeader(
  tensors: Iterable<readonly [string, { dtype: Dtype | "i32"; shape: number[] }]>,
  metadata: Record<string, string> = {},
): Uint8Array {
  const header: Record<string, unknown> = { __metadata__: { format: "pt", ...metadata } };
  let end = 0;
  for (const [name, { dtype, shape }] of tensors) {
    const bytes = tensorBytes({ dtype: dtype === "i32" ? "f32" : dtype, shape });
    header[name] = { dtype: dtype.toUpperCase(), shape, data_offsets: [end, (end += bytes)] };
  }
  const json = new TextEncoder().encode(JSON.stringify(header));
  // Spaces pad the header, so that the data is aligned.
  const bytes = new Uint8Array(LENGTH_BYTES + Math.ceil(json.length / 8) * 8).fill(0x20);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(bytes.length - LENGTH_BYTES), true);
  bytes.set(json, LENGTH_BYTES);
  return bytes;
}

export function writeSafetensors(
  tensors: ReadonlyMap<string, FloatTensor | { shape: number[]; values: Int32Array }>,
  metadata?: Record<string, string>,
): Uint8Array {
  const entries = [...tensors].map(([name, { shape, values }]) => {
    if (values.length !== elementCount(shape)) {
      throw new RangeError(`${name} has ${values.length} values for the shape [${shape.join(", ")}].`);
    }
    return [name, { dtype: values instanceof Int32Array ? "i32" : "f32", shape, values }] as const;
  });
  const header = safetensorsHeader(entries, metadata);
  const bytes = new Uint8Array(
    entries.reduce((sum, [, { values }]) => sum + values.byteLength, header.length),
  );
  bytes.set(header);
  let position = header.length;
  for (const [, { values }] of entries) {
    bytes.set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), position);
    position += values.byteLength;
  }
  return bytes;
}
