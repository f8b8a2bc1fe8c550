// Self-attention with its projections and residual, for decoders and encoders alike. In the last layer every token
// still makes keys and values, but only those that the head reads make queries and go on.
import type { RopeConfig } from "../architectures/types.ts";
import type { DeviceBuffer } from "../ops/arena.ts";
import type { Matrix } from "../ops/matrix.ts";
import type { AttentionOperands, HeadShape, Rope, Work } from "../ops/ops.ts";
import { blockEnding } from "./block-ending.ts";
import { linearBackward, type LinearCall, linearForward } from "./linear.ts";
import { forestBuffer, type LayerMemory, readoutRows, tokenRows } from "./pass.ts";

/** Layers that rotate alike share a table. */
export function ropeTableName(rope: RopeConfig): string {
  return `rope table ${JSON.stringify(rope)}`;
}

/** One matmul's share of the queries, keys and values. */
interface Projected {
  name: string;
  call: LinearCall;
  shape: HeadShape;
  positions: () => DeviceBuffer;
  /** Before the QK norm. */
  raw: Matrix;
  heads: Matrix;
}

/** The first has the queries, and the last the keys and values. Mostly they are the same one. */
function projectionsOf(memory: LayerMemory, input: Matrix): Projected[] {
  const { pass } = memory;
  const { qkv: linear, qkNorm } = memory.weights;
  const { heads, kvHeads, headDim } = pass.config;
  const project = (name: string, shape: HeadShape, call: LinearCall): Projected => {
    const { count } = call.rows;
    const cols = call.outputs?.count ?? linear.weight.rows;
    const result = memory.saved(name, count, cols);
    const positions = (): DeviceBuffer =>
      forestBuffer(pass, name === "queries" ? "readoutPositions" : "positions");
    return {
      name,
      call,
      shape,
      positions,
      heads: result,
      raw: qkNorm ? memory.saved(`raw ${name}`, count, cols) : result,
    };
  };
  const everyToken = { linear, input, rows: tokenRows(pass) };
  if (!memory.keepsReadouts) return [project("qkv", { heads, kvHeads, headDim }, everyToken)];

  const queryCols = heads * headDim;
  const readout = {
    linear,
    input: memory.saved("readout input", pass.forest.readouts, input.cols),
    rows: readoutRows(pass),
  };
  return [
    project(
      "queries",
      { heads, kvHeads: 0, headDim },
      { ...readout, outputs: { first: 0, count: queryCols } },
    ),
    project(
      "qkv",
      { heads: 0, kvHeads, headDim },
      { ...everyToken, outputs: { first: queryCols, count: 2 * kvHeads * headDim } },
    ),
  ];
}

function attendedOf(memory: LayerMemory): Matrix {
  const { heads, headDim } = memory.pass.config;
  return memory.saved("attended", memory.tail.count, heads * headDim);
}

function shapeOf({ pass, config: { scale, softCap, window } }: LayerMemory): AttentionOperands["shape"] {
  const { heads, kvHeads, headDim } = pass.config;
  return { heads, kvHeads, headDim, scale, softCap, window };
}

function attentionOf(memory: LayerMemory, projections: Projected[]): AttentionOperands {
  const { pass, keepsReadouts, tail } = memory;
  const { config, forest } = pass;
  const { window } = memory.config;
  const names = window
    ? (["windowRanges", "readoutWindowRanges"] as const)
    : (["ranges", "readoutRanges"] as const);
  const mostPairs = tail.count * (window ?? Infinity) * (config.causal ? 1 : 2);
  return {
    shape: shapeOf(memory),
    queries: projections[0].heads,
    keyValues: projections[projections.length - 1].heads,
    ranges: forestBuffer(pass, names[keepsReadouts ? 1 : 0]),
    visiblePairs: Math.min(mostPairs, keepsReadouts ? forest.readoutPairs : forest.visiblePairs),
    output: attendedOf(memory),
    logSumExp: memory.saved("logSumExp", tail.count, config.heads).buffer,
  };
}

function rotation({ pass, config }: LayerMemory, { shape, positions }: Projected, qkv: Matrix): Rope {
  const table = pass.workspace.buffer(ropeTableName(config.rope!), pass.forest.tokens * shape.headDim);
  return { op: "rope", shape, table, positions: positions(), qkv };
}

/** output = the layer's input + attention(input) */
export function* attentionBlockForward(memory: LayerMemory, input: Matrix, output: Matrix): Work {
  const { pass, layer } = memory;
  const { qkNorm: norm, output: linear } = memory.weights;
  const projections = projectionsOf(memory, input);

  let residual = memory.input;
  if (memory.keepsReadouts) {
    const indices = forestBuffer(pass, "readoutSlots");
    residual = memory.scratch("readout residual", output.rows, output.cols);
    yield { op: "gather", table: memory.input, indices, output: residual };
    yield { op: "gather", table: input, indices, output: projections[0].call.input };
  }
  for (const projected of projections) {
    const { call, shape, raw, heads } = projected;
    yield* linearForward(memory, { ...call, output: raw });
    if (norm) yield { op: "qkNorm", shape, norm, input: raw, output: heads };
    if (memory.config.rope)
      yield {
        ...rotation(memory, projected, heads),
        store: shape.kvHeads > 0 ? pass.cache?.store(layer) : undefined,
      };
  }
  const attended = attendedOf(memory);
  yield (
    pass.cache?.attend?.(memory, {
      shape: shapeOf(memory),
      queries: projections[0].heads,
      output: attended,
    }) ?? {
      op: "attention",
      ...attentionOf(memory, projections),
    }
  );
  const ending = blockEnding(memory, "attention");
  yield* linearForward(memory, {
    linear,
    rows: memory.tail,
    input: attended,
    ...ending.target(residual, output),
  });
  yield* ending.forward(residual, output);
}

/** Takes its output's gradient from `memory.dOutput`, and leaves the residual's in `memory.dInput`. */
export function* attentionBlockBackward(
  memory: LayerMemory,
  { input, dInput, accumulate }: { input: Matrix; dInput: Matrix; accumulate?: boolean },
): Work {
  const { pass, dOutput, keepsReadouts, tail } = memory;
  const { qkNorm: norm, output: linear } = memory.weights;
  const projections = projectionsOf(memory, input);
  const attention = attentionOf(memory, projections);
  const dAttended = memory.scratch("dAttended", tail.count, attention.output.cols);
  const gradients = projections.map(({ name, heads }) =>
    memory.scratch(`gradient of ${name}`, heads.rows, heads.cols),
  );

  const dProjected = yield* blockEnding(memory, "attention").backward(dOutput);
  yield* linearBackward(memory, {
    linear,
    rows: tail,
    input: attention.output,
    dOutput: dProjected,
    dInput: dAttended,
  });
  yield {
    op: "attentionBackward",
    ...attention,
    dOutput: dAttended,
    deltas: memory.scratch("deltas", tail.count, pass.config.heads).buffer,
    dQueries: gradients[0],
    dKeyValues: gradients[gradients.length - 1],
  };

  const goesOn = memory.layer > pass.parameters.lowestLayer;
  const dReadouts =
    goesOn && keepsReadouts ? memory.scratch("dReadouts input", tail.count, input.cols) : undefined;
  const indices = dReadouts && forestBuffer(pass, "readoutOfSlot");
  if (indices) yield { op: "gather", table: dOutput, indices, output: memory.dInput };
  for (const [index, projected] of projections.entries()) {
    const { call, shape, raw } = projected;
    const gradient = gradients[index];
    if (memory.config.rope) yield { ...rotation(memory, projected, gradient), backward: true };
    if (norm) yield { op: "qkNorm", shape, norm, input: raw, output: gradient, backward: true };
    const target = shape.kvHeads === 0 ? { dInput: dReadouts } : goesOn && { dInput, accumulate };
    yield* linearBackward(memory, { ...call, dOutput: gradient, ...target });
  }
  if (indices) yield { op: "gather", table: dReadouts, indices, output: dInput, accumulate: true };
}
