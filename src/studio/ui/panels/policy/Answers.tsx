// What a policy wrote: one answer with its scores, and a run's samples by step.
import { type ReactNode, useCallback, useState } from "react";
import type { Answer, RunState } from "../../../worker/runs/state.ts";
import { Card } from "../../components/Card.tsx";
import { Notice } from "../../components/Notice.tsx";
import { PartScores } from "../../components/RewardParts.tsx";
import { useAnswer } from "../../hooks.ts";
import { formatInteger, formatFigure } from "../../numbers.ts";
import { worker } from "../../studio.ts";

export function AnswerText({ answer: { text, truncated } }: { answer: Answer }): ReactNode {
  return (
    <p className={text === "" ? "muted" : "prose"}>
      {text === "" ? "Empty" : text} {truncated && <span className="badge warning">Cut off</span>}
    </p>
  );
}

export function SamplesCard({ run: { id, step: latest } }: { run: RunState }): ReactNode {
  // At its end, the slider follows the run.
  const [chosen, setChosen] = useState<number>();
  const { value, error } = useAnswer(
    useCallback(() => worker.viewSamples(id, chosen ?? latest), [id, chosen, latest]),
  );
  if (error)
    return (
      <Notice tone="warning" title="Could not read the samples">
        {error}
      </Notice>
    );
  if (!value?.shown) return null;
  const {
    steps,
    shown: { step, groups },
  } = value;
  const slider = steps.length > 1 && (
    <input
      type="range"
      className="step-slider"
      aria-label="Step of the samples"
      aria-valuetext={`Step ${step}`}
      max={steps.length - 1}
      value={chosen === undefined ? steps.length - 1 : steps.indexOf(chosen)}
      onChange={({ target: { valueAsNumber: at } }) =>
        setChosen(at < steps.length - 1 ? steps[at] : undefined)
      }
    />
  );
  const hasJudge = groups.some(({ responses }) => responses.some(({ judge }) => judge !== undefined));
  return (
    <Card
      title="Samples"
      note={`Some of what it wrote at step ${formatInteger(step)}, from best to worst`}
      actions={slider}
      flush
    >
      <div className="samples" tabIndex={0} role="group" aria-label="Sampled responses">
        <table className="table dense">
          <thead>
            <tr>
              <th>Prompt and responses</th>
              <th className="number">Reward</th>
              {hasJudge && <th className="number">Second scorer</th>}
            </tr>
          </thead>
          {groups.map(({ prompt, responses }, group) => (
            <tbody key={group}>
              <tr>
                <th scope="rowgroup" colSpan={hasJudge ? 3 : 2} className="muted">
                  <span className="two-lines">{prompt}</span>
                </th>
              </tr>
              {responses.map((answer, index) => (
                <tr key={index}>
                  <td>
                    <AnswerText answer={{ ...answer, text: answer.response }} />
                    <PartScores parts={answer.parts} />
                  </td>
                  <td className="number">{formatFigure(answer.reward)}</td>
                  {hasJudge && <td className="number">{formatFigure(answer.judge)}</td>}
                </tr>
              ))}
            </tbody>
          ))}
        </table>
      </div>
    </Card>
  );
}
