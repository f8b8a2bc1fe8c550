// Which of the studio's adapters is shown, with the means to rename or remove it.
import { Pencil, Trash2 } from "lucide-react";
import { type ReactNode, type SubmitEvent, useState } from "react";
import type { AdapterFacts } from "../../worker/workspace/format.ts";
import { useStudio, worker } from "../studio.ts";
import { Button, type ButtonProps } from "./Button.tsx";
import { Confirm } from "./Confirm.tsx";
import { Dialog } from "./Dialog.tsx";
import { TextField } from "./Fields.tsx";

const LONGEST_NAME = 80;

type NamedButtonProps = ButtonProps & { named: Pick<AdapterFacts, "id" | "name"> };

export function RenameButton({ named, ...button }: NamedButtonProps): ReactNode {
  const [draft, setDraft] = useState<string>();

  function rename(event: SubmitEvent): void {
    event.preventDefault();
    void worker.renameRun(named.id, draft!);
    setDraft(undefined);
  }

  return (
    <>
      <Button icon={Pencil} {...button} onClick={() => setDraft(named.name)} />
      {draft !== undefined && (
        <Dialog
          title={`Rename ${named.name}`}
          description="The name stands in lists, reports and downloads."
          onClose={() => setDraft(undefined)}
        >
          <form className="row ends" onSubmit={rename}>
            <div className="grow">
              <TextField label="Name" autoFocus maxLength={LONGEST_NAME} value={draft} onChange={setDraft} />
            </div>
            <Button type="submit" tone="primary" disabled={draft.trim() === ""}>
              Rename
            </Button>
          </form>
        </Dialog>
      )}
    </>
  );
}

export function RemoveButton({ named, ...button }: NamedButtonProps): ReactNode {
  const onlyCopy = useStudio(({ adapters }) => adapters.find(({ id }) => id === named.id)?.onlyCopy ?? true);
  const isWhole = useStudio(({ runs }) => runs.some((each) => each.id === named.id && each.isWhole));
  const copy = onlyCopy
    ? "It has not been downloaded, so this is its only copy."
    : "This removes the browser's copy. Your own files are unchanged.";
  return (
    <Confirm
      icon={Trash2}
      {...button}
      question={`Remove ${named.name}?`}
      consequence={copy + (isWhole ? " Its curves and checkpoints go too." : "")}
      answer="Remove it"
      onConfirm={() => void worker.removeRun(named.id)}
    />
  );
}

/** The list holds the adapters of the same kind: reward models, or policies. */
export function AdapterName({ adapter }: { adapter: AdapterFacts }): ReactNode {
  const adapters = useStudio((state) => state.adapters).filter(({ hasHead }) => hasHead === adapter.hasHead);
  return (
    <div className="row">
      <select
        className="input grow"
        aria-label="Adapter to show"
        value={adapter.id}
        onChange={({ target }) => void worker.showRun(target.value)}
      >
        {adapters.toReversed().map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
      <RenameButton aria-label="Rename the adapter" named={adapter} />
      <RemoveButton aria-label="Remove the adapter" named={adapter} />
    </div>
  );
}
