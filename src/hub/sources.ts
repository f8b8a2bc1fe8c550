// Where model files come from: a folder, a static site, or the Hub.
import { MeritError } from "../core/errors.ts";
import { fileOfBlob, type ReadableFile } from "../core/file-store.ts";
import type { JobOptions } from "../core/job.ts";
import type { ModelSource } from "./types.ts";

export { hubSource, isHubId } from "./hub-source.ts";

export function folderSource(
  name: string,
  open: (path: string) => Promise<ReadableFile | undefined>,
): ModelSource {
  return { name, open: (path) => open(path) };
}

/** For a small model served beside the app. Its files are kept in memory. Given their `names`, it asks for no other. */
export function urlSource(name: string, baseUrl: string, names?: string[]): ModelSource {
  const files = new Map<string, ReadableFile | undefined>();

  async function download(path: string, job?: JobOptions): Promise<ReadableFile | undefined> {
    const url = `${baseUrl.replace(/\/$/, "")}/${path}`;
    let failure = "the connection failed";
    try {
      const response = await fetch(url, { signal: job?.signal });
      // Many static hosts answer for a missing file with their index page, and buckets with 403.
      const isIndexPage = response.ok && response.headers.get("content-type")?.includes("text/html");
      if (isIndexPage || response.status === 404 || response.status === 403) return undefined;
      if (response.ok) return fileOfBlob(await response.blob());
      failure = `the server answered ${response.status}`;
    } catch {
      job?.signal?.throwIfAborted();
    }
    throw new MeritError(`Could not load ${url}: ${failure}.`);
  }

  return {
    name,
    async open(path, job) {
      if (names && !names.includes(path)) return undefined;
      if (!files.has(path)) files.set(path, await download(path, job));
      return files.get(path);
    },
  };
}
