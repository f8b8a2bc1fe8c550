// A slider for each of a reward's attributes, and a response's score for each.
import { type ReactNode, useId } from "react";
import { type ByAttribute, weightsFor } from "../../../toolkit.ts";
import { setWeights, useWeights } from "../attribute-weights.ts";
import { useRewards } from "../choices.ts";
import { useDraft } from "../hooks.ts";
import { formatFigure } from "../numbers.ts";
import { useStudio } from "../studio.ts";
import { Button } from "./Button.tsx";
import { Card } from "./Card.tsx";

function WeightSlider({
  name,
  weight,
  onChange,
}: {
  name: string;
  weight: number;
  onChange: (weight: number) => void;
}): ReactNode {
  const id = useId();
  const isNumber = (text: string): boolean => text.trim() !== "" && Number.isFinite(Number(text));
  const typed = useDraft(
    String(Number(weight.toPrecision(3))),
    (text) => isNumber(text) && onChange(Number(text)),
  );
  return (
    <div className="weight">
      <label htmlFor={id} className="clip" title={name}>
        {name}
      </label>
      <input
        id={id}
        type="range"
        min={-1}
        max={1}
        step={0.05}
        value={weight}
        onChange={({ target }) => onChange(Number(target.value))}
      />
      <input
        className="input figures"
        aria-label={`Weight of ${name}`}
        aria-invalid={!isNumber(typed.value)}
        {...typed}
        onChange={({ target }) => typed.onChange(target.value)}
      />
    </div>
  );
}

/** Shows nothing unless the chosen reward has attributes. */
export function WeightsCard({ note }: { note?: string }): ReactNode {
  const { reward } = useRewards();
  const chosen = useWeights(reward);
  const isComposed = useStudio(({ choices }) => Boolean(choices.parts));
  if (!reward?.attributes) return null;
  const weights = weightsFor(reward.attributes, chosen);
  const reset = (
    <Button size="compact" tone="quiet" disabled={!chosen} onClick={() => setWeights(reward, undefined)}>
      Use the mean
    </Button>
  );
  return (
    <Card title="Weights" note={note} actions={reset}>
      <div className="weights">
        {reward.attributes.map((name) => (
          <WeightSlider
            key={name}
            name={name}
            weight={weights[name]}
            onChange={(weight) => setWeights(reward, { ...weights, [name]: weight })}
          />
        ))}
      </div>
      <p className="field-help">
        The score is the sum of each attribute times its weight, in the units of its labels.
        {isComposed && " Where the reward has other parts, a change applies only to what is sampled next."}
      </p>
    </Card>
  );
}

export function AttributeScores({ scores }: { scores?: ByAttribute }): ReactNode {
  return (
    scores && (
      <ul className="attribute-scores" aria-label="Attributes">
        {Object.entries(scores).map(([name, score]) => (
          <li key={name}>
            <bdi className="muted">{name}</bdi> <span className="figures">{formatFigure(score)}</span>
          </li>
        ))}
      </ul>
    )
  );
}
