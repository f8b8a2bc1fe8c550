import { CircleAlert, CircleCheck, CircleHelp, Info, TriangleAlert, X } from "lucide-react";
import type { ReactNode } from "react";
import { Button } from "./Button.tsx";

const ICONS = {
  info: Info,
  question: CircleHelp,
  success: CircleCheck,
  warning: TriangleAlert,
  error: CircleAlert,
};

export type Tone = keyof typeof ICONS;

interface NoticeProps {
  tone: Tone;
  title?: string;
  actions?: ReactNode;
  onDismiss?: () => void;
  children?: ReactNode;
}

export function Notice({ tone, title, actions, onDismiss, children }: NoticeProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "error" ? "alert" : "status"}>
      <Icon aria-hidden />
      <div className="grow">
        {title && <strong>{title}</strong>}
        {children && <p className="prose">{children}</p>}
        {actions && <div className="row">{actions}</div>}
      </div>
      {onDismiss && <Button tone="quiet" size="compact" icon={X} aria-label="Dismiss" onClick={onDismiss} />}
    </div>
  );
}
