import { ArrowDown, ArrowUp, CircleCheck } from "lucide-react";
import type { ReactNode } from "react";
import { describeMistakes, type Evaluation, type Mistake, responsesOf } from "../../../../toolkit.ts";
import { type Inspection, rowSourcesOf } from "../../../worker/inspect/state.ts";
import { Button } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { EmptyState } from "../../components/EmptyState.tsx";
import { Notice } from "../../components/Notice.tsx";
import { formatFigure, formatShort } from "../../numbers.ts";
import { openRow } from "../../playground-texts.ts";
import { setParams, useRoute } from "../../route.ts";
import { useStudio, worker } from "../../studio.ts";
import { CELL_CHARACTERS } from "./figures.tsx";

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
    format: formatFigure,
  };
  if (kind === "pair")
    return [prompt, { title: "Chosen", value: first }, { title: "Rejected", value: second }, error];
  return [
    prompt,
    { title: "Response", value: first },
    { title: "Label", value: second, format: formatShort },
    { title: "Score", value: ({ scores }) => scores[0], format: formatFigure },
    error,
  ];
}

function compare(a: string | number, b: string | number): number {
  return typeof a === "number" ? a - Number(b) : a.localeCompare(String(b));
}

/** Correcting a held-out row flatters the model and teaches it nothing. */
function HeldOutNotice(): ReactNode {
  const rows = useStudio((state) => (rowSourcesOf(state).includes("train") ? "train" : "all"));
  const look = (
    <Button size="compact" onClick={() => void worker.choose({ rows })}>
      Show the training rows that look mislabelled
    </Button>
  );
  return (
    <Notice tone="info" title="Held-out rows only measure the model" actions={look}>
      Correcting one changes the figures, and not what a run learns. For that, correct training rows.
    </Notice>
  );
}

export function MistakesView({
  evaluation,
  source,
  mistakeRows: rows,
}: Inspection & { evaluation: Evaluation }): ReactNode {
  const { kind, mistakes } = evaluation;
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
    <>
      {source === "held-out" && <HeldOutNotice />}
      <Card
        title="Worst mistakes"
        note={`${describeMistakes(mistakes.length, evaluation)}. Some may be mistakes in the labels. Open one to see why, or to correct it.`}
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
                          {source === "all" && rows[index].isHeldOut && (
                            <span className="badge">Held out</span>
                          )}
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
    </>
  );
}
