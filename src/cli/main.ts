// The `merit` command. Results go to stdout; progress and messages to stderr.
import { Command } from "commander";
import { version } from "../../package.json";
import { MeritError, messageOf } from "../core/errors.ts";
import { addBenchCommand } from "./bench-command.ts";
import { addBestOfCommand } from "./best-of-command.ts";
import { addDataCommand } from "./data-command.ts";
import { addEvalCommand } from "./eval-command.ts";
import { addExportCommand } from "./export-command.ts";
import { Interrupted } from "./interrupt.ts";
import { addScoreCommand } from "./score-command.ts";
import { addServeCommand } from "./serve-command.ts";
import { addStudioCommand } from "./studio-command.ts";
import { say } from "./terminal.ts";
import { addTrainCommand } from "./train-command.ts";

const COMMANDS = [
  addStudioCommand,
  addDataCommand,
  addTrainCommand,
  addScoreCommand,
  addEvalCommand,
  addBestOfCommand,
  addServeCommand,
  addExportCommand,
  addBenchCommand,
];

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

const program = new Command("merit")
  .description("Train LoRA reward models on your own GPU. With no command, serves the studio.")
  .version(version);
for (const add of COMMANDS) add(program);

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
await program.parseAsync(hasCommand ? args : ["studio", ...args], { from: "user" }).then(() => exit(0), fail);
