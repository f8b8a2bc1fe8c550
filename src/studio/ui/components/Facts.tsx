import { Fragment, type ReactNode } from "react";

interface FactsProps {
  /** Names and values; a fact without a value is left out. */
  facts: Record<string, ReactNode>;
  alignRight?: boolean;
}

export function Facts({ facts, alignRight }: FactsProps): ReactNode {
  return (
    <dl className={alignRight ? "facts right" : "facts"}>
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
