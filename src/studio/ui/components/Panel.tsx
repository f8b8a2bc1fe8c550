import type { LucideIcon } from "lucide-react";
import type { ComponentType, ReactNode } from "react";
import type { Channel, StudioState } from "../../worker/state.ts";

export interface PanelSpec {
  /** Its URL is #/<id>. */
  id: string;
  title: string;
  icon: LucideIcon;
  View: ComponentType;
  /** The jobs whose failures it shows; the rail points to it while there is one. */
  channels: Channel[];
  /** A few words under its name in the rail. */
  summary: (state: StudioState) => string;
}

interface PanelProps {
  title: string;
  subtitle: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, subtitle, actions, children }: PanelProps): ReactNode {
  return (
    <div className="panel stack">
      <title>{`${title} · Merit`}</title>
      <div className="panel-head row">
        <div className="grow">
          <h1>{title}</h1>
          <p className="muted prose">{subtitle}</p>
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </div>
  );
}
