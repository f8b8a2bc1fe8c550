// The tokenizer.json that transformers makes for a BERT tokenizer that has only vocab.txt.
import { z } from "zod";
import { MeritError } from "../core/errors.ts";
import { checkShape } from "../core/json.ts";
import type { TokenizerJson } from "./tokenizer-repairs.ts";

export const VOCAB_FILE = "vocab.txt";

export const WORDPIECE_TOKENS = {
  unk_token: "[UNK]",
  sep_token: "[SEP]",
  pad_token: "[PAD]",
  cls_token: "[CLS]",
  mask_token: "[MASK]",
};

const MATCHING = { single_word: false, lstrip: false, rstrip: false, normalized: false };

const optionsSchema = z.object({
  tokenizer_class: z.string().nullish(),
  do_lower_case: z.boolean().default(true),
  tokenize_chinese_chars: z.boolean().default(true),
  strip_accents: z.boolean().nullable().default(null),
  added_tokens_decoder: z.record(z.string(), z.looseObject({ content: z.string() })).default({}),
});

export interface WordPieceFiles {
  vocab: string;
  tokenizerConfig: unknown;
  /** added_tokens.json, where older models list theirs. */
  addedTokens: unknown;
}

export function wordPieceJson(
  files: WordPieceFiles,
  special: Record<string, string>,
  name: string,
): TokenizerJson {
  const options = checkShape(optionsSchema, files.tokenizerConfig, `tokenizer_config.json of ${name}`);
  if (!/^(Distil)?BertTokenizer(Fast)?$/.test(options.tokenizer_class ?? "BertTokenizer"))
    throw new MeritError(
      `${name} has no tokenizer.json, and Merit cannot make one for a ${options.tokenizer_class}.`,
    );
  const lines = files.vocab.replace(/\r?\n$/, "").split(/\r?\n/);
  const vocab = new Map(lines.map((token, id) => [token, id]));
  const older = checkShape(
    z.record(z.string(), z.int()),
    files.addedTokens ?? {},
    `added_tokens.json of ${name}`,
  );
  const { cls_token: cls, sep_token: sep, unk_token } = special;
  const lacking = [cls, sep, unk_token].find((token) => !vocab.has(token));
  if (lacking) throw new MeritError(`${VOCAB_FILE} of ${name} lacks the special token ${lacking}.`);
  const ids = new Map([...vocab, ...Object.entries(older)]);
  // Of two entries with one id, the later is kept.
  const added = [
    ...Object.entries(older).map(([content, id]) => ({ id, content, normalized: true, special: false })),
    ...Object.values(special)
      .filter((content) => ids.has(content))
      .map((content) => ({ id: ids.get(content)!, content, special: true })),
    ...Object.entries(options.added_tokens_decoder).map(([id, token]) => ({ id: Number(id), ...token })),
  ].map((token) => [token.id, { ...MATCHING, special: false, ...token }] as const);
  const json = {
    version: "1.0",
    added_tokens: [...new Map(added).values()].sort((a, b) => a.id - b.id),
    normalizer: {
      type: "BertNormalizer",
      clean_text: true,
      handle_chinese_chars: options.tokenize_chinese_chars,
      strip_accents: options.strip_accents,
      lowercase: options.do_lower_case,
    },
    pre_tokenizer: { type: "BertPreTokenizer" },
    post_processor: { type: "BertProcessing", sep: [sep, vocab.get(sep)], cls: [cls, vocab.get(cls)] },
    decoder: { type: "WordPiece", prefix: "##", cleanup: true },
    model: {
      type: "WordPiece",
      unk_token,
      continuing_subword_prefix: "##",
      max_input_chars_per_word: 100,
      vocab: Object.fromEntries(vocab),
    },
  };
  return json;
}
