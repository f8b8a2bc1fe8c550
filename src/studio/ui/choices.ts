// The worker's saved choices, as fields use them.
import { type Choices, chosenReward, type RewardEntry, rewardsOf } from "../worker/choices.ts";
import { type Draft, useDraft } from "./hooks.ts";
import { useStudio, worker } from "./studio.ts";

export function useChoice(name: keyof Choices): Draft {
  const kept = useStudio(({ choices }) => choices[name] ?? "");
  return useDraft(kept, (text) => void worker.choose({ [name]: text }));
}

export function useRewards(): { reward?: RewardEntry; rewards: RewardEntry[]; others: RewardEntry[] } {
  const adapters = useStudio((state) => state.adapters);
  const model = useStudio((state) => state.model);
  const id = useStudio(({ choices }) => choices.reward);
  const rewards = rewardsOf({ adapters, model });
  const reward = chosenReward({ adapters, model, choices: { reward: id } });
  return { reward, rewards, others: rewards.filter((each) => each.id !== reward?.id) };
}
