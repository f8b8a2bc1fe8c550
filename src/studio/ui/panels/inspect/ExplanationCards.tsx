// Why a response scored as it did: each word's effect, and the reward as the response grows.
import { type CSSProperties, type ReactNode, useCallback, useMemo, useState } from "react";
import type { Message } from "../../../../index.ts";
import type { AblatedSpan } from "../../../../toolkit.ts";
import { Card } from "../../components/Card.tsx";
import { JobError } from "../../components/JobStatus.tsx";
import { type Line, LineChart } from "../../components/LineChart.tsx";
import { useAnswer } from "../../hooks.ts";
import { formatSigned } from "../../numbers.ts";
import { worker } from "../../studio.ts";

const PAUSE_MS = 400;
const LISTED_SPANS = 5;
/** Of the strongest. A weaker effect is tinted but not underlined. */
const NOTABLE_SHARE = 0.15;

function HeatMap({ spans }: { spans: AblatedSpan[] }): ReactNode {
  const size = ({ effect = 0 }: AblatedSpan): number => Math.abs(effect);
  const strongest = spans
    .toSorted((a, b) => size(b) - size(a))
    .slice(0, LISTED_SPANS)
    .filter(size);
  const most = strongest.length > 0 ? size(strongest[0]) : 1;
  return (
    <>
      <p className="heat prose">
        {spans.map((span, index) => {
          const { text, effect } = span;
          const share = size(span) / most;
          const words = text.trimEnd();
          return (
            <span key={index}>
              <span
                className={`${(effect ?? 0) < 0 ? "hurts" : "helps"} ${share > NOTABLE_SHARE ? "notable" : ""}`}
                style={{ "--heat": `${Math.round(45 * share)}%` } as CSSProperties}
                title={effect === undefined ? "Not scored" : formatSigned(effect)}
              >
                {words}
              </span>
              {text.slice(words.length)}
            </span>
          );
        })}
      </p>
      <div className="row small">
        <span className="heat key">
          <span className="helps notable">Helps</span> <span className="hurts notable">Hurts</span>
        </span>
        <span className="grow" />
        <ul className="row" aria-label="Strongest effects">
          {strongest.map(({ text, effect }, index) => (
            <li key={index} className="badge effect figures">
              <span className="clip">{text}</span> <strong>{formatSigned(effect!, 2)}</strong>
            </li>
          ))}
        </ul>
      </div>
    </>
  );
}

interface ExplanationProps {
  /** The texts that were last scored. Other objects ask again. */
  prompt: Message[];
  responses: { name: string; text: string }[];
}

export function ExplanationCards({ prompt, responses }: ExplanationProps): ReactNode {
  const [asked, setAsked] = useState<string>();
  const { value, stale } = useAnswer(
    useCallback(() => {
      const { text } = responses.find(({ name }) => name === asked) ?? responses[0];
      return worker.explain({ prompt, response: text });
    }, [prompt, responses, asked]),
    PAUSE_MS,
  );
  const lines = useMemo((): Line[] => {
    const points = value?.prefixes ?? [];
    const [x, y] = [points.map(({ words }) => words), points.map(({ score }) => score)];
    return [{ label: "Score", look: "main", x, y, dots: true }];
  }, [value]);
  const picker = responses.length > 1 && (
    <select
      className="input fitted"
      aria-label="Response to explain"
      value={asked}
      onChange={({ target }) => setAsked(target.value)}
    >
      {responses.map(({ name }) => (
        <option key={name} value={name}>
          Response {name}
        </option>
      ))}
    </select>
  );
  const waiting = (
    <p className="muted">
      {stale ? "Scoring parts of the response" : "Stopped. Edit the text to try again."}
    </p>
  );
  const lastWords = (words: number): string =>
    `after “${
      value?.prefixes
        .find((point) => point.words === words)
        ?.text.trim()
        .slice(-24) ?? ""
    }”`;
  return (
    <>
      <JobError channel="explain" />
      <Card
        title="Words"
        note={stale && value ? "Updating" : "The score, less the score without each word"}
        actions={picker}
      >
        {value ? <HeatMap spans={value.spans} /> : waiting}
      </Card>
      <Card title="Along the response" note="Each opening is scored as a finished response">
        {value ? (
          <LineChart
            x={{ label: "Words", integers: true }}
            y={{ label: "Score" }}
            lines={lines}
            height={170}
            describe={lastWords}
          />
        ) : (
          waiting
        )}
      </Card>
    </>
  );
}
