// From files, URLs, Hub ids or rows in memory to examples.
import { z } from "zod";
import { DataError } from "../core/errors.ts";
import type { Example } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import { buildDataset } from "../data/dataset.ts";
import { describeDataset, describeMismatch, describeQuestion } from "../data/describe.ts";
import { detectMapping, ratedInstead } from "../data/detect.ts";
import { parseMappingText } from "../data/mapping-text.ts";
import { readTable } from "../data/read-table.ts";
import { withSoftLabels } from "../data/soft-labels.ts";
import type { DataFile, Dataset, DetectOptions, Mapping, Question, Table } from "../data/types.ts";
import { checkOptions, JOB, RUNTIME } from "./arguments.ts";
import { runtimeOf, type UsesRuntime } from "./runtime.ts";

/** A path, a URL, a Hub id (owner/name[/subset][:split]) or a File; several of those; or the rows themselves. */
export type DataSource = string | Blob | readonly (string | Blob)[] | readonly object[];

export interface DatasetOptions extends UsesRuntime, JobOptions, Omit<DetectOptions, "given"> {
  /** Names columns, as in "prompt=question,response=answer,value=score". */
  map?: string;
  /** Of text files, such as "windows-1252". It is detected unless given. */
  encoding?: string;
  /** The kind of row that is needed. `kind=` in `map` comes first. */
  kind?: Example["kind"];
  /** Gives a data set even if every row was set aside. */
  allowEmpty?: boolean;
}

const OPTIONS = {
  ...{ ...RUNTIME, ...JOB, map: z.string(), encoding: z.string() },
  kind: z.enum(["scored", "pair", "demonstration", "prompt"]),
  ...{ allowEmpty: z.boolean(), labelsOptional: z.boolean(), promptsOnly: z.boolean() },
};

/** The columns can be read in several ways. The message lists the `map` for each answer. */
export class AmbiguousDataError extends DataError {
  override name = "AmbiguousDataError";
  readonly question: Question;

  constructor(message: string, question: Question) {
    super(message);
    this.question = question;
  }
}

export function noExamples(): DataError {
  return new DataError("Every row was set aside. If the columns were misread, name them with --map.");
}

async function filesOf(source: DataSource, options: DatasetOptions): Promise<DataFile[]> {
  const {
    platform,
    options: { endpoint, token },
  } = runtimeOf(options);
  if (typeof source !== "string" && !(source instanceof Blob) && !Array.isArray(source))
    throw new DataError(
      "Give the data as a path, a URL as text, a Hub id, a File, or a list of those or of rows.",
    );
  const parts: unknown[] = [source].flat();
  if (parts.some((part) => typeof part !== "string" && !(part instanceof Blob)))
    return [{ name: "rows", blob: new Blob(parts.map((row) => `${JSON.stringify(row)}\n`)) }];
  const files: DataFile[] = [];
  for (const part of parts as (string | File)[]) {
    if (typeof part !== "string") files.push({ name: part.name ?? "data", blob: part });
    else files.push(...(await platform.openData(part, { endpoint, token }, options)));
  }
  return files;
}

/** Rows that cannot be used are listed in `setAside`, and columns that are not used in `unused`. */
export async function loadDataset(source: DataSource, options: DatasetOptions = {}): Promise<Dataset> {
  checkOptions(options, OPTIONS);
  return datasetOf(await loadTable(source, options), options);
}

export interface MappedTable {
  table: Table;
  /** What `map` says of its columns. */
  mapped: Partial<Mapping>;
}

export async function loadTable(source: DataSource, options: DatasetOptions): Promise<MappedTable> {
  const { map, encoding } = options;
  // Once without the columns, so that a slip in the mapping is reported before any download.
  const early = map ? parseMappingText(map) : {};
  const files = (await filesOf(source, options)).map((file) => ({ ...file, encoding }));
  const table = await readTable(files, { ...options, given: early });
  return { table, mapped: map ? parseMappingText(map, table.columns) : {} };
}

/** Under `orRated`, rated responses will do for pairs. Under `keepsTies`, ties are not said to be set aside. */
export async function datasetOf(
  { table, mapped }: MappedTable,
  options: DatasetOptions,
  { orRated = false, keepsTies = false } = {},
): Promise<Dataset> {
  const { map, kind, labelsOptional, promptsOnly } = options;
  const asked = detectMapping(table, { given: { kind, ...mapped }, labelsOptional, promptsOnly });
  const rated = orRated ? ratedInstead(table, mapped, asked) : undefined;
  const { shape, mapping, question } = rated ?? asked;
  if (question) {
    const mismatch =
      kind && !map && !rated ? describeMismatch(kind, detectMapping(table, { labelsOptional })) : [];
    throw new AmbiguousDataError([...mismatch, describeQuestion(question, table)].join(" "), question);
  }
  const dataset = await buildDataset(table, mapping, options);
  const { examples, setAside } = keepsTies ? withSoftLabels(dataset) : dataset;
  const level = setAside.length > 0 ? "warn" : "info";
  runtimeOf(options).logger[level](
    describeDataset({ ...dataset, examples, setAside }, shape, labelsOptional).join("\n"),
  );
  if (examples.length === 0 && !options.allowEmpty) throw noExamples();
  return dataset;
}
