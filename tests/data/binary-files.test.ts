import { readFileSync } from "node:fs";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { expect, test } from "vitest";
import { placeOf } from "../../src/data/columns.ts";
import { detect, expectedLines, errorsOf, file, fixture, fixturePath, load, tableOf } from "./helpers.ts";

test.each(["snappy", "zstd", "gzip", "brotli", "lz4", "none"])(
  "Parquet (%s) reads as pyarrow reads it",
  async (codec) => {
    const { rows } = await tableOf(fixture(`nested-${codec}.parquet`));
    expect(rows.map(({ fields }) => fields)).toStrictEqual(expectedLines("nested.expected.jsonl"));
    expect(placeOf(rows[23])).toBe(`nested-${codec}.parquet, row 24`);
  },
);

test("nested Parquet fields are columns", async () => {
  const { columns } = await tableOf(fixture("nested-snappy.parquet"));
  const types = Object.fromEntries(columns.map(({ path, type }) => [path, type]));
  expect(types).toMatchObject({
    prompt: "messages",
    good: "boolean",
    "meta.source": "text",
    "meta.judge.votes[]": "number",
  });
});

test.each(["nested-snappy.parquet", "scored.xlsx"])("%s is refused when cut off", async (name) => {
  const cut = file(readFileSync(fixturePath(name)).subarray(0, -100), name);
  await expect(tableOf(cut)).rejects.toThrow(`${name} cannot be read as`);
});

test("a damaged Parquet page header is refused, where hyparquet alone never returns", async () => {
  const bytes = readFileSync(fixturePath("nested-snappy.parquet"));
  bytes[350] = 0;
  await expect(tableOf(bytes)).rejects.toThrow("a page header is incomplete");
});

test("a workbook's rows keep their numbers, and a sheet of notes is left out by name", async () => {
  const { rows, files } = await tableOf(fixture("scored.xlsx"));
  expect(rows.map(({ line }) => line)).toEqual([4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16]);
  expect(files[0].notes).toEqual([
    "1 row above the table skipped",
    'left out "Read me", with no known column',
  ]);
});

test("two sheets of data get a question; empty and error cells are no labels", async () => {
  const { question } = await detect(fixture("two-sheets.xlsx"));
  expect(question.choices.map(({ mapping }) => mapping.parts)).toEqual([
    ["Train"],
    ["Faulty"],
    ["Train", "Faulty"],
  ]);
  const dataset = await load(fixture("two-sheets.xlsx"), "parts=Faulty");
  expect(dataset.examples).toMatchObject([
    { response: "", value: 0 },
    { response: "42", value: 1.5 },
  ]);
  expect(errorsOf(dataset).slice(2)).toEqual([2, 3].map((row) => [row, 'no label in "score"']));
  expect(placeOf(dataset.table.rows[2])).toBe("two-sheets.xlsx (Faulty), row 2");
});

test("a stray cell in a sheet's far corner is refused, not padded out to", async () => {
  const parts = unzipSync(readFileSync(fixturePath("scored.xlsx")));
  const corner = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>';
  const path = "xl/worksheets/sheet2.xml";
  parts[path] = strToU8(strFromU8(parts[path]).replace("</sheetData>", corner));
  await expect(tableOf(zipSync(parts))).rejects.toThrow("30,000,000 cells");
});

test("a zip archive that is no workbook says so", async () => {
  await expect(tableOf(zipSync({ "data.csv": strToU8("prompt\nhi") }))).rejects.toThrow(
    "not an .xlsx workbook",
  );
});
