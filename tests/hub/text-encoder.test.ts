import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { compileChatTemplate } from "../../src/hub/chat-template.ts";
import { VERSION_1_READING } from "../../src/hub/encoding.ts";
import { openModel } from "../../src/hub/model-files.ts";
import { createExchangeEncoder, tokenTexts } from "../../src/hub/text-encoder.ts";
import { fixtureJson, fixtureSource, user } from "./support.ts";

const inputs = fixtureJson("hub/inputs.json");
const qwen = await openModel(fixtureSource("hub/qwen"));
const bert = await openModel(fixtureSource("hub/bert"));

describe.each(["smollm", "qwen", "llama3", "llama2", "metaspace", "bert"])(
  "a tokenizer like %s's",
  async (name) => {
    const model = await openModel(fixtureSource(`hub/${name}`));
    const expected = fixtureJson(`hub/${name}/expected.json`);

    test("gives Python's ids for awkward text", () => {
      for (const [index, text] of inputs.texts.entries()) {
        expect(model.tokenizer.encode(text), JSON.stringify(text)).toEqual(expected.texts[index]);
      }
    });

    const cases = Object.keys(expected.rows).flatMap((layout) => [
      [layout, "rows", {}],
      [layout, "version1Rows", VERSION_1_READING],
    ]);

    test.each(cases)("gives Python's ids for %s %s", (layout, key, reading) => {
      const encoder = createExchangeEncoder(model, {
        ...reading,
        ...(layout !== "chat" && { template: null }),
      });
      const rows = inputs.rows.map(([prompt, response], at) => {
        const { sequence, reason } = encoder.encode(prompt, response);
        // Two of these vocabularies have merges that make a special token of plain text, in Python too.
        const python = expected[key][layout][at];
        const marks = python.ids.filter((id) => id === model.tokenizer.idOf("<|im_end|>")).length;
        if (key === "rows" && layout === "chat" && marks > prompt.length + 1) {
          expect(reason).toMatch(/spells <\|im_end\|>.*cannot take as plain text/);
          return python;
        }
        const { ids, secondSegment = Infinity } = sequence;
        const types = Array.from(ids, (_, index) => Number(index >= secondSegment));
        return { ids: [...ids], ...(layout === "pair" && { types }) };
      });
      expect(rows).toEqual(expected[key][layout]);
    });
  },
);

describe("templates", () => {
  const { cases, ...encoding } = fixtureJson("hub/templates.json");

  test.each(cases)("$name renders as in Python", ({ template, texts }) => {
    const render = compileChatTemplate(template, encoding, qwen.tokenizer.specialTokens);
    expect(inputs.rows.map(([prompt, response]) => render(prompt, response))).toEqual(texts);
  });

  test.each([
    ["{% for m in messages %}{{ m.content }}", /not valid Jinja.*never closed/],
    ["{{ messages[0].content }", /not valid Jinja/],
    ["{% frobnicate %}", /not valid Jinja.*frobnicate/],
    ["{{ messages | nonsense }}", /failed.*nonsense/],
    ["{{ raise_exception('No chat here') }}", /failed: No chat here/],
    ["{{ strftime_now('%Q') }}", /%Q/],
    ["{{ messages[0].content }}", /leaves out the response/],
    ["{% for m in messages %}{{ m.text }}{% endfor %}", /leaves out the response/],
    ["", /leaves out the response/],
  ])("%j is refused at once", (template, message) => {
    expect(() => createExchangeEncoder(qwen, { template })).toThrow(message);
  });

  test("a row that the template refuses, or whose response it drops, gets a reason", () => {
    const template =
      "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" +
      "{% for m in messages[:2] %}{{ m.content }}{% endfor %}";
    const encoder = createExchangeEncoder(qwen, { template });
    const turns = [...user("one"), { role: "assistant", content: "two" }, ...user("three")];
    expect(encoder.encode([{ role: "system", content: "x" }], "y").reason).toMatch(/No system role/);
    expect(encoder.encode(turns, "one").reason).toMatch(/leaves out the response/);
    expect(encoder.encode(user("one"), "two").sequence).toBeDefined();
  });

  test("a template may rework the response, or insist on a system message", () => {
    const template =
      "{% if messages[0].role != 'system' %}{{ raise_exception('System first') }}{% endif %}" +
      "{{ messages[-1].content | upper }}";
    const { sequence } = createExchangeEncoder(qwen, { template }).encode(
      [{ role: "system", content: "" }],
      "loud",
    );
    expect(qwen.tokenizer.decode(sequence.ids)).toBe("LOUD");
  });
});

test("fills in defaults, and refuses what the model cannot take", () => {
  expect(createExchangeEncoder(qwen, { maxLength: undefined }).encoding).toMatchObject({
    template: qwen.template,
    maxLength: 1024,
    responseReserve: 0.25,
  });
  expect(createExchangeEncoder(qwen, { maxLength: 4096 }).encoding.maxLength).toBe(qwen.config.maxPositions);
  expect(() => createExchangeEncoder(qwen, { templateVars: { messages: [] } })).toThrow(
    /"messages" is reserved/,
  );
  expect(() => createExchangeEncoder(bert, { template: qwen.template })).toThrow(/encoder/);
  const small = { ...qwen, config: { ...qwen.config, vocab: 100 } };
  expect(createExchangeEncoder(small).encode(user("the price"), "fair").reason).toMatch(/no embedding/);
});

describe("too long", () => {
  const encoder = createExchangeEncoder(qwen, { maxLength: 160 });
  const textOf = (prompt, response) => qwen.tokenizer.decode(encoder.encode(prompt, response).sequence.ids);
  const filler = "the price is fair ".repeat(300);
  const system = { role: "system", content: "Sell the bike." };

  test("old turns go whole, as few as possible, and the system message stays", () => {
    const turns = Array.from({ length: 41 }, (_, turn) => ({
      role: turn % 2 ? "assistant" : "user",
      content: `turn ${turn}`,
    }));
    const text = textOf([system, ...turns], "a");
    const first = Number(text.match(/turn (\d+)/)[1]);
    expect(first % 2).toBe(0);
    expect(encoder.encode([system, ...turns.slice(first)], "a").shortened).toBe(false);
    expect(encoder.encode([system, ...turns.slice(first - 2)], "a").shortened).toBe(true);
    expect(text).toBe(textOf([system, ...turns.slice(first)], "a"));
  });

  test("then the middle goes, and the template stays", () => {
    const prompt = [system, ...user(`Scenario. ${filler}Question?`)];
    expect(textOf(prompt, "Yes.")).toMatch(
      /^<\|im_start\|>system\nSell the bike\.<\|im_end\|>\n<\|im_start\|>user\nScenario\..* \.\.\. .*Question\?<\|im_end\|>\n<\|im_start\|>assistant\nYes\.<\|im_end\|>\n$/,
    );
    expect(encoder.encode(prompt, "").sequence.ids.length).toBeGreaterThan(115);
  });

  test("a system message that would crowd out the question is cut instead", () => {
    expect(textOf([{ role: "system", content: filler }, ...user("How much?")], "a")).toMatch(
      / \.\.\. .*user\nHow much\?/s,
    );
  });

  test("a response may use what its prompt leaves, and is never cut", () => {
    const response = "7".repeat(100);
    expect(textOf(user("Hi"), response)).toContain(`\n${response}<|im_end|>`);
    expect(encoder.encode(user(filler), response).reason).toMatch(/response is too long.*limit is 160/);
    expect(createExchangeEncoder(qwen, { maxLength: 8 }).encode(user("Hi"), "a").reason).toMatch(
      /no room for the prompt/,
    );
  });

  test("a prompt edited in place is encoded afresh", () => {
    const prompt = user("before");
    encoder.encode(prompt, "a");
    prompt[0].content = "after";
    expect(textOf(prompt, "a")).toContain("after");
  });

  test.each([
    ["chat", qwen, {}],
    ["plain", qwen, { template: null }],
    ["pair", bert, {}],
  ])("%s: every response within the reserve fits, after the same prompt tokens", (_, model, given) => {
    const message = fc.record({
      role: fc.constantFrom("user", "assistant"),
      content: fc.string({
        unit: fc.constantFrom("word ", "😀", "\n", "x", "中"),
        maxLength: 150,
        size: "max",
      }),
    });
    const property = fc.property(
      fc.array(message, { minLength: 1, maxLength: 5 }),
      fc.integer({ min: 160, max: 300 }),
      (prompt, maxLength) => {
        const limited = createExchangeEncoder(model, { ...given, maxLength });
        const [short, long] = [1, Math.floor(maxLength / 4)].map(
          (tokens) =>
            limited.encode(prompt, "中".repeat(model === bert ? tokens : 0) || "7".repeat(tokens)).sequence
              .ids,
        );
        expect(long.length).toBeLessThanOrEqual(maxLength);
        expect(long.slice(0, short.length - 3)).toEqual(short.slice(0, -3));
        expect(model.tokenizer.decode(long)).not.toContain("\ufffd");
      },
    );
    fc.assert(property, { seed: 2, numRuns: 60 });
  });
});

test("token texts join into the text, with whole characters", () => {
  const property = fc.property(fc.string({ unit: "binary", maxLength: 20 }), (text) => {
    const ids = Uint32Array.from(qwen.tokenizer.encode(text));
    const pieces = tokenTexts(qwen, ids);
    expect(pieces).toHaveLength(ids.length);
    expect(pieces.join("")).toBe(text.normalize("NFC"));
  });
  fc.assert(property, { seed: 3 });
  const { ids } = createExchangeEncoder(bert).encode(user("Plain words"), "after").sequence;
  expect(tokenTexts(bert, ids).join("")).toBe("[CLS] plain words [SEP] after [SEP]");
});
