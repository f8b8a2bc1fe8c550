// A head turns the trunk's features into the numbers that a loss or a caller reads.
import type { Pooling } from "../../architectures/types.ts";
import type { DeviceBuffer } from "../../ops/arena.ts";
import type { Work } from "../../ops/ops.ts";
import type { Pass, Training } from "../pass.ts";

export interface Head {
  /** The tokens that it reads, or readouts: one of each sequence, or each token that comes before a target. */
  pooling: Pooling | "targets";
  /** It gives a score for each of these. */
  outputs: "sequences" | "targets" | "readouts";
  /** Reads `featuresOf(pass)`. Where there is a score for each sequence, `sentinel` follows the last. */
  forward(pass: Pass, result: { scores: DeviceBuffer; sentinel: number }): Work;
  /** Writes `dFeaturesOf(pass)`, and adds to the gradients of its own weights. */
  backward(pass: Pass & { training: Training }, dScores: DeviceBuffer): Work;
}
