// From flags to a policy and its scorers. Those with the same base share one copy of its weights.
import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { MeritError } from "../core/errors.ts";
import type { Message } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import type { Reward } from "../core/reward.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { createPromptEncoder } from "../hub/prompt-encoder.ts";
import { createTextEncoder } from "../hub/text-encoder.ts";
import type { Adapter, Encoding } from "../hub/types.ts";
import { checkModelFits, type BaseModel } from "../model/base-model.ts";
import { rewardModel } from "../model/reward-model.ts";
import { Scorer } from "../model/scorer.ts";
import type { Selector } from "../sample/best-of.ts";
import { createEnginePolicy } from "../sample/engine-policy.ts";
import type { Policy } from "../sample/policy.ts";
import { SAMPLE_REWARD } from "../sample/sample-reward.ts";
import { createServerPolicy } from "../sample/server-policy.ts";
import { serverPromptRenderer } from "../sample/server-prompt.ts";
import { loadBase, openDevice, type Device } from "./device.ts";
import { encodingOf, openModelAndAdapter } from "./model-input.ts";
import type { PolicyFlags } from "./policy-flags.ts";
import { say } from "./terminal.ts";

export interface OpenSelector extends Selector {
  /** The tokens that the policy reads. Unknown for a server. */
  countPrompt?: (prompt: Message[], reserve: number) => number;
  /** Set once the GPU is lost. */
  failure: () => Error | undefined;
}

interface Files {
  model: ModelFiles;
  adapter?: Adapter;
}

type PolicyFiles = Files & { encoding: Partial<Encoding> };

/** The sample's rule needs no model. */
type ScorerFiles = Partial<Files> & { name: string };

const SAMPLE = "sample";

/** An adapter carries its own copy of the starter, which may be of another release. */
function isSameBase(a: ModelFiles, b: ModelFiles): boolean {
  return (
    a.source.name === b.source.name &&
    a.source.revision === b.source.revision &&
    a.quantize === b.quantize &&
    isDeepStrictEqual(a.carriedFiles, b.carriedFiles)
  );
}

/** Opens the GPU only when a model needs it. */
class Bases {
  device?: Device;
  private readonly loaded: { model: ModelFiles; base: BaseModel }[] = [];
  private readonly flags: PolicyFlags;

  constructor(flags: PolicyFlags) {
    this.flags = flags;
  }

  async load(model: ModelFiles, job: JobOptions): Promise<BaseModel> {
    const known = this.loaded.find((each) => isSameBase(each.model, model));
    if (known) {
      say(`Sharing the weights of ${model.source.name}.`);
      return known.base;
    }
    this.device ??= await openDevice(model, this.flags, job);
    checkModelFits(this.device.gpu, model.config, model.quantize);
    const base = await loadBase(this.device, model, job);
    this.loaded.push({ model, base });
    return base;
  }
}

async function readScorer(
  role: "reward" | "judge",
  flags: PolicyFlags,
  job: JobOptions,
): Promise<ScorerFiles | undefined> {
  const [adapter, model] = [flags[role], flags[`${role}Model`]];
  const name = adapter ?? model;
  if (name === undefined) return undefined;
  if (adapter === SAMPLE && !existsSync(SAMPLE)) return { name };
  try {
    return { name, ...(await openModelAndAdapter({ adapter, model, quantize: flags.quantize }, job)) };
  } catch (error) {
    if (!(error instanceof MeritError)) throw error;
    throw new MeritError(`--${role}: ${error.message.replace("with --model", `with --${role}-model`)}`);
  }
}

async function loadScorer(
  { name, model, adapter }: ScorerFiles,
  bases: Bases,
  job: JobOptions,
): Promise<Reward> {
  if (!model) return SAMPLE_REWARD;
  const encoder = createTextEncoder(model, adapter?.encoding);
  return rewardModel(name, await Scorer.create(await bases.load(model, job), adapter, job), encoder);
}

/** A flag that would do nothing is refused, or its user would trust a setting that was never applied. */
function checkFlags(flags: PolicyFlags): void {
  const isGiven = (value: unknown): boolean => value !== undefined;
  if (flags.server === undefined) {
    const { serverModel, serverApi, serverBatch, serverTimeout, serverRetries } = flags;
    if ([serverModel, serverApi, serverBatch, serverTimeout, serverRetries].some(isGiven))
      throw new MeritError("The --server-* flags need --server.");
  } else if (flags.adapter !== undefined) {
    throw new MeritError("Merit cannot apply --adapter to a server. Load it there, and use --server-model.");
  } else if (
    flags.serverApi !== "completions" &&
    [flags.model, flags.template, flags.templateVars].some(isGiven)
  ) {
    throw new MeritError(
      "A chat server uses its own model and template. Name its model with --server-model, or add " +
        "--server-api completions to have Merit apply the template.",
    );
  }
}

async function readPolicy(flags: PolicyFlags, reward: ScorerFiles, job: JobOptions): Promise<PolicyFiles> {
  const isNamed = flags.model !== undefined || flags.adapter !== undefined;
  // A server's model is rarely the reward's base, so its template is never guessed.
  const fallback = flags.server === undefined && reward.model?.config.family !== "bert" && reward.model;
  const files: Files = !isNamed && fallback ? { model: fallback } : await openModelAndAdapter(flags, job);
  return { ...files, encoding: await encodingOf(flags, files.adapter) };
}

async function serverPolicy(flags: PolicyFlags, reward: ScorerFiles, job: JobOptions): Promise<Policy> {
  const files = flags.serverApi === "completions" ? await readPolicy(flags, reward, job) : undefined;
  return createServerPolicy({
    url: flags.server!,
    model: flags.serverModel,
    apiKey: process.env.MERIT_API_KEY,
    api: flags.serverApi,
    batchSize: flags.serverBatch,
    timeoutSeconds: flags.serverTimeout,
    retries: flags.serverRetries,
    renderPrompt: files && serverPromptRenderer(files.model, files.encoding),
  });
}

export async function openSelector(flags: PolicyFlags, job: JobOptions): Promise<OpenSelector> {
  checkFlags(flags);
  const rewardFiles = await readScorer("reward", flags, job);
  if (!rewardFiles)
    throw new MeritError("Give a reward model with --reward: the folder that merit train wrote.");
  const judgeFiles = await readScorer("judge", flags, job);
  const bases = new Bases(flags);
  const withScorers = async (policy: Policy): Promise<OpenSelector> => ({
    policy,
    reward: await loadScorer(rewardFiles, bases, job),
    judge: judgeFiles && (await loadScorer(judgeFiles, bases, job)),
    failure: () => bases.device?.gpu.failure,
  });
  if (flags.server !== undefined) return withScorers(await serverPolicy(flags, rewardFiles, job));

  const files = await readPolicy(flags, rewardFiles, job);
  const encoder = createPromptEncoder(files.model, files.encoding);
  const policy = await createEnginePolicy({ ...files, base: await bases.load(files.model, job) }, job);
  return {
    ...(await withScorers(policy)),
    countPrompt: (prompt, reserve) => encoder.encode(prompt, reserve).ids.length,
  };
}
