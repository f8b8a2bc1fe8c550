import { CircleAlert, Moon, Settings2, Sun } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Button } from "../components/Button.tsx";
import type { PanelSpec } from "../components/Panel.tsx";
import { PANELS } from "../panels/index.ts";
import { hrefOf } from "../route.ts";
import { useStudio } from "../studio.ts";
import { chooseTheme, useTheme } from "../theme.ts";
import { PreferencesDialog } from "./PreferencesDialog.tsx";

function RailLink({ panel, isCurrent }: { panel: PanelSpec; isCurrent: boolean }): ReactNode {
  const summary = useStudio(panel.summary);
  const hasError = useStudio(({ errors }) => !isCurrent && panel.channels.some((channel) => errors[channel]));
  const Icon = hasError ? CircleAlert : panel.icon;
  return (
    <li>
      <a
        href={hrefOf(panel.id)}
        aria-current={isCurrent ? "page" : undefined}
        className={hasError ? "invalid" : undefined}
      >
        <Icon aria-hidden />
        <span className="grow">
          {panel.title} <small className="clip">{hasError ? "Has an error" : summary}</small>
        </span>
      </a>
    </li>
  );
}

export function Rail({ current }: { current: string }): ReactNode {
  const other = useTheme() === "dark" ? "light" : "dark";
  const [showsPreferences, setShowsPreferences] = useState(false);
  return (
    <nav className="rail" aria-label="Panels">
      <a className="brand" href={hrefOf("")}>
        <img src="icon.svg" alt="" width={22} height={22} />
        Merit
      </a>
      <ul className="grow">
        {PANELS.map((panel) => (
          <RailLink key={panel.id} panel={panel} isCurrent={panel.id === current} />
        ))}
      </ul>
      <div className="rail-foot">
        <Button tone="quiet" icon={Settings2} onClick={() => setShowsPreferences(true)}>
          Preferences
        </Button>
        <Button
          tone="quiet"
          icon={other === "dark" ? Moon : Sun}
          aria-label={`Use the ${other} theme`}
          onClick={() => chooseTheme(other)}
        />
      </div>
      {showsPreferences && <PreferencesDialog onClose={() => setShowsPreferences(false)} />}
    </nav>
  );
}
