// Of a flag that is given twice, the last value counts, so that a script can override its own defaults. That is said.
import type { Command } from "commander";
import { shellQuoted } from "../../toolkit.ts";
import { say } from "../terminal.ts";

export function warnOfRepeatedFlags(command: Command): void {
  const given = new Map<string, string[]>();
  for (const option of command.options) {
    // --trim and --no-trim set one thing.
    const name = option.attributeName();
    command.on(`option:${option.name()}`, (value?: string | null) => {
      const words = typeof value === "string" ? `${option.long} ${shellQuoted(value)}` : option.long!;
      given.set(name, [...(given.get(name) ?? []), words]);
    });
  }
  command.hook("preAction", () => {
    for (const [name, uses] of given) {
      // A list takes every value.
      if (uses.length < 2 || Array.isArray(command.getOptionValue(name))) continue;
      const times = uses.length === 2 ? "twice" : `${uses.length} times`;
      say(`Warning: ${uses[0].split(" ")[0]} is given ${times}. The last is used: ${uses.at(-1)}`);
    }
  });
}
