// How each file was read, with a way to change what was guessed: its encoding, its first row and its sheets.
import type { ReactNode } from "react";
import { type FileSummary, formatBytes, formatCount } from "../../../../toolkit.ts";
import { Button } from "../../components/Button.tsx";
import { EncodingSelect } from "../../components/EncodingSelect.tsx";
import { shortName } from "../../names.ts";
import { useBusy, worker } from "../../studio.ts";

const CONTAINER_NAMES: Record<FileSummary["container"], string> = {
  json: "JSON",
  jsonl: "JSON Lines",
  csv: "CSV",
  tsv: "TSV",
  parquet: "Parquet",
  xlsx: "Excel workbook",
};

function describeFile({ name, container, bytes, rows, notes }: FileSummary, isAlone: boolean): string {
  const facts = [CONTAINER_NAMES[container], ...notes, formatCount(rows, "row"), formatBytes(bytes)].join(
    ", ",
  );
  return isAlone ? facts : `${shortName(name)}: ${facts}`;
}

export function FileList({ files, isEditing }: { files: FileSummary[]; isEditing: boolean }): ReactNode {
  const isLoading = useBusy("data");
  return (
    <ul className="files">
      {files.map((file, index) => {
        const { name, container, encoding, firstRow, leftOut = [] } = file;
        const isText = container !== "parquet" && container !== "xlsx";
        return (
          <li key={index} className="row">
            <span className="muted prose">{describeFile(file, files.length === 1)}</span>
            {isText && (isEditing || encoding) && (
              <EncodingSelect
                label={`Encoding of ${shortName(name)}`}
                value={encoding}
                disabled={isLoading}
                onChange={(chosen) => worker.setEncoding("data", chosen, index)}
              />
            )}
            {isEditing && firstRow && (
              <Button
                size="compact"
                disabled={isLoading}
                onClick={() => void worker.answerQuestion({ header: !firstRow.isHeader })}
              >
                Read the first row as {firstRow.isHeader ? "data" : "a header"}
              </Button>
            )}
            {isEditing &&
              leftOut.map((part) => (
                <Button
                  key={part}
                  size="compact"
                  disabled={isLoading}
                  onClick={() => void worker.answerQuestion({ parts: [part] })}
                >
                  Read {part} instead
                </Button>
              ))}
            {files.length > 1 && (
              <Button
                tone="quiet"
                size="compact"
                aria-label={`Remove ${shortName(name)}`}
                disabled={isLoading}
                onClick={() => void worker.removeDataFile(index)}
              >
                Remove
              </Button>
            )}
          </li>
        );
      })}
    </ul>
  );
}
