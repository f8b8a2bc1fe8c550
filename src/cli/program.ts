// The commands of `merit`.
import { Command } from "commander";
import { version } from "../../package.json";
import { addBenchCommand } from "./bench-command.ts";
import { addBestOfCommand } from "./best-of-command.ts";
import { addDataCommand } from "./data-command.ts";
import { addEvalCommand } from "./eval-command.ts";
import { addExportCommand } from "./export-command.ts";
import { warnOfRepeatedFlags } from "./repeated-flags.ts";
import { addScoreCommand } from "./score-command.ts";
import { addServeCommand } from "./serve-command.ts";
import { addStudioCommand } from "./studio-command.ts";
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

export function createProgram(): Command {
  const program = new Command("merit")
    .description("Train LoRA reward models on your own GPU. With no command, serves the studio.")
    .version(version);
  for (const add of COMMANDS) add(program);
  program.commands.forEach(warnOfRepeatedFlags);
  return program;
}
