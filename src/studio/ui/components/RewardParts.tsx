// The reward of Policy and Best-of-n: a reward model, and the parts that are added to it.
import { Plus, X } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import type { z } from "zod";
import { create } from "zustand";
import { REWARD_KINDS } from "../../../toolkit.ts";
import {
  type ChosenPart,
  chosenParts,
  MODEL_KINDS,
  optionError,
  originOf,
  weightError,
} from "../../worker/rewards/chosen-parts.ts";
import { useRewards } from "../choices.ts";
import { useDraft } from "../hooks.ts";
import { formatFigure } from "../numbers.ts";
import { useStudio, worker } from "../studio.ts";
import { Button } from "./Button.tsx";
import { ChoiceSelect, ChoiceText, RewardSelect } from "./ChoiceFields.tsx";
import { SelectField, TextArea, TextField } from "./Fields.tsx";

const KINDS = [
  ...[...REWARD_KINDS].flatMap(([value, { label, calls }]) => (calls === "file" ? [] : { value, label })),
  ...Object.entries(MODEL_KINDS).map(([value, label]) => ({ value, label })),
];
const WAYS = [
  { value: "sum", label: "Their sum" },
  { value: "worst", label: "The worst of them" },
];

/** By origin. They are written nowhere. */
const useKeys = create<Partial<Record<string, string>>>(() => ({}));

export function ServerKeyField({ url = "", label = "API key" }): ReactNode {
  const origin = originOf(url);
  const key = useKeys((keys) => keys[origin] ?? "");
  function keep(text: string): void {
    useKeys.setState({ [origin]: text });
    void worker.setServerKey(url, text);
  }
  return (
    <TextField
      {...{ label, value: key, onChange: keep }}
      type="password"
      placeholder="None"
      disabled={origin === ""}
      help="Never saved: a reload or another host forgets it."
    />
  );
}

interface PartProps {
  part: ChosenPart;
  index: number;
}

type PartTextProps = PartProps &
  Pick<ComponentProps<typeof TextField>, "label" | "help" | "placeholder"> & {
    name: string;
    isLong?: boolean;
    check?: (text: string) => string | undefined;
  };

function PartText({ part, index, name, isLong, check, ...rest }: PartTextProps): ReactNode {
  const draft = useDraft(part[name] ?? "", (text) => void worker.changePart(index, { [name]: text }));
  const props = { ...rest, ...draft, error: check?.(draft.value) };
  return isLong ? <TextArea {...props} rows={4} /> : <TextField {...props} />;
}

function PartOptions({ part, index }: PartProps): ReactNode {
  const { others } = useRewards();
  if (part.kind === "published")
    return (
      <PartText
        {...{ part, index }}
        name="source"
        label="Hub id"
        placeholder="owner/name"
        help="A model with its own score head. It is downloaded at first use."
      />
    );
  if (part.kind === "model") {
    return (
      <SelectField
        label="Model"
        choices={[
          { value: "", label: others.length > 0 ? "Choose one" : "There is no other yet" },
          ...others.map(({ id, name }) => ({ value: id, label: name })),
        ]}
        value={others.find(({ id }) => id === part.source)?.id ?? ""}
        onChange={(source) => void worker.changePart(index, { source })}
      />
    );
  }
  const { options, help, calls } = REWARD_KINDS.get(part.kind) ?? {};
  return (
    <>
      <p className="field-help">{help}</p>
      {Object.entries<z.ZodType>(options?.shape ?? {}).map(([name, schema]) => {
        const { title, description, isLong } = schema.meta() ?? {};
        const fallback = isLong ? undefined : schema.safeParse(undefined).data;
        return (
          title && (
            <PartText
              key={name}
              {...{ part, index, name, label: title, help: description, isLong: Boolean(isLong) }}
              placeholder={fallback?.toString()}
              check={(text) => optionError(part.kind, name, text)}
            />
          )
        );
      })}
      {calls && <ServerKeyField url={part.url} />}
    </>
  );
}

function Part({ part, index, number }: PartProps & { number: number }): ReactNode {
  return (
    <fieldset className="reward-part stack tight" aria-label={`Part ${number}`}>
      <div className="weighted">
        <SelectField
          label={`Part ${number}`}
          choices={KINDS}
          value={part.kind}
          onChange={(kind) => void worker.changePart(index, { kind })}
        />
        <PartText {...{ part, index }} name="weight" label="Weight" placeholder="1" check={weightError} />
        <Button
          tone="quiet"
          icon={X}
          aria-label={`Remove part ${number}`}
          onClick={() => void worker.changePart(index)}
        />
      </div>
      <PartOptions key={part.kind} {...{ part, index }} />
    </fieldset>
  );
}

export function RewardParts(): ReactNode {
  const parts = chosenParts(useStudio(({ choices }) => choices.parts));
  const models = Number(useRewards().reward !== undefined);
  return (
    <>
      {models > 0 && (
        <div className={parts.length > 0 ? "weighted" : undefined}>
          <RewardSelect />
          {parts.length > 0 && (
            <ChoiceText name="rewardWeight" label="Weight" placeholder="1" check={weightError} />
          )}
        </div>
      )}
      {parts.map((part, index) => (
        <Part key={index} {...{ part, index }} number={models + index + 1} />
      ))}
      <div className="row">
        <Button
          size="compact"
          icon={Plus}
          onClick={() => void worker.changePart(parts.length, { kind: KINDS[0].value })}
        >
          Add a part to the reward
        </Button>
      </div>
      {models + parts.length > 1 && (
        <ChoiceSelect
          name="combine"
          label="Combine the weighted parts by"
          choices={WAYS}
          help="A part of weight 0 is shown, and does not count."
        />
      )}
    </>
  );
}

/** Each part's score before its weight, if there are several. */
export function PartScores({ parts = {} }: { parts?: Record<string, number> }): ReactNode {
  const scores = Object.entries(parts).map(([name, score]) => `${name} ${formatFigure(score)}`);
  return scores.length > 1 && <p className="muted small figures prose">{scores.join(" · ")}</p>;
}
