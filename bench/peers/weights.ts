// The random model's weights as the peers take them: f32, and fused as Merit's are.
import type { ModelConfig } from "../../src/architectures/types.ts";
import { randomCheckpoint } from "../../src/bench/models.ts";
import { readFloats } from "../../src/hub/checkpoint.ts";
import { layerPath, layerProjections, type Projection } from "../../src/hub/projections.ts";
import type { Adapter } from "../../src/hub/types.ts";
import { NO_ADAPTER } from "../../src/model/parameters.ts";
import { findTensor } from "../../src/model/upload.ts";

export interface Dense {
  values: Float32Array<ArrayBuffer>;
  shape: number[];
}

export type DenseLayer = Record<"attentionNorm" | "mlpNorm" | "qkv" | "output" | "up" | "down", Dense>;

/** Matrices are [outputs, inputs]. */
export interface DenseModel {
  embeddings: Dense;
  layers: DenseLayer[];
  norm: Dense;
}

export function transposed({ values, shape: [rows, cols] }: Dense): Dense {
  return {
    values: values.map((_, at) => values[(at % rows) * cols + Math.floor(at / rows)]),
    shape: [cols, rows],
  };
}

function mergeLora(weight: Float32Array, { path, inputs }: Projection, { lora, rank, alpha }: Adapter): void {
  const { a, b = [] } = lora.get(path) ?? {};
  b.forEach((factor, at) => {
    const [row, r] = [Math.floor(at / rank), at % rank];
    for (let col = 0; a && col < inputs; col++)
      weight[row * inputs + col] += (alpha / rank) * factor * a[r * inputs + col];
  });
}

/** `merged` is added into the weights, so that it costs a peer nothing. */
export async function denseModel(config: ModelConfig, merged = NO_ADAPTER): Promise<DenseModel> {
  const checkpoint = randomCheckpoint(config);

  async function read(path: string): Promise<Dense> {
    const tensor = findTensor(checkpoint, `${path}.weight`);
    return { values: await readFloats(tensor), shape: tensor.shape };
  }

  async function fuse(projections: Projection[]): Promise<Dense> {
    const shape = [projections.reduce((sum, { outputs }) => sum + outputs, 0), projections[0].inputs];
    const values = new Float32Array(shape[0] * shape[1]);
    let start = 0;
    for (const projection of projections) {
      const part = (await read(projection.path)).values;
      mergeLora(part, projection, merged);
      values.set(part, start);
      start += part.length;
    }
    return { values, shape };
  }

  const layers = [];
  for (let layer = 0; layer < config.layers; layer++) {
    const { qkv, output, up, down } = layerProjections(config, layer);
    layers.push({
      attentionNorm: await read(`${layerPath(config, layer)}.input_layernorm`),
      mlpNorm: await read(`${layerPath(config, layer)}.post_attention_layernorm`),
      qkv: await fuse(qkv),
      output: await fuse(output),
      up: await fuse(up),
      down: await fuse(down),
    });
  }
  return { embeddings: await read("embed_tokens"), layers, norm: await read("norm") };
}
