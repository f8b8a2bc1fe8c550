// Fields that pick one of a table's columns, or several.
import { Plus } from "lucide-react";
import { type ReactNode, useId } from "react";
import type { Column } from "../../../../toolkit.ts";
import { Button } from "../../components/Button.tsx";
import { type Choice, SelectField } from "../../components/Fields.tsx";

export interface Weighted {
  column: string;
  /** As typed. */
  weight?: string;
}

interface Picking {
  label: string;
  /** What choosing no column means. */
  blank: string;
  columns: Column[];
}

/** The current value may name a column of each file ("a|b"), and so be none of the table's own. */
function choicesOf(columns: Column[], blank: string, current = ""): Choice[] {
  const paths = new Set(["", ...columns.map(({ path }) => path), current]);
  return [...paths].map((path) => ({ value: path, label: path.replaceAll("|", " or ") || blank }));
}

export function ColumnField({
  label,
  blank,
  columns,
  value = "",
  onChange,
}: Picking & { value?: string; onChange: (path?: string) => void }): ReactNode {
  return (
    <SelectField
      label={label}
      choices={choicesOf(columns, blank, value)}
      value={value}
      onChange={(path) => onChange(path || undefined)}
    />
  );
}

interface ColumnListFieldProps extends Picking {
  help: string;
  error?: string;
  weighted?: boolean;
  list: Weighted[];
  onChange: (list: Weighted[]) => void;
}

export function ColumnListField({
  label,
  blank,
  columns,
  help,
  error,
  weighted,
  list,
  onChange,
}: ColumnListFieldProps): ReactNode {
  const id = useId();
  const shown = list.length > 0 ? list : [{ column: "" }];
  const unused = columns.find(({ path }) => !list.some(({ column }) => column === path));
  const replace = (index: number, item: Weighted): void =>
    onChange(shown.with(index, item).filter(({ column }) => column !== ""));
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {shown.map((item, index) => {
        const name = index === 0 ? label : `${label} ${index + 1}`;
        return (
          <div key={index} className="column-choice">
            <select
              className="input"
              id={index === 0 ? id : undefined}
              aria-label={name}
              value={item.column}
              onChange={({ target }) => replace(index, { ...item, column: target.value })}
            >
              {choicesOf(columns, list.length > 1 ? "Remove" : blank, item.column).map((choice) => (
                <option key={choice.value} value={choice.value}>
                  {choice.label}
                </option>
              ))}
            </select>
            {weighted && list.length > 0 && (
              <input
                className="input"
                aria-label={`Weight of ${item.column}`}
                title="Weight"
                value={item.weight ?? "1"}
                onChange={({ target }) => replace(index, { ...item, weight: target.value })}
              />
            )}
            {index === list.length - 1 && unused && (
              <Button
                icon={Plus}
                aria-label={`Add a column: ${label}`}
                onClick={() => onChange([...list, { column: unused.path }])}
              />
            )}
          </div>
        );
      })}
      <p className={error ? "field-help invalid" : "field-help"}>{error ?? help}</p>
    </div>
  );
}
