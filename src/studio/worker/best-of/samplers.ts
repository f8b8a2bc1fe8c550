// The policy and the scorers that the Best-of-n panel has chosen, opened for use.
import { MeritError } from "../../../core/errors.ts";
import type { Reward } from "../../../core/reward.ts";
import { openModel } from "../../../hub/model-files.ts";
import type { Encoding, ModelSource } from "../../../hub/types.ts";
import type { BestOfNSampler } from "../../../sample/best-of.ts";
import { createEnginePolicy } from "../../../sample/engine-policy.ts";
import type { Policy } from "../../../sample/policy.ts";
import { SAMPLE_REWARD, SAMPLE_REWARD_ID } from "../../../sample/sample-reward.ts";
import { createServerPolicy, listServerModels, type ServerOptions } from "../../../sample/server-policy.ts";
import { serverPromptRenderer } from "../../../sample/server-prompt.ts";
import { openAdapter } from "../model/adapters.ts";
import { countOf, type ModelSlot, otherReward } from "../choices.ts";
import { baseOf, onGpu } from "../device.ts";
import { baseName, type Folder, type NamedBlob } from "../dropped-files.ts";
import { type Job, runJob } from "../jobs.ts";
import { choiceOfName, openChoice, refreshCache, sourceOf, sourceOfFolder } from "../model/choose.ts";
import type { OnnxDtype } from "../onnx/files.ts";
import type { OnnxDevice } from "../onnx/runtime.ts";
import { currentReward, encodingOf, openReward, weightsOf } from "../model/rewards.ts";
import { type OpenModel, type RewardModel, session } from "../session.ts";
import { studio } from "../state.ts";

interface Disposable {
  dispose(): void | Promise<void>;
}

const folders: Partial<Record<ModelSlot, Folder>> = {};
const held = new Map<ModelSlot, { key: string; value: Disposable }>();

async function release(slot: ModelSlot): Promise<void> {
  const before = held.get(slot);
  held.delete(slot);
  await before?.value.dispose();
}

/** A model stays open from one prompt to the next, until its slot names another. */
async function hold<T extends Disposable>(
  slot: ModelSlot,
  options: unknown[],
  open: () => Promise<T>,
): Promise<T> {
  const { choices, folderNames, preferences } = studio.getState();
  const key = JSON.stringify([folderNames[slot] ?? choices[slot], preferences.endpoint, ...options]);
  if (held.get(slot)?.key !== key) {
    await release(slot);
    held.set(slot, { key, value: await open() });
  }
  return held.get(slot)!.value as T;
}

export async function releaseSamplers(): Promise<void> {
  for (const slot of [...held.keys()]) await release(slot);
}

/** No files goes back to the Hub id. A folder is used where it lies, until a reload. */
export async function setFolder(slot: ModelSlot, files: NamedBlob[]): Promise<void> {
  const name = files[0]?.name.split("/")[0];
  const inside = files.map((file) => ({ ...file, name: file.name.slice(name.length + 1) }));
  folders[slot] = files.length > 0 ? { name, files: inside } : undefined;
  studio.setState(({ folderNames }) => ({ folderNames: { ...folderNames, [slot]: name } }));
  await release(slot);
}

async function sourceIn(slot: ModelSlot, what: string): Promise<ModelSource> {
  const folder = folders[slot];
  if (folder) return sourceOfFolder(folder);
  const name = studio.getState().choices[slot]?.trim();
  if (!name) throw new MeritError(`Give the Hub id of ${what}, or choose its folder.`);
  return sourceOf(choiceOfName(name));
}

async function openOtherModel(job: Job): Promise<OpenModel> {
  const source = await sourceIn("engineModel", "the policy's model");
  if (!folders.engineModel) return openChoice(choiceOfName(source.name), job);
  return { choice: { origin: "folder", name: source.name }, files: await openModel(source, job) };
}

/** The chat model that the engine samples, or whose template a server's completions API needs. */
async function openChatModel(job: Job): Promise<OpenModel> {
  const { policyModel } = studio.getState().choices;
  if (!policyModel) return (await weightsOf(currentReward().id, job)).model;
  if (policyModel === session.model?.choice.name) return session.model;
  const open = async (): Promise<OpenModel & Disposable> => ({
    ...(await (policyModel === "other" ? openOtherModel(job) : openChoice(choiceOfName(policyModel), job))),
    dispose: () => undefined,
  });
  // A Hub source holds on to its token and its cached files.
  return hold("engineModel", [policyModel, session.token, studio.getState().cache], open);
}

/** A template that the user gave a model holds for sampling too. The length limit is training's alone. */
function policyEncoding(weights: RewardModel): Partial<Encoding> {
  return { ...encodingOf(weights), maxLength: undefined };
}

async function openEnginePolicy(job: Job): Promise<Policy> {
  const { adapters, choices } = studio.getState();
  const facts = adapters.find(({ id, hasHead }) => id === choices.policyAdapter && !hasHead);
  const weights: RewardModel = facts ? await openAdapter(facts.id, job) : { model: await openChatModel(job) };
  return enginePolicyOf(weights, facts?.name, job);
}

export async function enginePolicyOf(
  weights: RewardModel,
  name: string | undefined,
  job: Job,
): Promise<Policy> {
  const { model, adapter } = weights;
  if (model.files.config.family === "bert") {
    throw new MeritError(
      `${model.choice.name} is an encoder: it can score text but not write it. Choose a chat model as the policy.`,
    );
  }
  await onGpu(() => baseOf(model, job));
  const encoding = policyEncoding(weights);
  return {
    name: name ?? baseName(model.choice.name),
    dispose: () => undefined,
    // The KV cache is freed after each prompt, to leave room for scoring.
    generate: (prompt, sampling, generation = {}) =>
      onGpu(async () => {
        const loading = { signal: generation.signal };
        const base = await baseOf(model, loading);
        const policy = await createEnginePolicy({ model: model.files, base, adapter, encoding }, loading);
        return policy.generate(prompt, sampling, generation).finally(() => policy.dispose());
      }),
  };
}

/** Whoever chose the CPU means it for every model. */
function onnxDevice(): OnnxDevice | undefined {
  return studio.getState().preferences.device === "cpu" ? "wasm" : undefined;
}

async function openOnnxPolicy(job: Job): Promise<Policy> {
  const dtype = (studio.getState().choices.onnxDtype || undefined) as OnnxDtype | undefined;
  const source = await sourceIn("onnxModel", "an ONNX chat model");
  const policy = await hold("onnxModel", [dtype, onnxDevice()], async () =>
    (await import("../onnx/policy.ts")).createOnnxPolicy({ source, dtype, device: onnxDevice() }, job),
  );
  return {
    ...policy,
    name: `${policy.name} (${policy.dtype} on ${policy.device === "wasm" ? "WASM" : "WebGPU"})`,
  };
}

function serverOptions(apiKey: string): ServerOptions {
  const { serverUrl = "", serverModel, serverBatch, serverTimeout } = studio.getState().choices;
  if (serverUrl.trim() === "")
    throw new MeritError("Give the server's address, such as http://localhost:8000.");
  return {
    url: serverUrl.trim(),
    model: serverModel,
    apiKey: apiKey.trim() || undefined,
    batchSize: countOf(serverBatch),
    timeoutSeconds: countOf(serverTimeout),
    origin: new URL(session.siteUrl).origin,
  };
}

async function openServerPolicy(apiKey: string, job: Job): Promise<Policy> {
  const options = serverOptions(apiKey);
  if (studio.getState().choices.serverApi !== "completions") return createServerPolicy(options);
  const model = await openChatModel(job);
  const renderPrompt = serverPromptRenderer(model.files, policyEncoding({ model }));
  return createServerPolicy({ ...options, api: "completions", renderPrompt });
}

export function serverModels(apiKey: string): Promise<string[] | undefined> {
  return runJob(
    { channel: "server", label: "Asking the server", failure: "Could not list the models" },
    (job) => listServerModels({ ...serverOptions(apiKey), retries: 0 }, job),
  );
}

export async function openOnnxJudge(job: Job): Promise<Reward> {
  const { judgeLabel } = studio.getState().choices;
  const options = {
    source: await sourceIn("judgeModel", "an ONNX classifier"),
    label: judgeLabel || undefined,
    device: onnxDevice(),
  };
  return hold("judgeModel", [judgeLabel, options.device], async () =>
    (await import("../onnx/reward.ts")).createOnnxReward(options, job),
  );
}

export async function openJudge(job: Job): Promise<Reward | undefined> {
  const { judge } = studio.getState().choices;
  if (judge === "onnx") return openOnnxJudge(job);
  await release("judgeModel");
  if (judge === SAMPLE_REWARD_ID) return SAMPLE_REWARD;
  const other = otherReward(studio.getState(), judge);
  return other && openReward(other, job);
}

async function openPolicy(apiKey: string, job: Job): Promise<Policy> {
  const { policy } = studio.getState().choices;
  if (policy === "onnx") return openOnnxPolicy(job);
  await release("onnxModel");
  return policy === "server" ? openServerPolicy(apiKey, job) : openEnginePolicy(job);
}

export async function openSampler(apiKey: string, job: Job): Promise<BestOfNSampler> {
  try {
    const reward = await openReward(currentReward(), job);
    return { reward, policy: await openPolicy(apiKey, job), judge: await openJudge(job) };
  } finally {
    await refreshCache();
  }
}
