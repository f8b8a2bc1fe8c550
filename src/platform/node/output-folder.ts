// The folder that a trainer fills: the run and its metrics as they come, and the adapter when it stops.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { OutputFolder, OutputOptions } from "../../api/platform.ts";
import type { Logger } from "../../api/runtime.ts";
import { MeritError } from "../../core/errors.ts";
import type { FileStore } from "../../core/file-store.ts";
import { shellQuoted } from "../../core/format.ts";
import {
  ADAPTER_CONFIG,
  ADAPTER_WEIGHTS,
  BUNDLED_BASE,
  MERIT_FILE,
  README,
} from "../../hub/adapter-format.ts";
import type { ModelFiles } from "../../hub/model-files.ts";
import type { Adapter } from "../../hub/types.ts";
import { METRICS_FILE, RUN_FOLDER } from "../../runs/layout.ts";
import { StoredRun } from "../../runs/stored-run.ts";
import type { MetricsLine } from "../../train/metrics.ts";
import { adapterFileSet, checkHoldsNoMergedModel } from "./adapter-folder.ts";
import { protectAdapter } from "./earlier-adapter.ts";
import { checkUnlocked, lockFolder } from "./folder-lock.ts";
import { folderStore, sweepDrafts, unusedPath } from "./folder-store.ts";
import { cannotWrite } from "./output-file.ts";
import { replaceFiles } from "./replace-files.ts";

/** What a new run takes the place of. An earlier adapter stays until there is a new one. */
const REPLACED = [RUN_FOLDER, METRICS_FILE];

export class DiskOutput implements OutputFolder {
  private readonly path: string;
  readonly store: FileStore;
  private readonly mayOverwrite: boolean;
  private readonly logger: Logger;
  private keepsEarlierRun = false;
  private unlock?: () => void;
  /** Between `begin` and the first line, so that a run that cannot start leaves the folder as it was. */
  private undo?: { aside: string; madeFolder: boolean };

  /** Writes nothing yet, so that a command with bad input leaves nothing behind. */
  constructor(path: string, { overwrite: mayOverwrite, logger }: OutputOptions) {
    this.path = path;
    this.store = folderStore(path);
    this.mayOverwrite = mayOverwrite;
    this.logger = logger;
    if (existsSync(path) && !statSync(path).isDirectory())
      throw new MeritError(`--out ${path} is a file, not a folder.`);
    checkUnlocked(path);
    checkHoldsNoMergedModel(path);
    const taken = [ADAPTER_WEIGHTS, ADAPTER_CONFIG, MERIT_FILE, README, BUNDLED_BASE].find((name) =>
      existsSync(join(path, name)),
    );
    if (taken && !mayOverwrite) throw this.refusal(taken);
  }

  /** A finished run is not replaced unasked. One that was killed is moved aside, so the same command can be run again. */
  async checkEarlierRun(): Promise<void> {
    if (this.mayOverwrite) return;
    const summary = await (await StoredRun.open(this.store))?.summary();
    if (summary?.status === "finished") throw this.refusal("a finished run");
    this.keepsEarlierRun = summary?.status === "paused";
  }

  /** Takes the folder for this process. Fails before any training if it cannot be written. */
  lock(): void {
    if (this.unlock) return;
    try {
      this.unlock = lockFolder(this.path);
      for (const folder of [this.path, join(this.path, RUN_FOLDER)]) sweepDrafts(folder);
    } catch (error) {
      throw cannotWrite(`to ${this.path}`, error);
    }
  }

  /** Makes way for a new run. */
  async begin(): Promise<void> {
    const madeFolder = !existsSync(this.path);
    this.lock();
    // Another run may have ended here during a download.
    await this.checkEarlierRun();
    const aside = unusedPath(join(this.path, "earlier-run"));
    for (const name of REPLACED.filter((each) => existsSync(join(this.path, each)))) {
      mkdirSync(aside, { recursive: true });
      renameSync(join(this.path, name), join(aside, name));
    }
    this.undo = { aside, madeFolder };
    writeFileSync(join(this.path, METRICS_FILE), "");
  }

  /** The new run is under way, and stays. */
  commit(): void {
    if (!this.undo) return;
    const { aside } = this.undo;
    this.undo = undefined;
    if (!this.keepsEarlierRun) return rmSync(aside, { recursive: true, force: true });
    this.logger.warn(
      `${this.path} held an unfinished run. It is now in ${aside}; to go on with it: merit train --resume --out ${shellQuoted(aside)}`,
    );
  }

  protectAdapter(run: StoredRun, model: ModelFiles): Promise<void> {
    return protectAdapter(this.path, run, model, this.logger);
  }

  appendLine(metrics: MetricsLine): void {
    this.commit();
    appendFileSync(join(this.path, METRICS_FILE), `${JSON.stringify(metrics)}\n`);
  }

  async saveAdapter(adapter: Adapter, model: ModelFiles): Promise<void> {
    await replaceFiles(this.path, await adapterFileSet(this.path, adapter, model));
  }

  close(): void {
    const { undo, path } = this;
    if (undo) {
      for (const name of REPLACED) {
        rmSync(join(path, name), { recursive: true, force: true });
        if (existsSync(join(undo.aside, name))) renameSync(join(undo.aside, name), join(path, name));
      }
      rmSync(undo.aside, { recursive: true, force: true });
    }
    this.unlock?.();
    this.undo = this.unlock = undefined;
    if (undo?.madeFolder && readdirSync(path).length === 0) rmdirSync(path);
  }

  private refusal(what: string): MeritError {
    const resume = existsSync(join(this.path, RUN_FOLDER)) ? " To go on with its run, add --resume." : "";
    return new MeritError(
      `${this.path} already holds ${what}. Choose another --out, or add --overwrite.${resume}`,
    );
  }
}
