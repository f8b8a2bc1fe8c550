// The runs that go from nothing to a reward model in one click. The page and the worker both read this.
import { type Mapping, STARTER } from "../../toolkit.ts";
import type { SettingTexts } from "./train/settings-form.ts";

interface SampleRun {
  model: string;
  /** A Hub data set. Without one, the run takes the pairs that come with the studio. */
  data?: { address: string; mapping: Mapping };
  settings: SettingTexts;
}

export type SampleRunName = "offline" | "real";

export const SAMPLE_RUNS: Record<SampleRunName, SampleRun> = {
  offline: { model: STARTER, settings: {} },
  real: {
    model: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    data: {
      address: "wmt/wmt20_mlqe_task1/ro-en",
      mapping: {
        kind: "scored",
        prompt: ["translation.ro"],
        response: "translation.en",
        value: [{ column: "mean", weight: 1 }],
      },
    },
    // The default epochs would take two cores twenty minutes.
    settings: { epochs: "0.4" },
  },
};
