// Where each tensor of a checkpoint goes on the device. Laying out allocates nothing, so the same code
// sizes a model before it is downloaded.
import {
  layerPath,
  layerProjections,
  type LayerProjections,
  poolerProjection,
  type Projection,
} from "../hub/projections.ts";
import type { Dtype, ModelConfig, Quantization } from "../hub/types.ts";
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
  /** Before its block in a decoder, after it in an encoder. */
  attentionNorm: Norm;
  mlpNorm: Norm;
  qkNorm?: Norm;
}

export interface Weights {
  embeddings: { words: Weight; positions?: Weight; types?: Weight };
  layers: LayerWeights[];
  /** After a decoder's layers; before an encoder's. */
  outerNorm: Norm;
  pooler?: Linear;
}

/** Tensors to stack, by rows, into one weight. */
export interface Upload {
  target: Weight;
  tensors: { name: string; shape: number[] }[];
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

  matrix(cols: number, parts: [name: string, rows: number][], quantize?: Quantization): Weight {
    const dtypes = new Set(parts.map(([name]) => this.options.dtypeOf(name)));
    const dtype = quantize ?? (dtypes.size === 1 ? [...dtypes][0] : "f32");
    // Only a vocabulary can need the padding, as an LM head's outputs come four at a time.
    const rows = 4 * Math.ceil(parts.reduce((sum, [, count]) => sum + count, 0) / 4);
    const target = reserveWeight(this.arena, parts[0][0], { dtype, rows, cols }, this.options.shardBytes);
    this.uploads.push({ target, tensors: parts.map(([name, count]) => ({ name, shape: [count, cols] })) });
    return target;
  }

  /** Vectors are small, and always widened. */
  vector(parts: [name: string, length: number][]): DeviceBuffer {
    const rows = parts.reduce((sum, [, length]) => sum + length, 0);
    const target = reserveWeight(this.arena, parts[0][0], { dtype: "f32", rows, cols: 1 }, 4 * rows);
    this.uploads.push({ target, tensors: parts.map(([name, length]) => ({ name, shape: [length] })) });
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
  const { hidden, headDim, normEpsilon: epsilon } = config;
  const isEncoder = config.family === "bert";
  const table = (path: string, rows: number): Weight => layout.matrix(hidden, [[`${path}.weight`, rows]]);
  const norm = (path: string): Norm => ({
    weight: layout.vector([[`${path}.weight`, hidden]]),
    bias: isEncoder ? layout.vector([[`${path}.bias`, hidden]]) : undefined,
    epsilon,
  });
  const qkNorm = (path: string): Norm => ({
    weight: layout.vector(["q_norm", "k_norm"].map((name) => [`${path}.self_attn.${name}.weight`, headDim])),
    epsilon,
  });

  const embeddings = isEncoder
    ? {
        words: table("embeddings.word_embeddings", config.vocab),
        positions: table("embeddings.position_embeddings", config.maxPositions),
        types: table("embeddings.token_type_embeddings", config.tokenTypes),
      }
    : { words: table("embed_tokens", config.vocab) };
  const layers = Array.from({ length: config.layers }, (_, layer): LayerWeights => {
    const path = layerPath(config, layer);
    const { qkv, output, up, down } = layerProjections(config, layer);
    return {
      qkv: layout.linear(qkv, quantize),
      output: layout.linear(output, quantize),
      up: layout.linear(up, quantize),
      down: layout.linear(down, quantize),
      attentionNorm: norm(`${path}.${isEncoder ? "attention.output.LayerNorm" : "input_layernorm"}`),
      mlpNorm: norm(`${path}.${isEncoder ? "output.LayerNorm" : "post_attention_layernorm"}`),
      qkNorm: !isEncoder && config.qkNorm ? qkNorm(path) : undefined,
    };
  });
  return {
    embeddings,
    layers,
    outerNorm: norm(isEncoder ? "embeddings.LayerNorm" : "norm"),
    pooler: isEncoder && hasPooler ? layout.linear([poolerProjection(config)]) : undefined,
  };
}
