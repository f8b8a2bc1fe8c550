// What needs no runtime. scripts/checks/onnx_models.py runs real graphs in a browser.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fileOfBlob } from "../../src/core/file-store.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { createPromptEncoder } from "../../src/hub/prompt-encoder.ts";
import { folderSource } from "../../src/hub/sources.ts";
import { serverPromptRenderer } from "../../src/sample/server-prompt.ts";
import { openGraph, openText, readOnnxConfig } from "../../src/studio/worker/onnx/files.ts";
import { labelScorer } from "../../src/studio/worker/onnx/labels.ts";

const starter = (name) => readFileSync(new URL(`../../public/starter/${name}`, import.meta.url), "utf8");
const STARTER = Object.fromEntries(
  ["config.json", "tokenizer.json", "tokenizer_config.json"].map((name) => [name, starter(name)]),
);
const PROMPT = [{ role: "user", content: "Hello" }];
const folder = (files) =>
  folderSource("folder", async (path) => (path in files ? fileOfBlob(new Blob([files[path]])) : undefined));

test("an architecture that Merit cannot train still gets its template and its length limit", async () => {
  const source = folder({ ...STARTER, "config.json": '{"model_type": "gpt2", "n_positions": 64}' });
  const encoder = createPromptEncoder(await openText(source, await readOnnxConfig(source)));
  expect(encoder.encode(PROMPT, 8).text).toBe("<|user|>Hello<|end|><|assistant|>");
  expect(encoder.encode([{ role: "user", content: "lamp ".repeat(200) }], 8).ids.length).toBeLessThanOrEqual(
    56,
  );
});

test("finds the preferred graph that exists, with its weights", async () => {
  const source = folder({
    "model.onnx": "a",
    "model.onnx_data": "b",
    "model.onnx_data_1": "c",
    "model_fp16.onnx": "d",
  });
  const { dtype, externalData } = await openGraph(source, ["q4", "fp32", "fp16"]);
  expect([dtype, ...externalData.keys()]).toEqual(["fp32", "model.onnx_data", "model.onnx_data_1"]);
  await expect(openGraph(source, ["q4"])).rejects.toThrow("It looked for onnx/model_q4.onnx");
  const pointer = folder({ "onnx/model.onnx": "version https://git-lfs.github.com/spec/v1" });
  await expect(openGraph(pointer, ["fp32"])).rejects.toThrow("Git LFS pointer");
});

test("a classifier's score is its one logit, or the log-odds of its good label", () => {
  const three = { 0: "bad", 1: "fair", 2: "Good" };
  expect(labelScorer("m", {})([-3])).toBe(-3);
  expect(labelScorer("m", {})([1000, 1002])).toBe(2);
  expect(labelScorer("m", three, "good")([0.1, 0.15, 0.75].map(Math.log))).toBeCloseTo(Math.log(3), 12);
  expect(() => labelScorer("m", three)).toThrow("Say which is the good one: bad, fair, Good");
  expect(() => labelScorer("m", three, "great")).toThrow('no label "great"');
});

test.each([
  [true, "Hello"],
  [false, "<|pad|>Hello"],
])("where the tokenizer adds BOS is %s, a server is sent %j", async (addsBos, expected) => {
  const bos = { SpecialToken: { id: "<|pad|>", type_id: 0 } };
  const [a, b] = ["A", "B"].map((id) => ({ Sequence: { id, type_id: 0 } }));
  const post_processor = addsBos ? { type: "TemplateProcessing", single: [bos, a], pair: [bos, a, b] } : null;
  const tokenizer = JSON.stringify({ ...JSON.parse(STARTER["tokenizer.json"]), post_processor });
  const model = await openModel(folder({ ...STARTER, "tokenizer.json": tokenizer }));
  const template = "<|pad|>{% for message in messages %}{{ message.content }}{% endfor %}";
  expect(serverPromptRenderer(model, { template })(PROMPT, 8)).toBe(expected);
});
