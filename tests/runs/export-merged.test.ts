import { readFileSync } from "node:fs";
import { Template } from "@huggingface/jinja";
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/architectures/index.ts";
import { readAdapter } from "../../src/hub/adapter-reader.ts";
import { openCheckpoint, readFloats } from "../../src/hub/checkpoint.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { createExchangeEncoder } from "../../src/hub/text-encoder.ts";
import { zipExport } from "../../src/runs/export-files.ts";
import { exportMerged } from "../../src/runs/export-merged.ts";
import { fixtureJson, fixturePath, fixtureSource, memorySource, user } from "../hub/support.ts";

const TINY = { shardBytes: 9000, chunkValues: 100 };

/** A fixture's weights and PEFT's trained adapter, with another fixture's tokenizer. */
async function open(name, files = {}) {
  const tokenizer = fixtureSource(name.startsWith("bert") ? "hub/bert" : "hub/smollm");
  const own = ["config.json", "model.safetensors"].map((file) => [
    file,
    new Uint8Array(readFileSync(fixturePath(`models/${name}/${file}`))),
  ]);
  const model = await openModel(memorySource({ ...Object.fromEntries(own), ...files }, tokenizer));
  return { model, adapter: await readAdapter(fixtureSource(`models/${name}/trained`), model.config) };
}

async function unzipped(files, job?) {
  const zip = new Uint8Array(await new Response(zipExport("merged", files, job)).arrayBuffer());
  return Object.fromEntries(Object.entries(unzipSync(zip)).map(([path, bytes]) => [path.slice(7), bytes]));
}

const jsonOf = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

test.each(["llama", "qwen2", "qwen3", "bert", "qwen2-sft", "qwen3-dpo"])(
  "merged %s holds W + scale·B·A in f32, and the rest as it was stored",
  async (name) => {
    const { model, adapter } = await open(name);
    const before = structuredClone(adapter);
    const planned = await exportMerged(adapter, model, {}, TINY);
    const files = await unzipped(planned);
    expect(adapter).toEqual(before);
    for (const [path, file] of planned) expect(files[path].length).toBe(file.size ?? file.length);
    expect(Object.keys(files).filter((path) => path.endsWith(".safetensors")).length).toBeGreaterThan(1);
    expect(parseConfig(jsonOf(files["config.json"]))).toEqual({ ...model.config, dtype: "f32" });

    const [base, merged] = [await openCheckpoint(model.source), await openCheckpoint(memorySource(files))];
    const { rank, alpha, rsLora } = adapter;
    for (const [key, tensor] of base) {
      if (/^(lm_head|score|classifier|cls)\./.test(key)) continue;
      const lora = key.endsWith(".weight") && adapter.lora.get(key.slice(0, -7));
      const [stored, found] = [await readFloats(tensor), await readFloats(merged.get(key))];
      expect(merged.get(key).dtype).toBe(lora ? "f32" : tensor.dtype);
      const cols = tensor.shape[1];
      const errors = stored.map((value, at) => {
        let update = 0;
        for (let k = 0; lora && k < rank; k++)
          update += lora.b[Math.floor(at / cols) * rank + k] * lora.a[k * cols + (at % cols)];
        return Math.abs(value + (update * alpha) / (rsLora ? Math.sqrt(rank) : rank) - found[at]);
      });
      expect(Math.max(...errors), key).toBeLessThan(1e-6);
    }
    const head = merged.get("score.weight") ?? merged.get("classifier.weight");
    expect(head && (await readFloats(head))).toEqual(adapter.head?.weight);
    expect(merged.has("lm_head.weight")).toBe(!adapter.head && model.config.lmHead !== undefined);
  },
);

test("a pad token that also ends a turn is replaced, in the config and in the tokenizer", async () => {
  const { model, adapter } = await open("llama", {
    "tokenizer_config.json": { ...fixtureJson("hub/smollm/tokenizer_config.json"), pad_token: "<|im_end|>" },
    "config.json": { ...fixtureJson("models/llama/config.json"), pad_token_id: 2, eos_token_id: [0, 2] },
  });
  const files = await exportMerged(adapter, model);
  expect(jsonOf(files.get("config.json")).pad_token_id).toBe(1);
  expect(jsonOf(files.get("tokenizer_config.json")).pad_token).toBe("<|im_start|>");
});

test("where the end token is the only special one, a pad token is added, with an embedding", async () => {
  const json = fixtureJson("hub/smollm/tokenizer.json");
  const { vocab_size: vocab } = fixtureJson("models/llama/config.json");
  const kept = Object.entries(json.model.vocab).filter(([, id]) => id < vocab);
  const { model, adapter } = await open("llama", {
    "tokenizer.json": {
      ...json,
      added_tokens: json.added_tokens.filter(({ content }) => content === "<|im_end|>"),
      model: { ...json.model, vocab: Object.fromEntries(kept), merges: [] },
    },
    "tokenizer_config.json": { ...fixtureJson("hub/smollm/tokenizer_config.json"), bos_token: null },
  });
  const merged = await openModel(memorySource(await unzipped(await exportMerged(adapter, model, {}, TINY))));
  expect(merged.tokenizer.idOf(merged.tokenizer.specialTokens.pad_token)).toBe(vocab);
  expect(merged.config.vocab).toBe(vocab + 1);
  const [before, after] = await Promise.all(
    [model, merged].map(async ({ source }) =>
      readFloats((await openCheckpoint(source)).get("embed_tokens.weight")),
    ),
  );
  expect([...after]).toEqual([...before, ...Array(model.config.hidden).fill(0)]);
});

test.each([true, false])("a merged reward model reads as its run did, with trim %s", async (trim) => {
  const { model, adapter } = await open("llama");
  const template =
    "\n{{ strftime_now('%-d %B %Y, 100%%d') }}{{ note | tojson }}\n" +
    "{% for m in messages %}{{ m.content }}{{ eos_token }}\n{% endfor %}\n";
  const templateVars = { note: { text: 'a "b" \\ \n %} é', more: { list: [1, null, true] } } };
  const { encoding } = createExchangeEncoder(model, {
    template,
    templateVars,
    trim,
    date: "2030-03-04T00:00:00Z",
  });
  const files = await unzipped(await exportMerged({ ...adapter, encoding }, model));
  expect(createExchangeEncoder(await openModel(memorySource(files))).encoding).toEqual(encoding);

  const stock = new Template(new TextDecoder().decode(files["chat_template.jinja"]));
  const text =
    '4 March 2030, 100%d{"text": "a \\"b\\" \\\\ \\n %} é", "more": {"list": [1, null, true]}}\nHi$';
  expect(stock.render({ messages: user("Hi"), eos_token: "$" })).toBe(trim ? text : `\n${text}\n`);
});

test("the merged tokenizer has the run's template, or none", async () => {
  const { model, adapter } = await open("qwen2-sft");
  const encoding = { templateVars: {}, date: "2030-01-01T00:00:00Z", maxLength: 64, responseReserve: 0.5 };
  for (const template of ["{% for m in messages %}{{ m.content }}{% endfor %}", null]) {
    const files = await unzipped(
      await exportMerged({ ...adapter, encoding: { ...encoding, template } }, model),
    );
    expect((await openModel(memorySource(files))).template).toBe(template);
  }
});

test("a merge reads a few rows at a time, and can be stopped", async () => {
  const { model, adapter } = await open("llama");
  const stop = new AbortController();
  const steps = [];
  const onProgress = ({ done }) => steps.push(done) === 10 && stop.abort(new Error("Stopped"));
  const files = await exportMerged(adapter, model, {}, TINY);
  await expect(unzipped(files, { signal: stop.signal, onProgress })).rejects.toThrow("Stopped");
  expect(steps).toHaveLength(10);
  expect(Math.max(...steps.slice(1).map((done, at) => done - steps[at]))).toBeLessThan(4096);
});

test("a whole number that the config has as a float stays one, as transformers checks its type", async () => {
  const { model, adapter } = await open("gemma2");
  const config = new TextDecoder().decode((await exportMerged(adapter, model)).get("config.json"));
  expect(config).toMatch(/"final_logit_softcapping": ?3\.0,/);
  expect(config).toMatch(/"sliding_window": ?7,/);
});
