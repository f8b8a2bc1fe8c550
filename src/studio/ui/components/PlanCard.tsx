// What the next run will cost, before it starts.
import { Server } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { formatBytes, formatCount, formatDuration, nameOfFiles } from "../../../toolkit.ts";
import type { Plan, StudioState } from "../../worker/state.ts";
import { type Form, hasWrongSetting } from "../../worker/train/settings-form.ts";
import { startingAdapter } from "../../worker/train/unused-settings.ts";
import { download } from "../download.ts";
import { formatRows, shortName } from "../names.ts";
import { formatInteger } from "../numbers.ts";
import { useBusy, useStudio, worker } from "../studio.ts";
import { Button } from "./Button.tsx";
import { Card } from "./Card.tsx";
import { Facts } from "./Facts.tsx";
import { Notice } from "./Notice.tsx";

const TYPING_PAUSE_MS = 300;

/** None while the last plan is of other data, another model or other settings. */
export function currentPlan({ plans, revision }: StudioState, form: Form): Plan | undefined {
  return plans[form]?.revision === revision ? plans[form] : undefined;
}

export function timeOf({ seconds, isUpperBound }: Plan): string {
  return `${isUpperBound ? "up to" : "about"} ${formatDuration(seconds)}`;
}

/** Plans again after each change, once the run could start. */
export function usePlanning(form: Form, isReady: boolean): void {
  const revision = useStudio((state) => state.revision);
  useEffect(() => {
    const timer = setTimeout(() => isReady && void worker.refreshPlan(form), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [form, isReady, revision]);
}

export function ClusterJobButton({ form }: { form: Form }): ReactNode {
  const isBusy = useBusy("runs", "train");
  const exportJob = (): void => void worker.exportNewJob(form).then((file) => file && download(file));
  return (
    <Button icon={Server} disabled={isBusy} onClick={exportJob}>
      Export a cluster job
    </Button>
  );
}

export function PlanCard({ form }: { form: Form }): ReactNode {
  const isReward = form === "reward";
  const channel = isReward ? "plan" : "policyPlan";
  const plan = useStudio((state) => currentPlan(state, form));
  const error = useStudio((state) => state.errors[channel]);
  const model = useStudio((state) => (isReward ? state.model : undefined));
  const data = useStudio((state) => (isReward ? state.data : undefined));
  const hasRun = useStudio((state) => (isReward ? state.run : state.policyRun) !== undefined);
  const start = useStudio((state) => startingAdapter(state, form));
  const isDue = useStudio(
    (state) => state.device.status === "ready" && !state.training && !hasWrongSetting(state, form),
  );
  const isGuess = useStudio(({ device }) => device.status === "ready" && device.memory?.isGuess);
  const isStarting = useStudio((state) => state.training === form);
  // A sample starts before it has been estimated.
  if (isStarting && !plan) return null;
  const unknown = isDue && !error ? <span className="muted">Estimating</span> : "–";
  const about = plan?.sampled ? "about " : "";
  const rows = (count = 0): string | false => count > 0 && about + formatCount(count, "row");
  return (
    <Card title={hasRun ? "Next run" : "Estimate"}>
      <Facts
        alignRight
        facts={{
          Model: model && shortName(model.name),
          Data: data && nameOfFiles(data.files),
          "Starts from": start?.name,
          "Trains on": plan ? formatRows(plan.rows.train, plan.corrected.train) : unknown,
          "Holds out": plan ? formatRows(plan.rows.validation, plan.corrected.validation) : unknown,
          Steps: plan ? about + formatInteger(plan.steps) : unknown,
          Time: plan ? timeOf(plan) : unknown,
          Memory: plan ? formatBytes(plan.bytes) + (plan.recompute ? ", recomputing" : "") : unknown,
          Shortened: rows(plan?.shortened),
          "Too long, left out": rows(plan?.setAside),
        }}
      />
      {plan?.pairing && <p className="field-help">{plan.pairing}</p>}
      {plan && plan.alreadySeen > 0 && (
        <Notice
          tone={plan.rows.validation > 0 ? "info" : "warning"}
          title={plan.rows.validation > 0 ? "Fewer rows are held out" : "No rows are left to validate on"}
        >
          {`${start?.name} was trained on the prompts of ${formatCount(plan.alreadySeen, "held-out row")}, which this run leaves out. Use a validation file, or start from fresh weights.`}
        </Notice>
      )}
      {plan && !plan.fits && (
        <Notice
          tone="warning"
          title={`This ${isGuess ? "may" : "will"} not fit in memory`}
          actions={<ClusterJobButton form={form} />}
        >
          Lower the length limit, set Base weights to nf4 under Memory, or choose a smaller model.
          {isGuess && " The GPU's memory is a guess: give the true size in Preferences."}
        </Notice>
      )}
      {error && (
        <Notice tone="error" title={error.title}>
          {error.message}
        </Notice>
      )}
    </Card>
  );
}
