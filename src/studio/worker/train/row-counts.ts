// How a run's rows fall: on each side of its split, and how many of their labels the user has changed.
import type { Example } from "../../../index.ts";
import { type NewRunInputs, type RunRecord, splitOf } from "../../../toolkit.ts";
import { isCorrected } from "../data/corrections.ts";
import { usesReward } from "../policy/choices.ts";
import type { Sides } from "../runs/state.ts";

export interface RowCounts {
  rows: Sides;
  corrected: Sides;
  /** Left out of validation, as the starting adapter was trained on their prompts. */
  alreadySeen: number;
}

export function countRunRows(inputs: NewRunInputs, valFraction: number): RowCounts {
  const { examples, start, seenPrompts } = inputs;
  const split = splitOf({ ...inputs, seenPrompts: start?.head && seenPrompts }, valFraction);
  const pick = (indices: number[]): Example[] => indices.map((index) => examples[index]);
  const [train, validation] = [pick(split.train), inputs.validation ?? pick(split.validation)];
  // GRPO and PPO read only the prompts.
  const changed = (rows: Example[]): number =>
    usesReward(inputs.settings.objective) ? 0 : rows.filter(isCorrected).length;
  return {
    rows: { train: train.length, validation: validation.length },
    corrected: { train: changed(train), validation: changed(validation) },
    alreadySeen: examples.length - split.train.length - split.validation.length,
  };
}

export function notesOfCorrected({ train, validation }: Sides): RunRecord["notes"] {
  return train + validation > 0
    ? { correctedTrain: String(train), correctedValidation: String(validation) }
    : {};
}

export function correctedIn(record?: RunRecord): Sides {
  const { correctedTrain, correctedValidation } = record?.notes ?? {};
  return { train: Number(correctedTrain) || 0, validation: Number(correctedValidation) || 0 };
}
