// A model's linear layers, under the paths that checkpoints and PEFT give them.
import { isGated, layerConfig, type Matmul, type ModelConfig } from "../architectures/types.ts";
import { MeritError } from "../core/errors.ts";

export interface Projection {
  path: string;
  inputs: number;
  outputs: number;
  hasBias: boolean;
}

/** A layer's projections, grouped by the input that they share. */
export type LayerProjections = Record<Matmul, Projection[]>;

export function layerPath(config: ModelConfig, layer: number): string {
  return `${config.layerPrefix}.${layer}`;
}

export function layerProjections(config: ModelConfig, layer: number): LayerProjections {
  const { hidden, intermediate } = config;
  const queries = config.heads * config.headDim;
  const keys = config.kvHeads * config.headDim;
  const { projections, activation } = layerConfig(config, layer);
  const group = (matmul: Matmul, inputs: number, ...outputs: number[]): Projection[] => {
    const { names, hasBias } = projections[matmul];
    return names.map((name, at) => ({
      path: `${layerPath(config, layer)}.${name}`,
      inputs,
      outputs: names.length === 1 ? outputs.reduce((sum, count) => sum + count) : outputs[at],
      hasBias,
    }));
  };
  return {
    qkv: group("qkv", hidden, queries, keys, keys),
    output: group("output", queries, hidden),
    up: group("up", hidden, intermediate, isGated(activation) ? intermediate : 0),
    down: group("down", intermediate, hidden),
  };
}

export function poolerProjection({ hidden, scoreHead: { pooler } }: ModelConfig): Projection | undefined {
  return pooler && { path: pooler.path, inputs: hidden, outputs: hidden, hasBias: pooler.hasBias };
}

export const rootOf = (path: string): string => path.split(".")[0];

/** Whether a module or a tensor is the pooler's. */
export function isInPooler({ scoreHead: { pooler } }: ModelConfig, name: string): boolean {
  return [pooler?.path, pooler?.norm].some((path) => path && `${name}.`.startsWith(`${path}.`));
}

/** Whether a tensor comes before the last layer of any head. */
export function isInTrunk(config: ModelConfig, name: string): boolean {
  const paths = [...Object.values(config.embeddings), config.layerPrefix, config.finalNorm];
  return paths.some((path) => path && rootOf(path) === rootOf(name)) || isInPooler(config, name);
}

/** Every projection that LoRA can adapt, from the lowest layer up. */
export function allProjections(config: ModelConfig): Projection[] {
  const layers = Array.from({ length: config.layers }, (_, layer) => layerProjections(config, layer));
  const projections = layers.flatMap((groups) => Object.values(groups).flat());
  return config.scoreHead.pooler?.role === "trained"
    ? projections
    : projections.concat(poolerProjection(config) ?? []);
}

/** Matches by suffix, as PEFT does, but a name that matches nothing is an error. Lower layers may be left out. */
export function matchTargets(
  config: ModelConfig,
  targets: readonly string[],
  topLayers = config.layers,
): Projection[] {
  const projections = allProjections(config);
  const names = targets.flatMap((target) => (target === "all-linear" ? config.targets.all : [target]));
  const matches = ({ path }: Projection, name: string): boolean => `.${path}`.endsWith(`.${name}`);
  const unknown = names.find((name) => !projections.some((projection) => matches(projection, name)));
  if (unknown !== undefined) {
    throw new MeritError(
      `The LoRA target "${unknown}" matches no projection of this ${config.family} model. ` +
        `Choose from ${config.targets.all.join(", ")} or all-linear.`,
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
