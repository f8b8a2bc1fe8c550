import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { FAMILIES } from "../../src/architectures/index.ts";

const SOURCE = join(import.meta.dirname, "../../src");
const names = FAMILIES.map(({ name }) => name).join("|");
/** A family's name as a string or a key, or a test of `config.family`. A copy of a config.json may state its type. */
const KNOWS_A_FAMILY = new RegExp(
  `(?<!model_type: )["'](${names})["']|[{,]\\s*(${names}):|\\bconfig\\??\\.family\\s*([!=]==|\\])`,
);

test.each([
  'if (family === "bert")',
  "{ llama: decoder }",
  "config.family !== wanted",
  "NAMES[config.family]",
])("%s would be found", (code) => expect(code).toMatch(KNOWS_A_FAMILY));

test("no file outside src/architectures tells one family from another", () => {
  const files = readdirSync(SOURCE, { recursive: true }).filter(
    (path) => /\.tsx?$/.test(path) && !path.startsWith("architectures"),
  );
  expect(files.length).toBeGreaterThan(100);
  expect(files.filter((path) => KNOWS_A_FAMILY.test(readFileSync(join(SOURCE, path), "utf8")))).toEqual([]);
});
