// Best-of-n over many prompts, and the training data that it makes.
import { Download, FilePlus2, ListOrdered, Play } from "lucide-react";
import { type ReactNode, useEffect, useCallback } from "react";
import { formatCount, type Gain } from "../../../../toolkit.ts";
import type { PromptSource } from "../../../worker/best-of/bulk.ts";
import type { BulkRow, BulkState } from "../../../worker/best-of/state.ts";
import { countError } from "../../../worker/choices.ts";
import { openAs } from "../../actions.ts";
import { Button, FileButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { ChoiceSelect, ChoiceText } from "../../components/ChoiceFields.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { JobProgress } from "../../components/JobStatus.tsx";
import { Notice } from "../../components/Notice.tsx";
import { type GridColumn, PagedGrid } from "../../components/PagedGrid.tsx";
import { SideFileNotice } from "../../components/SideFileNotice.tsx";
import { Stat, Stats } from "../../components/Stats.tsx";
import { UndoNotice } from "../../components/UndoNotice.tsx";
import { download } from "../../download.ts";
import { formatInteger, formatFigure, formatSigned } from "../../numbers.ts";
import { goTo } from "../../route.ts";
import { useBusy, useStudio, worker } from "../../studio.ts";
import { canSample, useSampler } from "./conversation.ts";
import { CurveCard } from "./CurveCard.tsx";

const COLUMNS: GridColumn<BulkRow>[] = [
  { title: "Prompt", width: "minmax(0, 1fr)", cell: ({ prompt }) => <span className="muted">{prompt}</span> },
  { title: "Best response", width: "minmax(0, 1.3fr)", cell: ({ best }) => best },
  { title: "Reward", width: "76px", numeric: true, cell: ({ score }) => formatFigure(score) },
  {
    title: "Second scorer",
    width: "104px",
    numeric: true,
    cell: ({ judgeScore }) => formatFigure(judgeScore),
  },
];

function GainStat({ label, gain }: { label: string; gain?: Gain }): ReactNode {
  const interval = gain?.interval?.map((end) => formatSigned(end)).join(" to ");
  return (
    gain && (
      <Stat
        label={label}
        value={formatSigned(gain.mean)}
        note={interval ? `95%: ${interval}` : "over one sample"}
      />
    )
  );
}

async function openResult({ index }: BulkRow): Promise<void> {
  useSampler.setState({ messages: await worker.openBulkResult(index) });
  goTo("best-of");
}

function Unfinished({ bulk: { done, total } }: { bulk: BulkState }): ReactNode {
  const isReady = useStudio(canSample);
  const resume = (
    <Button
      size="compact"
      icon={Play}
      disabled={!isReady}
      onClick={() => void worker.resumeBulk(useSampler.getState().apiKey)}
    >
      Resume
    </Button>
  );
  return (
    <Notice tone="info" title={`This run has ${formatCount(total - done, "prompt")} left`} actions={resume}>
      Resume goes on from prompt {formatInteger(done + 1)}, with the sampling settings that it began with.
    </Notice>
  );
}

function Skipped({ prompts, candidates, reason }: BulkState["skipped"]): ReactNode {
  const counts = [
    prompts > 0 && formatCount(prompts, "prompt"),
    candidates > 0 && formatCount(candidates, "candidate"),
  ];
  return (
    reason && (
      <Notice tone="warning" title={`Skipped ${counts.filter(Boolean).join(" and ")}`}>
        The first reason: {reason}
      </Notice>
    )
  );
}

function BulkResults({ bulk }: { bulk: BulkState }): ReactNode {
  const { name, policy, reward, done, total, summary } = bulk;
  const fetchRows = useCallback(
    (start: number, end: number) => worker.pageOfBulk(start, Math.min(end, bulk.done)),
    [bulk],
  );
  const exportButton = (kind: "sft" | "pairs", label: string, rows: number): ReactNode => (
    <Button
      size="compact"
      icon={Download}
      disabled={rows === 0}
      onClick={() => void worker.exportBulk(kind).then(download)}
    >
      {label} ({formatInteger(rows)})
    </Button>
  );
  const exports = (
    <>
      {exportButton("sft", "SFT data", bulk.demonstrations)}
      {exportButton("pairs", "Pairs", bulk.pairs)}
    </>
  );
  const note =
    bulk.pairs < done
      ? "Downloads leave out blank and cut-off responses; pairs also ties"
      : "A row opens with all its candidates";
  return (
    <>
      <p className="muted prose">{`From ${policy} on ${name}, ranked by ${reward}`}</p>
      <Skipped {...bulk.skipped} />
      <Stats>
        <Stat
          label="Prompts"
          value={`${formatInteger(done)} / ${formatInteger(total)}`}
          note={
            summary.prompts < done ? `${formatCount(done - summary.prompts, "prompt")} not scored` : undefined
          }
        />
        <GainStat label="Gain in reward" gain={summary.rewardGain} />
        <GainStat label="Gain by the second scorer" gain={summary.judgeGain} />
      </Stats>
      <CurveCard curve={summary.curve} cast={bulk} />
      <Card title="Best responses" note={note} actions={exports} flush>
        <PagedGrid
          label="Best responses. Press Enter to see a prompt's candidates."
          count={done}
          columns={bulk.judge ? COLUMNS : COLUMNS.slice(0, -1)}
          fetchRows={fetchRows}
          onOpen={(row) => void openResult(row)}
        />
      </Card>
    </>
  );
}

export function BulkView(): ReactNode {
  const bulk = useStudio((state) => state.bulk);
  const file = useStudio(({ sideFiles }) => sideFiles.prompts);
  const hasHeldOut = useStudio(({ data }) => Boolean(data?.read?.validation));
  const chosen = useStudio(({ choices }) => choices.prompts);
  const isReady = useStudio((state) => canSample(state) && !countError(state.choices.promptLimit));
  const isBusy = useBusy("bulk");
  const weights = useStudio(({ choices }) => choices.weights);
  useEffect(() => void worker.rerankBulk(), [weights]);
  const labels: Record<PromptSource, string | false | undefined> = {
    file: file && file.name + (file.setAside > 0 ? ` (${formatCount(file.setAside, "row")} unreadable)` : ""),
    "held-out": hasHeldOut && "The data's held-out prompts",
    sample: "The sample's prompts",
  };
  const choices = Object.entries(labels).flatMap(([value, label]) =>
    label ? { value: value as PromptSource, label } : [],
  );
  const source = (choices.find(({ value }) => value === chosen) ?? choices[0]).value;
  const pickFile = (
    <FileButton size="compact" icon={FilePlus2} disabled={isBusy} onFiles={openAs("data")}>
      Choose a prompts file
    </FileButton>
  );
  return (
    <>
      <Card title="Prompts" actions={pickFile}>
        <div className="row ends">
          <div className="grow">
            <ChoiceSelect name="prompts" label="Take them from" choices={choices} />
          </div>
          <div className="short">
            <ChoiceText name="promptLimit" label="At most" placeholder="all" check={countError} />
          </div>
          <Button
            tone="primary"
            icon={Play}
            disabled={!isReady}
            onClick={() => void worker.sampleInBulk(source, useSampler.getState().apiKey)}
          >
            Run
          </Button>
        </div>
      </Card>
      <SideFileNotice use="prompts" />
      <JobProgress channel="bulk" />
      <UndoNotice topic="bulk" />
      {bulk && bulk.done < bulk.total && !isBusy && <Unfinished bulk={bulk} />}
      {bulk && <BulkResults bulk={bulk} />}
      {!bulk && !isBusy && (
        <EmptyState icon={ListOrdered} title="Does choosing by the reward help?">
          Over many prompts the gain gets an interval, and the best responses download as SFT data or as
          pairs. Results are saved as they come, and a stopped run can be resumed.
        </EmptyState>
      )}
    </>
  );
}
