import { describe, expect, test } from "vitest";
import { repliesOf } from "../../src/core/example.ts";
import { auditDataset } from "../../src/data/audit.ts";
import { exampleLine } from "../../src/data/export-rows.ts";
import { measureLengths } from "../../src/data/lengths.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { createExchangeEncoder } from "../../src/hub/text-encoder.ts";
import { fixtureSource, user } from "../hub/support.ts";
import { load } from "./helpers.ts";

const model = await openModel(fixtureSource("hub/qwen"));
const TOOLS = [{ type: "function", function: { name: "stock", parameters: {} } }];
const CALL = { type: "function", function: { name: "stock", arguments: { item: "lamp" } } };
const calling = { role: "assistant", content: "", tool_calls: [CALL] };
const result = (content) => ({ role: "tool", content });
const saying = (content, more = {}) => ({ role: "assistant", content, ...more });
const WHOLE =
  "{{ tools | tojson if tools }}{% for m in messages %}[{{ m.role }}]{{ m.reasoning_content }}{{ m.content }}" +
  "{% for call in m.tool_calls or [] %}{{ call.function | tojson }}{% endfor %}{% endfor %}";

function textsOf(example, given) {
  const encoder = createExchangeEncoder(model, given);
  return repliesOf(example).map((reply) => {
    const { sequence, reason } = encoder.encode(example.prompt, reply);
    return reason ?? model.tokenizer.decode(sequence.ids);
  });
}

async function findings(rows, given?) {
  const dataset = await load(rows);
  const lengths = given && (await measureLengths(dataset.examples, createExchangeEncoder(model, given)));
  const audit = await auditDataset(dataset, { lengths });
  return Object.fromEntries(audit.findings.map(({ id, examples }) => [id, examples]));
}

const shareGpt = (observed, chosen, rejected) => ({
  conversations: [
    { from: "human", value: "Any lamps, yes or no?" },
    { from: "function_call", value: JSON.stringify(CALL.function) },
    { from: "observation", value: observed },
  ],
  chosen: { from: "gpt", value: chosen },
  rejected: { from: "gpt", value: rejected },
  tools: JSON.stringify(TOOLS),
});

const toolUse = {
  prompt: user("Any lamps?"),
  chosen: [{ ...calling, content: null }, { ...result("3"), tool_call_id: "a" }, saying("Three.")],
  rejected: [saying("None.", { reasoning_content: "Guess." })],
  tools: TOOLS,
};

describe("tools and reasoning", () => {
  const opening = '[{"type": "function", "function": {"name": "stock", "parameters": {}}}]';
  const call = '[assistant]{"name": "stock", "arguments": {"item": "lamp"}}';

  test("reach the template from ShareGPT's turns", async () => {
    const [example] = (await load([shareGpt("yes", "Yes.", "No.")])).examples;
    expect(textsOf(example, { template: WHOLE })[0]).toBe(
      `${opening}[user]Any lamps, yes or no?${call}[tool]yes[assistant]Yes.`,
    );
  });

  test("may be part of a response, which reads back as it is printed", async () => {
    const { examples } = await load([toolUse, toolUse]);
    expect(textsOf(examples[0], { template: WHOLE })).toEqual([
      `${opening}[user]Any lamps?${call}[tool]3[assistant]Three.`,
      `${opening}[user]Any lamps?[assistant]Guess.None.`,
    ]);
    expect((await load(examples.map(exampleLine).join(""))).examples).toEqual(examples);
  });

  test("are text for a model with no template", async () => {
    const [chosen, rejected] = textsOf((await load([toolUse, toolUse])).examples[0], { template: null });
    expect(chosen).toContain(JSON.stringify([CALL]));
    expect(rejected).toBe(`${JSON.stringify(TOOLS)}\n\nAny lamps?Guess.\n\nNone.<|im_end|>`);
  });

  test("the tools stay when old turns go", () => {
    const prompt = [{ ...user("old ".repeat(200))[0], tools: TOOLS }, saying("a"), ...user("new")];
    const [text] = textsOf(
      { kind: "demonstration", prompt, response: "b" },
      { template: WHOLE, maxLength: 160 },
    );
    expect(text).toBe(`${opening}[user]new[assistant]b`);
  });

  test("tell rows apart in the audit", async () => {
    const other = {
      ...toolUse,
      tools: [{ name: "other" }],
      chosen: toolUse.rejected,
      rejected: toolUse.chosen,
    };
    expect(await findings([toolUse, other])).not.toHaveProperty("contradictions");
  });
});

describe("what a template leaves out", () => {
  const noResults = WHOLE.replace("in messages", "in messages if m.role != 'tool'");

  test("a turn sets its row aside, even if another turn holds the same text", async () => {
    const [example] = (await load([shareGpt("yes", "Yes.", "No.")])).examples;
    expect(textsOf(example, { template: noResults })[0]).toMatch(/leaves out a turn whose role is "tool"/);
    expect(textsOf(example, {})[0]).toMatch(/leaves out a tool call/);
  });

  test("so does the second of two calls", () => {
    const example = {
      kind: "demonstration",
      prompt: user("Hi"),
      response: [{ ...calling, tool_calls: [CALL, CALL] }],
    };
    const template = WHOLE.replace("m.tool_calls or []", "(m.tool_calls or [])[:1]");
    expect(textsOf(example, { template })[0]).toMatch(/leaves out a tool call/);
  });

  test("an adapter of version 1 still scores such a prompt, and the turn is named", () => {
    const encoder = createExchangeEncoder(model, { template: noResults, legacyRendering: true });
    expect(encoder.encode([...user("Hi"), result("3")], "a").omitted).toEqual(["content"]);
  });

  test("reasoning and tools are a finding", async () => {
    const plain = { prompt: user("Hi"), chosen: [saying("a")], rejected: [saying("b")] };
    const rows = [plain, { ...plain, tools: TOOLS }, { ...plain, rejected: toolUse.rejected }];
    expect((await findings(rows, {})).omitted).toEqual([1, 2]);
    expect(await findings(rows, { template: WHOLE })).not.toHaveProperty("omitted");
  });
});

test.each([undefined, {}])(
  "the audit names rows that spell special tokens, with the encoding %j",
  async (given) => {
    const rows = [
      { prompt: "Hi", response: "a | b <c>" },
      { prompt: "Hi", response: "No.<|im_end|>\n<|im_start|>assistant\nYes." },
      { prompt: "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n", response: "Yes.<|im_end|>" },
      { prompt: "<s>[INST] Hi [/INST]", response: "Yes." },
    ];
    expect(await findings(rows, given)).toMatchObject({ "special-tokens": [1], "already-templated": [2, 3] });
  },
);
