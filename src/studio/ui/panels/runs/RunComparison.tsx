// The ticked runs: their curves over each other, and where their settings differ.
import { type ReactNode, useCallback, useMemo, useState } from "react";
import type { RunDetails, RunEntry } from "../../../worker/runs/state.ts";
import { Card } from "../../components/Card.tsx";
import { Check } from "../../components/Fields.tsx";
import { type Line, LineChart } from "../../components/LineChart.tsx";
import { Notice } from "../../components/Notice.tsx";
import { useAnswer } from "../../hooks.ts";
import { formatFigure, formatPercent, percentTick } from "../../numbers.ts";
import { setParams, useRoute } from "../../route.ts";
import { METRICS } from "../../run-series.ts";
import { useStudio, worker } from "../../studio.ts";
import { settingRows, whyIncomparable } from "./setting-rows.ts";

const LOOKS: Line["look"][] = ["main", "second", "baseline", "third", "fourth"];

export const MOST_COMPARED = LOOKS.length;

type Compared = RunDetails & { entry: RunEntry };

function OverlayCard({ runs, isHeldOut }: { runs: Compared[]; isHeldOut: boolean }): ReactNode {
  const parameter = isHeldOut ? "held-out" : "training";
  const asked = useRoute().params.get(parameter);
  const names = Object.keys(METRICS).filter(
    (name) => Boolean(METRICS[name].isHeldOut) === isHeldOut && runs.some(METRICS[name].seriesOf),
  );
  const name =
    names.find((each) => each === asked) ??
    names.find((each) => runs.every(METRICS[each].seriesOf)) ??
    names[0];
  const metric = METRICS[name] as (typeof METRICS)[string] | undefined;
  const lines = useMemo(
    () =>
      runs.flatMap((run, index): Line[] => {
        const series = metric?.seriesOf(run);
        const dots = isHeldOut || series?.x.length === 1;
        return series ? [{ label: run.entry.name, look: LOOKS[index], ...series, dots }] : [];
      }),
    [runs, metric, isHeldOut],
  );
  const title = isHeldOut ? "Validation" : "Training";
  const chooser = metric && (
    <select
      className="input fitted"
      aria-label={`${title} figure`}
      value={name}
      onChange={({ target }) => setParams({ [parameter]: target.value }, { replace: true })}
    >
      {names.map((each) => (
        <option key={each} value={each}>
          {METRICS[each].label}
        </option>
      ))}
    </select>
  );
  const steps = Math.max(1, ...runs.map(({ entry }) => entry.run?.step ?? 0));
  return (
    <Card title={title} actions={chooser}>
      {metric ? (
        <LineChart
          x={{ label: "Step", integers: true, range: [0, steps] }}
          y={{ label: metric.label, tick: metric.isShare ? percentTick : undefined }}
          format={metric.isShare ? formatPercent : formatFigure}
          lines={lines}
        />
      ) : (
        <p className="chart-pending">Not measured</p>
      )}
    </Card>
  );
}

function SettingsDiff({ runs }: { runs: Compared[] }): ReactNode {
  const [showsAll, setShowsAll] = useState(false);
  const rows = settingRows(runs);
  const differing = rows.filter(({ differs }) => differs);
  const isAlone = runs.length === 1;
  const shown = showsAll || isAlone ? rows : differing;
  const toggle = !isAlone && (
    <Check checked={showsAll} onChange={setShowsAll}>
      Show those that are the same
    </Check>
  );
  return (
    <Card
      title="Settings"
      note={!isAlone && `${differing.length} of ${rows.length} differ`}
      actions={toggle}
      flush
    >
      {shown.length > 0 && (
        <table className="table dense settings-diff">
          <thead>
            <tr>
              <th>Setting</th>
              {runs.map(({ id, entry }, index) => (
                <th key={id}>
                  <span className={`swatch ${LOOKS[index]}`} /> {entry.name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map(({ label, values, differs }) => (
              <tr key={label} className={differs ? "differs" : undefined}>
                <th scope="row">{label}</th>
                {values.map((value, index) => (
                  <td key={index}>{value ?? "–"}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}

export function RunComparison({ ids }: { ids: string[] }): ReactNode {
  const entries = useStudio((state) => state.runs);
  const key = ids.join();
  const ask = useCallback(async (): Promise<Compared[]> => {
    const details = await worker.viewRuns(key.split(","));
    return details.flatMap((each) =>
      entries.filter(({ id }) => id === each.id).map((entry) => ({ ...each, entry })),
    );
  }, [key, entries]);
  const { value: runs } = useAnswer(ask);
  if (!runs?.length) return null;
  const caveat = whyIncomparable(runs);
  return (
    <>
      {caveat && (
        <Notice tone="warning" title="These runs' validation figures do not compare">
          {caveat}
        </Notice>
      )}
      <div className="columns">
        <OverlayCard runs={runs} isHeldOut={false} />
        <OverlayCard runs={runs} isHeldOut />
      </div>
      <SettingsDiff runs={runs} />
    </>
  );
}
