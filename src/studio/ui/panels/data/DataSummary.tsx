import type { ReactNode } from "react";
import { formatCount, lengthBaseline } from "../../../../toolkit.ts";
import type { DataState, Reading } from "../../../worker/state.ts";
import { Card } from "../../components/Card.tsx";
import { Histogram } from "../../components/Histogram.tsx";
import { Stat, Stats } from "../../components/Stats.tsx";
import { KIND_NAMES, shortName } from "../../names.ts";
import { formatInteger, formatFigure, formatPercent, formatShort } from "../../numbers.ts";
import { useStudio } from "../../studio.ts";

export function DataStats({ data, read }: { data: DataState; read: Reading }): ReactNode {
  const audit = useStudio((state) => state.audit);
  const { labels, attributes, winners, longerWins } = audit ?? {};
  const baseline = longerWins === undefined ? undefined : lengthBaseline(longerWins);
  const kind = KIND_NAMES[read.kind] + (read.ties > 0 ? ", with ties as soft labels" : "");
  return (
    <Stats>
      <Stat label="Examples" value={formatInteger(read.examples + read.ties)} note={kind} />
      <Stat
        label="Set aside"
        value={formatInteger(read.setAside)}
        note={`of ${formatCount(data.rows, "row")}`}
      />
      {read.unlabelledTurns && (
        <Stat
          label="Turns without a label"
          value={formatInteger(read.unlabelledTurns)}
          note="Read only as context"
        />
      )}
      <Stat
        label="Distinct prompts"
        value={audit ? formatInteger(audit.distinctPrompts) : "–"}
        note={
          winners
            ? `${formatInteger(winners.distinctPrompts)} counting ties`
            : audit &&
              audit.distinctPrompts > 0 &&
              `${(read.examples / audit.distinctPrompts).toFixed(1)} examples each`
        }
      />
      {winners && (
        <Stat
          label="First : second wins"
          value={`${formatInteger(winners.first)} : ${formatInteger(winners.second)}`}
          note={`and ${formatCount(winners.ties, "tie")}`}
        />
      )}
      {read.kind === "pair" && (
        <Stat
          label={baseline?.name ?? "Length alone"}
          value={formatPercent(baseline?.accuracy)}
          note="Baseline to beat"
        />
      )}
      {attributes && (
        <Stat
          label="Attributes"
          value={formatInteger(Object.keys(attributes).length)}
          note={`${formatCount(
            Object.values(attributes).reduce((sum, { count }) => sum + read.examples - count, 0),
            "label",
          )} missing`}
        />
      )}
      {read.kind === "scored" && !attributes && (
        <Stat
          label="Mean label"
          value={formatFigure(labels?.mean)}
          note={labels && `from ${formatShort(labels.min)} to ${formatShort(labels.max)}`}
        />
      )}
    </Stats>
  );
}

export function Histograms(): ReactNode {
  const audit = useStudio((state) => state.audit);
  const model = useStudio((state) => state.model?.name);
  if (!audit) return null;
  const { lengths, labelBins, leadBins } = audit;
  const inTokens = lengths.unit === "tokens";
  const note = model
    ? inTokens
      ? `As ${shortName(model)} reads them`
      : "Tokens not counted yet"
    : "Choose a model to count tokens";
  return (
    <div className="columns">
      {lengths.bins && (
        <Card title="Lengths" note={note}>
          <Histogram
            bins={lengths.bins}
            label={`${inTokens ? "Tokens" : "Characters"} in prompt and response`}
          />
        </Card>
      )}
      {labelBins.map(({ attribute, bins }) => (
        <Card
          key={attribute ?? ""}
          title={attribute ?? "Labels"}
          note={attribute && formatCount(audit.attributes![attribute].count, "label")}
        >
          <Histogram bins={bins} label="Label" />
        </Card>
      ))}
      {leadBins && (
        <Card title="Labels against length" note="Above 0, the longer won">
          <Histogram bins={leadBins} label="Characters in chosen, less rejected" />
        </Card>
      )}
    </div>
  );
}
