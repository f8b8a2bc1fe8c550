import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseSettings, PRESETS } from "../../../src/core/settings.ts";
import {
  settingError,
  SETTING_FIELDS,
  settingsOf,
  textsOf,
  usableSettingsOf,
} from "../../../src/studio/worker/train/settings-form.ts";

describe("the settings form", () => {
  it("gives back every preset, and any rate, exactly", () => {
    for (const { settings } of Object.values(PRESETS))
      expect(settingsOf(textsOf(settings))).toEqual(parseSettings(settings));
    fc.assert(
      fc.property(fc.double({ min: 0, max: 1, noNaN: true }), (learningRate) => {
        expect(settingsOf(textsOf({ learningRate })).learningRate).toBe(learningRate);
      }),
      { seed: 1 },
    );
  });

  it("takes a blank for the default, never for 0", () => {
    expect(settingsOf({ maxGradNorm: " ", epochs: "" })).toEqual(parseSettings({}));
  });

  it.each([
    ["batchSize", "2.5", "Must be a whole number."],
    ["batchSize", "0", "Must be at least 1."],
    ["epochs", "0", "Must be above 0."],
    ["learningRate", "2", "Must be at most 1."],
    ["learningRate", "0,5", "Must be a number, such as 0.5 or 2e-4."],
    ["margin", "Infinity", "Must be a number, such as 0.5 or 2e-4."],
    ["learningRate", " 2e-4 ", undefined],
  ])("judges %s = %j", (name, text, error) => {
    expect(
      settingError(
        SETTING_FIELDS.find((field) => field.name === name)!,
        text,
      ),
    ).toBe(error);
  });

  it("refuses a wrong text for a run, and passes over it for a preview", () => {
    const texts = { epochs: "many", maxLength: "64", targetModules: "q_proj,  v_proj" };
    expect(() => settingsOf(texts)).toThrow("Epochs");
    expect(usableSettingsOf(texts)).toEqual(
      parseSettings({ maxLength: 64, targetModules: ["q_proj", "v_proj"] }),
    );
  });
});
