// Fields for the worker's saved choices.
import type { ComponentProps, ReactNode } from "react";
import type { Choices } from "../../worker/choices.ts";
import { useChoice, useRewards } from "../choices.ts";
import { useStudio, worker } from "../studio.ts";
import { SelectField, TextField } from "./Fields.tsx";

type Bound<Props> = Omit<Props, "name" | "value" | "onChange"> & { name: keyof Choices };

/** A saved value that is no longer offered shows as the first. */
export function ChoiceSelect({ name, ...rest }: Bound<ComponentProps<typeof SelectField>>): ReactNode {
  const kept = useStudio(({ choices }) => choices[name]);
  const { value } = rest.choices.find((choice) => choice.value === kept) ?? rest.choices[0];
  return <SelectField {...rest} value={value} onChange={(text) => void worker.choose({ [name]: text })} />;
}

type ChoiceTextProps = Bound<ComponentProps<typeof TextField>> & {
  check?: (text: string) => string | undefined;
};

export function ChoiceText({ name, check, ...rest }: ChoiceTextProps): ReactNode {
  const draft = useChoice(name);
  return <TextField {...rest} {...draft} error={check?.(draft.value)} />;
}

export function RewardSelect(): ReactNode {
  const choices = useRewards().rewards.map(({ id, name }) => ({ value: id, label: name }));
  return <ChoiceSelect name="reward" label="Reward model" choices={choices} />;
}
