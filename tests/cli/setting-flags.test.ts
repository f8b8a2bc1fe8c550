import { Command } from "commander";
import { expect, test } from "vitest";
import { templateOptions } from "../../src/cli/flags/model.ts";
import { settingOptions, settingsOf } from "../../src/cli/flags/settings.ts";
import { parseSettings, PRESETS, settingsSchema } from "../../src/core/settings.ts";

function parse(line) {
  const command = new Command().exitOverride().configureOutput({ writeErr: () => undefined });
  for (const option of [...settingOptions(), ...templateOptions()]) command.addOption(option);
  return settingsOf(command.parse(line ? line.split(" ") : [], { from: "user" }).opts());
}

test("every setting has a flag, and no flag gives the defaults", () => {
  const names = [...settingOptions(), ...templateOptions()].map((option) => option.attributeName());
  expect(new Set(names)).toEqual(
    new Set(["preset", "template", "templateVars", ...Object.keys(settingsSchema.shape)]),
  );
  expect(parse("")).toEqual(parseSettings({}));
});

test("reads numbers, choices and lists", () => {
  expect(
    parse("--learning-rate 5e-4 --margin -1 --schedule cosine --target-modules q_proj,k_proj v_proj"),
  ).toMatchObject({
    learningRate: 5e-4,
    margin: -1,
    schedule: "cosine",
    targetModules: ["q_proj", "k_proj", "v_proj"],
  });
});

test("a flag overrides a preset, even with zero", () => {
  expect(parse("--lora-dropout 0 --preset sotopia-rl")).toMatchObject({
    ...PRESETS["sotopia-rl"].settings,
    loraDropout: 0,
  });
});

test("a switch is on, off or unset, and the Sotopia-RL preset trims", () => {
  const lines = ["", "--trim", "--no-trim", "--preset sotopia-rl", "--preset sotopia-rl --no-trim"];
  expect(lines.map((line) => parse(line).trim)).toEqual([undefined, true, false, true, false]);
});

test.each([
  ["--lora-r 0", "--lora-r: Must be at least 1. It is 0."],
  ["--batch-size 2.5", "--batch-size: Must be a whole number. It is 2.5."],
  [
    "--epochs 0 --learning-rate 2",
    "--epochs: Must be above 0. It is 0.\n--learning-rate: Must be at most 1. It is 2.",
  ],
  ["--target-modules ,", "--target-modules: Must not be empty."],
])("%s is refused in plain words", (line, message) => {
  expect(() => parse(line)).toThrow(message);
});

test.each(["--lora-r 0", "--lora-r 2.5", "--epochs many", "--seed=", "--schedule step", "--preset none"])(
  "%s is refused under its flag",
  (line) => {
    expect(() => parse(line)).toThrow(line.match(/[-a-z]+/)[0]);
  },
);
