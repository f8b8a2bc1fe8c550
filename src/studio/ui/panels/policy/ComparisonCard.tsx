// The starting policy's answers beside the trained one's, drawn with the same random numbers.
import { Shuffle } from "lucide-react";
import { type ReactNode, type SubmitEvent, useState } from "react";
import type { Answer, Comparison } from "../../../worker/runs/state.ts";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { TextField } from "../../components/Fields.tsx";
import { JobError } from "../../components/JobStatus.tsx";
import { Notice } from "../../components/Notice.tsx";
import { formatFigure } from "../../numbers.ts";
import { useStudio, worker } from "../../studio.ts";
import { AnswerText } from "./Answers.tsx";

function AnswerCell({ answer }: { answer: Answer }): ReactNode {
  const scores = [
    answer.reward !== undefined && `Reward ${formatFigure(answer.reward)}`,
    answer.judge !== undefined && `second scorer ${formatFigure(answer.judge)}`,
  ];
  return (
    <td>
      <AnswerText answer={answer} />
      <p className="muted small figures">{scores.filter(Boolean).join(" · ")}</p>
    </td>
  );
}

function Rows({ comparison: { cast, rows } }: { comparison: Comparison }): ReactNode {
  return (
    <table className="table dense comparison">
      <thead>
        <tr>
          <th className="clip">Before: {cast.start}</th>
          <th>After</th>
        </tr>
      </thead>
      {rows.map(({ prompt, before, after }, index) => (
        <tbody key={index}>
          <tr>
            <th scope="rowgroup" colSpan={2} className="muted">
              <span className="two-lines">{prompt.at(-1)?.content}</span>
            </th>
          </tr>
          <tr>
            <AnswerCell answer={before} />
            <AnswerCell answer={after} />
          </tr>
        </tbody>
      ))}
    </table>
  );
}

export function ComparisonCard({ id }: { id: string }): ReactNode {
  const comparison = useStudio((state) => (state.comparison?.id === id ? state.comparison : undefined));
  const job = useStudio(({ jobs }) => jobs.compare);
  const isReady = useStudio(({ device }) => device.status === "ready") && !job;
  const [prompt, setPrompt] = useState("");

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (isReady) void worker.compareOn(id, [{ role: "user", content: prompt }]);
  }

  const more = (
    <Button size="compact" icon={Shuffle} disabled={!isReady} onClick={() => void worker.compareAnswers(id)}>
      {comparison ? "Other prompts" : "Use example prompts"}
    </Button>
  );
  const { reward, judge } = comparison?.cast ?? {};
  const scorer = reward && `Scored by ${reward}${judge ? `; second scorer: ${judge}` : ""}`;
  return (
    <Card
      title="Before and after"
      note={<span role="status">{job?.label ?? scorer}</span>}
      actions={more}
      flush
    >
      {comparison && comparison.rows.length > 0 && <Rows comparison={comparison} />}
      <form className="stack card-foot" onSubmit={submit}>
        <JobError channel="compare" />
        {comparison?.judgeFault && (
          <Notice tone="warning" title="The second scorer was left out">
            {comparison.judgeFault}
          </Notice>
        )}
        <div className="row ends">
          <div className="grow">
            <TextField label="Your own prompt" value={prompt} onChange={setPrompt} />
          </div>
          <Button type="submit" disabled={prompt.trim() === ""}>
            Compare
          </Button>
        </div>
      </form>
    </Card>
  );
}
