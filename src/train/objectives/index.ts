import type { ObjectiveName } from "../../core/settings.ts";
import { binary } from "./binary.ts";
import { dpo } from "./dpo.ts";
import { grpo } from "./grpo.ts";
import type { Objective } from "./objective.ts";
import { pairwise } from "./pairwise.ts";
import { ppo } from "./ppo.ts";
import { regression } from "./regression.ts";
import { sft } from "./sft.ts";

export type { ObjectiveName };

/** Of those that take one kind of example, the first is the default. */
export const OBJECTIVES: Record<ObjectiveName, Objective> = {
  regression,
  pairwise,
  binary,
  sft,
  dpo,
  grpo,
  ppo,
};
