import { type ReactNode, useId } from "react";

interface CardProps {
  title: string;
  note?: ReactNode;
  actions?: ReactNode;
  /** The content reaches the card's edges, as a table does. */
  flush?: boolean;
  children: ReactNode;
}

export function Card({ title, note, actions, flush, children }: CardProps): ReactNode {
  const titleId = useId();
  return (
    <section className="card" aria-labelledby={titleId}>
      <div className="card-head row">
        <h2 id={titleId}>{title}</h2>
        <span className="grow muted small">{note}</span>
        {actions}
      </div>
      <div className={flush ? "card-body stack flush" : "card-body stack"}>{children}</div>
    </section>
  );
}
