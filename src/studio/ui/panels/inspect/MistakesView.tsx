import { ArrowDown, ArrowUp, CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { type Evaluation, type Mistake, responsesOf } from "../../../../toolkit.ts";
import type { LabelledRow } from "../../../worker/inspect/state.ts";
import { Card } from "../../components/Card.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { formatNumber, formatShort } from "../../numbers.ts";
import { openRow } from "../../playground-texts.ts";
import { setParams, useRoute } from "../../route.ts";

const CELL_CHARACTERS = 300;

interface Column {
  title: string;
  value: (mistake: Mistake) => string | number;
  /** Present for a column of numbers. */
  format?: (value: number) => string;
}

function columnsOf(kind: Evaluation["kind"]): Column[] {
  const prompt: Column = { title: "Prompt", value: ({ row }) => row.prompt.at(-1)?.content ?? "" };
  const first = ({ row }: Mistake): string => responsesOf(row)[0];
  const second = ({ row }: Mistake): string | number =>
    row.kind === "pair" ? responsesOf(row)[1] : row.value;
  const error: Column = {
    title: "Off by",
    value: (mistake) => Math.abs(mistake.error),
    format: formatNumber,
  };
  if (kind === "pair")
    return [prompt, { title: "Chosen", value: first }, { title: "Rejected", value: second }, error];
  return [
    prompt,
    { title: "Response", value: first },
    { title: "Label", value: second, format: formatShort },
    { title: "Score", value: ({ scores }) => scores[0], format: formatNumber },
    error,
  ];
}

function compare(a: string | number, b: string | number): number {
  return typeof a === "number" ? a - Number(b) : a.localeCompare(String(b));
}

export function MistakesView({
  evaluation: { kind, mistakes },
  rows,
}: {
  evaluation: Evaluation;
  rows: LabelledRow[];
}): ReactNode {
  const { params } = useRoute();
  const columns = columnsOf(kind);
  const sorter = columns.find(({ title }) => title === params.get("sort")) ?? columns.at(-1)!;
  const isRising = params.get("order") === "rising";
  if (mistakes.length === 0) {
    return (
      <EmptyState icon={CircleCheck} title="No mistakes on these rows">
        Harder rows may show some: evaluate another file, or run the probes.
      </EmptyState>
    );
  }
  const order = [...mistakes.keys()].sort(
    (a, b) => (isRising ? 1 : -1) * compare(sorter.value(mistakes[a]), sorter.value(mistakes[b])),
  );
  const Arrow = isRising ? ArrowUp : ArrowDown;

  function sortBy(column: Column): void {
    const rises = column === sorter ? !isRising : !column.format;
    setParams({ sort: column.title, order: rises ? "rising" : undefined }, { replace: true });
  }

  return (
    <Card
      title="Worst mistakes"
      note="Some may be mistakes in the labels. Open one to see why, or to correct it."
      flush
    >
      <table className="table dense mistakes">
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                className={column.format && "number"}
                aria-sort={column !== sorter ? undefined : isRising ? "ascending" : "descending"}
              >
                <button type="button" className="plain" onClick={() => sortBy(column)}>
                  {column.title}
                  {column === sorter && <Arrow aria-hidden />}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {order.map((index) => (
            <tr key={index} onClick={() => openRow(rows[index])}>
              {columns.map(({ title, value, format }, position) => {
                const cell = value(mistakes[index]);
                const text = <span className="two-lines">{String(cell).slice(0, CELL_CHARACTERS)}</span>;
                return (
                  <td key={title} className={format && "number"}>
                    {position === 0 ? (
                      <button type="button" className="plain muted" title={rows[index].place}>
                        <span className="unseen">Open: </span>
                        {text}
                      </button>
                    ) : (
                      (format?.(Number(cell)) ?? text)
                    )}
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}
