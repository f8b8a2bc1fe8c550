import type { ReactNode } from "react";

/** Without a share, the amount of work is unknown. */
export function ProgressBar({ label, share }: { label: string; share?: number }): ReactNode {
  const percent = share === undefined ? undefined : Math.round(100 * Math.min(share, 1));
  return (
    <div className="progress" role="progressbar" aria-label={label} aria-valuenow={percent}>
      <div style={percent === undefined ? undefined : { width: `${percent}%` }} />
    </div>
  );
}
