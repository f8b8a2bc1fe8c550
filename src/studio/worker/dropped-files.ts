// Decides what a drop holds: data, a chat template, a model, an adapter or a run.
import { unzipSync } from "fflate";
import { MeritError } from "../../index.ts";
import {
  ADAPTER_CONFIG,
  baseName,
  BUNDLED_BASE,
  formatBytes,
  messageOf,
  RECORD_FILE,
  RUN_FILE_EXTENSION,
} from "../../toolkit.ts";

export interface NamedBlob {
  /** A file's name, or its path inside a folder. */
  name: string;
  blob: Blob;
  /** Of a data file, if the user has named it. */
  encoding?: string;
}

export interface Folder {
  name: string;
  files: NamedBlob[];
}

export interface Drop extends Folder {
  kind: "data" | "template" | "model" | "adapter" | "run";
}

/** A zip is unpacked in memory. */
const MOST_ZIP_BYTES = 2 ** 30;
const DATA_FILE = /\.(jsonl?|ndjson|csv|tsv|parquet|xlsx)(\.gz)?$/i;
const TEMPLATE_FILE = /\.(jinja2?|j2)$|(^|\/)(tokenizer_config|chat_template)\.json$/i;
const CONFIG_FILE = /config\.json$/;
const MODEL_PART = /\.(safetensors|gguf|bin|onnx)$|^tokenizer\.json$/i;
const HIDDEN_FILE = /(^|\/)(\.|__MACOSX\/)/;

async function unzip({ name, blob }: NamedBlob): Promise<NamedBlob[]> {
  const checkSize = (bytes: number): true => {
    if (bytes <= MOST_ZIP_BYTES) return true;
    throw new MeritError(
      `${name} holds more than ${formatBytes(MOST_ZIP_BYTES)}. Unpack it and drop the folder.`,
    );
  };
  checkSize(blob.size);
  let unpacked = 0;
  try {
    const entries = unzipSync(new Uint8Array(await blob.arrayBuffer()), {
      filter: (entry) => !entry.name.endsWith("/") && checkSize((unpacked += entry.originalSize)),
    });
    const folder = name.replace(/\.zip$/i, "");
    return Object.entries(entries).map(([path, bytes]) => ({
      name: `${folder}/${path}`,
      blob: new Blob([bytes]),
    }));
  } catch (error) {
    if (error instanceof MeritError) throw error;
    throw new MeritError(`${name} is damaged or cut off: it cannot be unpacked (${messageOf(error)}).`);
  }
}

/** The shallowest folder that holds the marker, without subfolders such as earlier checkpoints. */
function folderWith(marker: string, files: NamedBlob[], unnamed: string): Folder | undefined {
  const [root] = files
    .filter(({ name }) => baseName(name) === marker)
    .map(({ name }) => name.slice(0, -marker.length))
    .sort((a, b) => a.split("/").length - b.split("/").length);
  if (root === undefined) return undefined;
  // The command's draft of an export, which it had not yet moved into place.
  if (root.includes(".unfinished/"))
    throw new MeritError("That folder is incomplete: writing it was cut short. Export it again.");
  const inside = files.filter(({ name }) =>
    [root, `${root}${BUNDLED_BASE}/`].some((folder) => name === folder + baseName(name)),
  );
  return {
    name: baseName(root) || unnamed,
    files: inside.map(({ name, blob }) => ({ name: name.slice(root.length), blob })),
  };
}

const KIND_NAMES: Record<Drop["kind"], string> = {
  data: "data",
  template: "a chat template",
  model: "a model",
  adapter: "an adapter",
  run: "a run",
};

/** A button that asks for one thing must not replace another. An adapter or a run only ever joins the others. */
export function checkKind({ kind, name }: Drop, wanted: Drop["kind"] = kind): void {
  if (kind === wanted || kind === "adapter" || kind === "run") return;
  throw new MeritError(
    `${name} looks like ${KIND_NAMES[kind]}, not ${KIND_NAMES[wanted]}, so nothing was changed.` +
      (wanted === "run" ? ` Choose a ${RUN_FILE_EXTENSION} file, or the run's whole folder.` : ""),
  );
}

export async function sortDrop(dropped: NamedBlob[]): Promise<Drop> {
  const unpacked = await Promise.all(
    dropped.map(async (file) => (/\.zip$/i.test(file.name) ? unzip(file) : [file])),
  );
  const files = unpacked.flat().filter(({ name }) => !HIDDEN_FILE.test(name));

  const runFiles = files.filter(({ name }) => name.endsWith(RUN_FILE_EXTENSION));
  if (runFiles.length > 0) return { kind: "run", name: "runs", files: runFiles };
  if (files.some(({ name }) => `/${name}`.endsWith(`/${RECORD_FILE}`)))
    return { kind: "run", name: "runs", files };
  const adapter = folderWith(ADAPTER_CONFIG, files, "adapter");
  if (adapter) return { kind: "adapter", ...adapter };
  const model = folderWith("config.json", files, "local-model");
  // Data sets come with a config.json too.
  const hasData = files.some(({ name }) => DATA_FILE.test(name) && !CONFIG_FILE.test(name));
  if (model && (!hasData || model.files.some(({ name }) => MODEL_PART.test(name))))
    return { kind: "model", ...model };

  const weights = files.find(({ name }) => /\.(safetensors|gguf)$/i.test(name));
  if (weights) {
    throw new MeritError(
      `${baseName(weights.name)} came without config.json or ${ADAPTER_CONFIG}. ` +
        "Drop the whole folder of a safetensors model or adapter.",
    );
  }
  if (files.length === 1 && TEMPLATE_FILE.test(files[0].name))
    return { kind: "template", name: files[0].name, files };

  // A file picked by itself is data whatever its name; a folder also holds read-me files and licences.
  const data = files.filter(
    ({ name }) => (!name.includes("/") || DATA_FILE.test(name)) && !(model && CONFIG_FILE.test(name)),
  );
  if (data.length === 0) {
    throw new MeritError(
      "Found no data (JSON, JSON Lines, CSV, TSV, Parquet or xlsx), no model and no adapter there.",
    );
  }
  data.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  return { kind: "data", name: data[0].name, files: data };
}
