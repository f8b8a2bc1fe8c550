// The linear layers of each family, under the paths that checkpoints and PEFT give them.
import { MeritError } from "../core/errors.ts";
import type { ModelConfig } from "./types.ts";

export interface Projection {
  path: string;
  inputs: number;
  outputs: number;
  hasBias: boolean;
}

/** A layer's projections, grouped by the input that they share. */
export type LayerProjections = Record<"qkv" | "output" | "up" | "down", Projection[]>;

export function layerPath(config: ModelConfig, layer: number): string {
  return config.family === "bert" ? `encoder.layer.${layer}` : `layers.${layer}`;
}

export function layerProjections(config: ModelConfig, layer: number): LayerProjections {
  const { hidden, intermediate } = config;
  const queries = config.heads * config.headDim;
  const keys = config.kvHeads * config.headDim;
  const group = (inputs: number, hasBias: boolean, widths: Record<string, number>): Projection[] =>
    Object.entries(widths).map(([name, outputs]) => ({
      path: `${layerPath(config, layer)}.${name}`,
      inputs,
      outputs,
      hasBias,
    }));

  if (config.family === "bert") {
    return {
      qkv: group(hidden, true, {
        "attention.self.query": queries,
        "attention.self.key": keys,
        "attention.self.value": keys,
      }),
      output: group(queries, true, { "attention.output.dense": hidden }),
      up: group(hidden, true, { "intermediate.dense": intermediate }),
      down: group(intermediate, true, { "output.dense": hidden }),
    };
  }
  return {
    qkv: group(hidden, config.qkvBias, {
      "self_attn.q_proj": queries,
      "self_attn.k_proj": keys,
      "self_attn.v_proj": keys,
    }),
    output: group(queries, config.outputBias, { "self_attn.o_proj": hidden }),
    up: group(hidden, config.mlpBias, { "mlp.gate_proj": intermediate, "mlp.up_proj": intermediate }),
    down: group(intermediate, config.mlpBias, { "mlp.down_proj": hidden }),
  };
}

export function poolerProjection({ hidden }: ModelConfig): Projection {
  return { path: "pooler.dense", inputs: hidden, outputs: hidden, hasBias: true };
}

/** Every projection that LoRA can adapt, from the lowest layer up. */
export function allProjections(config: ModelConfig): Projection[] {
  const layers = Array.from({ length: config.layers }, (_, layer) => layerProjections(config, layer));
  const projections = layers.flatMap((groups) => Object.values(groups).flat());
  return config.family === "bert" ? [...projections, poolerProjection(config)] : projections;
}

/** The short names by which a user can pick each kind of projection. */
export function targetNames(config: ModelConfig): string[] {
  return config.family === "bert"
    ? ["query", "key", "value", "intermediate.dense", "output.dense"]
    : ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"];
}

/** Matches by suffix, as PEFT does, but a name that matches nothing is an error. Lower layers may be left out. */
export function matchTargets(
  config: ModelConfig,
  targets: readonly string[],
  topLayers = config.layers,
): Projection[] {
  const projections = allProjections(config);
  const names = targets.flatMap((target) => (target === "all-linear" ? targetNames(config) : [target]));
  const matches = ({ path }: Projection, name: string): boolean => `.${path}`.endsWith(`.${name}`);
  const unknown = names.find((name) => !projections.some((projection) => matches(projection, name)));
  if (unknown !== undefined) {
    throw new MeritError(
      `The LoRA target "${unknown}" matches no projection of this ${config.family} model. ` +
        `Choose from ${targetNames(config).join(", ")} or all-linear.`,
    );
  }
  if (topLayers === 0) return [];
  const perLayer = Object.values(layerProjections(config, 0)).flat().length;
  return projections
    .slice(Math.max(0, config.layers - topLayers) * perLayer)
    .filter((projection) => names.some((name) => matches(projection, name)));
}

/** Weights that every token passes through: the measure of a model's size that decides its speed. */
export function layerParameters(config: ModelConfig): number {
  const projections = Object.values(layerProjections(config, 0)).flat();
  return config.layers * projections.reduce((sum, { inputs, outputs }) => sum + inputs * outputs, 0);
}

/** Targets without their layers: "layers.3.mlp.up_proj" becomes "mlp.up_proj". */
export function inAnyLayer(targets: readonly string[]): string[] {
  return [...new Set(targets.map((path) => path.replace(/^.*?\d+\./, "")))];
}
