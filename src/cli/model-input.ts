// From --model, --adapter, --quantize and the flags for text to a model, an adapter and a way to encode text.
import { existsSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { InvalidArgumentError, Option } from "commander";
import { z } from "zod";
import { MeritError, messageOf } from "../core/errors.ts";
import type { JobOptions } from "../core/job.ts";
import { settingInfo, settingsSchema } from "../core/settings.ts";
import { BUNDLED_BASE } from "../hub/adapter-format.ts";
import { readAdapter, readAdapterBase } from "../hub/adapter-reader.ts";
import { overrideEncoding } from "../hub/encoding.ts";
import { openModel, type ModelFiles } from "../hub/model-files.ts";
import { folderSource, hubSource, isHubId } from "../hub/sources.ts";
import { quantizationOf, STARTER, type Adapter, type Encoding, type ModelSource } from "../hub/types.ts";
import { checkAdapterIsWhole } from "./adapter-folder.ts";
import { folderStore } from "./folder-store.ts";
import { cacheFolder, starterFolder } from "./locations.ts";
import { flagOf, SWITCHES } from "./setting-flags.ts";

export interface ModelFlags {
  model?: string;
  adapter?: string;
  template?: string;
  templateVars?: Record<string, unknown>;
  quantize?: unknown;
  trim?: unknown;
  splitSpecialTokens?: unknown;
}

interface ModelAndAdapter {
  model: ModelFiles;
  adapter?: Adapter;
}

function parseVariables(text: string): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch {
    throw new InvalidArgumentError(`It must be a JSON object, such as '{"enable_thinking": false}'.`);
  }
}

export function modelOption(): Option {
  return new Option(
    "--model <model>",
    "a Hub id (owner/name[@revision]), a folder, or starter; default: the adapter's base",
  );
}

export function quantizeOption(): Option {
  return new Option(
    "--quantize <name>",
    "Hold the base in 8 or 4 bits a weight. Default: as the adapter was trained, else none.",
  )
    .choices(settingsSchema.shape.quantize.unwrap().options)
    .helpGroup("Memory:");
}

export function templateOptions(): Option[] {
  return [
    new Option(
      "--template <file>",
      "A Jinja chat template, or none. Default: the adapter's, else the model's.",
    ),
    new Option("--template-vars <json>", "Variables for the template, as a JSON object.").argParser(
      parseVariables,
    ),
    ...SWITCHES.flatMap((name) => [
      new Option(flagOf(name), settingInfo.get(settingsSchema.shape[name])!.help),
      new Option(flagOf(name).replace("--", "--no-"), `The opposite of ${flagOf(name)}.`),
    ]),
  ].map((option) => option.helpGroup("Text:"));
}

/** Null for no template; undefined if the flag was not given. */
export async function readTemplate({ template }: ModelFlags): Promise<string | null | undefined> {
  if (template === undefined) return undefined;
  if (template === "none") return null;
  try {
    return new TextDecoder().decode(await readFile(template));
  } catch (error) {
    throw new MeritError(`Cannot read the template ${template}: ${messageOf(error)}`);
  }
}

const switchesSchema = z.object(settingsSchema.shape).pick({ trim: true, splitSpecialTokens: true });

export function switchesOf(flags: ModelFlags): z.output<typeof switchesSchema> {
  return switchesSchema.parse(flags);
}

/** The adapter's saved encoding, with whatever the flags and `lengths` set in its place. */
export async function encodingOf(
  flags: ModelFlags,
  adapter: Adapter | undefined,
  lengths: Partial<Pick<Encoding, "maxLength" | "responseReserve">> = {},
): Promise<Partial<Encoding>> {
  const { maxLength, responseReserve } = lengths;
  return overrideEncoding(adapter?.encoding, {
    ...switchesOf(flags),
    template: await readTemplate(flags),
    templateVars: flags.templateVars,
    maxLength,
    responseReserve,
  });
}

/** A folder or a Hub repository; undefined for a path that is not there. */
function sourceOf(name: string, pinned?: string): ModelSource | undefined {
  if (existsSync(name)) {
    if (statSync(name).isDirectory()) return folderSource(resolve(name), folderStore(name).open);
    throw new MeritError(
      `${name} is a file. Give the folder that holds it, or unpack it if it is an archive.`,
    );
  }
  const [id, revision = pinned] = name.split("@", 2);
  // A mistyped path is not sent to the Hub.
  if (!isHubId(id) || existsSync(id.split("/")[0])) return undefined;
  const { HF_ENDPOINT: endpoint, HF_TOKEN: token } = process.env;
  return hubSource(id, { store: folderStore(cacheFolder()), endpoint, token, revision });
}

function modelSourceOf(name: string, revision?: string): ModelSource | undefined {
  return name === STARTER
    ? folderSource(STARTER, folderStore(starterFolder()).open)
    : sourceOf(name, revision);
}

async function baseOf(adapter: ModelSource, { name, revision }: Adapter["base"]): Promise<ModelSource> {
  const bundled = folderSource(name, (path) => adapter.open(`${BUNDLED_BASE}/${path}`));
  if (name === STARTER && (await bundled.open("config.json"))) return bundled;
  const source = name ? modelSourceOf(name, revision) : undefined;
  if (source) return source;
  const fault = name ? `was trained on ${name}, which is not on this machine` : "does not name its base";
  throw new MeritError(`The adapter ${adapter.name} ${fault}. Give the base with --model.`);
}

function notFound(name: string): never {
  throw new MeritError(`There is no folder ${name}, and it is not a Hub id (owner/name).`);
}

async function openFiles(flags: ModelFlags, job: JobOptions): Promise<ModelAndAdapter> {
  if (flags.adapter === undefined) {
    if (!flags.model) throw new MeritError("Give a model with --model: a Hub id, a folder, or starter.");
    return { model: await openModel(modelSourceOf(flags.model) ?? notFound(flags.model), job) };
  }
  // An adapter's Hub id has an owner, so a lone word is a folder.
  const isRemote = flags.adapter.includes("/");
  const adapterSource =
    (isRemote || existsSync(flags.adapter) ? sourceOf(flags.adapter) : undefined) ?? notFound(flags.adapter);
  await checkAdapterIsWhole(flags.adapter, flags.model);
  const base = await readAdapterBase(adapterSource);
  const isOwnBase = flags.model === undefined || flags.model === base.name;
  const source = isOwnBase
    ? await baseOf(adapterSource, base)
    : (modelSourceOf(flags.model!) ?? notFound(flags.model!));
  const model = await openModel(source, job);
  return { model, adapter: await readAdapter(adapterSource, model.config) };
}

/** Unless the flag says otherwise, an adapter gets its base as it had it in training. */
export async function openModelAndAdapter(flags: ModelFlags, job: JobOptions): Promise<ModelAndAdapter> {
  const { model, adapter } = await openFiles(flags, job);
  const setting = settingsSchema.shape.quantize.parse(flags.quantize ?? adapter?.base.quantize);
  return { model: { ...model, quantize: quantizationOf(setting) }, adapter };
}
