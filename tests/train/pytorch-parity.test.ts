import { describe } from "vitest";
import { BOTH, onEachBackend, useCpu } from "../support/backends.ts";
import { CASES, FAMILY_CASES } from "../support/fixture-models.ts";
import { paritySuite, TINIER, TINY } from "../support/pytorch-parity.ts";

describe("whole steps match PyTorch", () => {
  onEachBackend((device, name) =>
    paritySuite(device, CASES, { modes: name.startsWith("cpu") ? ["never", "always"] : ["never"] }),
  );
  describe("with tiny limits", () => {
    onEachBackend(
      (device, name) =>
        paritySuite(device, CASES, {
          isTiny: true,
          modes: name === "cpu" ? ["never", "always"] : ["always"],
        }),
      TINY,
      BOTH,
    );
  });
});

describe("and so do those of the other families, on cpu", () => {
  paritySuite(useCpu(), FAMILY_CASES, { modes: ["never"] });
  describe("with tiny limits", () =>
    paritySuite(useCpu(TINIER), FAMILY_CASES, { isTiny: true, modes: ["always"] }));
});
