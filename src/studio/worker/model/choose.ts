// Choosing a base model and its chat template. A Hub model's weights wait until they are asked for.
import { z } from "zod";
import { MeritError } from "../../../core/errors.ts";
import { fileOfBlob } from "../../../core/file-store.ts";
import { formatBytes } from "../../../core/format.ts";
import type { JobOptions } from "../../../core/job.ts";
import { openCheckpoint } from "../../../hub/checkpoint.ts";
import { hubSource } from "../../../hub/hub-source.ts";
import { readJson } from "../../../hub/json-file.ts";
import { listCachedModels, removeCachedModel } from "../../../hub/model-cache.ts";
import { openModel } from "../../../hub/model-files.ts";
import { targetNames } from "../../../hub/projections.ts";
import { folderSource, urlSource } from "../../../hub/sources.ts";
import { createExchangeEncoder } from "../../../hub/text-encoder.ts";
import { type ModelSource, STARTER } from "../../../hub/types.ts";
import { weightBytes } from "../../../model/memory-plan.ts";
import { recommendedSettings } from "../../../train/defaults.ts";
import { OWN_HEAD } from "../choices.ts";
import { whyTooBig } from "../device.ts";
import type { Folder, NamedBlob } from "../dropped-files.ts";
import { type Job, runJob } from "../jobs.ts";
import { choose, type OpenModel, session } from "../session.ts";
import { textsOf } from "../train/settings-form.ts";
import { publishInputs, studio } from "../state.ts";
import type { ModelChoice, TemplateChoice } from "../workspace/format.ts";

/** A larger folder is used where it lies, and must be chosen again after a reload. */
const MOST_COPIED_BYTES = 2 * 2 ** 30;
const MOST_TEMPLATE_BYTES = 2 ** 20;
const MODEL_FILE = /\.(json|safetensors|jinja)$|^value_head\.bin$/;

export function sourceOfFolder({ name, files }: Folder): ModelSource {
  return folderSource(name, (path) => {
    const file = files.find((each) => each.name === path);
    return Promise.resolve(file && fileOfBlob(file.blob));
  });
}

export async function sourceOf({ origin, name, revision, files }: ModelChoice): Promise<ModelSource> {
  const { workspace, siteUrl, token } = session;
  const { endpoint } = studio.getState().preferences;
  if (origin === "starter") return urlSource(STARTER, `${siteUrl}starter`);
  if (origin === "hub") return hubSource(name, { store: workspace.store, endpoint, token, revision });
  if (files) return sourceOfFolder({ name, files: await workspace.read(files) });
  throw new MeritError(`The browser has no copy of the folder ${name}. Choose it again in the Model panel.`);
}

const classifierSchema = z.object({
  architectures: z.array(z.string().endsWith("ForSequenceClassification")).min(1),
  id2label: z.object({}).loose().nullish(),
  num_labels: z.number().nullish(),
});

/** By config.json, as the weights may not be here yet. */
async function hasOwnHead(source: ModelSource, job: JobOptions): Promise<boolean> {
  const config = classifierSchema.safeParse(await readJson(source, "config.json", job)).data;
  return (config?.id2label ? Object.keys(config.id2label).length : config?.num_labels) === 1;
}

export async function openChoice(choice: ModelChoice, job: JobOptions): Promise<OpenModel> {
  const files = await openModel(await sourceOf(choice), job);
  return {
    choice: { ...choice, revision: files.source.revision },
    files,
    hasHead: await hasOwnHead(files.source, job),
  };
}

/** A model's name on the Hub, or "starter". A link to its page will do. */
export function choiceOfName(text: string): ModelChoice {
  const name = text.trim().replace(/^https:\/\/(huggingface\.co|hf\.co)\/([^/]+\/[^/?#]+).*$/, "$2");
  return { origin: name === STARTER ? "starter" : "hub", name };
}

export function showModel(model: OpenModel): void {
  model.openedAt ??= performance.now();
  const { choice, files } = (session.model = model);
  const { config } = files;
  const { template, templateVars } =
    session.workspace.record.templates.find((each) => each.model === choice.name) ?? {};
  publishInputs({
    plans: {},
    model: {
      name: choice.name,
      origin: choice.origin,
      config,
      ownTemplate: files.template,
      hasHead: model.hasHead ?? false,
      template,
      templateVars,
      weightBytes: weightBytes(config),
      isTransient: choice.origin === "folder" && !choice.files,
      tooBig: whyTooBig(config, "nf4"),
      recommended: textsOf(recommendedSettings(config)),
      targets: targetNames(config),
    },
  });
}

export async function adoptModel(model: OpenModel): Promise<true> {
  await session.workspace.update({ model: model.choice });
  showModel(model);
  if (model.hasHead) await choose({ reward: OWN_HEAD });
  return true;
}

export async function refreshCache(): Promise<void> {
  studio.setState({ cache: await listCachedModels(session.workspace.store) });
}

export function refuseDuringRun(): void {
  if (studio.getState().jobs.train)
    throw new MeritError("A run is under way. Stop it or let it finish, then try again.");
}

function modelJob(
  label: string,
  failure: string,
  work: (job: Job) => Promise<true>,
): Promise<true | undefined> {
  return runJob({ channel: "model", label, failure }, async (job) => {
    refuseDuringRun();
    try {
      return await work(job);
    } finally {
      await refreshCache();
    }
  });
}

function openingJob(name: string, work: (job: Job) => Promise<true>): Promise<true | undefined> {
  return modelJob(`Opening ${name}`, `Could not open "${name}"`, work);
}

export function chooseModel(name: string): Promise<true | undefined> {
  const choice = choiceOfName(name);
  return openingJob(choice.name, async (job) => adoptModel(await openChoice(choice, job)));
}

export function restoreModel(choice: ModelChoice): Promise<true | undefined> {
  return openingJob(choice.name, async (job) => {
    showModel(await openChoice(choice, job));
    return true;
  });
}

export function chooseFolder(folder: Folder): Promise<true | undefined> {
  const { name } = folder;
  return openingJob(name, async (job) => {
    const files = await openModel(sourceOfFolder(folder), job);
    const choice: ModelChoice = { origin: "folder", name };
    const hasHead = await hasOwnHead(files.source, job);
    if (whyTooBig(files.config, "nf4")) return adoptModel({ choice, files, hasHead });
    await openCheckpoint(files.source, job);
    const needed = folder.files.filter((file) => MODEL_FILE.test(file.name));
    if (needed.reduce((sum, { blob }) => sum + blob.size, 0) > MOST_COPIED_BYTES)
      return adoptModel({ choice, files, hasHead });
    job.stage("Saving the model in this browser");
    const copy = await session.workspace.keep(needed, job.signal);
    return adoptModel({
      choice: { ...choice, files: copy.kept },
      files: { ...files, source: sourceOfFolder({ name, ...copy }) },
      hasHead,
    });
  });
}

/** A Hub source holds on to the endpoint, the token and the cached files that it began with. */
async function renewHubSources(): Promise<true> {
  for (const model of [session.model, ...session.adapters.map(({ opened }) => opened?.model)]) {
    if (model?.choice.origin === "hub") model.files.source = await sourceOf(model.choice);
  }
  if (session.model) showModel(session.model);
  return true;
}

export function applyPreferencesToModel(): Promise<true | undefined> {
  return modelJob("Applying the preferences", "Could not use the preferences", renewHubSources);
}

export function downloadWeights(): Promise<true | undefined> {
  return modelJob("Downloading the weights", "Could not download the weights", async (job) => {
    const { source } = session.model!.files;
    // The small files too, in case the cache was emptied after the model was chosen.
    await openModel(source, job);
    await openCheckpoint(source, job);
    return true;
  });
}

export function removeFromCache(id: string): Promise<true | undefined> {
  return modelJob(`Removing ${id}`, `Could not remove ${id}`, async () => {
    await removeCachedModel(session.workspace.store, id);
    return renewHubSources();
  });
}

export async function applyTemplate(choice: TemplateChoice): Promise<true> {
  const { model, workspace } = session;
  if (!model) throw new MeritError("A template belongs to a model. Choose a model first.");
  // Throws on a broken template.
  createExchangeEncoder(model.files, choice);
  const others = workspace.record.templates.filter((each) => each.model !== model.choice.name);
  await workspace.update({ templates: [...others, { ...choice, model: model.choice.name }] });
  showModel(model);
  return true;
}

export function setTemplate(choice: TemplateChoice): Promise<true | undefined> {
  return modelJob("Applying the template", "Could not use the template", () => applyTemplate(choice));
}

export function loadTemplate({ name, blob }: NamedBlob): Promise<true | undefined> {
  return modelJob("Applying the template", `Could not use ${name}`, async () => {
    if (blob.size > MOST_TEMPLATE_BYTES)
      throw new MeritError(`A template can be ${formatBytes(MOST_TEMPLATE_BYTES)} at most.`);
    return applyTemplate({
      template: await blob.text(),
      templateVars: studio.getState().model?.templateVars,
    });
  });
}
