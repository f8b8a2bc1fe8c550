// The settings form. Its fields, their order, ranges and help all come from the schema.
import type { ReactNode } from "react";
import { POLICY_PRESETS, PRESETS, type SettingInfo, type SettingsInput } from "../../../toolkit.ts";
import {
  fieldsOf,
  type Form,
  settingError,
  type SettingField,
  type SettingTexts,
  textsIn,
  textsOf,
} from "../../worker/train/settings-form.ts";
import { useBusy, useStudio, worker } from "../studio.ts";
import { Card } from "./Card.tsx";
import { Disclosure } from "./Disclosure.tsx";
import { SettingInput } from "./SettingInput.tsx";
import { UndoNotice } from "./UndoNotice.tsx";

const FOLDED_GROUPS: Record<Exclude<SettingInfo["group"], "basic">, string> = {
  policy: "Sampling and KL",
  lora: "LoRA",
  optimiser: "Optimiser",
  loss: "Loss",
  text: "Text",
  validation: "Validation",
  memory: "Memory",
};

function presetsOf(form: Form): { label: string; texts: SettingTexts }[] {
  const all: { label: string; settings: SettingsInput }[] = Object.values({ ...PRESETS, ...POLICY_PRESETS });
  const own = all.filter(({ settings }) => (settings.objective ?? "reward") === form);
  return [
    { label: "Defaults", texts: {} },
    ...own.map(({ label, settings }) => ({ label, texts: textsOf(settings) })),
  ];
}

function Group({ form, fields }: { form: Form; fields: SettingField[] }): ReactNode {
  const model = useStudio((state) => state.model);
  const planned = useStudio((state) => state.plans[form]?.settings);
  const settings = useStudio((state) => textsIn(state, form));
  const recommended = form === "reward" ? model?.recommended : undefined;
  return (
    <div className="form-grid settings">
      {fields.map(({ name }) => (
        <SettingInput
          key={name}
          {...{ name, form }}
          automatic={(settings[name] === undefined ? planned?.[name] : undefined) ?? recommended?.[name]}
          hint={name === "targetModules" && model ? `This model has ${model.targets.join(", ")}.` : undefined}
        />
      ))}
    </div>
  );
}

export function SettingsCard({ form }: { form: Form }): ReactNode {
  const settings = useStudio((state) => textsIn(state, form));
  const [choices, all] = [presetsOf(form), fieldsOf(form)];
  const isTraining = useBusy("train");
  // The split belongs to the data, so a preset neither changes it nor is undone by it.
  const { valFraction } = settings;
  const preset = choices.find(({ texts }) =>
    all.every(({ name }) => name === "valFraction" || texts[name] === settings[name]),
  );
  const fieldsIn = (group: string): SettingField[] => all.filter((field) => field.group === group);

  function noteOf(fields: SettingField[]): string | undefined {
    const changed = fields.filter(({ name }) => settings[name] !== undefined);
    if (changed.some((field) => settingError(field, settings[field.name]))) return "Has an error";
    return changed.length > 0 ? `${changed.length} set` : undefined;
  }

  const presets = (
    <select
      className="input fitted"
      aria-label="Preset"
      disabled={isTraining}
      value={preset?.label ?? ""}
      onChange={({ target }) =>
        void worker.replaceSettings({ ...choices[target.selectedIndex].texts, valFraction }, form)
      }
    >
      {choices.map(({ label }) => (
        <option key={label}>{label}</option>
      ))}
      {!preset && <option value="">Custom</option>}
    </select>
  );
  return (
    <Card title="Settings" actions={presets}>
      <fieldset className="stack" disabled={isTraining}>
        <UndoNotice topic={form} />
        <Group form={form} fields={fieldsIn("basic")} />
        <div>
          {Object.entries(FOLDED_GROUPS)
            .filter(([group]) => fieldsIn(group).length > 0)
            .map(([group, title]) => (
              <Disclosure
                key={group}
                title={form === "dpo" && group === "policy" ? "Loss" : title}
                note={noteOf(fieldsIn(group))}
              >
                <Group form={form} fields={fieldsIn(group)} />
              </Disclosure>
            ))}
        </div>
      </fieldset>
    </Card>
  );
}
