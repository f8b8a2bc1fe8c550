// The `merit` command. Results go to stdout; progress and messages to stderr.
import { MeritError } from "../node.ts";
import { messageOf } from "../toolkit.ts";
import { Interrupted } from "./interrupt.ts";
import { createProgram } from "./program.ts";
import { say } from "./terminal.ts";

function describe(error: unknown): string {
  if (process.env.MERIT_DEBUG && error instanceof Error) return error.stack ?? error.message;
  // A failed system call names its own cause and file.
  const isExpected = error instanceof MeritError || (error instanceof Error && "syscall" in error);
  return isExpected
    ? messageOf(error)
    : `${messageOf(error)}\nThis is a fault in Merit. MERIT_DEBUG=1 shows where.`;
}

/** Dawn can keep the event loop alive, so the process is ended once its output is through. */
async function exit(code: number): Promise<never> {
  for (const stream of [process.stdout, process.stderr])
    await new Promise((resolve) => stream.write("", resolve));
  process.exit(code);
}

function fail(error: unknown): Promise<never> {
  say(error instanceof Interrupted ? error.message : `error: ${describe(error)}`);
  return exit(error instanceof Interrupted ? error.exitCode : 1);
}

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") say(`error: cannot write the results: ${error.message}`);
  process.exit(error.code === "EPIPE" ? 0 : 1);
});
// A closed terminal or log must not end a run.
process.stderr.on("error", () => undefined);
process.on("uncaughtException", (error) => void fail(error));

const args = process.argv.slice(2);
const hasCommand = args.length > 0 && !args[0].startsWith("--port");
await createProgram()
  .parseAsync(hasCommand ? args : ["studio", ...args], { from: "user" })
  .then(() => exit(0), fail);
