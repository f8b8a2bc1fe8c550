import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { formatMapping } from "../../src/data/mapping-text.ts";
import { assistant, detect, examplesOf, errorsOf, file, load, printed, SEEDED, user } from "./helpers.ts";

const pair = (chosen, rejected) => ({ prompt: [user("q")], chosen, rejected });
const sides = { prompt: "q", response_a: "a", response_b: "b" };
const answersTo = async (input) => (await detect(input)).question.choices.map(({ label }) => label);

describe("a column for each response", () => {
  test("gives the pair to the higher score", async () => {
    const score = fc.integer({ min: -3, max: 3 });
    const property = fc.asyncProperty(fc.array(fc.tuple(score, score), { minLength: 1 }), async (scores) => {
      const dataset = await load(scores.map(([a, b]) => ({ score_b: b, score_a: a, ...sides })));
      const decided = scores.filter(([a, b]) => a !== b);
      expect(printed(dataset)).toEqual(decided.map(([a, b]) => (a > b ? pair("a", "b") : pair("b", "a"))));
      expect(dataset.setAside).toHaveLength(scores.length - decided.length);
    });
    await fc.assert(property, { ...SEEDED, numRuns: 40 });
  });

  test("reads decimal commas, and an empty score is not 0", async () => {
    const dataset = await load("Prompt;Answer 1;Answer 2;Rating 1;Rating 2\nq;a;b;1,5;1,25\nq;a;b;;2");
    expect(printed(dataset)).toEqual([pair("a", "b")]);
    expect(errorsOf(dataset)).toEqual([[3, 'no label in "Rating 1"']]);
  });

  test("may be one-hot, with turns in lists, as Chatbot Arena has them", async () => {
    const row = (prompt, a, b, winner) => ({
      model_a: "x",
      model_b: "y",
      prompt: JSON.stringify(prompt),
      response_a: JSON.stringify(a),
      response_b: JSON.stringify(b),
      winner_model_a: Number(winner === "a"),
      winner_model_b: Number(winner === "b"),
      winner_tie: Number(winner === "tie"),
    });
    const dataset = await load([
      ...["a", "b", "tie"].map((winner) => row(["q"], ["a"], ["b"], winner)),
      row(["q", "r"], ["a", "c"], ["b", "d"], "a"),
      row(["q"], [null], ["b"], "b"),
    ]);
    expect(printed(dataset)).toEqual([pair("a", "b"), pair("b", "a")]);
    expect(errorsOf(dataset)).toEqual([
      [3, "a tie"],
      [4, expect.stringContaining("differ before their last turn")],
      [5, 'a turn in "response_a" has no text'],
    ]);
  });

  test("is asked about where more may not be better", async () => {
    expect(await answersTo([{ ...sides, errors_a: 1, errors_b: 2 }])).toEqual([
      "The highest of errors_a, errors_b",
      "The lowest of errors_a, errors_b",
    ]);
  });

  test("needs both columns", async () => {
    await expect(load([{ ...sides, x: 1 }], "winner=x,coding=highest")).rejects.toThrow(/for each response/);
  });
});

test("a prompt that is an object gives its conversation, or a question", async () => {
  const outputs = { preferred_output: [assistant("a")], non_preferred_output: [assistant("b")] };
  expect(await examplesOf([{ input: { messages: [user("q")], tools: [] }, ...outputs }])).toEqual([
    pair("a", "b"),
  ]);
  expect(await answersTo([{ question: { origin: "web", full_text: "q" }, ...outputs }])).toEqual([
    "question.origin",
    "question.full_text",
    "All of it, as JSON",
  ]);
});

test("a repeated header and an unknown flag get a question", async () => {
  expect(await answersTo("prompt,response,score,score\nq,a,1,5")).toContain("score (column 4)");
  expect(await answersTo([{ prompt: "q", response: "a", is_safe: true }])).toContain("is_safe");
});

test("the answer that picks a rank makes the first the best", async () => {
  const answers = [
    { answer: "a", rank: 1 },
    { answer: "b", rank: 2 },
  ];
  const { question } = await detect([{ prompt: "q", answers }]);
  const examples = await examplesOf([{ prompt: "q", answers }], formatMapping(question.choices[0].given));
  expect(examples.map(({ value }) => value)).toEqual([-1, -2]);
});

test("labels in words are 1 and 0", async () => {
  const examples = await examplesOf("Question,Answer,Rating\nq,a,Good\nq,b,bad");
  expect(examples.map(({ value }) => value)).toEqual([1, 0]);
});

test("a tool call is not dropped from its conversation", async () => {
  const call = { ...assistant(""), tool_calls: [{ function: { name: "add" } }] };
  const dataset = await load([
    { messages: [user("q"), call, { role: "tool", content: "4" }, assistant("a")] },
    { messages: [user("q"), { ...assistant("a"), tool_calls: null }] },
    { messages: [user("r"), { ...assistant("a"), tool_calls: [] }] },
  ]);
  expect(dataset.examples.map((example) => JSON.stringify(example).includes("tool_calls"))).toEqual([
    true,
    false,
    false,
  ]);
});

test.each([
  [["What is tea?", "Tell me, please, a joke", "Name a bird"]],
  [["Well, what is tea?", "Tell me, please, a joke", "Hello, name a bird", "Why?"]],
])("a text file of prompts loses no line: %j", async (lines) => {
  const examples = await examplesOf(file(lines.join("\n"), "prompts.txt"), "prompt=column 1");
  expect(examples).toEqual(lines.map((line) => ({ prompt: [user(line)] })));
});

describe("gzip", () => {
  const stored = (prompt) => gzipSync(`${JSON.stringify({ prompt })}\n`, { level: 0 });

  test.each([0, 1])("with a changed letter in member %i is refused", async (index) => {
    const members = [stored("one X"), stored("two X")];
    members[index][members[index].indexOf('X"')] = 0x59;
    await expect(load(file(Buffer.concat(members)))).rejects.toThrow(/checksum/);
  });

  test.each([2 ** 15, 2 ** 20])("is read when a member ends near byte %i", async (boundary) => {
    const overhead = stored("x".repeat(boundary - 100)).length - (boundary - 100);
    for (const past of [-11, -2, 0, 3, 6]) {
      const members = [stored("x".repeat(boundary - overhead + past)), stored("q")];
      expect(await examplesOf(file(Buffer.concat(members)))).toHaveLength(2);
    }
  });
});
