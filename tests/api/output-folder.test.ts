// A trainer's folder, on both platforms. A page's files are in memory here.
import { afterAll, describe, expect, it, vi } from "vitest";
import { createRuntime, RewardTrainer } from "../../src/node.ts";
import { BROWSER } from "../../src/platform/browser/platform.ts";
import { NODE } from "../../src/platform/node/platform.ts";
import { scratch } from "../cli/support.ts";

vi.mock("../../src/platform/browser/blob-store.ts", async (original) => {
  const store = (await original()).memoryStore();
  return { opfsStore: () => store };
});
vi.stubGlobal("navigator", { locks: { request: (_name, _options, use) => use({}) } });

const { here } = scratch();
const logger = { info() {}, warn() {} };
const PAGE = { ...BROWSER, starter: NODE.starter, openBackend: NODE.openBackend };

describe.each([
  ["Node", NODE],
  ["a page", PAGE],
])("in %s", (_, platform) => {
  const runtime = createRuntime({ device: "cpu", threads: 1, logger }, platform);
  afterAll(() => runtime.dispose());
  const train = (name, args) =>
    new RewardTrainer({
      ...{ runtime, model: "starter", trainDataset: [{ prompt: "10?", chosen: "Yes.", rejected: "No." }] },
      args: { outputDir: here(name), ...args },
    }).train();

  it("a run that is brought from elsewhere replaces another if it is told to", async () => {
    await train("from", { maxSteps: 2, stopAfter: 1 });
    await train("to", { maxSteps: 1 });
    await expect(train("to", { resume: here("from") })).rejects.toThrow("already holds");
    expect(await train("to", { resume: here("from"), overwrite: true })).toMatchObject({ step: 2 });
  });

  it("a run that ended while another was getting ready is not replaced", async () => {
    const late = platform.openOutput(here("shared"), { overwrite: false, logger });
    await late.checkEarlierRun();
    await train("shared", { maxSteps: 1 });
    await expect(late.begin()).rejects.toThrow("already holds");
    late.close();
    expect(await (await platform.findRun(here("shared"))).summary()).toMatchObject({ status: "finished" });
  });
});

it("a page has no folder above its own", () => {
  expect(() => BROWSER.resolve("../reward")).toThrow('cannot hold ".."');
});
