// Where the next run starts, and which settings it will not read. The page and the worker both read this.
import { FIXED_BY_ADAPTER, isUsedBy, type SettingName } from "../../../toolkit.ts";
import { policySource, startingPolicy } from "../policy/choices.ts";
import type { StudioState } from "../state.ts";
import type { AdapterFacts } from "../workspace/format.ts";
import { type Form, textsIn } from "./settings-form.ts";

export function startingAdapter(state: StudioState, form: Form): AdapterFacts | undefined {
  if (form !== "reward") return startingPolicy(state);
  return state.adapters.find(
    ({ id, base }) => id === state.choices.rewardStart && base === state.model?.name,
  );
}

/** The reason, if the next run will not read this setting. */
export function whyUnused(state: StudioState, form: Form, name: SettingName): string | undefined {
  const { objective, maxSteps, warmupSteps, topLayers } = textsIn(state, form);
  const start = startingAdapter(state, form);
  if (start && FIXED_BY_ADAPTER.includes(name))
    return `The run starts from ${start.name}, which keeps its own.`;
  const isLora = name === "loraDropout" || (FIXED_BY_ADAPTER.includes(name) && name !== "topLayers");
  if (isLora && !start && topLayers?.trim() === "0")
    return "With no layers adapted, only the head is trained.";
  if (name === "epochs" && maxSteps?.trim()) return "Steps is set, under Optimiser, and overrides this.";
  if (name === "warmupRatio" && warmupSteps?.trim()) return "Warm-up steps is set, and overrides this.";
  const file = form === "reward" || policySource(state) === "data" ? state.data?.validationFile : undefined;
  if (name === "valFraction" && file) return `Validation comes from ${file.name}.`;
  if (
    form === "reward" &&
    state.data?.read?.kind === "scored" &&
    objective !== "pairwise" &&
    !isUsedBy("regression", name)
  )
    return "It is for pairs, and the data is scored responses.";
  return undefined;
}
