// "merit-studio/toolkit": the finer parts that the studio and the command are built from, such as the steps of reading
// data, stored runs and reports. They may change in any release. The engine itself is reached only through src/api/.
export { datasetOf, loadTable, noExamples } from "./api/dataset.ts";
export { featureReader } from "./api/features.ts";
export { openStoredRun, prepareResumedRun, resolverOf } from "./api/resumed-run.ts";
export { readsColumns, rewardModelsOf } from "./api/rewards/composed.ts";
export { REWARD_KINDS } from "./api/rewards/kinds/index.ts";
export { readParts } from "./api/rewards/part-spec.ts";
export { type RunResolver, targetOf } from "./api/rewards/reopen.ts";
export { openPolicyWeights, openScorer, type ScorerNames } from "./api/scorers.ts";
export { ALL_PRESETS, SETTING_NAMES, type SettingArgs, settingsFrom } from "./api/training-args.ts";
export { describeStep } from "./api/training-log.ts";
export { examplesFor, type NewRunInputs, type RunScorers, TrainingRun } from "./api/training-run.ts";
export {
  hasOwnHead,
  type ModelWeights,
  openWeights,
  recordedEncoding,
  type TextOptions,
  textOptionsOf,
  type WeightNames,
} from "./api/weights.ts";
export { parseConfig } from "./architectures/index.ts";
export type { ModelConfig } from "./architectures/types.ts";
export { Backend } from "./backends/backend.ts";
export { hasHardwareGpu, openBrowserBackend } from "./backends/browser.ts";
export type { OpenOptions } from "./backends/choose.ts";
export { BENCHMARK_SHAPES, benchmarkDevice, benchmarkSize } from "./bench/benchmark.ts";
export { SMOLLM2 } from "./bench/models.ts";
export { formatBenchmark } from "./bench/report.ts";
export { targetsOf } from "./bench/targets.ts";
export {
  attributeLabels,
  type ByAttribute,
  checkWeights,
  labelledBy,
  parseWeights,
  reweighted,
  weightsFor,
  weightsSchema,
} from "./core/attributes.ts";
export { describeDevice, type DeviceChoice, DEVICES, MOST_THREADS } from "./core/device.ts";
export { messageOf } from "./core/errors.ts";
export {
  type Columns,
  messageSchema,
  messageText,
  type PairExample,
  repliesOf,
  type Reply,
  replyOf,
  replySchema,
  replyText,
  responsesOf,
  type ScoredExample,
  turnsOf,
  withTools,
} from "./core/example.ts";
export { fileOfBlob, type FileStore, mapStore, type ReadableFile, subStore } from "./core/file-store.ts";
export {
  baseName,
  nameOfFiles,
  flagOf,
  formatBytes,
  formatCount,
  formatDuration,
  formatFixed,
  formatNumber,
  formatShare,
  shellQuoted,
} from "./core/format.ts";
export { ISOLATION_HEADERS } from "./core/isolation.ts";
export { takeTurns } from "./core/job.ts";
export { checkShape } from "./core/json.ts";
export { lengthBaseline, type LengthBaseline } from "./core/length.ts";
export { POLICY_PRESETS } from "./core/policy-presets.ts";
export { seededRandom } from "./core/random.ts";
export {
  parseSampling,
  SAMPLING_NAMES,
  samplingInfo,
  type SamplingName,
  samplingSchema,
  type SamplingSettings,
} from "./core/sampling-settings.ts";
export { wordIssue } from "./core/setting-errors.ts";
export {
  FIXED_BY_ADAPTER,
  isUsedBy,
  type ObjectiveName,
  parseSettings,
  POLICY_OBJECTIVES,
  PRESETS,
  REWARD_OBJECTIVES,
  type SettingInfo,
  settingInfo,
  type SettingName,
  type Settings,
  type SettingsInput,
  settingsSchema,
} from "./core/settings.ts";
export { auditDataset } from "./data/audit.ts";
export { lengthLead } from "./data/baseline.ts";
export { carryMapping, questionAboutAdded } from "./data/carry.ts";
export { partOfTable, placeOf } from "./data/columns.ts";
export { continues } from "./data/conversations.ts";
export { buildDataset } from "./data/dataset.ts";
export { describeAudit } from "./data/describe.ts";
export { detectMapping } from "./data/detect.ts";
export { exampleLine, examplesFile, setAsideFile } from "./data/export-rows.ts";
export { promptKey, textKey } from "./data/grouping.ts";
export { measureLengths } from "./data/lengths.ts";
export { learnsEveryTurn, parseMapping, WINNER_CODINGS } from "./data/mapping.ts";
export { RowError, turnOf } from "./data/messages.ts";
export { describePairing } from "./data/pairing.ts";
export { mustReadAgain, readTable } from "./data/read-table.ts";
export { encodingName } from "./data/readers/text.ts";
export { fetchDataFiles } from "./data/remote.ts";
export { withSoftLabels } from "./data/soft-labels.ts";
export { FULL_CREDIT } from "./data/sotopia.ts";
export { splitByPrompt } from "./data/split.ts";
export type {
  Answer,
  Audit,
  Column,
  Detection,
  FileSummary,
  Finding,
  Kept,
  Length,
  Mapping,
  Origin,
  Question,
  RemoteOptions,
  Row,
  SetAside,
  Split,
  Table,
  WinnerCoding,
} from "./data/types.ts";
export { ADAPTER_CONFIG, BUNDLED_BASE } from "./hub/adapter-format.ts";
export { readAdapter, readAdapterBase } from "./hub/adapter-reader.ts";
export { writeAdapter } from "./hub/adapter-writer.ts";
export { type ChatReader, createChatReader } from "./hub/chat-reader.ts";
export { openCheckpoint, WEIGHTS_FILE, WEIGHTS_INDEX } from "./hub/checkpoint.ts";
export { overrideEncoding, VERSION_1_READING } from "./hub/encoding.ts";
export { hubSource, isHubId } from "./hub/hub-source.ts";
export { describeStandIn, readJson } from "./hub/json-file.ts";
export { type CachedModel, listCachedModels, removeCachedModel } from "./hub/model-cache.ts";
export { isSameBase, type ModelFiles, openModel, templateInFile } from "./hub/model-files.ts";
export { inAnyLayer } from "./hub/projections.ts";
export { createPromptEncoder, readStopTokens } from "./hub/prompt-encoder.ts";
export { urlSource } from "./hub/sources.ts";
export { AT_MODEL_LIMIT, createExchangeEncoder, tokenTexts } from "./hub/text-encoder.ts";
export { isTooLong } from "./hub/truncate.ts";
export {
  type Adapter,
  type Encoding,
  type ExchangeEncoder,
  type ModelSource,
  type Quantization,
  quantizationOf,
  STARTER,
  type TokenSequence,
} from "./hub/types.ts";
export { ablateWords, rewardAlongPrefixes } from "./inspect/ablation.ts";
export { meanLabel } from "./inspect/attributes.ts";
export { BENCHMARK_RULES } from "./inspect/benchmark-rules.ts";
export { roundUp } from "./inspect/bins.ts";
export { DEFAULT_SEED } from "./inspect/bootstrap.ts";
export { compareRows, type Contender, distinctName } from "./inspect/compare.ts";
export { placeScore, scoreDistribution } from "./inspect/distribution.ts";
export { evaluateRows } from "./inspect/evaluate.ts";
export { outcomeOf } from "./inspect/metrics.ts";
export { DEFAULT_PROBE_SAMPLE, runProbes } from "./inspect/probes.ts";
export { buildReport, findingsOf, suggestedColumns } from "./inspect/report.ts";
export { renderReport } from "./inspect/report/page.ts";
export { scoreExchanges, scoreRows, truncating } from "./inspect/score-rows.ts";
export { scoresFile } from "./inspect/scores-file.ts";
export { allColumns, sliceBy } from "./inspect/slices.ts";
export type {
  AblatedSpan,
  Ablation,
  Comparison,
  Corrected,
  Distribution,
  Estimate,
  EvaluateOptions,
  Evaluation,
  Findings,
  Histogram,
  Metric,
  MetricId,
  Mistake,
  PrefixPoint,
  Probe,
  RowScores,
  Slicing,
  Verdict,
} from "./inspect/types.ts";
export {
  canKeepProbing,
  describeCorrected,
  describeCuts,
  describeDisagreements,
  describeLooks,
  describeMistakes,
  describeProbes,
  describeSliceRows,
  formatDifference,
  formatMetric,
  isShare,
  rowNoun,
} from "./inspect/wording.ts";
export type { Rival } from "./inspect/yardstick.ts";
export { disagrees, type Match, matchLabels } from "./label/agreement.ts";
export { Crediting, creditRubric, dimensionsOf, isRatingRubric } from "./label/episodes-judge.ts";
export { type EpisodeSet, episodesIn, mergeEpisodes, needEpisodes } from "./label/episodes-reader.ts";
export { creditedLines, episodeLines, parseEpisodeRow } from "./label/episodes-rows.ts";
export {
  attribute,
  type Attribution,
  combinedOf,
  combiner,
  creditedDimensions,
  type Episode,
  scoreIn,
  turnsToCredit,
} from "./label/episodes.ts";
export {
  awaitsLabels,
  itemNoun,
  itemsToLabel,
  labelsIn,
  type LabelTask,
  type Pool,
  poolOf,
  poolOfRows,
} from "./label/items.ts";
export { JUDGE_DEFAULTS, JudgeClient, type JudgeOptions } from "./label/judge-client.ts";
export { modelJudge } from "./label/judge.ts";
export {
  itemKey,
  type Label,
  type LabelItem,
  type Labeller,
  labelLine,
  parseLabel,
  type Winner,
  winnerFor,
} from "./label/label.ts";
export {
  describeLabeller,
  type ItemJudge,
  Judging,
  mismatchOf,
  type Unlabelled,
  unlabelledLine,
} from "./label/labelling.ts";
export { type KeyedLabel, Learner, type Learning } from "./label/learner.ts";
export {
  blind,
  HELD_OUT_SHARE,
  inRandomOrder,
  isHeldOut,
  keyed,
  MOST_PAIRS_OF_PROMPT,
  type QueuedItem,
} from "./label/queue.ts";
export { rewardJudge } from "./label/reward-judge.ts";
export { type Attribute, DEFAULT_RUBRICS, parseRubric, rubricFor, rubricOnlyFor } from "./label/rubric.ts";
export { describeLabels, summarizeLabels, type Tally } from "./label/summary.ts";
export { checkTensors } from "./model/base-model.ts";
export { mayNotFit, memoryWarning, weightBytes } from "./model/memory-plan.ts";
export { type BlobStore, memoryStore, opfsStore, sweepUnfinished } from "./platform/browser/blob-store.ts";
export { BROWSER } from "./platform/browser/platform.ts";
export { batchedScorer } from "./rewards/batched.ts";
export { COMBINES } from "./rewards/reward.ts";
export { SAMPLE_REWARD, SAMPLE_REWARD_ID } from "./rewards/sample-reward.ts";
export type { Which } from "./runs/checkpoints.ts";
export { parseCurves } from "./runs/curves.ts";
export { type ExportFiles, exportSize, zipExport } from "./runs/export-files.ts";
export { checkJobCarries } from "./runs/export-job.ts";
export { exportMerged } from "./runs/export-merged.ts";
export { RunInputs, type ScorerRole, slotOf } from "./runs/inputs.ts";
export {
  METRICS_FILE,
  RECORD_FILE,
  RUN_FILE_EXTENSION,
  RUN_FOLDER,
  SEEN_PROMPTS_FILE,
} from "./runs/layout.ts";
export type { RecordedPart, RunRecord } from "./runs/record.ts";
export { copyRun, findRun, packRun, unpackRun } from "./runs/run-file.ts";
export { savingError } from "./runs/saving-error.ts";
export { jsonLinesBytes } from "./runs/stored-json.ts";
export { type NewRun, type RunSummary, StoredRun } from "./runs/stored-run.ts";
export { bestCandidate, type BestOfNSampler, reranked } from "./sample/best-of.ts";
export {
  bestOfEach,
  type BulkSummary,
  demonstrationsOf,
  distinctPrompts,
  type Gain,
  pairsOf,
  summarize,
} from "./sample/bulk.ts";
export type { CurvePoint } from "./sample/curve.ts";
export { drawToken } from "./sample/draw-token.ts";
export {
  describeLack,
  type PromptRow,
  promptRows,
  rowsToSample,
  sampleEach,
  type Samples,
  samplesRow,
  samplingAt,
} from "./sample/each-prompt.ts";
export { GrowingResponse } from "./sample/growing-response.ts";
export type { ResponseWriter } from "./sample/policy.ts";
export { parseJson, SERVER_DEFAULTS, ServerError } from "./sample/server-client.ts";
export { listServerModels } from "./sample/server-policy.ts";
export { serverPromptRenderer } from "./sample/server-prompt.ts";
export { recommendedSettings } from "./train/defaults.ts";
export {
  baselineOf,
  type EvalMetrics,
  type RolloutStep,
  type RolloutValidation,
  type StepMetrics,
  type Validation,
} from "./train/metrics.ts";
export { overOptimisedSince } from "./train/over-optimisation.ts";
export { describeEarlyStop } from "./train/patience.ts";
export { splitOf, usualValFraction } from "./train/prepare.ts";
export type { StepSamples } from "./train/samples.ts";
export type { RunNotice } from "./train/trainer.ts";
export { judgeRun } from "./train/verdict/index.ts";
export type { RunContext, RunVerdict } from "./train/verdict/types.ts";
