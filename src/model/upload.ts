// Streams a checkpoint to the device, a few megabytes at a time, quantising on the way.
import type { Backend } from "../backends/backend.ts";
import { MeritError } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import { pieces } from "../core/pieces.ts";
import { readFloatRange } from "../hub/checkpoint.ts";
import type { ModelTensors, StoredTensor } from "../hub/types.ts";
import { rowLayout, type Weight } from "../ops/matrix.ts";
import { isQuantized, quantizeBlocks } from "../ops/quantize.ts";
import type { Upload } from "./weights.ts";

const PIECE_WEIGHTS = 2 ** 22;
const FLUSH_BYTES = 16 * 2 ** 20;

export function findTensor(checkpoint: ModelTensors, name: string, shape?: number[]): StoredTensor {
  const tensor = checkpoint.get(name);
  if (!tensor)
    throw new MeritError(`The checkpoint lacks the tensor ${name}, which its config.json calls for.`);
  if (shape && tensor.shape.join() !== shape.join()) {
    throw new MeritError(
      `The tensor ${name} has the shape [${tensor.shape.join(", ")}], but config.json calls for [${shape.join(", ")}].`,
    );
  }
  return tensor;
}

/** Writes whole rows, already in the weight's format, into whichever shards hold them. */
export function writeRows(backend: Backend, weight: Weight, firstRow: number, data: ArrayBufferView): void {
  const { header, rowBytes } = rowLayout(weight);
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  for (const shard of weight.shards) {
    const from = Math.max(firstRow, shard.firstRow);
    const to = Math.min(firstRow + bytes.length / rowBytes, shard.firstRow + shard.rows);
    if (from >= to) continue;
    if (from === shard.firstRow && header.length > 0) backend.write(shard.buffer, header);
    const part = bytes.subarray((from - firstRow) * rowBytes, (to - firstRow) * rowBytes);
    backend.write(shard.buffer, part, header.byteLength + (from - shard.firstRow) * rowBytes);
  }
}

async function readRows(
  tensor: StoredTensor,
  { target, offset }: Upload,
  { first, count }: { first: number; count: number },
): Promise<ArrayBufferView> {
  const { dtype, cols } = target;
  const { rowBytes } = rowLayout(target);
  if (tensor.dtype === dtype && !offset) return tensor.read(first * rowBytes, count * rowBytes);
  const values = await readFloatRange(tensor, first * cols, count * cols);
  if (offset) return values.map((value) => value + offset);
  return isQuantized(dtype) ? quantizeBlocks(values, dtype) : values;
}

export async function uploadWeights(
  backend: Backend,
  checkpoint: ModelTensors,
  uploads: Upload[],
  job: JobOptions,
): Promise<void> {
  const total = uploads.reduce((sum, { target }) => sum + target.rows * rowLayout(target).rowBytes, 0);
  const label = uploads.some(({ target }) => isQuantized(target.dtype))
    ? "Quantising weights"
    : "Loading weights";
  let [done, flushed] = [0, 0];
  for (const upload of uploads) {
    const { target, tensors, skippedRows = 0 } = upload;
    let firstRow = 0;
    const { rowStep } = rowLayout(target);
    const pieceRows = rowStep * Math.ceil(PIECE_WEIGHTS / target.cols / rowStep);
    for (const { name, shape } of tensors) {
      const tensor = findTensor(checkpoint, name, shape);
      for (const piece of pieces(shape[0] - skippedRows, pieceRows)) {
        job.signal?.throwIfAborted();
        const data = await readRows(tensor, upload, { ...piece, first: skippedRows + piece.first });
        writeRows(backend, target, firstRow + piece.first, data);
        done += data.byteLength;
        // A GPU's queue holds a copy of every write until the device has taken it.
        if (done - flushed < FLUSH_BYTES) continue;
        await backend.finish();
        flushed = done;
        job.onProgress?.({ label, done, total, unit: "bytes" });
      }
      firstRow += shape[0] - skippedRows;
    }
  }
  await backend.finish();
}
