import { replyText } from "../core/example.ts";
import { trueReward } from "./negotiation-reward.ts";
import type { Reward } from "./reward.ts";

/** The rule that labelled the sample data. As a second scorer, it shows what a pick is really worth. */
export const SAMPLE_REWARD: Reward = {
  name: "The sample's true reward",
  score: async (exchanges) =>
    exchanges.map(({ prompt, response }) => ({ score: trueReward(prompt, replyText(response)) })),
};

/** How flags, choices and stored runs name it. */
export const SAMPLE_REWARD_ID = "sample";
