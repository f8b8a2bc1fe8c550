import source from "../../../../shaders/rope.wgsl?raw";
import type { Rope } from "../../../ops/ops.ts";
import type { Dispatch } from "../dispatch.ts";
import { defineShader, FLOAT_COST, groupsFor } from "./shader.ts";

const shader = defineShader<{ stores: boolean }>("rope", source);

export function* rope({ shape, table, positions, qkv, store, backward }: Rope): Iterable<Dispatch> {
  const rotatedHeads = shape.heads + shape.kvHeads;
  const heads = store ? rotatedHeads + shape.kvHeads : rotatedHeads;
  const halfQuads = shape.headDim / 8;
  yield {
    shader: shader({ stores: store !== undefined }),
    buffers: { table, positions, qkv: qkv.buffer, slots: store?.slots, cache: store?.cache.buffer },
    params: {
      tokens: qkv.rows,
      stride: qkv.cols / 4,
      heads,
      queryHeads: shape.heads,
      rotatedHeads,
      halfQuads,
      slotOffset: store?.slotOffset ?? 0,
      direction: backward ? -1 : 1,
    },
    groups: groupsFor(qkv.rows * heads * halfQuads),
    cost: 3 * FLOAT_COST * qkv.rows * qkv.cols,
  };
}
