import { ArrowRight, Download, FilePlus2, Play, ScanSearch } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { describeCorrected, formatCount, formatMetric, isTooLong, rowNoun } from "../../../../toolkit.ts";
import { chosenReward } from "../../../worker/choices.ts";
import type { NamedBlob } from "../../../worker/dropped-files.ts";
import { type RowSource, rowSourceOf, rowSourcesOf } from "../../../worker/inspect/state.ts";
import { openAs } from "../../actions.ts";
import { useRewards } from "../../choices.ts";
import { WeightsCard } from "../../components/Attributes.tsx";
import { Button, FileButton, LinkButton } from "../../components/Button.tsx";
import { ChoiceSelect, RewardSelect } from "../../components/ChoiceFields.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { JobError, JobProgress } from "../../components/JobStatus.tsx";
import { NeedsReward } from "../../components/NeedsReward.tsx";
import { Notice } from "../../components/Notice.tsx";
import { Panel, type PanelSpec } from "../../components/Panel.tsx";
import { SideFileNotice } from "../../components/SideFileNotice.tsx";
import { download } from "../../download.ts";
import { formatInteger } from "../../numbers.ts";
import { hrefOf, useRoute } from "../../route.ts";
import { useBusy, useStudio, worker } from "../../studio.ts";
import { CompareView } from "./CompareView.tsx";
import { EvaluationView } from "./EvaluationView.tsx";
import { FetchRows } from "./FetchRows.tsx";
import { MistakesView } from "./MistakesView.tsx";
import { PlaygroundView } from "./PlaygroundView.tsx";
import { ProbesView } from "./ProbesView.tsx";

const VIEWS = {
  "": "Evaluation",
  mistakes: "Mistakes",
  compare: "Compare",
  playground: "Playground",
  probes: "Probes",
};

const LENGTH_LIMITS = [512, 1024, 2048, 4096, 8192];

function Subject(): ReactNode {
  const data = useStudio((state) => state.data);
  const sideFiles = useStudio((state) => state.sideFiles);
  const file = sideFiles.rows;
  const labels: Record<RowSource, string> = {
    "held-out": `Held-out rows (${formatInteger(data?.read?.validation ?? 0)})`,
    train: `Training rows (${formatInteger(data?.read?.train ?? 0)})`,
    all: `All rows of the data (${formatInteger(data?.read?.examples ?? 0)})`,
    file: file?.examples ? `${file.name} (${formatInteger(file.examples)})` : (file?.name ?? ""),
  };
  const choices = rowSourcesOf({ data, sideFiles }).map((value) => ({ value, label: labels[value] }));
  return (
    <div className="row ends subject">
      <RewardSelect />
      {choices.length > 0 && <ChoiceSelect name="rows" label="Rows" choices={choices} />}
      <FileButton icon={FilePlus2} onFiles={openAs("data")}>
        Evaluate a file
      </FileButton>
      <FetchRows />
    </div>
  );
}

/** Shown once a response is too long, and for as long as either is set. */
function LongRows(): ReactNode {
  const { rowsLength, truncate } = useStudio((state) => state.choices);
  const hasLongRows = useStudio(
    ({ inspection, errors }) => inspection?.hasLongRows ?? isTooLong(errors.inspect?.message ?? ""),
  );
  const cut = useStudio(
    ({ inspection }) =>
      inspection?.evaluation?.truncated && formatCount(inspection.evaluation.truncated, rowNoun(inspection)),
  );
  if (!hasLongRows && !rowsLength && !truncate) return null;
  const limits = LENGTH_LIMITS.map((limit) => ({ value: `${limit}`, label: formatCount(limit, "token") }));
  return (
    <div className="row ends subject">
      <ChoiceSelect
        name="rowsLength"
        label="Length limit"
        choices={[{ value: "", label: "The model's own" }, ...limits]}
      />
      <ChoiceSelect
        name="truncate"
        label="A response that is too long"
        choices={[
          { value: "", label: "Gets no score" },
          { value: "yes", label: `Is cut to fit${cut ? ` (${cut})` : ""}` },
        ]}
      />
    </div>
  );
}

function Downloads(): ReactNode {
  const hasEvaluation = useStudio(({ inspection }) => inspection?.evaluation !== undefined);
  const isBusy = useBusy("export", "inspect");
  const button = (label: string, make: () => Promise<NamedBlob | undefined>): ReactNode => (
    <Button
      size="compact"
      icon={Download}
      disabled={isBusy}
      onClick={() => void make().then((file) => file && download(file))}
    >
      {label}
    </Button>
  );
  return (
    <div className="row">
      {button("All rows with scores", () => worker.exportScores())}
      {hasEvaluation && button("HTML report", () => worker.exportReport("html"))}
      {hasEvaluation && button("JSON report", () => worker.exportReport("json"))}
    </div>
  );
}

function NotEvaluated(): ReactNode {
  const hasRows = useStudio((state) => rowSourceOf(state) !== undefined);
  const isAsking = useStudio(
    (state) => rowSourceOf(state) === "file" && Boolean(state.sideFiles.rows?.question),
  );
  if (useBusy("inspect", "data") || isAsking) return null;
  if (hasRows) {
    const again = (
      <Button tone="primary" icon={Play} onClick={() => void worker.refreshInspection(true)}>
        Evaluate
      </Button>
    );
    return (
      <EmptyState icon={ScanSearch} title="These rows have not been evaluated" actions={again}>
        Each is scored once. The model is then measured against a baseline.
      </EmptyState>
    );
  }
  const actions = (
    <>
      <FileButton tone="primary" onFiles={openAs("data")}>
        Choose a file
      </FileButton>
      <LinkButton href={hrefOf("inspect", { view: "playground" })}>Open the playground</LinkButton>
    </>
  );
  return (
    <EmptyState icon={ScanSearch} title="Evaluating needs rows" actions={actions}>
      Drop pairs or scored responses here to measure the model, or any responses to score them.
    </EmptyState>
  );
}

function View({ view }: { view: string }): ReactNode {
  const inspection = useStudio((state) => state.inspection);
  if (view === "playground") return <PlaygroundView />;
  if (!inspection) return <NotEvaluated />;
  const { evaluation, corrected, probes } = inspection;
  if (view === "probes") return <ProbesView probes={probes} />;
  return (
    <>
      {evaluation && corrected && (
        <Notice tone="info" title="These figures use corrected labels">
          {describeCorrected(corrected, evaluation)}
        </Notice>
      )}
      {view === "compare" && evaluation ? (
        <CompareView kind={evaluation.kind} comparisons={inspection.comparisons} />
      ) : view === "mistakes" && evaluation ? (
        <MistakesView {...inspection} evaluation={evaluation} />
      ) : (
        <EvaluationView inspection={inspection} />
      )}
    </>
  );
}

function Inspector(): ReactNode {
  const asked = useRoute().params.get("view") ?? "";
  const view = Object.hasOwn(VIEWS, asked) ? asked : "";
  const rewardId = useRewards().reward?.id;
  const source = useStudio(rowSourceOf);
  const revision = useStudio((state) => state.revision);
  const { weights, rowsLength, truncate } = useStudio((state) => state.choices);
  const hasInspection = useStudio(({ inspection }) => inspection !== undefined);
  const mistakes = useStudio(({ inspection }) => inspection?.evaluation?.mistakeCount ?? 0);
  useEffect(
    () => void worker.refreshInspection(),
    [rewardId, source, revision, weights, rowsLength, truncate],
  );
  return (
    <>
      <Subject />
      {view !== "playground" && <LongRows />}
      <WeightsCard />
      <div className="row tabs">
        <nav className="grow" aria-label="Views">
          {Object.entries(VIEWS).map(([id, title]) => (
            <a
              key={id}
              href={hrefOf("inspect", { view: id })}
              aria-current={id === view ? "page" : undefined}
            >
              {title}
              {id === "mistakes" && mistakes > 0 && (
                <span className="badge figures">{formatInteger(mistakes)}</span>
              )}
            </a>
          ))}
        </nav>
        {hasInspection && <Downloads />}
      </div>
      <JobError channel="inspect" />
      <JobError channel="probes" />
      <JobError channel="rivals" />
      <JobError channel="export" />
      <SideFileNotice use="rows" />
      {view !== "playground" && <JobProgress channel="data" />}
      {view !== "playground" && <JobProgress channel="inspect" />}
      <JobProgress channel="export" />
      <View view={view} />
    </>
  );
}

function InspectPanel(): ReactNode {
  const { reward } = useRewards();
  const isTraining = useBusy("train");
  const next = reward && !isTraining && (
    <LinkButton tone="primary" icon={ArrowRight} href={hrefOf("best-of")}>
      Go to Best-of-n
    </LinkButton>
  );
  return (
    <Panel title="Inspect" subtitle="What the reward model learned, and where it goes wrong." actions={next}>
      <NeedsReward
        icon={ScanSearch}
        panel="Inspect"
        promise="You will see whether it beats the baseline, and which words move its score."
      >
        <Inspector />
      </NeedsReward>
    </Panel>
  );
}

export const inspectPanel: PanelSpec = {
  id: "inspect",
  title: "Inspect",
  icon: ScanSearch,
  View: InspectPanel,
  channels: ["inspect", "probes", "rivals", "export", "playground", "explain"],
  summary: (state) => {
    const { inspection, jobs } = state;
    const reward = chosenReward(state);
    if (jobs.inspect) return "Evaluating";
    if (!reward || inspection?.rewardId !== reward.id) return reward ? "Ready" : "Needs a reward";
    if (inspection.benchmark)
      return `${inspection.benchmark.name} ${formatMetric("benchmark", inspection.benchmark.score)}`;
    const metric = inspection.evaluation?.metrics[0];
    if (!metric) return `${formatCount(inspection.rows, "row")} scored`;
    const value = metric.model ? formatMetric(metric.id, metric.model.value) : "–";
    const figure = metric.id === "accuracy" ? value : `${metric.id.toUpperCase()} ${value}`;
    if (inspection.corrected) return `${figure}, ${formatInteger(inspection.corrected.rows)} corrected`;
    return metric.id === "accuracy" ? `Accuracy ${figure}` : figure;
  },
};
