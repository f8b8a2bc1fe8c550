import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { type ReactNode, useState } from "react";
import { Button } from "./Button.tsx";

/** The second half of a double click lands outside the dialog that the first half opened. */
const DOUBLE_CLICK_MS = 500;

interface DialogProps {
  title: string;
  description: string;
  wide?: boolean;
  actions?: ReactNode;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is rendered. */
export function Dialog({ title, description, wide, actions, onClose, children }: DialogProps): ReactNode {
  // Radix gives the focus back only to a trigger of its own.
  const [opener] = useState(document.activeElement);
  const [openedAt] = useState(() => performance.now());
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="scrim">
          <Radix.Content
            className={wide ? "dialog stack wide" : "dialog stack"}
            onPointerDownOutside={(event) => {
              if (event.timeStamp - openedAt < DOUBLE_CLICK_MS) event.preventDefault();
            }}
            onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
          >
            <div className="row">
              <div className="grow">
                <Radix.Title>{title}</Radix.Title>
                <Radix.Description className="muted prose">{description}</Radix.Description>
              </div>
              {actions}
              <Button tone="quiet" icon={X} aria-label="Close" onClick={onClose} />
            </div>
            {children}
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}
