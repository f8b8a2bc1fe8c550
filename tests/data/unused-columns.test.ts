import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  answering,
  assistant,
  detect,
  examplesOf,
  errorsOf,
  load,
  printed,
  SEEDED,
  system,
  user,
} from "./helpers.ts";

const q = [user("q")];
const plain = { prompt: "q", response: "a" };
const chat = [user("q"), assistant("a")];
const scored = { prompt: q, response: "a", value: 3 };
const pair = { prompt: q, chosen: "a", rejected: "b" };
const earlier = [system("Be brief"), user("Hi"), assistant("Hello")];

test.each([
  [{ ...plain, model_score: 3 }, ["model_score"], scored],
  [{ ...plain, meta: { quality: 3, tokens: 9 } }, ["meta.quality"], scored],
  [{ ...plain, ratings: { wit: 3 } }, ["ratings.wit"], scored],
  [{ ...plain, wit: "3 - fine" }, ["wit"], scored],
  [{ ...plain, wit: 1, turn: 3 }, ["turn"], scored],
  [{ messages: [user("q"), { ...assistant("a"), rating: 3 }] }, ["messages[-1].rating"], scored],
  [{ prompt: "q", answer: "gold", "Model response": "a", score: 3 }, ["Model response"], scored],
  [{ prompt: "q", target: "gold", llm_output: "a", score: 3 }, ["llm_output"], scored],
  [{ prompt: "q", answer: "gold", "GPT-4": "a b", score: 3 }, ["GPT-4"], { ...scored, response: "a b" }],
  [{ prompt: "q", reference_answer: "gold", model_answer: "a", score: 3 }, [], scored],
  [{ prompt: "q", note: "a", score: 3 }, ["note"], scored],
  [{ prompt: "q", result: { output: "a" } }, ["result.output"], { prompt: q, response: "a" }],
  [{ messages: chat, rejected_response: "b" }, [], pair],
  [{ messages: chat, rejected_messages: [user("q"), assistant("b")] }, [], pair],
  [{ ...plain, rejected: "b" }, [], pair],
  [{ ...plain, rejected: "b", score: 3 }, ["Pairs"], pair],
  [{ ...plain, bad_response: "b" }, ["Pairs"], pair],
  [{ ...plain, negative: "b" }, ["Pairs"], pair],
  [{ ...plain, negative: "b" }, ["No"], { prompt: q, response: "a" }],
  [{ messages: chat, bad_answer: "b" }, ["Pairs"], pair],
  [{ query: "q", pos: ["a"], neg: ["b"] }, ["Pairs"], pair],
  [{ prompt: "q", left: "b", right: "a", choice: "right" }, ["Pairs"], pair],
  [{ prompt: "q", responses: { ann: "b", bob: "a" }, winner: "bob" }, ["Pairs"], pair],
  [{ ...plain, richtig: "ja" }, ["richtig"], { ...scored, value: 1 }],
  [{ ...plain, reward: "$3.00" }, [], scored],
  [{ prompt: "q", bad_answer: "b", good_answer: "a" }, ["Pairs"], pair],
  [{ chosen_messages: chat, rejected_messages: [user("q"), assistant("b")] }, [], pair],
  [
    { ...pair, prompt: "q", messages: [...earlier, ...q] },
    ["messages"],
    { ...pair, prompt: [...earlier, ...q] },
  ],
  [{ ...plain, chat: [...earlier, ...chat] }, ["chat"], { prompt: [...earlier, ...q], response: "a" }],
  [{ ...plain, before: earlier }, ["before, then"], { prompt: [...earlier, ...q], response: "a" }],
])("a column of %j that could matter is used or offered", async (row, answers, example) => {
  expect(printed(await answering([row], ...answers))).toEqual([example]);
});

test.each([
  [
    { ...plain, id: 1, response_length: 9, model: "big one", category: "x" },
    ["id", "response_length", "model", "category"],
  ],
  [
    { ...plain, score: 3, wit: 1, reference_answer: "b", final_answer: "c" },
    ["wit", "reference_answer", "final_answer"],
  ],
  [{ ...plain, difficulty: "low", meta: { version: 2, origin: "web" } }, ["difficulty", "meta"]],
  [{ ...plain, messages: chat }, ["messages"]],
  [{ ...plain, raw_response: "b", negative_prompt: "c" }, ["raw_response", "negative_prompt"]],
  [{ ...plain, score: 3, rejected: false }, ["rejected"]],
  [{ data: { ...plain, tag: "x" } }, ["data.tag"]],
  [{ messages: [user("q"), { ...assistant("a"), toxic: false }] }, ["messages[-1].toxic"]],
  [{ prompt: "q", answers: [{ answer: "a", by: "x" }] }, ["answers[].by"]],
])("the rest of %j is named, with no question", async (row, unused) => {
  expect(await load([row, row])).toMatchObject({ examples: [{ response: "a" }, { response: "a" }], unused });
});

test("three texts under unknown names can be compared by a winner column", async () => {
  const dataset = await answering([{ prompt: "q", A: "b", B: "c", C: "a", winner: "C" }], "Pairs: each two");
  expect(printed(dataset)).toEqual([pair, { ...pair, rejected: "c" }]);
});

test("a column is either read or named as unused", async () => {
  const names = ["id", "model", "source", "notes", "created_date", "system", "tags"];
  const property = fc.asyncProperty(fc.subarray(names), async (extras) => {
    const { unused } = await load([{ ...pair, ...Object.fromEntries(extras.map((name) => [name, "x"])) }]);
    expect(unused).toEqual(extras.filter((name) => name !== "system"));
  });
  await fc.assert(property, { ...SEEDED, numRuns: 30 });
});

test("every one of many columns is an answer", async () => {
  const criteria = [..."abcdefghijklmnopqrst"].map((letter) => `wit ${letter}${letter}`);
  const { question } = await detect([{ ...plain, ...Object.fromEntries(criteria.map((name) => [name, 1])) }]);
  expect([...question.choices, ...question.others].map(({ label }) => label)).toEqual(
    expect.arrayContaining(criteria),
  );
});

test("a second response raises no question where only prompts are wanted", async () => {
  const row = { problem: "q", solution: "b", answer: "a" };
  expect((await detect([row])).question.text).toContain("response");
  expect((await load([row], undefined, { labelsOptional: true, promptsOnly: true })).examples).toMatchObject([
    { prompt: q },
  ]);
});

describe("a text that looks like a conversation", () => {
  const dialogue = "Human: hi\n\nAssistant: hello\n\nHuman: bye";

  test("stays a response's text", async () => {
    for (const response of [dialogue, `${dialogue}\n\nAssistant: bye`])
      expect(await examplesOf([{ prompt: "q", response }])).toEqual([{ prompt: q, response }]);
    const response = JSON.stringify(chat.with(0, user("other")));
    expect((await examplesOf([plain, plain, { prompt: "q", response }]))[2]).toEqual({ prompt: q, response });
    expect(await examplesOf([{ ...pair, prompt: "q", chosen: dialogue }])).toEqual([
      { ...pair, chosen: dialogue },
    ]);
  });

  test("stays a prompt's text among plain prompts", async () => {
    expect((await examplesOf([plain, plain, { ...plain, prompt: dialogue }]))[2].prompt).toEqual([
      user(dialogue),
    ]);
  });

  test("is the conversation if the prompt is asked in it", async () => {
    const response = "Human: q\n\nAssistant: a";
    expect((await examplesOf([plain, plain, { prompt: "q", response }]))[2]).toEqual({
      prompt: q,
      response: "a",
    });
  });
});

describe("a turn of weight 0", () => {
  const muted = { ...assistant("no"), weight: 0 };

  test("is no demonstration's response", async () => {
    const dataset = await load([
      { messages: [...chat, user("again"), muted] },
      { messages: [user("q"), muted, user("again"), assistant("a")] },
      { messages: [user("q"), { ...assistant("no"), train: false }] },
    ]);
    expect(printed(dataset)).toEqual([
      { prompt: q, response: "a" },
      { prompt: [user("q"), muted, user("again")], response: "a" },
    ]);
    expect(errorsOf(dataset)).toEqual([[3, expect.stringContaining("has weight 0")]]);
  });

  test("can still be scored", async () => {
    const { examples } = await load([{ messages: [user("q"), muted] }], undefined, { labelsOptional: true });
    expect(examples).toMatchObject([{ response: "no" }]);
  });
});

test("a text part may keep its text under value, but an image's value is no text", async () => {
  const rows = ["text", "image", "input_text"].map((type) => ({
    messages: [user([{ type, value: "q" }]), assistant({ type: "text", text: "a" })],
  }));
  const dataset = await load(rows);
  expect(printed(dataset)).toEqual(Array(2).fill({ prompt: q, response: "a" }));
  expect(errorsOf(dataset)).toEqual([[2, expect.stringContaining("other than text")]]);
});
