import { describe, expect, test } from "vitest";
import { openModel } from "../../src/hub/model-files.ts";
import { fixtureJson, fixtureSource, memorySource } from "./support.ts";

const openWith = (files) => openModel(memorySource(files, fixtureSource("hub/qwen")));

test("chat_template.jinja comes before tokenizer_config.json, and the default before other templates", async () => {
  const named = {
    chat_template: [
      { name: "tool_use", template: "tools" },
      { name: "default", template: "usual" },
    ],
  };
  expect((await openWith({ "chat_template.jinja": "from the file" })).template).toBe("from the file");
  expect((await openWith({ "tokenizer_config.json": named })).template).toBe("usual");
  expect((await openWith({ "tokenizer_config.json": null })).template).toBeNull();
});

test("reads an older model's special tokens, and Python's Infinity", async () => {
  const { tokenizer } = await openWith({
    "tokenizer_config.json": '\ufeff{"model_max_length": Infinity, "bos_token": "NaN"}',
    "special_tokens_map.json": { eos_token: { content: "<|im_end|>", lstrip: false } },
  });
  expect(tokenizer.specialTokens).toEqual({ bos_token: "NaN", eos_token: "<|im_end|>" });
});

test.each([
  [{ "config.json": null }, /no config\.json/],
  [{ "config.json": null, "adapter_config.json": {} }, /an adapter, not a model/],
  [{ "config.json": '{"model_type": "lla' }, /config\.json of memory is damaged or cut off/],
  [{ "tokenizer.json": null }, /no tokenizer\.json/],
  [
    { "tokenizer.json": "version https://git-lfs.github.com/spec/v1" },
    /tokenizer\.json of memory is a Git LFS pointer/,
  ],
  [{ "tokenizer.json": [] }, /tokenizer\.json of memory is not valid/],
  [
    { "tokenizer.json": { ...fixtureJson("hub/qwen/tokenizer.json"), normalizer: { type: "Odd" } } },
    /cannot be used.*Odd/,
  ],
])("names what is wrong with folder %#", async (files, message) => {
  await expect(openWith(files)).rejects.toThrow(message);
});

describe("a model that has only vocab.txt", () => {
  const vocab = "[PAD]\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\ncafe\r\nCaf\r\n##é\r\n##s\r\n";
  const open = (files) =>
    openModel(
      memorySource({ "config.json": fixtureJson("hub/bert/config.json"), "vocab.txt": vocab, ...files }),
    );

  test("reads text as BertTokenizer does", async () => {
    const { tokenizer } = await open({});
    expect(tokenizer.encode("Cafés x")).toEqual([4, 7, 1]);
    expect(tokenizer.frame).toMatchObject({
      pair: { before: [2], between: [3], after: [3] },
      secondSegmentOffset: 1,
    });
    const cased = await open({
      "tokenizer_config.json": { do_lower_case: false },
      "added_tokens.json": { x: 8 },
    });
    expect(cased.tokenizer.encode("Cafés x")).toEqual([5, 6, 7, 8]);
  });

  test("is refused if it is another kind of tokenizer, or lacks a token", async () => {
    const japanese = { "tokenizer_config.json": { tokenizer_class: "BertJapaneseTokenizer" } };
    await expect(open(japanese)).rejects.toThrow("BertJapaneseTokenizer");
    await expect(open({ "vocab.txt": "[UNK]\n[SEP]" })).rejects.toThrow("[CLS]");
  });
});

test("keeps a space with the word before it, as Gemma's tokenizer asks", async () => {
  const pre_tokenizer = {
    type: "Split",
    pattern: { String: " " },
    behavior: "MergedWithPrevious",
    invert: false,
  };
  const model = {
    type: "BPE",
    vocab: { a: 0, " ": 1, " a": 2, "a ": 3 },
    merges: [
      [" ", "a"],
      ["a", " "],
    ],
  };
  const { tokenizer } = await openWith({ "tokenizer.json": { pre_tokenizer, model } });
  expect(tokenizer.encode("a  a a")).toEqual([3, 1, 3, 0]);
});
