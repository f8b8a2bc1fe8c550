// The commands, run in the test's own process.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, vi } from "vitest";
import { createProgram } from "../../src/cli/program.ts";

/** A scratch folder, and a `merit` in whose arguments `@name` is a path in it. Its name needs quotes in a shell. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "merit's files-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const here = (path) => join(folder, path);
  const argsOf = (line) =>
    (Array.isArray(line) ? line : line.split(" ")).map((word) =>
      word.startsWith("@") ? here(word.slice(1)) : word,
    );

  async function merit(line) {
    const output = { stdout: "", stderr: "" };
    const spies = ["stdout", "stderr"].map((name) =>
      vi.spyOn(process[name], "write").mockImplementation((text) => Boolean((output[name] += text))),
    );
    const program = createProgram();
    for (const command of program.commands) command.exitOverride();
    await program
      .parseAsync(argsOf(line), { from: "user" })
      .finally(() => spies.forEach((spy) => spy.mockRestore()));
    return output;
  }
  return { here, merit };
}
