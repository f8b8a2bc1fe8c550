import { Command } from "commander";
import { expect, test, vi } from "vitest";
import { repeated } from "../../src/cli/flags/policy.ts";
import { warnOfRepeatedFlags } from "../../src/cli/flags/repeated.ts";

test.each([
  ["--rate 1 --rate=2", ["Warning: --rate is given twice. The last is used: --rate 2\n"]],
  ["--rate 1 -r 2 --rate a;b", ["Warning: --rate is given 3 times. The last is used: --rate 'a;b'\n"]],
  ["--trim --no-trim", ["Warning: --trim is given twice. The last is used: --no-trim\n"]],
  ["--rate 1 --data a b --data c --stop x --stop y", []],
])("%s", (line, warnings) => {
  const command = new Command().option("-r, --rate <n>").option("--trim").option("--no-trim");
  command
    .option("--data <file...>")
    .option("--stop <text>", "", repeated)
    .action(() => undefined);
  warnOfRepeatedFlags(command);
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  command.parse(line.split(" "), { from: "user" });
  const said = write.mock.calls.flat();
  write.mockRestore();
  expect(said).toEqual(warnings);
});
