// A table of any length whose rows stay in the worker: only those in view are fetched and drawn.
import { useVirtualizer } from "@tanstack/react-virtual";
import {
  type CSSProperties,
  type KeyboardEvent,
  type ReactNode,
  useCallback,
  useId,
  useRef,
  useState,
} from "react";
import { useAnswer } from "../hooks.ts";

export interface GridColumn<Row> {
  title: string;
  /** A CSS grid track. */
  width: string;
  numeric?: boolean;
  cell: (row: Row) => ReactNode;
}

interface PagedGridProps<Row> {
  label: string;
  count: number;
  columns: GridColumn<Row>[];
  /** Wrap it in `useCallback`: a new function fetches the rows again. */
  fetchRows: (start: number, end: number) => Promise<Row[]>;
  onOpen: (row: Row) => void;
}

const ROW_HEIGHT = 33;
const HEAD_HEIGHT = 30;
const PAGE_ROWS = 50;
const MOVES: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 12,
  PageUp: -12,
  End: Infinity,
  Home: -Infinity,
};

export function PagedGrid<Row>({ label, count, columns, fetchRows, onOpen }: PagedGridProps<Row>): ReactNode {
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [active, setActive] = useState(0);
  // eslint-disable-next-line react-hooks/incompatible-library -- nothing that it returns is memoized
  const virtualizer = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    scrollMargin: HEAD_HEIGHT,
    scrollPaddingStart: HEAD_HEIGHT,
  });
  const items = virtualizer.getVirtualItems();
  const start = Math.max(0, Math.floor((items[0]?.index ?? 0) / PAGE_ROWS) - 1) * PAGE_ROWS;
  const { value: page } = useAnswer(
    useCallback(
      async () => ({ start, rows: await fetchRows(start, start + 3 * PAGE_ROWS) }),
      [fetchRows, start],
    ),
  );
  const rowAt = (index: number): Row | undefined => page?.rows[index - page.start];

  function open(index: number): void {
    const row = rowAt(index);
    setActive(index);
    if (row) onOpen(row);
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Enter" && !(event.key in MOVES)) return;
    event.preventDefault();
    if (event.key === "Enter") return open(active);
    const next = Math.max(0, Math.min(count - 1, active + MOVES[event.key]));
    setActive(next);
    virtualizer.scrollToIndex(next);
  }

  const classOf = ({ numeric }: GridColumn<Row>): string => (numeric ? "clip number" : "clip");
  return (
    <div
      ref={scroller}
      className="grid"
      style={{ "--grid-columns": columns.map(({ width }) => width).join(" ") } as CSSProperties}
      role="grid"
      tabIndex={0}
      aria-label={label}
      aria-rowcount={count + 1}
      aria-activedescendant={items.some(({ index }) => index === active) ? `${id}-${active}` : undefined}
      onKeyDown={onKeyDown}
    >
      <div className="grid-head" role="row" aria-rowindex={1}>
        {columns.map((column) => (
          <div key={column.title} role="columnheader" className={classOf(column)}>
            {column.title}
          </div>
        ))}
      </div>
      <div className="grid-body" role="rowgroup" style={{ height: virtualizer.getTotalSize() }}>
        {items.map(({ index }) => {
          const row = rowAt(index);
          return (
            <div
              key={index}
              id={`${id}-${index}`}
              role="row"
              aria-rowindex={index + 2}
              className={index === active ? "active" : undefined}
              style={{ top: index * ROW_HEIGHT, height: ROW_HEIGHT }}
              onClick={() => open(index)}
            >
              {columns.map((column) => (
                <div key={column.title} role="gridcell" className={classOf(column)}>
                  {row && column.cell(row)}
                </div>
              ))}
            </div>
          );
        })}
      </div>
    </div>
  );
}
