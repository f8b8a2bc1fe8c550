// From a command's --data and --map to a data set. Every command reads data through here.
import { Option } from "commander";
import { MeritError } from "../core/errors.ts";
import type { Example } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import { buildDataset } from "../data/dataset.ts";
import { detectMapping } from "../data/detect.ts";
import { parseMappingText } from "../data/mapping-text.ts";
import { readTable } from "../data/read-table.ts";
import { encodingName } from "../data/readers/text.ts";
import type { DataFile, Dataset, DetectOptions } from "../data/types.ts";
import { openDataFiles } from "./data-files.ts";
import { describeDataset, describeMismatch, describeQuestion } from "./data-report.ts";
import { say } from "./terminal.ts";

export interface DataInputOptions extends JobOptions, Omit<DetectOptions, "given"> {
  /** The text of --map. */
  map?: string;
  encoding?: string;
  /** What the command needs, such as pairs for a pairwise objective. `kind=` in --map comes first. */
  kind?: Example["kind"];
  /** Return a data set even if every row was set aside. */
  allowEmpty?: boolean;
}

export function mapOption(): Option {
  return new Option("--map <mapping>", "name columns, as in prompt=question,response=answer,value=score");
}

export function encodingOption(): Option {
  return new Option(
    "--encoding <name>",
    "of text data files, such as windows-1252; detected unless given",
  ).argParser(encodingName);
}

export function noExamples(): MeritError {
  return new MeritError("Every row was set aside. If the columns were misread, name them with --map.");
}

/**
 * Reads files, URLs and Hub ids, and writes what it found to stderr. An ambiguous file is a MeritError that
 * asks the question and lists the --map of each answer. `outcomes` has every row in order.
 */
export async function loadData(sources: readonly string[], options: DataInputOptions = {}): Promise<Dataset> {
  const { map, encoding, kind, labelsOptional, promptsOnly } = options;
  // Once without the columns, so that a slip in --map is reported before any download.
  const early = map ? parseMappingText(map) : {};
  const files: DataFile[] = [];
  for (const source of sources) files.push(...(await openDataFiles(source, options)));
  const table = await readTable(
    files.map((file) => ({ ...file, encoding })),
    { ...options, given: early },
  );
  const given = { kind, ...(map ? parseMappingText(map, table.columns) : {}) };
  const { shape, mapping, question } = detectMapping(table, { given, labelsOptional, promptsOnly });
  if (question) {
    const mismatch = kind && !map ? describeMismatch(kind, detectMapping(table, { labelsOptional })) : [];
    throw new MeritError([...mismatch, describeQuestion(question, table)].join(" "));
  }
  const dataset = await buildDataset(table, mapping, options);
  say(describeDataset(dataset, shape).join("\n"));
  if (dataset.examples.length === 0 && !options.allowEmpty) throw noExamples();
  return dataset;
}
