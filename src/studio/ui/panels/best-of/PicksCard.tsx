// The pairs made with "This one is better". Best-of-n and Train both show them.
import { ArrowRight, Download, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { formatCount } from "../../../../toolkit.ts";
import { Button, LinkButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { Confirm } from "../../components/Confirm.tsx";
import { Check } from "../../components/Fields.tsx";
import { download } from "../../download.ts";
import { goTo, hrefOf, useRoute } from "../../route.ts";
import { useStudio, worker } from "../../studio.ts";

function trainOnPicks(): void {
  goTo("train");
  void worker.loadPicksAsData();
}

export function PicksCard(): ReactNode {
  const { pairs, joinable } = useStudio((state) => state.picks);
  const isUsed = useStudio(({ choices }) => Boolean(choices.usePicks));
  const hasData = useStudio(({ data }) => data !== undefined);
  const hasPairs = useStudio(({ data }) => data?.read?.kind === "pair");
  const isInTrain = useRoute().panel === "train";
  if (pairs.length === 0) return null;
  const leftOut = pairs.length - joinable;
  const actions = (
    <>
      <Button
        tone="quiet"
        size="compact"
        icon={Download}
        aria-label="Download the picks"
        onClick={() => void worker.exportPicks().then(download)}
      />
      <Confirm
        tone="quiet"
        size="compact"
        icon={Trash2}
        aria-label="Remove the picks"
        question={`Remove ${formatCount(pairs.length, "pick")}?`}
        consequence="They cannot be brought back, unless you have downloaded them."
        answer="Remove them"
        onConfirm={() => void worker.clearPicks()}
      />
    </>
  );
  return (
    <Card title="Your picks" note={formatCount(pairs.length, "pair")} actions={actions}>
      <div className="stack tight">
        {joinable > 0 && (
          <Check
            checked={isUsed}
            onChange={(checked) => void worker.choose({ usePicks: checked ? "yes" : "" })}
          >
            Add {formatCount(joinable, "pick")} to the training pairs
          </Check>
        )}
        {leftOut > 0 && hasData && (
          <p className="field-help">
            {hasPairs
              ? `Not added, as the data has them already or holds their prompt out: ${leftOut}.`
              : "The loaded data is not pairs, so they cannot join it."}
          </p>
        )}
        <div className="row">
          {hasData ? (
            <Confirm
              size="compact"
              question="Replace the data with your picks?"
              consequence="The loaded data leaves the studio. Your own files are unchanged."
              answer="Replace the data"
              onConfirm={trainOnPicks}
            >
              Use them alone
            </Confirm>
          ) : (
            <Button size="compact" onClick={trainOnPicks}>
              Use them as the data
            </Button>
          )}
          {joinable > 0 && !isInTrain && (
            <LinkButton size="compact" icon={ArrowRight} href={hrefOf("train")}>
              Go to Train
            </LinkButton>
          )}
        </div>
      </div>
    </Card>
  );
}
