// From flags to a policy and its scorers. Those with the same base share one copy of its weights.
import { MeritError } from "../core/errors.ts";
import type { Message } from "../core/example.ts";
import type { JobOptions } from "../core/job.ts";
import type { ModelFiles } from "../hub/model-files.ts";
import { createPromptEncoder } from "../hub/prompt-encoder.ts";
import type { Adapter, Encoding } from "../hub/types.ts";
import type { ScorerInput } from "../runs/inputs.ts";
import type { BestOfNSampler } from "../sample/best-of.ts";
import { createEnginePolicy } from "../sample/engine-policy.ts";
import type { Policy } from "../sample/policy.ts";
import { createServerPolicy } from "../sample/server-policy.ts";
import { serverPromptRenderer } from "../sample/server-prompt.ts";
import { Bases } from "./bases.ts";
import { encodingOf } from "./model-input.ts";
import type { PolicyFlags } from "./policy-flags.ts";
import { loadScorer, openPolicyFor, readScorer } from "./scorer-input.ts";

export interface OpenSampler extends BestOfNSampler {
  /** The tokens that the policy reads. Unknown for a server. */
  countPrompt?: (prompt: Message[], reserve: number) => number;
  /** Set once the device is lost. */
  failure: () => Error | undefined;
}

interface PolicyFiles {
  model: ModelFiles;
  adapter?: Adapter;
  encoding: Partial<Encoding>;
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

async function readPolicy(flags: PolicyFlags, reward: ScorerInput, job: JobOptions): Promise<PolicyFiles> {
  // A server's model is rarely the reward's base, so its template is never guessed.
  const files = await openPolicyFor(flags.server === undefined ? reward : undefined, flags, job);
  return { ...files, encoding: await encodingOf(flags, files.adapter) };
}

async function serverPolicy(flags: PolicyFlags, reward: ScorerInput, job: JobOptions): Promise<Policy> {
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

export async function openSampler(flags: PolicyFlags, job: JobOptions): Promise<OpenSampler> {
  checkFlags(flags);
  const rewardFiles = await readScorer("reward", flags, job);
  if (!rewardFiles)
    throw new MeritError("Give a reward model with --reward: the folder that merit train wrote.");
  const judgeFiles = await readScorer("judge", flags, job);
  const bases = new Bases(flags);
  const withScorers = async (policy: Policy): Promise<OpenSampler> => ({
    policy,
    reward: await loadScorer(rewardFiles, bases, job),
    judge: judgeFiles && (await loadScorer(judgeFiles, bases, job)),
    failure: () => bases.backend?.failure,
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
