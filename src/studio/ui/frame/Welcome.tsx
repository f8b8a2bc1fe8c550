import { ArrowRight, CloudDownload, FileUp, Play } from "lucide-react";
import type { ReactNode } from "react";
import { canResume } from "../../worker/runs/state.ts";
import type { StudioState } from "../../worker/state.ts";
import { openPicked, PANEL_OF_RUN, tryRealSample, trySample } from "../actions.ts";
import { Button, FileButton, LinkButton } from "../components/Button.tsx";
import { CpuNotice, DeviceNotice } from "../components/DeviceNotice.tsx";
import { Notice } from "../components/Notice.tsx";
import { hrefOf } from "../route.ts";
import { useBusy, useStudio, worker } from "../studio.ts";

function panelOfWork({ training, runs, data, jobs }: StudioState): string | undefined {
  const trains = training ?? runs.at(0)?.trains;
  return trains ? PANEL_OF_RUN[trains] : data || jobs.data ? "data" : undefined;
}

function SavedWork(): ReactNode {
  const panel = useStudio(panelOfWork);
  const unfinished = useStudio(({ training, runs }) =>
    training ? undefined : runs.slice(0, 1).find(canResume),
  );
  if (!panel) return null;
  return (
    <Notice
      tone="info"
      title="You have work here"
      actions={
        <LinkButton
          href={hrefOf(panel)}
          icon={ArrowRight}
          onClick={() => unfinished && void worker.showRun(unfinished.id)}
        >
          Carry on
        </LinkButton>
      }
    >
      {unfinished ? `The run ${unfinished.name} is unfinished, and can be resumed.` : "It is as you left it."}
    </Notice>
  );
}

export function Welcome(): ReactNode {
  const started = useStudio((state) => state.started);
  const device = useStudio((state) => state.device);
  const isTraining = useBusy("train");
  const canTrain = started && device.status === "ready" && !isTraining;
  return (
    <div className="panel stack welcome">
      <title>Merit</title>
      <div>
        <h1>Train a reward model in your browser</h1>
        <p className="lead">
          Merit learns from your scored or compared responses, on your own machine, and gives you a LoRA
          adapter that scores the same in Python. Your data goes to no server unless you name one.
        </p>
      </div>
      <DeviceNotice />
      <div className="columns medium">
        <div className="card offer stack tight">
          <h2>See it work</h2>
          <p>
            Train a small demo model to prefer the better of two replies in a haggling game. It takes seconds,
            and needs no download.
          </p>
          <Button tone="primary" size="large" icon={Play} disabled={!canTrain} onClick={trySample}>
            Try the sample
          </Button>
        </div>
        <div className="card offer stack tight">
          <h2>See it on real data</h2>
          <p>
            Train a multilingual MiniLM to rate translations as the annotators of MLQE-PE did. It takes a few
            minutes, and downloads about 460 MiB from Hugging Face.
          </p>
          <Button size="large" icon={CloudDownload} disabled={!canTrain} onClick={tryRealSample}>
            Try a real model
          </Button>
        </div>
        <div className="card offer droppable stack tight">
          <h2>Drop a file anywhere</h2>
          <p>
            JSON, JSON Lines, CSV, TSV, Parquet or xlsx. Merit finds the columns and checks the rows. If you
            have only prompts, you can label responses here.
          </p>
          <FileButton size="large" icon={FileUp} disabled={!started} onFiles={openPicked}>
            Choose files
          </FileButton>
        </div>
      </div>
      <SavedWork />
      <CpuNotice />
    </div>
  );
}
