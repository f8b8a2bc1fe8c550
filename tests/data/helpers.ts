import { readFileSync } from "node:fs";
import { buildDataset } from "../../src/data/dataset.ts";
import { detectMapping } from "../../src/data/detect.ts";
import { formatMapping, parseMappingText } from "../../src/data/mapping-text.ts";
import { readTable } from "../../src/data/read-table.ts";

export const SEEDED = { seed: 42, numRuns: 150 };

export const file = (content, name = "data") => ({ name, blob: new Blob([content]) });
export const fixturePath = (name) => new URL(`../fixtures/data/${name}`, import.meta.url);
export const fixture = (name) => file(readFileSync(fixturePath(name)), name);
export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
export const parseLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
export const expectedLines = (name) => parseLines(readFileSync(fixturePath(name), "utf8"));

export const user = (content) => ({ role: "user", content });
export const assistant = (content) => ({ role: "assistant", content });
export const system = (content) => ({ role: "system", content });

/** From a file, its content, or an array of rows. */
export function tableOf(input, given?) {
  if (input.blob) return readTable([input], { given });
  return readTable([Array.isArray(input) ? file(jsonLines(input), "data.jsonl") : file(input)], { given });
}

export async function detect(input, map?, options = {}) {
  const table = await tableOf(input, map && parseMappingText(map));
  return {
    table,
    ...detectMapping(table, { ...options, given: map && parseMappingText(map, table.columns) }),
  };
}

/** Loads a file after answering each question in turn, by the start of an answer's label, as --map would. */
export async function answering(input, ...answers) {
  let map;
  for (const answer of answers) {
    const { question } = await detect(input, map);
    const offered = question ? [...question.choices, ...question.others] : [];
    const found =
      offered.find(({ label }) => label === answer) ?? offered.find(({ label }) => label.startsWith(answer));
    if (!found) throw new Error(`"${answer}" is not among: ${offered.map(({ label }) => label).join("; ")}`);
    map = formatMapping(found.given);
  }
  return load(input, map);
}

export async function load(input, map?, options = {}) {
  const { table, mapping, question } = await detect(input, map, options);
  if (question) throw new Error(`Asked: ${question.text}`);
  return buildDataset(table, mapping, options);
}

/** As `merit data` prints them. */
export const printed = ({ examples }) => examples.map((example) => ({ ...example, kind: undefined }));
export const examplesOf = async (input, map?) => printed(await load(input, map));
export const errorsOf = ({ table, setAside }) =>
  setAside.map(({ row, reason }) => [table.rows[row].line, reason]);
