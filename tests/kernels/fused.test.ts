// A decoding step fuses two pairs of kernels. Each pair apart is checked against its CPU twins elsewhere.
import { it } from "vitest";
import { cacheStore } from "../../src/kernels/decoding.ts";
import { loraUp } from "../../src/kernels/lora.ts";
import { matmul } from "../../src/kernels/matmul.ts";
import { rope } from "../../src/kernels/rope.ts";
import { expectClose, randomValues, Rig, shardedWeight, storedValues, useGpu } from "../support/gpu.ts";

const device = useGpu({ limits: { groupsPerDispatch: 2 } });

it("RoPE fills the cache as cacheStore does", async () => {
  const rig = new Rig();
  const shape = { heads: 6, kvHeads: 2, headDim: 24 };
  const shared = {
    shape,
    table: rig.buffer(randomValues(9 * 24, 1)),
    positions: rig.buffer(Uint32Array.of(8, 0, 3, 3, 5)),
  };
  const places = { slots: rig.buffer(Uint32Array.of(4, 0, 6, 2, 1)), slotOffset: 2 };
  const [apart, fused] = [0, 1].map(() => ({
    qkv: rig.matrix(5, 240, randomValues(5 * 240, 2)),
    cache: rig.matrix(9, 96, randomValues(9 * 96, 3)),
  }));
  await rig.run(device.gpu, [
    rope({ ...shared, qkv: apart.qkv }),
    cacheStore({ ...apart, ...places }),
    rope({ ...shared, qkv: fused.qkv }, { cache: fused.cache, ...places }),
  ]);
  for (const name of ["qkv", "cache"]) expectClose(rig.result(fused[name]), rig.result(apart[name]));
});

it.each(["few-rows", "few-rows-split"])(
  "%s adds LoRA's update as loraUp does, across shards",
  async (variant) => {
    const rig = new Rig();
    const [rows, depth, cols, rank] = [7, 40, 76, 12];
    const weight = shardedWeight(rig, {
      dtype: "bf16",
      rows: cols,
      cols: depth,
      ...storedValues(cols * depth, 1, "bf16"),
      shardRows: 28,
    });
    const shared = {
      variant,
      weight,
      input: rig.matrix(rows, depth, randomValues(rows * depth, 2)),
      bias: rig.buffer(randomValues(cols, 3)),
    };
    const lora = {
      parts: [
        { firstCol: 4, cols: 44, matrixStart: 8, dropoutKey: 0 },
        { firstCol: 64, cols: 12, matrixStart: 8 + rank * 44, dropoutKey: 0 },
      ],
      narrow: rig.matrix(rows, 2 * rank, randomValues(rows * 2 * rank, 4)),
      matrices: rig.buffer(randomValues(8 + rank * 56, 5)),
      scale: 1.5,
    };
    const [apart, fused] = [rig.matrix(rows, cols), rig.matrix(rows, cols)];
    const noDropout = { lanes: 1, dropoutRate: 0, prefixHashes: rig.buffer(rows), firstToken: 0 };
    await rig.run(device.gpu, [
      ...matmul({ ...shared, output: apart }),
      loraUp({ ...lora, ...noDropout, wide: apart }, lora.matrices),
      ...matmul({ ...shared, output: fused, lora }),
    ]);
    expectClose(rig.result(fused), rig.result(apart));
  },
);
