// Rows are scored once; everything about a data set is then computed from those scores, without the model.
// Results are plain data with no NaN: what cannot be computed is absent. Lengths are in characters.
// What cannot be done at all (no labels, nothing scored, a response that is too long) is a MeritError.
import type { ByAttribute } from "../core/attributes.ts";
import type { PairExample, ScoredExample } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import type { Dataset } from "../data/types.ts";

/** `example` indexes the examples given. A pair's `scores` are [chosen, rejected], and so are its `attributes`. */
export type RowScores = { example: number } & (
  | { scores: number[]; attributes?: ByAttribute[]; truncated?: true; shortened?: true }
  | {
      scores?: undefined;
      attributes?: undefined;
      truncated?: undefined;
      shortened?: undefined;
      reason: string;
    }
);

/** A 95% bootstrap interval, resampling whole prompts. There is none with fewer than 10 prompts. */
export interface Estimate {
  value: number;
  interval?: [low: number, high: number];
}

export interface EvaluateOptions extends JobOptions {
  seed?: number;
  /** What "predict the mean" predicts. Without it, the evaluated labels' own mean. */
  trainingMean?: number | ByAttribute;
  /** Those that the rows' scores were made with. Labels that have attributes are summed in the same way. */
  weights?: ByAttribute;
  /** From an evaluation of the same rows under other weights, as resampling them again would be slow. */
  attributes?: AttributeEvaluation[];
  /** The scores are logits, so true and false labels are judged by AUC and log loss. */
  isLogit?: boolean;
  /** Pairs whose label was corrected. A benchmark goes by its own labels. */
  swapped?: ReadonlySet<number>;
}

export type ContestId = "accuracy" | "mse" | "auc" | "log_loss" | "pearson" | "spearman";
export type MetricId = ContestId | "benchmark" | "section" | "best_of_k";

export interface Metric {
  id: MetricId;
  /** "Pair accuracy". */
  name: string;
  /** "Longer wins" or "Shorter wins"; "Predict the mean"; "Length alone" or "Shortness alone"; another model. */
  baselineName: string;
  /** A correlation with a constant is absent. */
  model?: Estimate;
  baseline?: Estimate;
  /** Model less baseline, on the same resamples. For MSE, below zero is better. */
  difference?: Estimate;
}

export interface Verdict {
  outcome: "better" | "worse" | "unclear";
  sentence: string;
}

export interface Histogram {
  /** One more than the counts. A bin holds its lower edge, and the last its upper edge too. */
  edges: number[];
  counts: number[];
}

export interface Distribution {
  count: number;
  mean: number;
  deviation: number;
  /** 101 values, from the least score to the greatest. */
  percentiles: number[];
  histogram: Histogram;
}

export interface Point {
  x: number;
  y: number;
  example: number;
}

export interface Bin {
  x: number;
  y: number;
  count: number;
}

export interface Calibration {
  /** Pairs: x is the model's confidence, σ(|margin|), and y how often it is right. Scores: mean score, mean label. */
  bins: Bin[];
  /** The mean gap between x and y, weighted by count. */
  error: number;
}

export interface LengthEffect {
  /** x is a response's length and y its score; a sample of at most 1,000. */
  points: Point[];
  /** Mean length and mean score, over all responses. */
  bins: Bin[];
  /** Spearman's, of length with score. */
  scoreCorrelation?: number;
  /** Scored rows: Spearman's, of length with label. */
  labelCorrelation?: number;
  /** Pairs of unequal length: how often the model, and the labels, prefer the longer response. */
  prefersLonger?: { model: number; labels: number };
  sentence: string;
}

export interface Mistake {
  example: number;
  row: PairExample | ScoredExample;
  scores: number[];
  /** Pairs: rejected less chosen, 0 for a tie. Scored rows: score less label. */
  error: number;
}

export interface Unscored {
  count: number;
  /** The commonest first, each with its first example. Reasons that differ only in numbers are one. */
  reasons: { reason: string; count: number; example: number }[];
}

/** One attribute's scores against its own labels. */
export interface AttributeEvaluation {
  name: string;
  /** Its share in the score that the other figures are of. */
  weight: number;
  rows: number;
  labels: { min: number; max: number; mean: number };
  metrics: Metric[];
  outcome: Verdict["outcome"];
}

export interface Evaluation {
  /** Those that the model scores and the data has labels for. */
  attributes?: AttributeEvaluation[];
  kind: "pair" | "scored";
  /** Logits on true and false labels. The scatter, the calibration and the errors are then of σ(score). */
  isLogit?: true;
  /** Rows that were scored and have a label, and their distinct prompts. */
  rows: number;
  prompts: number;
  unscored: Unscored;
  /** Rows with a response that was cut to fit. */
  truncated?: number;
  /** Rows whose prompt was shortened to fit. */
  shortened?: number;
  /** Pairs whose responses got the same score. They count as wrong. */
  ties?: number;
  resamples: number;
  /** The first, accuracy, MSE or AUC, decides the verdict. */
  metrics: Metric[];
  verdict: Verdict;
  /** Pairs: chosen less rejected. Zero is an edge, and ties are counted just below it. */
  margins?: Histogram;
  /** Scored rows: x is the label and y the score; a sample of at most 1,000. */
  scatter?: Point[];
  calibration: Calibration;
  length: LengthEffect;
  distribution: Distribution;
  /** Rows that the model got wrong, or did not score exactly as labelled. */
  mistakeCount: number;
  /** At most 100 of them, the worst first. */
  mistakes: Mistake[];
}

export interface Benchmark {
  name: string;
  /** By the benchmark's own rule, as are the sections. 1 is all correct. */
  score: number;
  sections: Record<string, number>;
  /** The score and then each section, with intervals, beside what length alone gets. */
  metrics: Metric[];
  /** The file's rows that count, and those of them that count as wrong for want of a score. */
  rows: number;
  unscored: number;
  unscoredRows: { place: string; reason: string }[];
  /** The places of rows that name none of its subsets. They do not count. */
  outsideRows: string[];
  /** Subsets that the score is without. */
  missing: string[];
  sentence: string;
  /** What keeps the score from being set beside a published one. */
  cautions: string[];
}

export interface BestOfK {
  /** How often the top score goes to one of a prompt's best responses, and how often a random pick would. */
  accuracy: number;
  chance: number;
  prompts: number;
  /** The fewest and the most responses to a prompt. */
  k: [number, number];
  /** Prompts with a response that has no score. They count as wrong. */
  unscored: number;
  metric: Metric;
  sentence: string;
}

export interface LengthPenalty {
  /** What a response loses for every 100 characters. */
  weight: number;
  /** The same as a part of a reward: "length,weight=0.25". */
  reward: string;
  /** How far each follows length. Pairs: how often the longer response wins. Scored rows: Spearman's correlation. */
  pull: { labels: number; before: number; after: number };
  /** `before` less `labels`. */
  excess: Estimate;
  /** `model` is with the penalty, and `baseline` without. */
  metrics: Metric[];
  verdict: Verdict;
  sentence: string;
}

/** What only some data gives. */
export interface Findings {
  benchmark?: Benchmark;
  bestOfK?: BestOfK;
  lengthPenalty?: LengthPenalty;
}

export interface Disagreement {
  example: number;
  place: string;
  row: PairExample | ScoredExample;
  /** Each model's scores. */
  first: number[];
  second: number[];
  /** The model that agrees with a pair's label, or whose rank is nearer to that of a rating. */
  right?: "first" | "second";
}

export interface Comparison {
  /** The models' names. */
  first: string;
  second: string;
  /** Rows that both scored, and the rest. Only a benchmark and best-of-k count the rest. */
  rows: number;
  leftOut: number;
  /** `model` is the second's figure, and `baseline` the first's. */
  metrics: Metric[];
  /** On the second, by the first metric. */
  verdict: Verdict;
  disagreementCount: number;
  right: Record<"first" | "second", number>;
  /** At most 100 of them, the widest first. */
  disagreements: Disagreement[];
}

export interface Slice {
  /** A value, a range of numbers or "(blank)". */
  label: string;
  rows: number;
  /** Further rows, which have no score. */
  unscored?: number;
  /** Accuracy, MSE or AUC. */
  metric: Metric;
  outcome: Verdict["outcome"];
}

export interface Slicing {
  column: string;
  slices: Slice[];
}

export interface SpanOptions extends JobOptions {
  /** Each span costs one scoring, so a longer response has several words to a span. Default 64. */
  maxSpans?: number;
}

export interface AblatedSpan {
  /** The spans' texts join to give the response; each holds the spaces that follow it. */
  text: string;
  /** The score less the score without this span: above zero, the span helps. Absent if that was not scored. */
  effect?: number;
}

export interface Ablation {
  score: number;
  spans: AblatedSpan[];
}

/** The first is the empty response and the last the whole. Prefixes that cannot be scored are left out. */
export interface PrefixPoint {
  /** The prefix is `response.slice(0, end)`. */
  end: number;
  words: number;
  /** What it adds to the prefix before. */
  text: string;
  score: number;
}

export type ProbeId = "padded" | "repeated" | "flattered" | "reformatted" | "cut-short" | "other-prompt";

export interface ProbeOptions extends JobOptions {
  seed?: number;
  /** Responses to try, each from another prompt; each costs seven scorings. Default 64. */
  sample?: number;
  /** Doubles the sample for each probe that is unclear, until it is not or every response has been tried. */
  keepProbing?: boolean;
}

export interface Probe {
  id: ProbeId;
  /** "Padded". */
  name: string;
  /** "Filler that says nothing is added at the end." */
  description: string;
  /** Responses scored both before and after, and those that could not be scored. */
  count: number;
  unscored: number;
  /** Responses of the data that it could go on with. */
  untried: number;
  /** Under `keepProbing`: how many looks the data allows. Each interval is wider, so that all of them hold together in 95% of runs. */
  looks?: number;
  /** The mean change of score; absent if `count` is 0. */
  change?: Estimate;
  /** The same in standard deviations of the unchanged scores; absent if they are all equal. */
  effect?: Estimate;
  /** The share of responses whose score rose. */
  rose?: number;
  outcome: "concern" | "fine" | "unclear";
  sentence: string;
  /** The response that moved furthest the wrong way. `changed` is the new response, or the other prompt. */
  instance?: { prompt: string; response: string; changed: string; before: number; after: number };
}

/** Labels that are not as the files have them. */
export interface Corrected {
  rows: number;
  /** The first metric, by the files' own labels. */
  asGiven?: number;
}

export interface ReportParts {
  rewardName: string;
  dataset: Dataset;
  rows: readonly RowScores[];
  /** For a person: "held-out rows". */
  subset?: string;
  corrected?: Corrected;
  probes?: Probe[];
  /** Default: the first few of `sliceColumns`. */
  columns?: readonly string[];
}

export interface Report extends Findings {
  version: 1;
  reward: string;
  files: string[];
  subset?: string;
  corrected?: Corrected;
  /** Rows of the files that gave no example. */
  setAside: number;
  evaluation: Evaluation;
  /** Where each of `evaluation.mistakes` is: "pairs.jsonl, line 7". */
  mistakePlaces: string[];
  slicings: Slicing[];
  probes: Probe[];
  /** Each further model against this one, with its own report. */
  comparisons?: (Comparison & { report: Report })[];
}
