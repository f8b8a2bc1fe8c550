// Candidates as they are written, and then ranked.
import { Check, CornerDownLeft, ScanSearch, ThumbsUp } from "lucide-react";
import type { ReactNode } from "react";
import type { BestOf, Candidate } from "../../../../index.ts";
import type { PairExample } from "../../../../toolkit.ts";
import type { SamplingState } from "../../../worker/best-of/state.ts";
import { AttributeScores } from "../../components/Attributes.tsx";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { withReply } from "../../components/Conversation.tsx";
import { PartScores } from "../../components/RewardParts.tsx";
import { formatFigure, formatScore } from "../../numbers.ts";
import { openInPlayground } from "../../playground-texts.ts";
import { useBusy, useStudio, worker } from "../../studio.ts";
import { useSampler } from "./conversation.ts";

function PickButton({ pair }: { pair: PairExample }): ReactNode {
  const isPicked = useStudio(({ picks }) =>
    picks.pairs.some(
      ({ prompt, chosen, rejected }) =>
        chosen === pair.chosen &&
        rejected === pair.rejected &&
        JSON.stringify(prompt) === JSON.stringify(pair.prompt),
    ),
  );
  return (
    <Button
      size="compact"
      tone={isPicked ? "primary" : "quiet"}
      icon={isPicked ? Check : ThumbsUp}
      aria-pressed={isPicked}
      title="Than the first. Adds the two to your picks, as a pair to train on."
      onClick={() => void worker.pick(pair)}
    >
      This one is better
    </Button>
  );
}

function Ranked({
  candidate,
  result,
  rewardId,
}: {
  candidate: Candidate;
  result: BestOf;
  rewardId: string;
}): ReactNode {
  const { prompt, candidates } = result;
  const { text, score, reason, truncated, judgeScore, judgeReason } = candidate;
  const [best] = candidates;

  function proceed(): void {
    useSampler.setState({ messages: withReply(prompt, text) });
    requestAnimationFrame(() =>
      [...document.querySelectorAll<HTMLElement>(".turn textarea")].at(-1)?.focus(),
    );
  }

  async function inspect(): Promise<void> {
    await worker.choose({ reward: rewardId });
    openInPlayground(prompt, [text]);
  }

  return (
    <li className={candidate === best && score !== undefined ? "best" : undefined}>
      <span className="rank figures muted">
        {score === undefined ? "–" : candidates.indexOf(candidate) + 1}
      </span>
      <div className="grow">
        <p className="prose candidate-text">{text}</p>
        {text === "" && <p className="muted">Empty</p>}
        {(reason ?? judgeReason) && (
          <p className="field-help invalid">{reason ?? `Second scorer: ${judgeReason}`}</p>
        )}
        <AttributeScores scores={candidate.scores} />
        <PartScores parts={candidate.parts} />
        <div className="row candidate-actions">
          <Button size="compact" tone="quiet" icon={CornerDownLeft} onClick={proceed}>
            Continue
          </Button>
          {rewardId !== "" && (
            <Button size="compact" tone="quiet" icon={ScanSearch} onClick={() => void inspect()}>
              Explain
            </Button>
          )}
          {text !== best.text && (
            <PickButton pair={{ kind: "pair", prompt, chosen: text, rejected: best.text }} />
          )}
          {truncated && <span className="badge warning">Cut at the length limit</span>}
        </div>
      </div>
      <div className="candidate-scores figures">
        <strong>{formatScore(score)}</strong>
        {judgeScore !== undefined && (
          <small className="muted">second scorer {formatFigure(judgeScore)}</small>
        )}
      </div>
    </li>
  );
}

export function CandidatesCard({
  sampling: { policy, reward, rewardId, seed, texts, result },
}: {
  sampling: SamplingState;
}): ReactNode {
  const isBusy = useBusy("sample");
  const status = result ? `ranked by ${reward}` : isBusy ? "not yet ranked" : "ended before they were ranked";
  return (
    <Card
      title="Candidates"
      note={
        <span
          role="status"
          className="prose"
        >{`From ${policy}, ${status}${seed === undefined ? "" : ` · seed ${seed}`}`}</span>
      }
      flush
    >
      {result?.reason && <p className="card-foot prose">This prompt was skipped. {result.reason}</p>}
      <ol className="list candidates">
        {result
          ? result.candidates.map((candidate) => (
              <Ranked key={candidate.index} {...{ candidate, result, rewardId }} />
            ))
          : texts.map((text, index) => (
              <li key={index}>
                <span className="rank muted">·</span>
                <p className={text ? "grow prose" : "grow muted"}>
                  {text || (isBusy ? "Waiting" : "Not written")}
                </p>
              </li>
            ))}
      </ol>
    </Card>
  );
}
