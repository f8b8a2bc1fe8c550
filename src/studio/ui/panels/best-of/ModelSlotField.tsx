import { FolderOpen, X } from "lucide-react";
import type { ReactNode } from "react";
import type { ModelSlot } from "../../../worker/choices.ts";
import { namedBlobs } from "../../actions.ts";
import { Button, FileButton } from "../../components/Button.tsx";
import { ChoiceText } from "../../components/ChoiceFields.tsx";
import { useStudio, worker } from "../../studio.ts";

/** A model by its Hub id, or from a local folder. `what` words it: "ONNX model". */
export function ModelSlotField({
  slot,
  what,
  example,
}: {
  slot: ModelSlot;
  what: string;
  example: string;
}): ReactNode {
  const folder = useStudio(({ folderNames }) => folderNames[slot]);
  if (folder) {
    return (
      <div className="row well">
        <span className="grow prose">From the folder {folder}</span>
        <Button
          tone="quiet"
          size="compact"
          icon={X}
          aria-label={`Stop using ${folder}`}
          onClick={() => void worker.setFolder(slot, [])}
        />
      </div>
    );
  }
  return (
    <div className="row ends">
      <div className="grow">
        <ChoiceText name={slot} label={`Hub id of the ${what}`} placeholder={example} />
      </div>
      <FileButton
        pick="folder"
        icon={FolderOpen}
        aria-label={`Choose the folder of the ${what}`}
        onFiles={(files) => void worker.setFolder(slot, namedBlobs(files))}
      />
    </div>
  );
}
