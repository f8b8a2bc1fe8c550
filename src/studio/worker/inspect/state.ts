// What the page is told of an evaluation, and which rows it can be of. The page and the worker both read this.
import type {
  Corrected,
  Distribution,
  Evaluation,
  PairExample,
  Probe,
  ScoredExample,
} from "../../../toolkit.ts";
import type { Choices } from "../choices.ts";

export type RowSource = "held-out" | "train" | "all" | "file";

/** A row whose label can be corrected. */
export interface LabelledRow {
  /** As its file has it. */
  original: PairExample | ScoredExample;
  key: number;
  place: string;
  /** Under the Data panel's split, at the time of the evaluation. */
  isHeldOut: boolean;
}

export interface Inspection {
  rewardId: string;
  source: RowSource;
  rows: number;
  /** Those whose prompt the adapter was trained on here. */
  seenRows: number;
  corrected?: Corrected;
  unscored: number;
  setAside: number;
  distribution: Distribution;
  /** Absent where the rows have no labels. */
  evaluation?: Evaluation;
  /** One for each of `evaluation.mistakes`. */
  mistakeRows: LabelledRow[];
  suggestedColumns: string[];
  columns: string[];
  probes?: Probe[];
}

interface Holdings {
  data?: { read?: { kind: string; examples: number; train: number; validation: number } };
  sideFiles: { rows?: object };
  choices: Choices;
}

export function rowSourcesOf({ data, sideFiles }: Omit<Holdings, "choices">): RowSource[] {
  const read = data?.read?.kind === "prompt" ? undefined : data?.read;
  const held = {
    "held-out": read?.validation,
    // Otherwise they are all the rows.
    train: read && read.train < read.examples,
    all: read?.examples,
    file: sideFiles.rows,
  };
  return (Object.keys(held) as RowSource[]).filter((source) => held[source]);
}

export function rowSourceOf(state: Holdings): RowSource | undefined {
  const sources = rowSourcesOf(state);
  return sources.find((source) => source === state.choices.rows) ?? sources[0];
}
