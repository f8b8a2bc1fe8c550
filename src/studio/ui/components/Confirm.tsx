import { type ReactNode, useState } from "react";
import { Button, type ButtonProps } from "./Button.tsx";
import { Dialog } from "./Dialog.tsx";

interface ConfirmProps extends Omit<ButtonProps, "onClick"> {
  question: string;
  consequence: string;
  /** The label of the button that goes ahead. */
  answer: string;
  onConfirm: () => void;
}

/** A button for what cannot be undone. */
export function Confirm({ question, consequence, answer, onConfirm, ...button }: ConfirmProps): ReactNode {
  const [isAsking, setIsAsking] = useState(false);
  const close = (): void => setIsAsking(false);

  function proceed(): void {
    close();
    onConfirm();
  }

  return (
    <>
      <Button {...button} onClick={() => setIsAsking(true)} />
      {isAsking && (
        <Dialog title={question} description={consequence} onClose={close}>
          <div className="row">
            <Button tone="primary" onClick={proceed}>
              {answer}
            </Button>
            <Button onClick={close}>Cancel</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
