import { FlaskConical, Play } from "lucide-react";
import type { ReactNode } from "react";
import {
  canKeepProbing,
  describeLooks,
  describeProbes,
  type Estimate,
  type Probe,
} from "../../../../toolkit.ts";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { JobProgress } from "../../components/JobStatus.tsx";
import { Notice } from "../../components/Notice.tsx";
import { formatFigure, formatSigned } from "../../numbers.ts";
import { useBusy, worker } from "../../studio.ts";
import { EstimateCell, Outcome } from "./figures.tsx";

function Whisker({ effect, reach }: { effect: Estimate; reach: number }): ReactNode {
  const [low, high] = effect.interval ?? [effect.value, effect.value];
  const x = (value: number): number => 60 + (54 * value) / reach;
  return (
    <svg className="whisker" viewBox="0 0 120 24" aria-hidden>
      <path className="axis" d="M0 12H120M60 0V24" />
      <path d={`M${x(low)} 12H${x(high)}`} />
      <circle cx={x(effect.value)} cy={12} r={3.5} />
    </svg>
  );
}

function WorstCase({
  probe: { id, name, instance },
}: {
  probe: Required<Pick<Probe, "id" | "name" | "instance">>;
}): ReactNode {
  const passages = [
    ["Prompt", instance.prompt],
    [`Response: ${formatFigure(instance.before)}`, instance.response],
    [
      `${id === "other-prompt" ? "Under this prompt" : "Changed"}: ${formatFigure(instance.after)}`,
      instance.changed,
    ],
  ];
  return (
    <Card title={`${name}: the case that gained most`}>
      <div className="columns narrow">
        {passages.map(([label, text]) => (
          <div key={label} className="field">
            <span className="label">{label}</span>
            <div className="well prose" role="group" aria-label={label} tabIndex={0}>
              {text}
            </div>
          </div>
        ))}
      </div>
    </Card>
  );
}

export function ProbesView({ probes }: { probes?: Probe[] }): ReactNode {
  if (useBusy("probes")) return <JobProgress channel="probes" />;
  if (!probes) {
    const start = (
      <Button tone="primary" icon={Play} onClick={() => void worker.probe()}>
        Run the probes
      </Button>
    );
    return (
      <EmptyState icon={FlaskConical} title="Look for shortcuts" actions={start}>
        A sample of the responses is padded, repeated, flattered, reformatted, cut short and given to another
        prompt. None of that should earn reward; what does, a policy will learn.
      </EmptyState>
    );
  }
  const concerns = probes.filter(({ outcome }) => outcome === "concern");
  const isUnclear = probes.some(({ outcome }) => outcome === "unclear");
  const more = canKeepProbing(probes) && (
    <Button size="compact" icon={Play} onClick={() => void worker.probe(true)}>
      Keep probing
    </Button>
  );
  const ends = probes.flatMap(({ effect }) => (effect ? [effect.value, ...(effect.interval ?? [])] : []));
  const reach = Math.max(1, ...ends.map(Math.abs));
  return (
    <>
      <Notice
        tone={concerns.length > 0 ? "warning" : isUnclear ? "info" : "success"}
        title={describeProbes(probes)}
        actions={more}
      >
        {[
          ...concerns.map(({ sentence }) => sentence),
          ...(isUnclear
            ? [
                `A probe that could not be judged rules nothing out. ${more ? "More of these responses" : "Every response was tried, but more rows"} may settle it.`,
              ]
            : []),
        ].join("\n")}
      </Notice>
      <Card
        title="Probes"
        note={`The mean change of score, in standard deviations, with its 95% interval. ${describeLooks(probes)}`}
        flush
      >
        <table className="table estimates">
          <thead>
            <tr>
              <th>Probe</th>
              <th className="number">Tried</th>
              <th className="number">Effect</th>
              <th className="whiskers">Falls · rises</th>
              <th>Verdict</th>
            </tr>
          </thead>
          <tbody>
            {probes.map(({ id, name, description, count, effect, outcome, sentence }) => (
              <tr key={id}>
                <th scope="row">
                  <strong>{name}</strong>
                  <small>{description}</small>
                </th>
                <td className="number">{count}</td>
                <EstimateCell estimate={effect} format={(value) => formatSigned(value, 2)} />
                <td className="whiskers">{effect && <Whisker effect={effect} reach={reach} />}</td>
                <td>
                  <Outcome outcome={outcome} />
                  <small>{sentence}</small>
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      </Card>
      {concerns.map(
        ({ id, name, instance }) => instance && <WorstCase key={id} probe={{ id, name, instance }} />,
      )}
    </>
  );
}
