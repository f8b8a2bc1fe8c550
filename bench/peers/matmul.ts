// The matmul in jax-js and TensorFlow.js, each with its f32 weight in both layouts.
import { type Array as JaxArray, jit, numpy as np } from "@jax-js/jax";
import "@tensorflow/tfjs-backend-webgpu";
import * as tf from "@tensorflow/tfjs-core";
import { operandsOf, type Product } from "../../src/bench/matmul-work.ts";
import type { Workload } from "../../src/bench/workload.ts";
import type { Contender } from "../race.ts";
import { startJax } from "./jax.ts";
import { type Dense, transposed } from "./weights.ts";

interface Form {
  input: Dense;
  weight: Dense;
  /** The weight is [cols, depth]. */
  isTransposed: boolean;
  repeats: number;
}

function jaxForm({ input, weight, isTransposed, repeats }: Form): Workload {
  const [x, w] = [input, weight].map(({ values, shape }) => np.array(values, { shape }));
  const multiply = jit((a: JaxArray, b: JaxArray) => np.matmul(a, isTransposed ? b.transpose() : b));
  return {
    run() {
      for (let repeat = 1; repeat < repeats; repeat++) multiply(x.ref, w.ref).dispose();
      return multiply(x.ref, w.ref).data();
    },
    dispose: () => [x, w, multiply].forEach((part) => part.dispose()),
  };
}

function tensorFlowForm({ input, weight, isTransposed, repeats }: Form): Workload {
  const [x, w] = [input, weight].map(({ values, shape }) => tf.tensor(values, shape));
  return {
    run() {
      for (let repeat = 1; repeat < repeats; repeat++) tf.matMul(x, w, false, isTransposed).dispose();
      const output = tf.matMul(x, w, false, isTransposed);
      return output.data().finally(() => output.dispose());
    },
    dispose: () => tf.dispose([x, w]),
  };
}

export async function matmulPeers(product: Product): Promise<Contender[]> {
  await startJax();
  if (!(await tf.setBackend("webgpu"))) throw new Error("TensorFlow.js found no WebGPU.");
  const { rows, depth, cols, backward, repeats } = product;
  const operands = operandsOf(product);
  const input = { values: operands.input, shape: [rows, depth] };
  const stored = { values: operands.weight, shape: backward ? [depth, cols] : [cols, depth] };
  const forms = [
    { input, weight: stored, isTransposed: !backward, repeats },
    { input, weight: transposed(stored), isTransposed: backward, repeats },
  ];
  return [
    { name: "jax-js", forms: forms.map(jaxForm) },
    { name: "TensorFlow.js", forms: forms.map(tensorFlowForm) },
  ];
}
