import { ArrowRight, FileArchive, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { openAs, PANEL_OF_RUN, trySample } from "../actions.ts";
import { useRewards } from "../choices.ts";
import { hrefOf } from "../route.ts";
import { useBusy, useStudio } from "../studio.ts";
import { Button, FileButton, LinkButton } from "./Button.tsx";
import { DeviceNotice } from "./DeviceNotice.tsx";
import { EmptyState } from "./EmptyState.tsx";
import { JobError, JobProgress } from "./JobStatus.tsx";

interface NeedsRewardProps {
  icon: LucideIcon;
  panel: string;
  /** What the panel will do with one. */
  promise: string;
  children: ReactNode;
}

/** Its children once a reward model can be used, and until then the way to get one. */
export function NeedsReward({ icon, panel, promise, children }: NeedsRewardProps): ReactNode {
  const { reward } = useRewards();
  const isTraining = useBusy("train");
  const isPolicy = useStudio(({ training }) => training === "policy");
  const hasDevice = useStudio(({ device }) => device.status === "ready");
  const hasData = useStudio(({ data }) => data !== undefined);
  const toTrain = (
    <LinkButton tone="primary" icon={ArrowRight} href={hrefOf(PANEL_OF_RUN[isPolicy ? "policy" : "reward"])}>
      Go to {isPolicy ? "Policy" : "Train"}
    </LinkButton>
  );
  const actions = (
    <>
      {toTrain}
      {!hasData && hasDevice && <Button onClick={trySample}>Try the sample</Button>}
      <FileButton pick="file" icon={FileArchive} onFiles={openAs("adapter")}>
        Import an adapter
      </FileButton>
    </>
  );
  return (
    <>
      <DeviceNotice />
      <JobError channel="adapter" />
      <JobProgress channel="adapter" />
      {isTraining ? (
        <EmptyState icon={icon} title="A run is under way" actions={toTrain}>
          It has the device to itself. {panel} opens when it ends.
        </EmptyState>
      ) : reward ? (
        hasDevice && children
      ) : (
        <EmptyState icon={icon} title={`${panel} needs a reward model`} actions={actions}>
          Train one, import one, or choose a model that has its own score head. {promise}
        </EmptyState>
      )}
    </>
  );
}
