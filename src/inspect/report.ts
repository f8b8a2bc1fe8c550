// Everything that is known of a reward on a data set, as one record for JSON or a page.
import { placeOf } from "../data/columns.ts";
import { evaluateRows } from "./evaluate.ts";
import { sliceBy, sliceColumns } from "./slices.ts";
import type { EvaluateOptions, Report, ReportParts, Slicing } from "./types.ts";

const DEFAULT_SLICINGS = 4;

export async function buildReport(parts: ReportParts, options: EvaluateOptions = {}): Promise<Report> {
  const { rewardName, dataset, rows, subset, corrected, probes = [] } = parts;
  const { table, origins, examples, setAside } = dataset;
  const evaluation = await evaluateRows(examples, rows, options);
  const slicings: Slicing[] = [];
  for (const column of parts.columns ?? sliceColumns(dataset).slice(0, DEFAULT_SLICINGS))
    slicings.push(await sliceBy(dataset, rows, column, options));
  return {
    version: 1,
    reward: rewardName,
    files: table.files.map(({ name }) => name),
    subset,
    corrected,
    setAside: setAside.length,
    evaluation,
    mistakePlaces: evaluation.mistakes.map(({ example }) => placeOf(table.rows[origins[example].row])),
    slicings,
    probes,
  };
}
