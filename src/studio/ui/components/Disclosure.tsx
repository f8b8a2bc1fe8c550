import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";

interface DisclosureProps {
  title: string;
  note?: string;
  children: ReactNode;
}

export function Disclosure({ title, note, children }: DisclosureProps): ReactNode {
  return (
    <details className="disclosure">
      <summary>
        <ChevronRight aria-hidden />
        <span className="grow">{title}</span>
        {note && <span className="badge">{note}</span>}
      </summary>
      <div className="stack">{children}</div>
    </details>
  );
}
