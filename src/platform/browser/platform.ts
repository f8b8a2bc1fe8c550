// A page's files and device. Folders are in the site's private storage, and data comes by URL.
import type { OutputFolder, OutputOptions, Platform } from "../../api/platform.ts";
import { openBrowserBackend } from "../../backends/browser.ts";
import { MeritError, NotFoundError, SettingsError } from "../../core/errors.ts";
import { type FileStore, subStore } from "../../core/file-store.ts";
import { fetchDataFiles, isRemote } from "../../data/remote.ts";
import { ADAPTER_CONFIG } from "../../hub/adapter-format.ts";
import { writeAdapter } from "../../hub/adapter-writer.ts";
import { folderSource } from "../../hub/sources.ts";
import { RECORD_FILE } from "../../runs/layout.ts";
import { StoredRun } from "../../runs/stored-run.ts";
import { opfsStore } from "./blob-store.ts";

/** Apart from the studio's workspace and the model cache, which may be on the same site. */
const FOLDERS = "folders";

const folderAt = (path: string): FileStore => subStore(opfsStore(), `${FOLDERS}/${path}`);

function partsOf(path: string): string {
  const parts = path.split("/").filter((part) => part && part !== ".");
  if (parts.includes(".."))
    throw new SettingsError(`In a page a folder's path cannot hold "..", as ${path} does.`);
  return parts.join("/");
}

function openOutput(given: string, { overwrite }: OutputOptions): OutputFolder {
  const path = partsOf(given);
  const store = folderAt(path);
  let unlock: (() => void) | undefined;
  const lock = (): Promise<void> =>
    new Promise((resolve, reject) => {
      void navigator.locks.request(`merit ${FOLDERS}/${path}`, { ifAvailable: true }, (held) => {
        if (!held) return reject(new MeritError(`Another run is writing to ${path}.`));
        resolve();
        return new Promise<void>((end) => (unlock = end));
      });
    });
  return {
    store,
    lock,
    async begin() {
      await lock();
      await this.checkEarlierRun();
      await store.remove(RECORD_FILE);
    },
    async checkEarlierRun() {
      if (
        !overwrite &&
        ((await store.open(ADAPTER_CONFIG)) || (await (await StoredRun.open(store))?.summary())?.step)
      )
        throw new MeritError(
          `${path} already holds a run. Choose another outputDir, or set overwrite or resume.`,
        );
    },
    /** Without its config no mix of old and new files can load. */
    async saveAdapter(adapter, model) {
      const files = writeAdapter(adapter, model);
      await store.remove(ADAPTER_CONFIG);
      for (const [name, bytes] of files) if (name !== ADAPTER_CONFIG) await store.write(name, bytes);
      await store.write(ADAPTER_CONFIG, files.get(ADAPTER_CONFIG)!);
    },
    close: () => unlock?.(),
  };
}

export const BROWSER: Platform = {
  openBackend: openBrowserBackend,
  cache: opfsStore,
  starter() {
    throw new NotFoundError(
      "The starter comes with the studio and with Node. In a page, name a model on the Hub.",
    );
  },
  async folder(path) {
    const store = folderAt(partsOf(path));
    return (await store.list("")).length > 0 ? folderSource(partsOf(path), store.open) : undefined;
  },
  findRun: (path) => StoredRun.open(folderAt(partsOf(path))),
  openData: (source, hub, job) =>
    fetchDataFiles(isRemote(source) ? source : new URL(source, location.href).href, hub, job),
  openOutput,
  resolve: partsOf,
};
