import { describe } from "vitest";
import { onEachBackend } from "../support/backends.ts";
import { FAMILY_CASES } from "../support/fixture-models.ts";
import { paritySuite, TINIER } from "../support/pytorch-parity.ts";

describe("every family's steps match PyTorch", () => {
  onEachBackend((device) => paritySuite(device, FAMILY_CASES, { modes: ["never"] }), {}, [
    "webgpu with hardware's kernels",
  ]);
  onEachBackend((device) => paritySuite(device, FAMILY_CASES, { isTiny: true, modes: ["always"] }), TINIER, [
    "webgpu",
  ]);
});
