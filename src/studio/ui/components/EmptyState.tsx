import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  /** The buttons that get what is missing. */
  actions?: ReactNode;
  children: ReactNode;
}

export function EmptyState({ icon: Icon, title, actions, children }: EmptyStateProps): ReactNode {
  return (
    <div className="empty">
      <Icon aria-hidden />
      <h2>{title}</h2>
      <p>{children}</p>
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}
