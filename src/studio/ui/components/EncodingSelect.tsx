import type { ReactNode } from "react";

/** By the names that `encodingName` gives. */
const ENCODINGS: Record<string, string> = {
  "UTF-8": "Unicode",
  "UTF-16LE": "Unicode",
  "UTF-16BE": "Unicode",
  "Windows-1252": "Western",
  "Windows-1250": "Central European",
  "ISO-8859-2": "Central European",
  "Windows-1251": "Cyrillic",
  "KOI8-R": "Cyrillic",
  "Windows-1253": "Greek",
  "Windows-1254": "Turkish",
  "Windows-1255": "Hebrew",
  "Windows-1256": "Arabic",
  "Windows-1257": "Baltic",
  "Windows-1258": "Vietnamese",
  "Windows-874": "Thai",
  SHIFT_JIS: "Japanese",
  "EUC-JP": "Japanese",
  "EUC-KR": "Korean",
  GB18030: "Simplified Chinese",
  BIG5: "Traditional Chinese",
  MACINTOSH: "Western, old Mac",
};

interface EncodingSelectProps {
  /** For a screen reader, such as "Encoding of a.csv". */
  label: string;
  value?: string;
  disabled?: boolean;
  onChange: (encoding?: string) => unknown;
}

export function EncodingSelect({ label, value = "", disabled, onChange }: EncodingSelectProps): ReactNode {
  return (
    <select
      className="input natural"
      aria-label={label}
      {...{ value, disabled }}
      onChange={({ target }) => void onChange(target.value || undefined)}
    >
      {[...new Set(["", ...Object.keys(ENCODINGS), value])].map((name) => (
        <option key={name} value={name}>
          {name === "" ? "Detect the encoding" : name in ENCODINGS ? `${name} (${ENCODINGS[name]})` : name}
        </option>
      ))}
    </select>
  );
}
