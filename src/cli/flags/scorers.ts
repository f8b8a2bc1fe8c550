// The flags that name a reward and a second scorer.
import { Option } from "commander";

export function rewardOptions(): Option[] {
  return [
    new Option("--reward <folder>", "a reward adapter, or sample for the sample data's true reward"),
    new Option("--reward-model <model>", "another base for --reward; alone, a model with its own score head"),
  ];
}

export function judgeOptions(): Option[] {
  return [
    new Option("--judge <folder>", "a second scorer, given as --reward is; it shows over-optimisation"),
    new Option("--judge-model <model>", "as --reward-model, for the second scorer"),
  ];
}
