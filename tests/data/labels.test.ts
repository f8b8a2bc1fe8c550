import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { buildDataset } from "../../src/data/dataset.ts";
import { detectMapping } from "../../src/data/detect.ts";
import { readTable } from "../../src/data/read-table.ts";
import { answering, detect, errorsOf, file, load, SEEDED } from "./helpers.ts";

const rowsOf = (labels, name = "rating") =>
  labels.map((label) => ({ prompt: "q", response: "a", [name]: label }));
const valuesOf = ({ examples }) => examples.map(({ value }) => value);

test.each([
  [
    ["80%", "12,5 %", "100 percent"],
    [80, 12.5, 100],
  ],
  [
    ["4/5", "2.5 / 5", "3 out of 5", 1],
    [4, 2.5, 3, 1],
  ],
  [
    ["5 - Excellent", "1 (poor)", "2: weak", "3. OK", "Good (4)", "-1 = harmful"],
    [5, 1, 2, 3, 4, -1],
  ],
  [
    ["4 stars", "1 star", "★★★☆☆", "⭐️⭐️"],
    [4, 1, 3, 2],
  ],
  [
    ["Score: 7", "[[9]]"],
    [7, 9],
  ],
  [
    ["👍", "👎🏽", "Thumbs up", "thumbsDown", "LIKE", "dislike", "not helpful"],
    [1, 0, 1, 0, 1, 0, 0],
  ],
  [
    ["Y", "n", "✅", "negative"],
    [1, 0, 1, 0],
  ],
])("labels typed as %j are %j", async (labels, values) => {
  expect(valuesOf(await load(rowsOf(labels)))).toEqual(values);
});

test("a decoration never changes a number", async () => {
  const forms = [
    (n) => `${n}%`,
    (n) => `${n}/100`,
    (n) => `${n} - fine`,
    (n) => `Fine (${n})`,
    (n) => ` ${n} points `,
  ];
  const numbers = fc.array(
    fc.integer({ min: 0, max: 1000 }).map((n) => n / 10),
    { minLength: 1 },
  );
  const property = fc.asyncProperty(numbers, fc.constantFrom(...forms), async (values, form) => {
    expect(valuesOf(await load(rowsOf(values.map(form))))).toEqual(values);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 40 });
});

test.each([
  [["80%", "35%", 0.5], 3],
  [[0.8, "35%", 0.5], 2],
  [["4/5", "9/10", "3/5"], 2],
])("of %j, the label on another scale is set aside", async (labels, line) => {
  expect(errorsOf(await load(rowsOf(labels)))).toEqual([[line, expect.stringContaining("not on the scale")]]);
});

test("thumbs are the label under any name, but never displace a score", async () => {
  const thumbs = rowsOf(["thumbs_down", "thumbs_up"], "what they pressed");
  expect(valuesOf(await load(thumbs))).toEqual([0, 1]);
  expect(valuesOf(await load(thumbs.map((row) => ({ ...row, score: 7 }))))).toEqual([7, 7]);
});

describe("words without numbers", () => {
  test("are offered in the order of their scale", async () => {
    expect(valuesOf(await answering(rowsOf(["Good", "poor", "Excellent", "good"]), "poor is 1"))).toEqual([
      2, 1, 3, 2,
    ]);
    const agreed = rowsOf(["Agree", "Strongly disagree", "Neutral"], "It was clear");
    expect(valuesOf(await answering(agreed, "It was clear", "Strongly disagree is 1"))).toEqual([3, 1, 2]);
  });

  test("are offered both ways if there are two", async () => {
    const rows = rowsOf(["keep", "drop"], "verdict");
    expect(valuesOf(await answering(rows, "verdict", "drop is 0"))).toEqual([1, 0]);
    expect(valuesOf(await answering(rows, "verdict", "keep is 0"))).toEqual([0, 1]);
  });

  test("can be given any", async () => {
    const rows = rowsOf(["meh", "Wow!", "ugh"]);
    expect((await detect(rows, "value=rating")).question.text).toContain("labels=meh:1+Wow!:2+ugh:3");
    expect(valuesOf(await load(rows, "value=rating,labels=ugh:-1+meh:0.5+wow:3"))).toEqual([0.5, 3, -1]);
    await expect(load(rows, "labels=meh")).rejects.toThrow("Write WORD:NUMBER");
  });
});

test("a rating that was discarded is no label", async () => {
  const reviews = [
    { rating: 4, status: "submitted" },
    { rating: 1, status: "discarded" },
  ];
  const dataset = await load([{ prompt: "q", response: "a", reviews }]);
  expect([valuesOf(dataset), errorsOf(dataset)]).toEqual([
    [4],
    [[1, expect.stringContaining("was discarded")]],
  ]);
});

describe("the decimal mark", () => {
  const table = (separator, ...scores) =>
    file(
      [["prompt", "response", "score"], ...scores.map((score) => ["q", "a", score])]
        .map((cells) => cells.join(separator))
        .join("\n"),
    );
  const read = async (files, given = {}) => {
    const whole = await readTable(files);
    const { mapping, question } = detectMapping(whole, { given });
    return question ? "asks" : valuesOf(await buildDataset(whole, mapping));
  };

  test("is each file's own", async () => {
    expect(await read([table(";", "1,250", "2,5"), table(",", "1.250", "2.5")])).toEqual([
      1.25, 2.5, 1.25, 2.5,
    ]);
    expect(await read([table(";", "1.250,5"), table(",", "1.250")])).toEqual([1250.5, 1.25]);
  });

  test("that the user gives is for the files in doubt", async () => {
    const files = [table(";", "1,250"), table(",", "1.250")];
    expect(await read(files)).toBe("asks");
    expect(await read(files, { decimal: "," })).toEqual([1.25, 1.25]);
    expect(await read([table(";", "1.250")], { decimal: "," })).toEqual([1250]);
  });

  test("of one shard holds for another", async () => {
    expect(await read([table(";", "2,5"), table(";", "1,250")])).toEqual([2.5, 1.25]);
  });
});
