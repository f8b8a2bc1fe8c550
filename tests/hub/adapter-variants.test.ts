import { expect, test } from "vitest";
import { readAdapter, readAdapterBase } from "../../src/hub/adapter-reader.ts";
import { writeAdapter } from "../../src/hub/adapter-writer.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { fixtureSource, memorySource } from "./support.ts";

const decoder = await openModel(fixtureSource("hub/qwen"));
const encoder = await openModel(fixtureSource("hub/bert"));

function written(model, paths, base = {}) {
  const values = (length) => Float32Array.from({ length }, (_, at) => at / 8);
  const adapter = {
    ...{ base: { name: "owner/model", ...base }, rank: 2, alpha: 4, rsLora: false, dropout: 0 },
    lora: new Map(paths.map((path) => [path, { a: values(32), b: values(32) }])),
    head: { weight: values(16), ...(model === encoder && { bias: values(1) }) },
  };
  const files = Object.fromEntries(writeAdapter(adapter, model));
  const text = (path) => new TextDecoder().decode(files[path]);
  return { adapter, text, source: memorySource(files), config: JSON.parse(text("adapter_config.json")) };
}

test.each([
  [["layers.1.self_attn.q_proj"], [1], decoder],
  [["encoder.layer.1.attention.self.query"], [1], encoder],
  [["layers.0.self_attn.q_proj", "layers.1.self_attn.q_proj"], undefined, decoder],
  [["encoder.layer.1.attention.self.query", "pooler.dense"], undefined, encoder],
  [[], undefined, decoder],
  [[], undefined, encoder],
])("an adapter of %j has the layers_to_transform %j, and is read back", async (paths, layers, model) => {
  const { adapter, config, source } = written(model, paths);
  expect(config.layers_to_transform).toEqual(layers);
  if (paths.length === 0) expect(config.target_modules).toBe("dummy-target-modules");
  expect(await readAdapter(source, model.config)).toMatchObject(adapter);
});

test("an adapter trained on a quantised base says so, in a merit.json of the same version", async () => {
  const { text, source } = written(decoder, [], { quantize: "nf4" });
  expect(JSON.parse(text("merit.json"))).toMatchObject({ version: 2, quantize: "nf4" });
  expect(text("README.md")).toContain("NF4");
  expect(await readAdapterBase(source)).toEqual({ name: "owner/model", quantize: "nf4" });
  expect(written(decoder, []).text("merit.json")).not.toContain("quantize");
});
