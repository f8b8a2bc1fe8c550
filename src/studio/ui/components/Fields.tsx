import { type ComponentProps, type ReactNode, useId } from "react";

interface Labelling {
  label: string;
  help?: ReactNode;
  /** What is wrong with the value. Takes the help's place. */
  error?: string;
}

type ControlProps = Pick<ComponentProps<"input">, "id" | "aria-describedby" | "aria-invalid">;

/** A label and help text around any control. */
function Field({
  label,
  help,
  error,
  control,
}: Labelling & { control: (props: ControlProps) => ReactNode }): ReactNode {
  const id = useId();
  const note = error ?? help;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control({ id, "aria-describedby": note ? `${id}-help` : undefined, "aria-invalid": Boolean(error) })}
      {note && (
        <p id={`${id}-help`} className={error ? "field-help invalid prose" : "field-help"} aria-live="polite">
          {note}
        </p>
      )}
    </div>
  );
}

type FieldProps<Tag extends "input" | "textarea" | "select"> = Labelling &
  Omit<ComponentProps<Tag>, "value" | "onChange"> & { value: string; onChange: (value: string) => void };

export function TextField({ label, help, error, onChange, ...rest }: FieldProps<"input">): ReactNode {
  return (
    <Field
      {...{ label, help, error }}
      control={(props) => (
        <input
          className="input"
          autoComplete="off"
          spellCheck={false}
          onChange={({ target }) => onChange(target.value)}
          {...props}
          {...rest}
        />
      )}
    />
  );
}

export function TextArea({
  label,
  help,
  error,
  code,
  onChange,
  ...rest
}: FieldProps<"textarea"> & { code?: boolean }): ReactNode {
  return (
    <Field
      {...{ label, help, error }}
      control={(props) => (
        <textarea
          className={code ? "input code" : "input"}
          // Some browsers check spelling on a server, and the user's text must not leave the machine.
          spellCheck={false}
          onChange={({ target }) => onChange(target.value)}
          {...props}
          {...rest}
        />
      )}
    />
  );
}

export interface Choice {
  value: string;
  label: string;
}

export function SelectField({
  label,
  help,
  error,
  choices,
  onChange,
  ...rest
}: FieldProps<"select"> & { choices: Choice[] }): ReactNode {
  return (
    <Field
      {...{ label, help, error }}
      control={(props) => (
        <select className="input" onChange={({ target }) => onChange(target.value)} {...props} {...rest}>
          {choices.map((choice) => (
            <option key={choice.value} value={choice.value}>
              {choice.label}
            </option>
          ))}
        </select>
      )}
    />
  );
}

interface CheckProps extends Omit<ComponentProps<"input">, "onChange"> {
  type?: "checkbox" | "radio";
  onChange: (checked: boolean) => void;
}

export function Check({ type = "checkbox", onChange, children, ...rest }: CheckProps): ReactNode {
  return (
    <label className="check">
      <input type={type} onChange={({ target }) => onChange(target.checked)} {...rest} />
      {children}
    </label>
  );
}
