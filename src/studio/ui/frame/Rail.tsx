import { CircleAlert, Menu, Moon, Settings2, Sun, X } from "lucide-react";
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
  // Only a narrow window folds it.
  const [isUnfolded, setIsUnfolded] = useState(false);
  const fold = (): void => setIsUnfolded(false);
  return (
    <nav
      className={isUnfolded ? "rail unfolded" : "rail"}
      aria-label="Panels"
      onKeyDown={({ key }) => key === "Escape" && fold()}
    >
      <a className="brand" href={hrefOf("")} onClick={fold}>
        <img src="icon.svg" alt="" width={22} height={22} />
        Merit
      </a>
      <span className="rail-toggle">
        <Button
          icon={isUnfolded ? X : Menu}
          aria-expanded={isUnfolded}
          onClick={() => setIsUnfolded(!isUnfolded)}
        >
          Menu
        </Button>
      </span>
      <ul className="grow" onClick={fold}>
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
