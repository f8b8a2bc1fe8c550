// When and how a running run is saved. A failed save costs nothing: the run goes on, and the next one tries again.
import { isStorageFull } from "../core/file-store.ts";
import { type MetricsLine, validationScore } from "../train/metrics.ts";
import type { Checkpoint } from "./checkpoint-format.ts";
import { bestOf } from "./checkpoints.ts";
import { METRICS_FILE } from "./layout.ts";
import { savingError } from "./saving-error.ts";
import { jsonLinesBytes } from "./stored-json.ts";
import type { StoredRun } from "./stored-run.ts";

const INTERVAL_MS = 30_000;
/** On a slow disk, saves are spaced out to take no more of the run's time than this. */
const MOST_TIME_SHARE = 0.05;

export class RunSaver {
  /** Why the newest checkpoint is only in memory, if it is. */
  error?: Error;
  private readonly run: StoredRun;
  private readonly appendLine?: (line: MetricsLine) => void;
  private bestScore: number;
  private dueAt = performance.now() + INTERVAL_MS;
  private areCurvesBehind = false;

  private constructor(run: StoredRun, bestScore: number, appendLine?: (line: MetricsLine) => void) {
    this.run = run;
    this.bestScore = bestScore;
    this.appendLine = appendLine;
  }

  static async open(run: StoredRun, appendLine?: (line: MetricsLine) => void): Promise<RunSaver> {
    return new RunSaver(run, bestOf(await run.checkpoints.list())?.score ?? -Infinity, appendLine);
  }

  log(line: MetricsLine): void {
    try {
      if (this.appendLine && !this.areCurvesBehind) return this.appendLine(line);
    } catch {
      // The next save writes the curves whole, or says why it cannot.
    }
    this.areCurvesBehind = true;
  }

  /** The weights before the first step are the starting adapter, which the run holds anyway. */
  scoreOf(line: MetricsLine | undefined): number | undefined {
    if (!line || !("eval_rows" in line) || line.step === 0) return undefined;
    // Where the second scorer cannot run, the reward would be ranked against its scores.
    if (this.run.record.judge && !("eval_judge" in line)) return undefined;
    return Number.isFinite(validationScore(line)) ? validationScore(line) : undefined;
  }

  isDueAfter(line: MetricsLine, saveSteps?: number): boolean {
    if ("eval_rows" in line) return (this.scoreOf(line) ?? -Infinity) > this.bestScore;
    return saveSteps ? line.step % saveSteps === 0 : performance.now() >= this.dueAt;
  }

  /** The copy at the top of the folder. Each checkpoint has its own, so this one may fall behind. */
  async writeCurves(lines: readonly MetricsLine[]): Promise<void> {
    this.areCurvesBehind = await this.run.store.write(METRICS_FILE, jsonLinesBytes(lines)).then(
      () => false,
      () => true,
    );
  }

  async save(checkpoint: Checkpoint): Promise<void> {
    const { checkpoints } = this.run;
    const startedAt = performance.now();
    try {
      await checkpoints.save(checkpoint).catch(async (error: unknown) => {
        // The spare checkpoint gives up its room, but only for one that is known to be sound.
        if (!isStorageFull(error) || !(await checkpoints.find("last"))) throw error;
        await checkpoints.prune(1);
        await checkpoints.save(checkpoint);
      });
      this.error = undefined;
      this.bestScore = Math.max(this.bestScore, checkpoint.score ?? -Infinity);
      if (this.areCurvesBehind) await this.writeCurves(checkpoint.lines);
    } catch (error) {
      this.error = savingError(`step ${checkpoint.state.step}`, error);
    }
    const now = performance.now();
    this.dueAt = now + Math.max(INTERVAL_MS, (now - startedAt) / MOST_TIME_SHARE);
  }
}
