// @huggingface/tokenizers treats unusual text differently from Python's `tokenizers`. Each difference is mended by
// restating a step of tokenizer.json in terms on which the two agree.
import { MeritError } from "../core/errors.ts";
import bertCharacters from "./bert-characters.json";

/** A normalizer or pre-tokenizer. */
export interface Step {
  type: string;
  normalizers?: Step[];
  pretokenizers?: Step[];
  pattern?: { Regex?: string; String?: string };
  [option: string]: unknown;
}

export interface TokenizerJson {
  normalizer?: Step | null;
  pre_tokenizer?: Step | null;
  added_tokens?: { id: number; content: string; special?: boolean; lstrip?: boolean; rstrip?: boolean }[];
  model: {
    vocab?: unknown;
    merges?: unknown;
    unk_token?: unknown;
    unk_id?: unknown;
    byte_fallback?: unknown;
  };
}

const GPT2_WORDS = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;
const QWEN_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
const LLAMA3_WORDS = QWEN_WORDS.replace(String.raw`|\p{N}|`, String.raw`|\p{N}{1,3}|`);

const isolate = (Regex: string): Step => ({
  type: "Split",
  pattern: { Regex },
  behavior: "Isolated",
  invert: false,
});
const replace = (Regex: string, content: string): Step => ({ type: "Replace", pattern: { Regex }, content });

/** "0-8 ad" as the inside of a character class. */
function members(ranges: string): string {
  return ranges.replace(/[0-9a-f]+/g, String.raw`\x{$&}`).replaceAll(" ", "");
}

function stepsOf(step: Step | null | undefined): Step[] {
  if (!step) return [];
  return step.type === "Sequence" ? (step.normalizers ?? step.pretokenizers ?? []).flatMap(stepsOf) : [step];
}

/** JavaScript lowercases a word's last sigma to its final form; Rust goes a character at a time. */
const LOWERCASE = [replace("Σ", "σ"), { type: "Lowercase" }];

/** BERT's classes of characters are Python's own tables, not those of this engine's version of Unicode. */
function repairNormalizer(step: Step): Step[] {
  if (step.type === "Lowercase") return LOWERCASE;
  if (step.type !== "BertNormalizer") return [step];
  const { controls, ideographs, accents } = bertCharacters;
  return [
    ...(step.clean_text ? [replace(`[${members(controls)}]`, ""), replace(String.raw`(?! )\s`, " ")] : []),
    ...(step.handle_chinese_chars ? [replace(`[${members(ideographs)}]`, " $& ")] : []),
    ...((step.strip_accents ?? step.lowercase)
      ? [{ type: "NFD" }, replace(`[${members(accents)}]`, "")]
      : []),
    ...(step.lowercase ? LOWERCASE : []),
  ];
}

/** A Split's pattern is translated with Unicode's digits and spaces; the built-in steps use JavaScript's. */
function repairPreTokenizer(step: Step): Step[] {
  if (step.type === "Digits") return [isolate(String.raw`\p{N}${step.individual_digits ? "" : "+"}`)];
  if (step.type === "ByteLevel" && step.use_regex !== false && !step.add_prefix_space) {
    return [isolate(GPT2_WORDS), { ...step, use_regex: false }];
  }
  if (step.type === "BertPreTokenizer") {
    const punctuation = members(bertCharacters.punctuation);
    return [{ ...isolate(String.raw`[^\s${punctuation}]+|[${punctuation}]`), invert: true }];
  }
  if (step.type === "WhitespaceSplit") return [{ ...isolate(String.raw`\S+`), invert: true }];
  // The library ignores Metaspace's `split`.
  if (step.type === "Metaspace" && step.split !== false) return [step, isolate("▁[^▁]*")];
  if (step.type === "Whitespace") {
    return [{ ...isolate(String.raw`[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}]+|[^\w\s]+`), invert: true }];
  }
  // Gemma's.
  if (step.behavior === "MergedWithPrevious" && step.pattern?.String === " " && !step.invert)
    return [isolate("(?<![^ ])[^ ]* ")];
  if (step.type === "Split" && !["Isolated", "Removed"].includes(String(step.behavior))) {
    throw new MeritError(
      `its Split step has the behaviour ${String(step.behavior)}, which @huggingface/tokenizers lacks`,
    );
  }
  return [step];
}

/** Python drops a byte that the vocabulary lacks before merging, so its neighbours can merge; the library after. */
function dropUnknownBytes({ model }: TokenizerJson, steps: Step[]): Step[] {
  if (!model.merges || model.unk_token || model.byte_fallback || steps.at(-1)?.type !== "ByteLevel")
    return [];
  const alphabet = Object.keys(model.vocab ?? {}).filter((token) => token.length === 1);
  if (alphabet.length >= 256) return [];
  const codes = alphabet.map((byte) => byte.charCodeAt(0).toString(16));
  return [replace(`[^${members(codes.join(" "))}]`, "")];
}

export function repairTokenizer(json: TokenizerJson): TokenizerJson {
  const normalizers = stepsOf(json.normalizer).flatMap(repairNormalizer);
  const steps = stepsOf(json.pre_tokenizer).flatMap(repairPreTokenizer);
  const pretokenizers = [...steps, ...dropUnknownBytes(json, steps)];
  return {
    ...{ decoder: null, post_processor: null, added_tokens: [], ...json },
    normalizer: normalizers.length > 0 ? { type: "Sequence", normalizers } : null,
    pre_tokenizer: pretokenizers.length > 0 ? { type: "Sequence", pretokenizers } : null,
  };
}

function cutsBeforeSpaces(step: Step): boolean {
  if (step.type === "ByteLevel") return step.use_regex !== false;
  if (step.type !== "Split") return ["BertPreTokenizer", "Whitespace", "WhitespaceSplit"].includes(step.type);
  const isKnown = [GPT2_WORDS, QWEN_WORDS, LLAMA3_WORDS].includes(step.pattern?.Regex ?? "");
  return isKnown && step.behavior === "Isolated" && !step.invert;
}

/** Whether text can be cut before a space that follows a word, and its parts tokenized alone, with no change. */
export function tokenizesWordsAlone(json: TokenizerJson): boolean {
  const local = ["NFC", "NFD", "Lowercase", "BertNormalizer"];
  const normalizers = stepsOf(json.normalizer);
  const steps = stepsOf(json.pre_tokenizer);
  // BERT's normalizer deletes characters, which can join two runs of spaces: harmless only where spaces are dropped.
  const keepsSpaces = steps.some(({ type }) => type === "ByteLevel" || type === "Split");
  return (
    normalizers.every(({ type }) => local.includes(type) && !(type === "BertNormalizer" && keepsSpaces)) &&
    steps.some(cutsBeforeSpaces) &&
    steps.every((step) => cutsBeforeSpaces(step) || step.type === "Digits" || step.type === "ByteLevel") &&
    (json.added_tokens ?? []).every((token) => !token.rstrip && !token.content.includes(" "))
  );
}
