// The settings of several runs, side by side.
import { isUsedBy, type ObjectiveName } from "../../../../toolkit.ts";
import type { RunDetails, RunEntry } from "../../../worker/runs/state.ts";
import { ALL_FIELDS } from "../../../worker/train/settings-form.ts";

export interface SettingRow {
  label: string;
  /** One for each run; none where it does not apply or is not known. */
  values: (string | undefined)[];
  differs: boolean;
}

type Run = Pick<RunDetails, "settings" | "cast"> & { entry: Pick<RunEntry, "base" | "run"> };

export function settingRows(runs: Run[]): SettingRow[] {
  const readers: [string, (run: Run) => string | undefined][] = [
    ["Model", ({ entry }) => entry.base],
    ["Data", ({ entry }) => entry.run?.data],
    ["Started from", ({ cast }) => cast.start],
    ["Reward model", ({ cast }) => cast.reward],
    ["Second scorer", ({ cast }) => cast.judge],
    ...ALL_FIELDS.map(({ name, label }): (typeof readers)[number] => [
      label,
      ({ settings }) => (isUsedBy(settings.objective as ObjectiveName, name) ? settings[name] : undefined),
    ]),
  ];
  return readers.flatMap(([label, read]) => {
    const values = runs.map((run) => read(run) || undefined);
    return values.some(Boolean) ? { label, values, differs: new Set(values).size > 1 } : [];
  });
}
