import { unzipSync, zipSync, type Unzipped } from "fflate";
import readWorkbook from "read-excel-file/universal";
import { DataError } from "../../core/errors.ts";
import { LIMITS, tooLarge, tooMany } from "../limits.ts";
import { bytesOf } from "./bytes.ts";
import { extentOf, rowsOfGrid } from "./grid.ts";
import type { GridRow } from "./header.ts";
import { joinParts } from "./parts.ts";
import { checkRoom, damaged, type FileRow, type ReadFile, type Reading, type Remarks } from "./reading.ts";
import { type Formatted, NumberFormats } from "./xlsx-formats.ts";

const FILLED_CELL = /<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*(?<!\/)>/g;

function unzip(archive: Uint8Array, reading: Reading): Unzipped {
  const isNeeded = (path: string): boolean => /^xl\/.*\.(xml|rels)$/.test(path);
  let bytes = 0;
  unzipSync(archive, {
    filter: ({ name, originalSize }) => {
      if (isNeeded(name)) bytes += originalSize;
      return false;
    },
  });
  if (bytes > LIMITS.documentBytes) throw tooLarge(reading.name, LIMITS.documentBytes);
  checkRoom(reading, { bytes });
  reading.room.bytes -= bytes;
  const files = unzipSync(archive, { filter: ({ name }) => isNeeded(name) });
  if (!files["xl/workbook.xml"]) {
    throw new DataError(
      `${reading.name} is a zip archive but not an .xlsx workbook. Unpack it, or save it as .xlsx or CSV.`,
    );
  }
  return files;
}

/** The library fills the whole rectangle up to the farthest cell, so one stray cell could exhaust memory. */
function checkExtent(sheet: Uint8Array, name: string): void {
  let columns = 0;
  let rows = 0;
  for (const [, letters, row] of new TextDecoder().decode(sheet).matchAll(FILLED_CELL)) {
    columns = Math.max(
      columns,
      [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0),
    );
    rows = Math.max(rows, Number(row));
  }
  if (columns * rows > LIMITS.cells) throw tooMany(name, LIMITS.cells, "cell");
}

async function readSheets(reading: Reading): Promise<{ sheet: string; data: unknown[][] }[]> {
  const files = unzip(await bytesOf(reading.blob), reading);
  const formats = new NumberFormats(files);
  for (const [path, content] of Object.entries(files)) {
    if (!path.startsWith("xl/worksheets/")) continue;
    checkExtent(content, reading.name);
    files[path] = formats.tagged(content);
  }
  // Repacked without compression, as the library would start workers to inflate it, with no limit on size.
  const stored = zipSync(files, { level: 0 }).buffer as ArrayBuffer;
  return readWorkbook(stored, { trim: false, parseNumber: (text) => formats.parse(text) });
}

/** As the same row would be read from a CSV, except that numbers stay numbers. */
function gridRow(stored: unknown[], index: number): GridRow {
  let shown: GridRow["shown"];
  const cells = stored.map((cell, column) => {
    if (cell instanceof Date)
      return (
        cell
          .toJSON()
          ?.replace(/(T00:00:00)?\.000Z$/, "")
          .replace("T", " ") ?? ""
      );
    if (typeof cell === "string") return cell.replaceAll("\r\n", "\n");
    if (typeof cell === "number" || cell === null) return cell ?? "";
    const { value, text } =
      typeof cell === "boolean" ? { value: cell, text: cell ? "TRUE" : "FALSE" } : (cell as Formatted);
    (shown ??= new Map()).set(column, text);
    return value;
  });
  return { line: index + 1, cells, shown };
}

export async function readXlsx(reading: Reading): Promise<ReadFile> {
  const { blob, name, pacer } = reading;
  await pacer.pause({ label: `Reading ${name}`, done: 0, total: blob.size, unit: "bytes" });
  const sheets = await readSheets(reading).catch((error: unknown) => {
    throw damaged(reading, "a workbook", error);
  });
  const remarks: Remarks = { notes: [] };
  const parts = new Map<string, FileRow[]>();
  const firstRows = new Map<string, Remarks["firstRow"]>();
  for (const { sheet, data } of sheets) {
    const grid = (await pacer.map(`Reading ${name}`, data, gridRow)).filter(
      ({ cells }) => extentOf(cells) > 0,
    );
    const own: Remarks = { notes: remarks.notes };
    parts.set(sheet, await rowsOfGrid(grid, reading, own, true));
    firstRows.set(sheet, own.firstRow);
  }
  const rows = joinParts(parts, reading, remarks);
  const used = reading.given?.parts ?? [...parts.keys()].filter((sheet) => !remarks.leftOut?.includes(sheet));
  return {
    container: "xlsx",
    rows,
    ...remarks,
    firstRow: used.map((sheet) => firstRows.get(sheet)).find(Boolean),
  };
}
