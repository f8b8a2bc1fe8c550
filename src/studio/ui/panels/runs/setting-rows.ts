// The settings of several runs, side by side.
import { isUsedBy, type ObjectiveName } from "../../../../toolkit.ts";
import type { RunDetails, RunEntry, Sides } from "../../../worker/runs/state.ts";
import { ALL_FIELDS } from "../../../worker/train/settings-form.ts";
import { formatRows } from "../../names.ts";

export interface SettingRow {
  label: string;
  /** One for each run; none where it does not apply or is not known. */
  values: (string | undefined)[];
  differs: boolean;
}

type Run = RunDetails & { entry: RunEntry };

/** Gives a text, with a letter after it where the same text stands for different things. */
function toldApart(
  runs: Run[],
  textOf: (run: Run) => string | undefined,
  keyOf: (run: Run) => unknown,
  noun: string,
): (run: Run) => string | undefined {
  return (run) => {
    const text = textOf(run);
    const keys: unknown[] = [
      ...new Set(runs.flatMap((each) => (textOf(each) === text ? (keyOf(each) ?? []) : []))),
    ];
    const place = keys.indexOf(keyOf(run));
    return text && keys.length > 1 && place >= 0 ? `${text} (${noun} ${"ABCDE"[place]})` : text;
  };
}

/** Why the runs' validation figures cannot be read against each other, if they cannot. */
export function whyIncomparable(runs: Run[]): string | undefined {
  const measured = runs.filter(({ entry }) => entry.run?.validationRows);
  const differ = (read: (run: Run) => unknown): boolean =>
    new Set(measured.flatMap((run) => read(run) ?? [])).size > 1;
  if (differ(({ rowKeys }) => rowKeys?.validation) || differ(({ entry }) => entry.run?.validationRows))
    return "They were measured on different rows, or on other labels for the same rows. To compare reward models, evaluate each on one file in Inspect.";
  if (differ(({ cast }) => cast.reward)) return "Their rewards come from different reward models.";
  if (measured.length > 1 && measured.some(({ rowKeys }) => !rowKeys))
    return "Not every run's rows are stored, so they may have been measured on different ones.";
  return undefined;
}

export function settingRows(runs: Run[]): SettingRow[] {
  const rowsOf = (
    side: keyof Sides,
    countOf: (run: Run) => number | undefined,
  ): (typeof readers)[number][1] =>
    toldApart(
      runs,
      (run) => formatRows(countOf(run), run.entry.corrected[side]),
      ({ rowKeys }) => rowKeys?.[side],
      "set",
    );
  const readers: [string, (run: Run) => string | undefined][] = [
    [
      "Model",
      toldApart(
        runs,
        ({ entry }) => entry.base,
        ({ modelKey }) => modelKey,
        "folder",
      ),
    ],
    ["Data", ({ entry }) => entry.run?.data],
    ["Trained on", rowsOf("train", ({ trainRows }) => trainRows)],
    ["Held out", rowsOf("validation", ({ entry }) => entry.run?.validationRows)],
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
