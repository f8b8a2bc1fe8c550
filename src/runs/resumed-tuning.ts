// Kernel variants are chosen by timing and round differently, so a run keeps those that it began with.
import type { Gpu } from "../gpu/gpu.ts";
import { type Tuning, tuningSchema } from "../kernels/tuner.ts";
import type { Checkpoint } from "./checkpoint-format.ts";

export type EarlierDevice = Pick<Checkpoint, "device" | "kernels">;

/** `tuned` stands on another device, or if this Merit no longer has those variants. */
export function resumedTuning(gpu: Gpu, tuned: Tuning, earlier?: EarlierDevice): Tuning {
  return (earlier?.device === gpu.info.name && tuningSchema.safeParse(earlier.kernels).data) || tuned;
}
