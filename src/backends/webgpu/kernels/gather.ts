import weights from "../../../../shaders/common/weights.wgsl?raw";
import source from "../../../../shaders/gather.wgsl?raw";
import { asWeight, type WeightFormat } from "../../../ops/matrix.ts";
import type { Gather } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const shader = defineShader<{ dtype: WeightFormat }>("gather", weights, source);

export function* gather({
  table,
  indices,
  output,
  scale = 1,
  accumulate = false,
}: Gather): Iterable<Dispatch> {
  const { dtype, shards } = asWeight(table);
  for (const shard of shards) {
    yield {
      shader: shader({ dtype }),
      buffers: { weight: shard.buffer, indices, output: output.buffer },
      params: {
        rows: output.rows,
        cols: output.cols / 4,
        firstTableRow: shard.firstRow,
        tableRows: shard.rows,
        scale,
        accumulate: accumulate || shard.firstRow > 0,
      },
      groups: groupsFor((output.rows * output.cols) / 4),
      cost: 2 * FLOAT_COST * output.rows * output.cols,
    };
  }
}
