// Where each tensor of a checkpoint goes on the device. Laying out allocates nothing, so the same code
// sizes a model before it is downloaded.
import { type Dtype, layerConfig, type ModelConfig } from "../architectures/types.ts";
import {
  layerPath,
  layerProjections,
  type LayerProjections,
  poolerProjection,
  type Projection,
} from "../hub/projections.ts";
import type { Quantization } from "../hub/types.ts";
import type { Arena, DeviceBuffer } from "../ops/arena.ts";
import { reserveWeight, type Weight } from "../ops/matrix.ts";
import type { Norm } from "../ops/ops.ts";

/** Projections that share an input, stacked into one matmul. */
export interface Linear {
  projections: Projection[];
  weight: Weight;
  bias?: DeviceBuffer;
}

export interface LayerWeights extends Record<keyof LayerProjections, Linear> {
  attentionNorm?: Norm;
  mlpNorm: Norm;
  outputNorms?: Record<"attention" | "mlp", Norm>;
  qkNorm?: Norm;
}

export interface Weights {
  embeddings: { words: Weight; positions?: Weight; types?: Weight; norm?: Norm };
  layers: LayerWeights[];
  finalNorm?: Norm;
  pooler?: Linear;
  poolerNorm?: Norm;
}

/** Tensors to stack, by rows, into one weight. */
export interface Upload {
  target: Weight;
  tensors: { name: string; shape: number[] }[];
  /** Rows that are left out at the start of each. */
  skippedRows?: number;
  /** Added to every value. */
  offset?: number;
}

export interface LayoutOptions {
  shardBytes: number;
  dtypeOf(name: string): Dtype;
}

export class WeightLayout {
  readonly uploads: Upload[] = [];
  private readonly arena: Arena;
  private readonly options: LayoutOptions;

  constructor(arena: Arena, options: LayoutOptions) {
    this.arena = arena;
    this.options = options;
  }

  matrix(
    cols: number,
    parts: [name: string, rows: number][],
    quantize?: Quantization,
    skippedRows = 0,
  ): Weight {
    const dtypes = new Set(parts.map(([name]) => this.options.dtypeOf(name)));
    const dtype = quantize ?? (dtypes.size === 1 ? [...dtypes][0] : "f32");
    // Only a vocabulary can need the padding, as an LM head's outputs come four at a time.
    const rows = 4 * Math.ceil(parts.reduce((sum, [, count]) => sum + count, 0) / 4);
    const target = reserveWeight(this.arena, parts[0][0], { dtype, rows, cols }, this.options.shardBytes);
    this.uploads.push({
      target,
      tensors: parts.map(([name, count]) => ({ name, shape: [skippedRows + count, cols] })),
      skippedRows,
    });
    return target;
  }

  /** Vectors are small, and always widened. */
  vector(parts: [name: string, length: number][], offset?: number): DeviceBuffer {
    const rows = parts.reduce((sum, [, length]) => sum + length, 0);
    const target = reserveWeight(this.arena, parts[0][0], { dtype: "f32", rows, cols: 1 }, 4 * rows);
    this.uploads.push({
      target,
      tensors: parts.map(([name, length]) => ({ name, shape: [length] })),
      offset,
    });
    return target.shards[0].buffer;
  }

  linear(projections: Projection[], quantize?: Quantization): Linear {
    const [{ inputs, hasBias }] = projections;
    const named = (kind: string): [string, number][] =>
      projections.map(({ path, outputs }) => [`${path}.${kind}`, outputs]);
    return {
      projections,
      weight: this.matrix(inputs, named("weight"), quantize),
      bias: hasBias ? this.vector(named("bias")) : undefined,
    };
  }
}

/** As in QLoRA, only the layers' projections are quantised: not the embeddings, the norms or a head. */
export function layOutWeights(
  layout: WeightLayout,
  config: ModelConfig,
  hasPooler: boolean,
  quantize?: Quantization,
): Weights {
  const { hidden, headDim, embeddings: names } = config;
  const { kind, hasBias, epsilon, weightOffset } = config.norm;
  const table = (path: string, rows: number, skippedRows = 0): Weight =>
    layout.matrix(hidden, [[`${path}.weight`, rows]], undefined, skippedRows);
  const norm = (path: string): Norm => ({
    centred: kind === "layer",
    weight: layout.vector([[`${path}.weight`, hidden]], weightOffset),
    bias: hasBias ? layout.vector([[`${path}.bias`, hidden]]) : undefined,
    epsilon,
  });

  const tables = {
    words: table(names.words, config.vocab),
    positions: names.positions
      ? table(names.positions, config.maxPositions, (config.positionsAfterPad ?? -1) + 1)
      : undefined,
    types: names.types ? table(names.types, config.tokenTypes) : undefined,
  };
  const layers = Array.from({ length: config.layers }, (_, layer): LayerWeights => {
    const path = layerPath(config, layer);
    const { attentionNorm, mlpNorm, outputNorms, qkNorm } = layerConfig(config, layer);
    const { qkv, output, up, down } = layerProjections(config, layer);
    return {
      qkv: layout.linear(qkv, quantize),
      output: layout.linear(output, quantize),
      up: layout.linear(up, quantize),
      down: layout.linear(down, quantize),
      attentionNorm: attentionNorm ? norm(`${path}.${attentionNorm}`) : undefined,
      mlpNorm: norm(`${path}.${mlpNorm}`),
      outputNorms: outputNorms && {
        attention: norm(`${path}.${outputNorms.attention}`),
        mlp: norm(`${path}.${outputNorms.mlp}`),
      },
      qkNorm: qkNorm && {
        weight: layout.vector(
          qkNorm.map((name) => [`${path}.${name}.weight`, headDim]),
          weightOffset,
        ),
        epsilon,
      },
    };
  });
  const pooler = poolerProjection(config);
  const poolerNorm = config.scoreHead.pooler?.norm;
  return {
    embeddings: { ...tables, norm: names.norm ? norm(names.norm) : undefined },
    layers,
    finalNorm: config.finalNorm ? norm(config.finalNorm) : undefined,
    pooler: pooler && hasPooler ? layout.linear([pooler]) : undefined,
    poolerNorm: poolerNorm ? norm(poolerNorm) : undefined,
  };
}
