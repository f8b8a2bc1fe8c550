// A model, as plain facts. A family's file fills these in, and no other code knows one family from another.

export type Dtype = "f32" | "f16" | "bf16";

/** SwiGLU's input row is [gate, up]. GELU is the erf form. */
export type Activation = "swiglu" | "gelu" | "tanh";

export interface RopeConfig {
  theta: number;
  /** Slows the long wavelengths by `factor`, keeps the short ones, and blends in between. */
  scaling?: {
    factor: number;
    lowFrequencyFactor: number;
    highFrequencyFactor: number;
    originalMaxPositions: number;
  };
}

/** A layer's four matmuls. Projections that share an input are stacked into one. */
export type Matmul = "qkv" | "output" | "up" | "down";

/** Tensor names here are relative to the layer. */
export interface LayerConfig {
  projections: Record<Matmul, { names: string[]; hasBias: boolean }>;
  /** "pre" is x + block(norm(x)), and "post" is norm(x + block(x)). */
  normPlacement: "pre" | "post";
  attentionNorm: string;
  mlpNorm: string;
  /** An RMSNorm of each query head, and one of each key head. */
  qkNorm?: [string, string];
  activation: Activation;
  rope?: RopeConfig;
  /** Multiplies attention's logits. */
  scale: number;
}

/** The token of a sequence that is scored. */
export type Pooling = "first" | "last";

/** The head of transformers' sequence classifier. */
export interface ScoreHeadConfig {
  name: string;
  hasBias: boolean;
  pooling: Pooling;
  /** A dense layer and tanh before it, which belong to the base. */
  pooler?: string;
}

export interface Shape {
  layers: number;
  hidden: number;
  intermediate: number;
  heads: number;
  kvHeads: number;
  headDim: number;
  vocab: number;
  maxPositions: number;
  /** As config.json declares it, for estimates before a download. Each tensor states its own. */
  dtype: Dtype;
}

export interface Architecture extends Shape {
  /** A token sees only those before it. Such a model can write, and computes a shared prefix once. */
  causal: boolean;
  /** It reads a prompt and a response as its tokenizer's text pair, and takes no chat template. */
  readsPairs: boolean;
  tokenTypes: number;
  norm: { kind: "rms" | "layer"; hasBias: boolean; epsilon: number };
  /** Tensor names. The tables' rows are added up, and `norm` follows. */
  embeddings: { words: string; positions?: string; types?: string; norm?: string };
  /** Layer n's tensors are under `${layerPrefix}.${n}`. */
  layerPrefix: string;
  /** The layers go through these in turn, again and again. */
  layerPattern: LayerConfig[];
  finalNorm?: string;
  scoreHead: ScoreHeadConfig;
  /** The LM head's tensor, where it is not tied to the embeddings. */
  lmHead?: string;
  /** LoRA's targets: those that a user picks from, which "all-linear" stands for, and a reward model's default. */
  targets: { all: string[]; usual: string[] };
}

export interface Family {
  /** `model_type` in config.json. */
  name: string;
  /** How transformers' class names begin, as in `${className}ForCausalLM`. */
  className: string;
  /** Those classes put this before the name of every tensor but a head's. */
  tensorPrefix: string;
  /** Takes config.json. Throws on whatever Merit would compute otherwise than transformers does. */
  read(json: Record<string, unknown>): Architecture;
}

export interface ModelConfig extends Architecture, Pick<Family, "className" | "tensorPrefix"> {
  /** To show to a person. Code goes by the other facts. */
  family: string;
}

export function layerConfig({ layerPattern }: Architecture, layer: number): LayerConfig {
  return layerPattern[layer % layerPattern.length];
}
