import { GitCompareArrows, Play } from "lucide-react";
import type { ReactNode } from "react";
import { useShallow } from "zustand/react/shallow";
import { describeDisagreements, type Evaluation, formatCount, responsesOf } from "../../../../toolkit.ts";
import { chosenRivals, type ShownComparison } from "../../../worker/inspect/state.ts";
import { useRewards } from "../../choices.ts";
import { Button, LinkButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { Check } from "../../components/Fields.tsx";
import { JobProgress } from "../../components/JobStatus.tsx";
import { Notice } from "../../components/Notice.tsx";
import { formatFigure, formatShort, formatSigned } from "../../numbers.ts";
import { openRow } from "../../playground-texts.ts";
import { hrefOf } from "../../route.ts";
import { useBusy, useStudio, worker } from "../../studio.ts";
import { CELL_CHARACTERS, TONES } from "./figures.tsx";
import { PairedTable } from "./PairedTable.tsx";

type Props = ShownComparison & { kind: Evaluation["kind"] };

function Disagreements({ comparison, disagreementRows, kind }: Omit<Props, "seenRows">): ReactNode {
  const { first, second, disagreements, disagreementCount } = comparison;
  const [texts, figure] =
    kind === "pair" ? [["Chosen", "Rejected"], "Chosen's lead"] : [["Response", "Label"], "Score"];
  const clipped = (text = ""): ReactNode => (
    <span className="two-lines">{text.slice(0, CELL_CHARACTERS)}</span>
  );
  const shown =
    disagreements.length < disagreementCount ? ` These are the widest ${disagreements.length}.` : "";
  return (
    <Card title={`Where ${second} disagrees`} note={describeDisagreements(comparison, kind) + shown} flush>
      {disagreements.length > 0 && (
        <table className="table dense mistakes disagreements">
          <thead>
            <tr>
              {["Prompt", ...texts].map((title) => (
                <th key={title}>{title}</th>
              ))}
              {[second, first].map((name) => (
                <th key={name} className="number prose">
                  {name}
                  <small>{figure}</small>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {disagreements.map((each, index) => (
              <tr key={index} onClick={() => openRow(disagreementRows[index])}>
                <td>
                  <button type="button" className="plain muted" title={each.place}>
                    <span className="unseen">Open: </span>
                    {clipped(each.row.prompt.at(-1)?.content)}
                  </button>
                </td>
                <td>{clipped(responsesOf(each.row)[0])}</td>
                <td>
                  {each.row.kind === "pair" ? clipped(responsesOf(each.row)[1]) : formatShort(each.row.value)}
                </td>
                {(["second", "first"] as const).map((side) => {
                  const [score, other] = each[side];
                  const text = kind === "pair" ? formatSigned(score - other) : formatFigure(score);
                  return (
                    <td key={side} className="number">
                      {each.right === side ? <strong>{text}</strong> : <span className="muted">{text}</span>}
                    </td>
                  );
                })}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}

function Result({ seenRows, ...rest }: Props): ReactNode {
  const { first, second, verdict, metrics } = rest.comparison;
  return (
    <>
      <Notice tone={TONES[verdict.outcome]}>
        {verdict.sentence}
        {seenRows > 0 &&
          ` ${second} was trained on the prompts of ${formatCount(seenRows, "example")} here, which flatter it.`}
      </Notice>
      <Card
        title={`${second} against ${first}`}
        note="95% intervals; both are measured on the same resamples"
        flush
      >
        <PairedTable metrics={metrics} model={second} />
      </Card>
      <Disagreements {...rest} />
    </>
  );
}

export function CompareView({
  kind,
  comparisons = [],
}: {
  kind: Evaluation["kind"];
  comparisons?: ShownComparison[];
}): ReactNode {
  const { reward, others } = useRewards();
  const ids = useStudio(useShallow((state) => chosenRivals(state).map(({ id }) => id)));
  const isBusy = useBusy("rivals", "inspect");
  if (others.length === 0) {
    return (
      <EmptyState
        icon={GitCompareArrows}
        title="Comparing needs a second reward model"
        actions={<LinkButton href={hrefOf("train")}>Go to Train</LinkButton>}
      >
        Train another, or drop an adapter here. You will see which is better on these rows, and where they
        disagree.
      </EmptyState>
    );
  }
  const start = (
    <Button
      tone="primary"
      size="compact"
      icon={Play}
      disabled={isBusy || ids.length === 0}
      onClick={() => void worker.compareRewards()}
    >
      Compare
    </Button>
  );
  const toggle = (id: string, isOn: boolean): void =>
    void worker.choose({ rivals: (isOn ? [...ids, id] : ids.filter((each) => each !== id)).join(" ") });
  return (
    <>
      <Card title="Other models" note={`Each is set against ${reward?.name}`} actions={start}>
        <div className="row">
          {others.map(({ id, name }) => (
            <Check key={id} checked={ids.includes(id)} onChange={(isOn) => toggle(id, isOn)}>
              {name}
            </Check>
          ))}
        </div>
      </Card>
      <JobProgress channel="rivals" />
      {comparisons.map((shown) => (
        <Result key={shown.comparison.second} {...shown} kind={kind} />
      ))}
    </>
  );
}
