import { Download, X } from "lucide-react";
import type { ReactNode } from "react";
import { formatCount } from "../../../../toolkit.ts";
import type { DataState, Reading } from "../../../worker/state.ts";
import { namedBlobs } from "../../actions.ts";
import { Button, FileButton } from "../../components/Button.tsx";
import { Card } from "../../components/Card.tsx";
import { EncodingSelect } from "../../components/EncodingSelect.tsx";
import { SettingInput } from "../../components/SettingInput.tsx";
import { download } from "../../download.ts";
import { useBusy, worker } from "../../studio.ts";

interface SideProps {
  name: string;
  part: Parameters<typeof worker.exportRows>[0];
  rows: number;
}

function Side({ name, part, rows }: SideProps): ReactNode {
  return (
    <div className="row">
      <span className="grow">{name}</span>
      <span className="figures">{formatCount(rows, "row")}</span>
      <Button
        tone="quiet"
        size="compact"
        icon={Download}
        aria-label={`Download the rows: ${name}`}
        disabled={rows === 0}
        onClick={() => void worker.exportRows(part).then(download)}
      />
    </div>
  );
}

export function SplitCard({ data: { validationFile }, read }: { data: DataState; read: Reading }): ReactNode {
  const isLoading = useBusy("data");
  return (
    <Card
      title="Split"
      actions={
        !validationFile && (
          <FileButton
            size="compact"
            disabled={isLoading}
            onFiles={(files) => void worker.setValidationData(namedBlobs(files))}
          >
            Use a validation file
          </FileButton>
        )
      }
    >
      <div className="field">
        <Side name="Training" part="train" rows={read.train} />
        <Side name="Validation" part="validation" rows={read.validation} />
        {validationFile && validationFile.setAside > 0 && (
          <Side name="Set aside from validation" part="validation-set-aside" rows={validationFile.setAside} />
        )}
      </div>
      {validationFile ? (
        <div className="row well">
          <span className="grow prose">Validation comes from {validationFile.name}</span>
          {validationFile.encoding && (
            <EncodingSelect
              label="Encoding of the validation file"
              value={validationFile.encoding}
              disabled={isLoading}
              onChange={(encoding) => worker.setEncoding("validation", encoding)}
            />
          )}
          <Button
            tone="quiet"
            size="compact"
            icon={X}
            aria-label="Stop using the validation file"
            disabled={isLoading}
            onClick={() => void worker.setValidationData([])}
          />
        </div>
      ) : (
        <SettingInput name="valFraction" automatic={(read.validation / read.examples).toFixed(2)} />
      )}
    </Card>
  );
}
