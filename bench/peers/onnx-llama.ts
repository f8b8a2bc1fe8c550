// A Llama as ONNX Runtime likes it best: its fused attention and norms, with q/k/v and gate/up each one matmul.
// Like Merit, it takes only each row's last token through the rest of the last layer and the head.
import type { ModelConfig } from "../../src/architectures/types.ts";
import type { DenseWeights } from "../../src/hub/types.ts";
import { ropeTable } from "../../src/ops/rope-table.ts";
import { CONTRIB, ELEMENT, OnnxGraph } from "./onnx-graph.ts";
import { type Dense, type DenseModel, transposed } from "./weights.ts";

function ropeCaches(config: ModelConfig, positions: number): Dense[] {
  const half = config.headDim / 2;
  const table = Float32Array.from(ropeTable(config.layerPattern[0].rope!, config.headDim, positions));
  return [0, 1].map((part) => ({
    values: table.filter((_, at) => Math.floor(at / half) % 2 === part),
    shape: [positions, half],
  }));
}

/** With a `head`, a classifier; without, a causal model with a cache. Rows must be of one length. */
export function onnxLlama(
  config: ModelConfig,
  weights: DenseModel,
  { positions, head }: { positions: number; head?: DenseWeights },
): Uint8Array {
  const { heads, kvHeads, headDim } = config;
  const { epsilon } = config.norm;
  const graph = new OnnxGraph();
  const matmul = (x: string, weight: Dense, outputs?: string[]): string =>
    graph.node("MatMul", [x, graph.floats(transposed(weight))], { outputs });
  const toInt32 = (x: string): string => graph.node("Cast", [x], { attributes: { to: ELEMENT.int32 } });
  const lastToken = (x: string): string =>
    graph.node("Gather", [x, graph.integers([-1])], { attributes: { axis: 1 } });

  const ids = graph.input("input_ids", ELEMENT.int64, ["batch_size", "sequence_length"]);
  const mask = graph.input("attention_mask", ELEMENT.int64, ["batch_size", "total_sequence_length"]);
  const lengths = graph.node("ReduceSum", [mask, graph.integers([1])], { attributes: { keepdims: 0 } });
  const lastPositions = toInt32(graph.node("Sub", [lengths, graph.integers(1)]));
  const totalLength = toInt32(graph.node("Gather", [graph.node("Shape", [mask]), graph.integers(1)]));
  const rope = ropeCaches(config, positions).map((cache) => graph.floats(cache));

  function attend(qkv: string, layer: number): string {
    const axes = (length: string): (string | number)[] => ["batch_size", kvHeads, length, headDim];
    const past = ["key", "value"].map((part) =>
      head
        ? ""
        : graph.input(`past_key_values.${layer}.${part}`, ELEMENT.float32, axes("past_sequence_length")),
    );
    const present = ["key", "value"].map((part) =>
      head ? graph.newName() : graph.output(`present.${layer}.${part}`, axes("total_sequence_length")),
    );
    return graph.node("GroupQueryAttention", [qkv, "", "", ...past, lastPositions, totalLength, ...rope], {
      domain: CONTRIB,
      outputs: [graph.newName(), ...present],
      attributes: { num_heads: heads, kv_num_heads: kvHeads, do_rotary: 1 },
    });
  }

  let residual = graph.node("Gather", [graph.floats(weights.embeddings), ids]);

  function addAndNorm(x: string, weight: Dense): string {
    const inputs = [x, residual, graph.floats(weight)];
    residual = graph.newName();
    return graph.node("SkipSimplifiedLayerNormalization", inputs, {
      domain: CONTRIB,
      outputs: [graph.newName(), "", "", residual],
      attributes: { epsilon },
    });
  }

  const firstNorm = graph.floats(weights.layers[0].attentionNorm);
  let normed = graph.node("SimplifiedLayerNormalization", [residual, firstNorm], { attributes: { epsilon } });
  weights.layers.forEach(({ qkv, output, mlpNorm, up, down }, layer) => {
    const next = weights.layers.at(layer + 1);
    let attended = attend(matmul(normed, qkv), layer);
    if (!next) [attended, residual] = [lastToken(attended), lastToken(residual)];
    const wide = matmul(addAndNorm(matmul(attended, output), mlpNorm), up);
    const halves = [graph.newName(), graph.newName()];
    const gate = graph.node("Split", [wide], { outputs: halves, attributes: { axis: 2 } });
    const silu = graph.node("Mul", [gate, graph.node("Sigmoid", [gate])]);
    normed = addAndNorm(
      matmul(graph.node("Mul", [silu, halves[1]]), down),
      next?.attentionNorm ?? weights.norm,
    );
  });

  const last = head
    ? { values: Float32Array.from(head.weight), shape: [1, config.hidden] }
    : weights.embeddings;
  matmul(normed, last, [graph.output("logits", ["batch_size", 1, last.shape[0]])]);
  return graph.encode();
}
