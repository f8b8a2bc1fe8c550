// One training setting, drawn from its entry in the schema.
import type { ReactNode } from "react";
import { FIXED_BY_ADAPTER, type SettingName } from "../../../toolkit.ts";
import { ALL_FIELDS, type Form, settingError, textsIn } from "../../worker/train/settings-form.ts";
import { startingAdapter, whyUnused } from "../../worker/train/unused-settings.ts";
import { useDraft } from "../hooks.ts";
import { useStudio, worker } from "../studio.ts";
import { SelectField, TextField } from "./Fields.tsx";
import { currentPlan } from "./PlanCard.tsx";

interface SettingInputProps {
  name: SettingName;
  form?: Form;
  /** What a blank field comes to, where the schema has no default. */
  automatic?: string;
  /** Added to the schema's help. */
  hint?: string;
}

export function SettingInput({ name, form = "reward", automatic, hint = "" }: SettingInputProps): ReactNode {
  const field = ALL_FIELDS.find((each) => each.name === name)!;
  const kept = useStudio((state) => textsIn(state, form)[name] ?? "");
  const draft = useDraft(kept, (text) => void worker.changeSettings({ [name]: text }, form));
  const error = settingError(field, draft.value);
  const unused = useStudio((state) => whyUnused(state, form, name));
  const inherited = useStudio((state) =>
    FIXED_BY_ADAPTER.includes(name) && startingAdapter(state, form)
      ? currentPlan(state, form)?.settings[name]
      : undefined,
  );
  // A wrong text stops the run all the same, so it has to stay open to mending.
  if (unused && !error)
    return (
      <TextField
        {...draft}
        disabled
        label={field.label}
        help={unused}
        value={inherited ?? ""}
        placeholder="not used"
      />
    );
  const shared = { ...draft, label: field.label, help: `${field.help} ${hint}`, error };
  if (field.kind !== "choice") {
    return <TextField {...shared} placeholder={field.fallback || automatic || "automatic"} />;
  }
  const choices = field.choices.map((choice) => ({
    value: choice === field.fallback ? "" : choice,
    label: choice,
  }));
  return (
    <SelectField
      {...shared}
      value={draft.value === field.fallback ? "" : draft.value}
      choices={field.fallback ? choices : [{ value: "", label: "automatic" }, ...choices]}
    />
  );
}
