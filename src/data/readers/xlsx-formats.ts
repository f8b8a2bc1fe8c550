// Numbers, dates and times as a sheet shows them. read-excel-file keeps a cell's format to itself, so the
// format's index is written into the cell's value, and read back when the library asks for the number to be parsed.
import { strFromU8, strToU8, type Unzipped } from "fflate";
import ssf from "ssf";

/** A date's value is its text: the days since 1900 mean nothing to a reader. */
export interface Formatted {
  value: number | string;
  text: string;
}

/** These built-in formats follow the reader's locale, so they are written the one way that is never misread. */
const LOCAL_FORMATS: Record<number, string> = { 14: "yyyy-mm-dd", 22: "yyyy-mm-dd h:mm" };
const EAST_ASIAN_DATES = /^(2[7-9]|3[016]|5[0-8])$/;
const ENTITIES: Record<string, string> = { quot: '"', apos: "'", lt: "<", gt: ">", amp: "&" };
const STYLED_CELL =
  /(<(?:\w+:)?c\b[^>]*?) s="(\d+)"([^>]*(?<!\/)>(?:<(?:\w+:)?f\b[^>]*>(?:[^<]*<\/(?:\w+:)?f>)?)?<(?:\w+:)?v>)(?!<)/g;

function attribute(tag: string, name: string): string {
  const value = new RegExp(`\\s${name}="([^"]*)"`).exec(tag)?.[1] ?? "";
  return value.replace(/&(#?)(\w+);/g, (entity, isCode, body: string) =>
    isCode ? String.fromCodePoint(Number(`0${body}`)) : (ENTITIES[body] ?? entity),
  );
}

export class NumberFormats {
  /** By style: a format's code or its built-in id; none where the number is shown as it is. */
  readonly #formats: (string | number | undefined)[];
  readonly #date1904: boolean;

  constructor(files: Unzipped) {
    const styles = strFromU8(files["xl/styles.xml"] ?? new Uint8Array());
    const tagsIn = (list: string, item: string): string[] =>
      new RegExp(`${list}\\b[^>]*>(.*?)${list}>`, "s")
        .exec(styles)?.[1]
        .match(new RegExp(`<(\\w+:)?${item}\\s("[^"]*"|[^>"])*>`, "g")) ?? [];
    const codes = new Map(
      tagsIn("numFmts", "numFmt").map((tag) => [attribute(tag, "numFmtId"), attribute(tag, "formatCode")]),
    );
    this.#formats = tagsIn("cellXfs", "xf").map((tag) => {
      const id = attribute(tag, "numFmtId");
      const format =
        codes.get(id) ?? LOCAL_FORMATS[EAST_ASIAN_DATES.test(id) ? 14 : Number(id)] ?? Number(id);
      return /^(0|49|general|@)$/i.test(String(format)) && format !== "0" ? undefined : format;
    });
    this.#date1904 = /date1904="(1|true)"/.test(strFromU8(files["xl/workbook.xml"]));
  }

  /** A sheet's XML, with each formatted number's style moved into its value. */
  tagged(sheet: Unzipped[string]): Unzipped[string] {
    if (this.#formats.every((format) => format === undefined)) return sheet;
    return strToU8(
      strFromU8(sheet).replace(STYLED_CELL, (cell, before: string, style: string, after: string) =>
        this.#formats[Number(style)] === undefined || / t="(?!n")/.test(cell)
          ? cell
          : `${before}${after}${style}:`,
      ),
    );
  }

  parse(stored: string): Formatted | number | null {
    const [style, digits] = stored.includes(":") ? stored.split(":") : [undefined, stored];
    const value = Number(digits);
    const format = this.#formats[Number(style)];
    if (!Number.isFinite(value)) return null;
    if (format === undefined) return value;
    try {
      const text = ssf.format(format, value, { date1904: this.#date1904 }).trim();
      const isDate = ssf.is_date(typeof format === "string" ? format : (ssf.get_table()[format] ?? ""));
      return text === "" ? value : { value: isDate ? text : value, text };
    } catch {
      // A format that ssf does not know costs the cell its looks, and not its value.
      return value;
    }
  }
}
