// Results on stdout. Messages and progress on stderr: one line that redraws on a terminal, a line now and then in a log.
import { once } from "node:events";
import { fstatSync, writeFileSync } from "node:fs";
import type { Progress } from "../node.ts";
import { formatBytes, savingError } from "../toolkit.ts";

const { stdout, stderr } = process;
const INTERVAL_MS = stderr.isTTY ? 100 : 5000;
const CLEAR_LINE = "\r\x1b[K";

let shownAt = performance.now();
let isShowing = false;

/** Names from a model's files could hold control characters, which a terminal would obey. */
function printable(text: string): string {
  return text.replace(/(?!\n)\p{Cc}/gu, " ");
}

export function clearStatus(): void {
  if (isShowing) stderr.write(CLEAR_LINE);
  isShowing = false;
}

export async function print(text: string): Promise<void> {
  clearStatus();
  if (!fstatSync(1).isFile()) return void (stdout.write(text) || (await once(stdout, "drain")));
  // Node's own stream to a file takes a write that filled the disk half way for a success.
  try {
    writeFileSync(1, text);
  } catch (error) {
    throw savingError("the results", error);
  }
}

export function say(message: string): void {
  clearStatus();
  stderr.write(`${printable(message)}\n`);
}

export function showStatus(status: string): void {
  if (performance.now() - shownAt < INTERVAL_MS) return;
  shownAt = performance.now();
  if (!stderr.isTTY) return say(status);
  stderr.write(CLEAR_LINE + printable(status).slice(0, (stderr.columns || 80) - 1));
  isShowing = true;
}

export function showProgress({ label, done, total, unit }: Progress): void {
  const format = (amount: number): string =>
    unit === "bytes" ? formatBytes(amount) : Math.round(amount).toLocaleString("en-US");
  if (done >= total) clearStatus();
  else showStatus(`${label}: ${format(done)} of ${format(total)}`);
}
