import { ArrowRight, FileArchive, FolderOpen, History } from "lucide-react";
import type { ReactNode } from "react";
import { formatCount } from "../../../../toolkit.ts";
import { canResume, type RunEntry } from "../../../worker/runs/state.ts";
import { openAs, trySample } from "../../actions.ts";
import { Button, FileButton, LinkButton } from "../../components/Button.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { JobError, JobProgress } from "../../components/JobStatus.tsx";
import { Panel, type PanelSpec } from "../../components/Panel.tsx";
import { hrefOf, setParams, useRoute } from "../../route.ts";
import { useBusy, useStudio } from "../../studio.ts";
import { MOST_COMPARED, RunComparison } from "./RunComparison.tsx";
import { RunList } from "./RunList.tsx";
import { StorageNote } from "./StorageNote.tsx";

const COMPARED_AT_FIRST = 3;
const NONE = "none";

/** Those that the URL names; at first the newest few of the newest run's objective. */
function comparedIds(runs: RunEntry[], named: string | null): string[] {
  const charted = runs.filter(({ run }) => run);
  if (named !== null)
    return named
      .split(",")
      .filter((id) => charted.some((each) => each.id === id))
      .slice(0, MOST_COMPARED);
  return charted
    .filter(({ run }) => run?.objective === charted[0].run?.objective)
    .slice(0, COMPARED_AT_FIRST)
    .map(({ id }) => id);
}

function NoRuns(): ReactNode {
  const offersSample = useStudio(
    ({ data, device, jobs }) => !data && device.status === "ready" && !jobs.train,
  );
  const actions = (
    <>
      <LinkButton tone="primary" icon={ArrowRight} href={hrefOf("train")}>
        Go to Train
      </LinkButton>
      {offersSample && <Button onClick={trySample}>Try the sample</Button>}
    </>
  );
  return (
    <EmptyState icon={History} title="No runs yet" actions={actions}>
      Each run is kept here with its data, settings, curves and checkpoints. You can also drop a run file, a
      folder from merit train, or a cluster job's output.
    </EmptyState>
  );
}

function RunsPanel(): ReactNode {
  const runs = useStudio((state) => state.runs);
  const isBusy = useBusy("runs");
  const compared = comparedIds(runs, useRoute().params.get("compare"));
  const imports = (
    <>
      <FileButton pick="file" icon={FileArchive} disabled={isBusy} onFiles={openAs("run")}>
        Import a run file
      </FileButton>
      <FileButton pick="folder" icon={FolderOpen} disabled={isBusy} onFiles={openAs("run")}>
        Import a folder
      </FileButton>
    </>
  );
  return (
    <Panel
      title="Runs"
      subtitle="Compare what you have trained, go on with it, or take it elsewhere."
      actions={imports}
    >
      <JobError channel="runs" />
      <JobError channel="adapter" />
      <JobProgress channel="runs" />
      {runs.length === 0 ? (
        <NoRuns />
      ) : (
        <>
          <RunList
            runs={runs}
            compared={compared}
            onCompare={(ids) => setParams({ compare: ids.join() || NONE }, { replace: true })}
          />
          <RunComparison ids={compared} />
          <StorageNote />
        </>
      )}
    </Panel>
  );
}

export const runsPanel: PanelSpec = {
  id: "runs",
  title: "Runs",
  icon: History,
  View: RunsPanel,
  channels: ["runs"],
  summary: ({ runs }) => {
    const count = runs.filter(({ run }) => run).length;
    const unfinished = runs.filter(canResume).length;
    if (count === 0) return "None yet";
    return formatCount(count, "run") + (unfinished > 0 ? `, ${unfinished} unfinished` : "");
  },
};
