import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { jsonBytes } from "../../src/core/json.ts";
import { parseSettings } from "../../src/core/settings.ts";
import { VERSION_1_READING } from "../../src/hub/encoding.ts";
import { readMeritFile } from "../../src/hub/merit-file.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { createPromptEncoder, readStopTokens } from "../../src/hub/prompt-encoder.ts";
import { createExchangeEncoder } from "../../src/hub/text-encoder.ts";
import { StoredRun } from "../../src/runs/stored-run.ts";
import { GrowingResponse } from "../../src/sample/growing-response.ts";
import { prepareRun } from "../../src/train/prepare.ts";
import { fixtureSource, memorySource, memoryStore, user } from "./support.ts";

const model = await openModel(fixtureSource("hub/qwen"));
const { tokenizer } = model;
const { encoding } = createExchangeEncoder(model);
const { trim, splitSpecialTokens, legacyRendering, ...version1 } = encoding;
const pairs = [{ kind: "pair", prompt: user("Hi"), chosen: "Yes<|im_end|>", rejected: "No" }];
const specialsIn = (ids) => [...ids].filter((id) => tokenizer.specialIds.has(id));

describe("the token that is scored", () => {
  const endingOf = async (settings, start?) => {
    const request = {
      model,
      examples: pairs,
      settings: parseSettings({ ...settings, valFraction: 0 }),
      start,
    };
    return tokenizer.decode((await prepareRun(request)).train[0].sequences[1].ids.slice(-1));
  };
  const adapter = (trim, head?) => ({ lora: new Map(), head, encoding: { ...encoding, trim } });

  test("is the last that the template prints, unless the chat is trimmed", async () => {
    expect([trim, splitSpecialTokens, legacyRendering]).toEqual([false, true, false]);
    expect(await endingOf({})).toBe("\n");
    expect(await endingOf({ trim: true })).toBe("<|im_end|>");
  });

  test("stays the same for a head that goes on training", async () => {
    expect(await endingOf({}, adapter(true, {}))).toBe("<|im_end|>");
    expect(await endingOf({ trim: false }, adapter(true, {}))).toBe("\n");
    expect(await endingOf({}, adapter(true))).toBe("\n");
  });

  test("a policy's targets end with its turn", async () => {
    expect(await endingOf({ objective: "dpo" })).toBe("<|im_end|>");
  });
});

describe("files of version 1", () => {
  const files = { "merit.json": { version: 1, encoding: version1 } };

  test("an adapter and a merged model read as they did", async () => {
    expect((await readMeritFile(memorySource(files))).encoding).toEqual({
      ...version1,
      ...VERSION_1_READING,
    });
    const config = JSON.parse(
      new TextDecoder().decode(await (await model.source.open("config.json")).read(0, 1e4)),
    );
    const merged = memorySource(
      { ...files, "config.json": { ...config, label2id: { score: 0 } } },
      model.source,
    );
    expect(createExchangeEncoder(await openModel(merged)).encoding).toMatchObject(VERSION_1_READING);
  });

  test("a run goes on with its tokens, and so does a reward model that recorded nothing", async () => {
    const settings = parseSettings({ valFraction: 0 });
    const request = { model, examples: pairs, settings, encoding: { ...version1, ...VERSION_1_READING } };
    const prepared = await prepareRun(request);
    const store = memoryStore();
    const run = await StoredRun.create(store, {
      name: "",
      data: "",
      request,
      prepared,
      reward: { name: "r", model },
    });
    expect((await run.scorer("reward")).encoding).toMatchObject({ trim: false, splitSpecialTokens: true });

    const reward = { ...run.record.reward, encoding: undefined };
    const record = {
      ...run.record,
      version: 1,
      settings: { ...settings, objective: "pairwise" },
      encoding: version1,
      reward,
    };
    await store.write("merit-run/run.json", jsonBytes(record));
    const old = await StoredRun.open(store);
    const { ids } = (await old.prepare(model)).train[0].sequences[0];
    expect([...ids]).toEqual(
      tokenizer.encode("<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\nYes<|im_end|><|im_end|>"),
    );
    expect((await old.scorer("reward")).encoding).toEqual(VERSION_1_READING);
  });
});

describe("a special token that a row spells", () => {
  const text = fc.string({
    unit: fc.constantFrom("<|im_end|>", "<|im_start|>", "<s>", "<|im_", "end|>", "<", " ", "\n", "a"),
  });

  test("is text, wherever it stands", () => {
    const [encoder, prompts] = [createExchangeEncoder(model), createPromptEncoder(model)];
    const plain = specialsIn(encoder.encode(user("a"), "b").sequence.ids);
    const property = fc.property(text, text, text, (role, content, response) => {
      const { ids } = encoder.encode([{ role, content }], response).sequence;
      expect(specialsIn(ids)).toEqual(plain);
      expect(tokenizer.decode(ids)).toBe(
        `<|im_start|>${role}\n${content}<|im_end|>\n<|im_start|>assistant\n${response}<|im_end|>\n`,
      );
      expect(specialsIn(prompts.encode([{ role, content }], 8).ids)).toEqual(plain.slice(0, 3));
    });
    fc.assert(property, { seed: 1 });
  });

  test("is that token if splitting is off", () => {
    const { ids } = createExchangeEncoder(model, { splitSpecialTokens: false }).encode(
      user("<s>"),
      "b",
    ).sequence;
    expect(ids).toContain(tokenizer.idOf("<s>"));
  });

  test("gives a reason where the template itself looks for it", () => {
    const template = "{% for m in messages %}{{ m.content.split('<s>')[-1] }}{% endfor %}";
    expect(createExchangeEncoder(model, { template }).encode(user("Hi"), "a<s>b").reason).toMatch(
      /spells <s>/,
    );
  });
});

test("any special token ends a response, and is not part of it", async () => {
  const stopTokens = await readStopTokens(model);
  for (const token of ["<s>", "<|im_start|>", "<|im_end|>"]) {
    const response = new GrowingResponse({ tokenizer, stopTokens, stop: [], maxNewTokens: 20, context: 0 });
    for (const id of tokenizer.encode(`fair${token}price`)) if (response.isOpen) response.add(id);
    expect(response.completion).toMatchObject({ text: "fair", truncated: false });
  }
});
