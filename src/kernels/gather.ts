import weights from "../../shaders/common/weights.wgsl?raw";
import source from "../../shaders/gather.wgsl?raw";
import type { DeviceBuffer } from "../gpu/arena.ts";
import type { Work } from "../gpu/dispatch.ts";
import type { Matrix, Weight, WeightFormat } from "./matrix.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

/** An index that gathers a row of zeros. */
export const NO_ROW = 0xffffffff;

const shader = defineShader<{ dtype: WeightFormat }>("gather", weights, source);

function asTable(table: Weight | Matrix): Weight {
  if ("shards" in table) return table;
  const { buffer, rows, cols } = table;
  return { dtype: "f32", rows, cols, shards: [{ buffer, firstRow: 0, rows }] };
}

export function* gather(args: {
  table: Weight | Matrix;
  indices: DeviceBuffer;
  output: Matrix;
  accumulate?: boolean;
}): Work {
  const { indices, output, accumulate = false } = args;
  const { dtype, shards } = asTable(args.table);
  for (const shard of shards) {
    yield {
      shader: shader({ dtype }),
      buffers: { weight: shard.buffer, indices, output: output.buffer },
      params: {
        rows: output.rows,
        cols: output.cols / 4,
        firstTableRow: shard.firstRow,
        tableRows: shard.rows,
        accumulate: accumulate || shard.firstRow > 0,
      },
      groups: groupsFor((output.rows * output.cols) / 4),
      cost: 2 * FLOAT_COST * output.rows * output.cols,
    };
  }
}
