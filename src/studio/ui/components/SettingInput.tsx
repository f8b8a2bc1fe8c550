// One training setting, drawn from its entry in the schema.
import type { ReactNode } from "react";
import type { SettingName } from "../../../toolkit.ts";
import { ALL_FIELDS, type Form, settingError, textsIn } from "../../worker/train/settings-form.ts";
import { useDraft } from "../hooks.ts";
import { useStudio, worker } from "../studio.ts";
import { SelectField, TextField } from "./Fields.tsx";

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
  const shared = {
    ...draft,
    label: field.label,
    help: `${field.help} ${hint}`,
    error: settingError(field, draft.value),
  };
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
