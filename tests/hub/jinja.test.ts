import { expect, test } from "vitest";
import { overrideEncoding, VERSION_1_READING } from "../../src/hub/encoding.ts";
import { compileJinja } from "../../src/hub/jinja/interpreter.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { createExchangeEncoder } from "../../src/hub/text-encoder.ts";
import { fixtureJson, fixtureSource, user } from "./support.ts";

const { texts, cases } = fixtureJson("jinja.json");

test.each(Object.entries(cases))("%s renders as in Python", (template, expected) => {
  const render = compileJinja(template);
  expect(texts.map((text) => render({ text }))).toEqual(expected);
});

test("a method that is missing is named", () => {
  expect(() => compileJinja("{{ 'a'.zfill(3) }}")({})).toThrow("the method zfill is not supported");
});

test("a template stored at version 1 renders as it did, until a template is chosen again", async () => {
  const model = await openModel(fixtureSource("hub/qwen"));
  const template = "{% for m in messages %}:{{ m.content.lstrip('\\n') }}{% endfor %}";
  const stored = { ...VERSION_1_READING, template };
  const rendered = [stored, overrideEncoding(stored, { template })].map((encoding) =>
    model.tokenizer.decode(createExchangeEncoder(model, encoding).encode(user("a"), "\n  b").sequence.ids),
  );
  expect(rendered).toEqual([":a:b", ":a:  b"]);
});
