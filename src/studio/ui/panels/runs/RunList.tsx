import { Download, Play } from "lucide-react";
import { type ReactNode, useState } from "react";
import { formatCount, formatDuration } from "../../../../toolkit.ts";
import { canResume, isLive, type RunEntry } from "../../../worker/runs/state.ts";
import { continueRun, PANEL_OF_RUN } from "../../actions.ts";
import { RemoveButton, RenameButton } from "../../components/AdapterName.tsx";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { formatRows, OBJECTIVE_NAMES, shortName, STATUS_NAMES } from "../../names.ts";
import { formatInteger } from "../../numbers.ts";
import { hrefOf } from "../../route.ts";
import { headlineOf } from "../../run-series.ts";
import { useBusy, useStudio, worker } from "../../studio.ts";
import { ExportDialog } from "./ExportDialog.tsx";
import { MOST_COMPARED } from "./RunComparison.tsx";

const WHEN = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});

function Name({ entry }: { entry: RunEntry }): ReactNode {
  const { id, name, run, base, trains, created, error } = entry;
  const isTraining = useBusy("train");
  if (error && !run) {
    return (
      <>
        <span className="name prose">{name}</span>
        <p className="field-help invalid prose">{error}</p>
      </>
    );
  }
  const kind = OBJECTIVE_NAMES[run?.objective ?? ""] ?? (trains === "reward" ? "Reward model" : "Policy");
  const date = new Date(created);
  const about = [shortName(base), run?.data, !Number.isNaN(date.getTime()) && WHEN.format(date)];
  return (
    <>
      {isTraining && !isLive(run?.status) ? (
        <span className="name prose">{name}</span>
      ) : (
        <a className="name prose" href={hrefOf(PANEL_OF_RUN[trains])} onClick={() => void worker.showRun(id)}>
          {name}
        </a>
      )}
      <span className="badge">{kind}</span>
      <p className="muted small prose">{about.filter(Boolean).join(" · ")}</p>
      {error && <p className="field-help invalid prose">{error}</p>}
    </>
  );
}

function Progress({ entry: { run, error } }: { entry: RunEntry }): ReactNode {
  if (!run) return <span className="muted">{error ? "Unreadable" : "Imported"}</span>;
  const steps =
    run.status === "finished"
      ? formatCount(run.step, "step")
      : `${formatInteger(run.step)} / ${formatInteger(run.totalSteps)}`;
  return (
    <>
      {STATUS_NAMES[run.status]}
      <p className="muted small">
        {[steps, run.seconds > 0 && formatDuration(run.seconds)].filter(Boolean).join(" · ")}
      </p>
    </>
  );
}

function Actions({ entry }: { entry: RunEntry }): ReactNode {
  const { name, run, error } = entry;
  const [isExporting, setIsExporting] = useState(false);
  const canTrain = useStudio(({ device, jobs }) => device.status === "ready" && !jobs.train);
  const isBusy = useBusy("runs");
  const look = { size: "compact", tone: "quiet" } as const;
  return (
    <div className="row run-actions">
      {canResume(entry) && (
        <Button
          size="compact"
          icon={Play}
          aria-label={`Resume ${name}`}
          disabled={!canTrain}
          onClick={() => continueRun(entry)}
        >
          Resume
        </Button>
      )}
      {(run || !error) && (
        <>
          <Button
            {...look}
            icon={Download}
            aria-label={`Export ${name}`}
            disabled={isBusy}
            onClick={() => setIsExporting(true)}
          />
          <RenameButton {...look} aria-label={`Rename ${name}`} named={entry} />
        </>
      )}
      <RemoveButton {...look} aria-label={`Delete ${name}`} disabled={isLive(run?.status)} named={entry} />
      {isExporting && <ExportDialog entry={entry} onClose={() => setIsExporting(false)} />}
    </div>
  );
}

interface RunListProps {
  runs: RunEntry[];
  compared: string[];
  onCompare: (ids: string[]) => void;
}

export function RunList({ runs, compared, onCompare }: RunListProps): ReactNode {
  return (
    <Card title="All runs" note={`Tick up to ${MOST_COMPARED} to compare them`} flush>
      <table className="table runs">
        <thead>
          <tr>
            <th>
              <span className="unseen">Compare</span>
            </th>
            <th>Run</th>
            <th className="number">Progress</th>
            <th className="number">Held out</th>
            <th>
              <span className="unseen">Actions</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {runs.map((entry) => {
            const { id, name, run } = entry;
            const isCompared = compared.includes(id);
            const result = run?.last && headlineOf(run.last);
            return (
              <tr key={id}>
                <td>
                  {run && (
                    <input
                      type="checkbox"
                      aria-label={`Compare ${name}`}
                      checked={isCompared}
                      disabled={!isCompared && compared.length >= MOST_COMPARED}
                      onChange={() =>
                        onCompare(isCompared ? compared.filter((each) => each !== id) : [...compared, id])
                      }
                    />
                  )}
                </td>
                <th scope="row">
                  <Name entry={entry} />
                </th>
                <td className="number">
                  <Progress entry={entry} />
                </td>
                <td className="number">
                  {result?.value ?? "–"}
                  {result && <p className="muted small">{result.label}</p>}
                  {result && (
                    <p className="muted small">
                      {formatRows(run.validationRows, entry.corrected.validation)}
                    </p>
                  )}
                </td>
                <td>
                  <Actions entry={entry} />
                </td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </Card>
  );
}
