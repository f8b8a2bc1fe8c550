// The Model panel's short list. Shapes are repeated here so that memory can be shown before any request.
import { parseConfig, STARTER, weightBytes } from "../../../toolkit.ts";
import type { Session } from "../session.ts";
import type { ListedModel } from "../state.ts";

const DECODER = { hidden_act: "silu", tie_word_embeddings: true, torch_dtype: "bfloat16" };
const SMOLLM2 = { ...DECODER, model_type: "llama", vocab_size: 49_152 };

function shape(layers: number, hidden: number, intermediate: number, heads: number, kvHeads = heads): object {
  return {
    num_hidden_layers: layers,
    hidden_size: hidden,
    intermediate_size: intermediate,
    num_attention_heads: heads,
    num_key_value_heads: kvHeads,
  };
}

const QWEN3 = {
  ...DECODER,
  model_type: "qwen3",
  vocab_size: 151_936,
  head_dim: 128,
  ...shape(28, 1024, 3072, 16, 8),
};

export const CATALOGUE: (Omit<ListedModel, "weightBytes" | "tooBig" | "quantized" | "canWrite"> & {
  config: object;
  /** Trained as a reward model, so it is not offered as a policy. */
  isReward?: boolean;
})[] = [
  {
    id: STARTER,
    about: "A toy that knows only the samples' haggling world.",
    config: { ...DECODER, model_type: "llama", vocab_size: 693, ...shape(3, 128, 320, 4, 2) },
  },
  {
    id: "sentence-transformers/all-MiniLM-L6-v2",
    about: "23M-parameter encoder for texts of up to 512 tokens. The quickest real model.",
    downloadBytes: 90_868_376,
    recommendedOn: "software",
    config: { model_type: "bert", vocab_size: 30_522, ...shape(6, 384, 1536, 12) },
  },
  {
    id: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    about: "An encoder for 50 languages, at half that speed.",
    downloadBytes: 470_641_600,
    config: { model_type: "bert", vocab_size: 250_037, ...shape(12, 384, 1536, 12) },
  },
  {
    id: "HuggingFaceTB/SmolLM2-135M-Instruct",
    about: "The smallest real chat model here. English.",
    downloadBytes: 269_060_552,
    config: { ...SMOLLM2, ...shape(30, 576, 1536, 9, 3) },
  },
  {
    id: "HuggingFaceTB/SmolLM2-360M-Instruct",
    about: "The same family at nearly three times the size. English.",
    downloadBytes: 723_674_912,
    recommendedOn: "hardware",
    config: { ...SMOLLM2, ...shape(32, 960, 2560, 15, 5) },
  },
  {
    id: "FacebookAI/xlm-roberta-base",
    about: "A larger encoder, for 100 languages.",
    downloadBytes: 1_115_567_652,
    config: { model_type: "xlm-roberta", vocab_size: 250_002, ...shape(12, 768, 3072, 12) },
  },
  {
    id: "Qwen/Qwen2.5-0.5B-Instruct",
    about: "A multilingual chat model, of the family that Sotopia-RL uses.",
    downloadBytes: 988_097_824,
    config: { ...DECODER, model_type: "qwen2", vocab_size: 151_936, ...shape(24, 896, 4864, 14, 2) },
  },
  {
    id: "Qwen/Qwen3-0.6B",
    about: "Multilingual, and newer.",
    downloadBytes: 1_503_300_328,
    config: QWEN3,
  },
  {
    id: "Skywork/Skywork-Reward-V2-Qwen3-0.6B",
    about: "A ready-made reward model: inspect it or sample with it, with no training.",
    downloadBytes: 1.192e9,
    config: QWEN3,
    isReward: true,
  },
  {
    id: "Qwen/Qwen2.5-7B-Instruct",
    about: "Sotopia-RL's own model. On a consumer GPU, set Base weights to nf4, under Memory.",
    downloadBytes: 15.23e9,
    config: {
      ...DECODER,
      model_type: "qwen2",
      vocab_size: 152_064,
      tie_word_embeddings: false,
      ...shape(28, 3584, 18_944, 28, 4),
    },
  },
];

export function listModels(session: Session): ListedModel[] {
  return CATALOGUE.map(({ config: json, isReward, ...entry }) => {
    const config = parseConfig(json);
    const sized = (quantize?: "nf4"): ListedModel["quantized"] => ({
      weightBytes: weightBytes(config, quantize),
      tooBig: session.runtime.whyTooBig(config, quantize) !== undefined,
    });
    return { ...entry, ...sized(), quantized: sized("nf4"), canWrite: config.causal && !isReward };
  });
}
