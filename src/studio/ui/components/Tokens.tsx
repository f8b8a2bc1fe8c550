import type { ReactNode } from "react";
import { formatCount } from "../../../toolkit.ts";
import type { TokenView } from "../../worker/model/encoding.ts";
import { Notice } from "./Notice.tsx";

function scrollWellTo(mark: HTMLElement | null): void {
  mark?.parentElement?.scrollTo(0, mark.offsetTop - mark.offsetHeight);
}

/** A text token by token, exactly as a model reads it, with the scored token marked. */
export function Tokens({ label, view }: { label: string; view: TokenView }): ReactNode {
  if (!view.tokens) {
    return (
      <Notice tone="warning" title={`${label}: the model cannot read it`}>
        {view.reason}
      </Notice>
    );
  }
  const { tokens, scored, shortened } = view;
  return (
    <div className="field">
      <span className="label">{label}</span>
      <div className="well tokens prose" role="group" aria-label={label} tabIndex={0}>
        {tokens.map((token, index) => {
          const text = token.replaceAll("\n", "↵\n");
          return index === scored ? (
            <mark key={index} ref={scrollWellTo}>
              {text}
            </mark>
          ) : (
            <span key={index}>{text}</span>
          );
        })}
      </div>
      <p className="field-help">
        {formatCount(tokens.length, "token")}. The score is read{" "}
        {scored === undefined
          ? "from the mean of them all"
          : `at the marked one, the ${scored === 0 ? "first" : "last"}`}
        .{shortened && " The prompt was shortened to fit the length limit."}
      </p>
    </div>
  );
}
