// The reward step in jax-js: one jit over the loss, its gradient, clipping and Adam. Rows are padded to the
// longest. Like Merit, it fuses q/k/v and gate/up, and takes only the scored tokens through the last layer.
// jax-js consumes an array at each use, and `.ref` keeps it for one more.
import { type Array as Tensor, jit, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";
import type { ModelConfig } from "../../src/architectures/types.ts";
import type { RewardAdapter } from "../../src/bench/models.ts";
import { LEARNING_RATE, MAX_GRAD_NORM, type Pair } from "../../src/bench/step-work.ts";
import type { Workload } from "../../src/bench/workload.ts";
import { layerProjections } from "../../src/hub/projections.ts";
import { ropeTable } from "../../src/ops/rope-table.ts";
import { startJax } from "./jax.ts";
import { type Dense, type DenseLayer, denseModel, transposed } from "./weights.ts";

type Layer = Record<keyof DenseLayer, Tensor>;
type Lora = { a: Tensor; b: Tensor };
type Trained = { layers: { query: Lora; value: Lora }[]; head: Tensor };
type Frozen = {
  embeddings: Tensor;
  layers: Layer[];
  norm: Tensor;
  /** [length, 1, 2, headDim / 2]: cosines, then sines. */
  rope: Tensor;
  /** [sequences, length] */
  ids: Tensor;
  isLast: Tensor;
  isToken: Tensor;
};
type State = { trained: Trained; first: Trained; second: Trained };

const onDevice = ({ values, shape }: Dense): Tensor => np.array(values, { shape });

function lossOf(config: ModelConfig, loraScale: number, trained: Trained, frozen: Frozen): Tensor {
  const { hidden, heads, kvHeads, headDim } = config;
  const [sequences, length] = frozen.ids.shape;
  const [cos, sin] = np.unstack(frozen.rope, 2);

  const norm = (x: Tensor, weight: Tensor): Tensor =>
    x.ref.div(np.sqrt(np.square(x).mean(-1, { keepdims: true }).add(config.norm.epsilon))).mul(weight);
  const lora = (x: Tensor, { a, b }: Lora): Tensor =>
    np.matmul(np.matmul(x, a.transpose()), b.transpose()).mul(loraScale);
  const byHead = (x: Tensor): Tensor => x.reshape([sequences, length, -1, headDim]);
  const lastOf = (x: Tensor): Tensor =>
    x.reshape([sequences, length, hidden]).mul(np.expandDims(frozen.isLast.ref, -1)).sum(1);

  function rotate(x: Tensor): Tensor {
    const [low, high] = np.split(byHead(x), 2, -1);
    return np.concatenate(
      [low.ref.mul(cos.ref).sub(high.ref.mul(sin.ref)), high.mul(cos.ref).add(low.mul(sin.ref))],
      -1,
    );
  }

  let x = np.take(frozen.embeddings, frozen.ids.flatten(), 0);
  frozen.layers.forEach((weights, layer) => {
    const normed = norm(x.ref, weights.attentionNorm);
    const [q, k, v] = np.split(
      np.matmul(normed.ref, weights.qkv),
      [heads * headDim, (heads + kvHeads) * headDim],
      1,
    );
    const query = rotate(q.add(lora(normed.ref, trained.layers[layer].query)));
    const value = byHead(v.add(lora(normed, trained.layers[layer].value)));
    let attended: Tensor;
    if (layer < config.layers - 1) {
      attended = nn.dotProductAttention(query, rotate(k), value, { isCausal: true });
    } else {
      const mask = frozen.isToken.reshape([sequences, 1, 1, length]);
      attended = nn.dotProductAttention(
        lastOf(query).reshape([sequences, 1, heads, headDim]),
        rotate(k),
        value,
        { mask },
      );
      x = lastOf(x);
    }
    x = x.add(np.matmul(attended.reshape([-1, hidden]), weights.output));
    const [gate, up] = np.split(np.matmul(norm(x.ref, weights.mlpNorm), weights.up), 2, 1);
    x = x.add(np.matmul(nn.silu(gate).mul(up), weights.down));
  });
  tree.dispose([cos, sin, frozen.isLast]);
  const [chosen, rejected] = np.unstack(norm(x, frozen.norm).mul(trained.head).sum(-1).reshape([-1, 2]), 1);
  return nn.softplus(rejected.sub(chosen)).mean();
}

/** `corrections` are Adam's two bias corrections. Also gives the gradient's norm. */
function adam(state: State, gradients: Trained, corrections: Tensor): [State, Tensor] {
  const squares = tree.leaves(tree.ref(gradients)).map((gradient) => np.square(gradient as Tensor).sum());
  const norm = np.sqrt(squares.reduce((sum, each) => sum.add(each)));
  const clip = np.minimum(1, np.divide(MAX_GRAD_NORM, norm.ref.add(1e-6)));
  const [firstShare, secondShare] = np.unstack(corrections);
  const map = (update: (...leaves: Tensor[]) => Tensor, ...trees: Trained[]): Trained =>
    tree.map(update, trees[0], ...trees.slice(1)) as Trained;
  const clipped = map((gradient) => gradient.mul(clip.ref), gradients);
  const first = map((old, g) => old.mul(0.9).add(g.mul(0.1)), state.first, tree.ref(clipped));
  const second = map((old, g) => old.mul(0.999).add(np.square(g).mul(0.001)), state.second, clipped);
  const trained = map(
    (value, m, v) =>
      value.sub(
        m
          .div(firstShare.ref)
          .div(np.sqrt(v.div(secondShare.ref)).add(1e-8))
          .mul(LEARNING_RATE),
      ),
    state.trained,
    tree.ref(first),
    tree.ref(second),
  );
  tree.dispose([clip, firstShare, secondShare]);
  return [{ trained, first, second }, norm];
}

function trainedOf(config: ModelConfig, { lora, rank, head }: RewardAdapter): Trained {
  const layers = Array.from({ length: config.layers }, (_, layer) => {
    const [query, , value] = layerProjections(config, layer).qkv;
    const [q, v] = [query, value].map(({ path, inputs, outputs }) => ({
      a: np.array(Float32Array.from(lora.get(path)?.a ?? []), { shape: [rank, inputs] }),
      b: np.array(Float32Array.from(lora.get(path)?.b ?? []), { shape: [outputs, rank] }),
    }));
    return { query: q, value: v };
  });
  return { layers, head: np.array(Float32Array.from(head.weight)) };
}

async function frozenOf(config: ModelConfig, pairs: readonly Pair[]): Promise<Frozen> {
  const { embeddings, layers, norm } = await denseModel(config);
  const sequences = pairs.flat();
  const length = Math.max(...sequences.map((ids) => ids.length));
  const padded = (valueAt: (ids: number[], at: number) => number | boolean, dtype: np.DType): Tensor =>
    np.array(
      sequences.map((ids) => Array.from({ length }, (_, at) => Number(valueAt(ids, at)))),
      { dtype },
    );
  const inputsFirst = (weight: Dense): Tensor =>
    onDevice(weight.shape.length > 1 ? transposed(weight) : weight);
  return {
    embeddings: onDevice(embeddings),
    layers: layers.map(
      (layer) =>
        Object.fromEntries(
          Object.entries(layer).map(([name, weight]) => [name, inputsFirst(weight)]),
        ) as Layer,
    ),
    norm: onDevice(norm),
    rope: np.array(Float32Array.from(ropeTable(config.layerPattern[0].rope!, config.headDim, length)), {
      shape: [length, 1, 2, config.headDim / 2],
    }),
    ids: padded((ids, at) => ids[at] ?? 0, np.int32),
    isLast: padded((ids, at) => at === ids.length - 1, np.float32),
    isToken: padded((ids, at) => at < ids.length, np.bool),
  };
}

/** Each run is the next step, and gives its loss and its gradient's norm. */
export async function jaxStep(
  config: ModelConfig,
  { adapter, pairs }: { adapter: RewardAdapter; pairs: readonly Pair[] },
): Promise<Workload> {
  await startJax();
  const frozen = await frozenOf(config, pairs);
  const trained = trainedOf(config, adapter);
  const zeros = (): Trained => tree.map((leaf: Tensor) => np.zerosLike(leaf.ref), trained) as Trained;
  let state: State = { trained, first: zeros(), second: zeros() };
  let steps = 0;
  const step = jit((old: State, fixed: Frozen, corrections: Tensor): [State, Tensor] => {
    const [loss, gradients] = valueAndGrad((values: Trained) =>
      lossOf(config, adapter.alpha / adapter.rank, values, fixed),
    )(tree.ref(old.trained));
    const [next, norm] = adam(old, gradients, corrections);
    return [next, np.stack([loss, norm])];
  });
  return {
    run() {
      steps++;
      const [next, summary] = step(state, tree.ref(frozen), np.array([1 - 0.9 ** steps, 1 - 0.999 ** steps]));
      state = next;
      return summary.data();
    },
    dispose() {
      tree.dispose([state, frozen]);
      step.dispose();
    },
  };
}
