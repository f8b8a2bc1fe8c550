// Commands that span several kinds of job.
import { STARTER } from "../../hub/types.ts";
import { importAdapter } from "./model/adapters.ts";
import { listModels } from "./model/catalogue.ts";
import { loadData, loadSample, showData } from "./data/load.ts";
import { closeGpu, currentGpu, onGpu } from "./device.ts";
import { type Drop, type NamedBlob, sortDrop } from "./dropped-files.ts";
import { runJob, stopJob } from "./jobs.ts";
import { applyPreferencesToModel, chooseFolder, chooseModel, loadTemplate } from "./model/choose.ts";
import type { Trains } from "./runs/state.ts";
import { importRuns } from "./runs/transfers.ts";
import { choose, session } from "./session.ts";
import { type Form, type SettingTexts, textsIn } from "./train/settings-form.ts";
import { publishInputs, studio } from "./state.ts";
import { train } from "./train/train.ts";
import type { Preferences } from "./workspace/format.ts";

const OPENERS: Record<Drop["kind"], (drop: Drop) => Promise<unknown>> = {
  data: ({ files }) => loadData(files),
  template: ({ files }) => loadTemplate(files[0]),
  model: chooseFolder,
  adapter: importAdapter,
  run: importRuns,
};

export function sortFiles(files: NamedBlob[]): Promise<Drop | undefined> {
  return runJob(
    { channel: "drop", label: "Opening the files", failure: "Could not open what you chose" },
    () => sortDrop(files),
  );
}

/** Of an adapter, says which kind it is. */
export async function openDrop(drop: Drop): Promise<Trains | undefined> {
  const result = await OPENERS[drop.kind](drop);
  return result === "policy" || result === "reward" ? result : undefined;
}

export async function replaceSettings(settings: SettingTexts, form: Form = "reward"): Promise<void> {
  if (form !== "reward") {
    const policySettings = { ...studio.getState().policySettings, [form]: settings };
    publishInputs({ policySettings });
    return session.workspace.update({ policySettings });
  }
  const splitChanges = settings.valFraction !== studio.getState().settings.valFraction;
  publishInputs({ settings });
  if (splitChanges && session.data) showData(session.data);
  await session.workspace.update({ settings });
}

export function changeSettings(changes: SettingTexts, form: Form = "reward"): Promise<void> {
  const entries = Object.entries({ ...textsIn(studio.getState(), form), ...changes });
  return replaceSettings(Object.fromEntries(entries.filter(([, text]) => text !== "")), form);
}

export function setContinueFromAdapter(continueFromAdapter: boolean): void {
  publishInputs({ continueFromAdapter });
}

export async function setPreferences(preferences: Preferences, token: string): Promise<void> {
  const before = studio.getState().preferences;
  const deviceChanges = (["device", "threads", "memoryLimit"] as const).some(
    (name) => preferences[name] !== before[name],
  );
  session.token = token || undefined;
  studio.setState({ preferences });
  await session.workspace.update({ preferences });
  if (deviceChanges) {
    await Promise.all([stopJob("plan"), stopJob("policyPlan"), stopJob("bench")]);
    await onGpu(() => {
      closeGpu();
      return currentGpu().catch(() => undefined);
    });
  }
  publishInputs({ listed: listModels() });
  await applyPreferencesToModel();
}

export function clearWorkspace(): Promise<void> {
  return session.workspace.clear();
}

export async function trySample(): Promise<void> {
  setContinueFromAdapter(false);
  await choose({ rewardStart: "" });
  const { templates } = session.workspace.record;
  await session.workspace.update({ templates: templates.filter(({ model }) => model !== STARTER) });
  const [hasData, hasModel] = await Promise.all([
    loadSample("pairs"),
    chooseModel(STARTER),
    replaceSettings({}),
  ]);
  if (hasData && hasModel) await train();
}
