// A run's checkpoints: the last two, and the best on validation. Each save is a new folder, so none is ever half replaced.
import { DamagedFileError } from "../core/errors.ts";
import type { FileStore } from "../core/file-store.ts";
import {
  type StoredCheckpoint,
  type CheckpointFacts,
  checkpointFiles,
  readCheckpoint,
  readCheckpointFacts,
} from "./checkpoint-format.ts";
import { CHECKPOINTS_FOLDER } from "./layout.ts";
import type { RunRecord } from "./record.ts";
import { removeManifestFolder, ManifestFolder, writeManifestFolder } from "./manifest.ts";

export type Which = "last" | "best";

export interface ListedCheckpoint extends CheckpointFacts {
  step: number;
  folder: ManifestFolder;
}

const KEPT = 2;
const SERIAL = /^\d{1,15}$/;

/** Of equals, the earliest. */
export function bestOf<T extends Pick<CheckpointFacts, "score">>(newestFirst: T[]): T | undefined {
  return newestFirst
    .filter(({ score }) => typeof score === "number")
    .reduce<T | undefined>((best, each) => (best && best.score! > each.score! ? best : each), undefined);
}

export class Checkpoints {
  /** Why each checkpoint that proved damaged is passed over, by its path. The next save removes them. */
  readonly damaged = new Map<string, string>();
  private readonly store: FileStore;
  private readonly record: RunRecord;

  constructor(store: FileStore, record: RunRecord) {
    this.store = store;
    this.record = record;
  }

  /** The newest first. Their tensors are not checked until they are read. */
  async list(): Promise<ListedCheckpoint[]> {
    const listed: ListedCheckpoint[] = [];
    for (const name of await this.names()) {
      const path = `${CHECKPOINTS_FOLDER}/${name}`;
      await this.unlessDamaged(path, async () => {
        const folder = await ManifestFolder.open(this.store, path);
        if (folder) listed.push({ ...(await readCheckpointFacts(folder)), folder });
      });
    }
    return listed;
  }

  /** The last or the best that is sound. A run with no validation has no best. */
  async find(which: Which): Promise<{ listed: ListedCheckpoint; checkpoint: StoredCheckpoint } | undefined> {
    for (;;) {
      const all = await this.list();
      const listed = which === "last" ? all.at(0) : bestOf(all);
      if (!listed) return undefined;
      const { folder } = listed;
      const checkpoint = await this.unlessDamaged(folder.path, () => readCheckpoint(folder, this.record));
      if (checkpoint) return { listed, checkpoint };
    }
  }

  async read(which: Which = "last"): Promise<StoredCheckpoint | undefined> {
    return (await this.find(which))?.checkpoint;
  }

  /** Older ones go only once this one is whole. */
  async save(checkpoint: StoredCheckpoint): Promise<void> {
    const serial = Number((await this.names()).at(0) ?? 0) + 1;
    const path = `${CHECKPOINTS_FOLDER}/${String(serial).padStart(6, "0")}`;
    await writeManifestFolder(this.store, path, checkpointFiles(checkpoint));
    // What cannot be removed now is tried again after the next save.
    await this.prune(KEPT).catch(() => undefined);
  }

  /** Removes all but the newest `count` and the best. */
  async prune(count: number): Promise<void> {
    const listed = await this.list();
    const kept = [...listed.slice(0, count), bestOf(listed)].map((each) => each?.folder.path);
    for (const name of await this.names()) {
      const path = `${CHECKPOINTS_FOLDER}/${name}`;
      if (kept.includes(path)) continue;
      await removeManifestFolder(this.store, path);
      this.damaged.delete(path);
    }
  }

  private async names(): Promise<string[]> {
    const names = await this.store.list(CHECKPOINTS_FOLDER);
    return names.filter((name) => SERIAL.test(name)).sort((a, b) => Number(b) - Number(a));
  }

  private async unlessDamaged<T>(path: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return this.damaged.has(path) ? undefined : await read();
    } catch (error) {
      if (!(error instanceof DamagedFileError)) throw error;
      this.damaged.set(path, error.message);
      return undefined;
    }
  }
}
