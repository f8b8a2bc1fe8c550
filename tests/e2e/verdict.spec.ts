// What the Train panel says of data and runs that have gone wrong.
import { readFileSync } from "node:fs";
import { expect, jsonLines, test, TRAINING } from "./studio.ts";

test("says that the shorter response wins, and that a run diverged", async ({ studio, page }) => {
  const rows = Array.from({ length: 12 }, (_, day) => ({
    prompt: `Open on day ${day}?`,
    chosen: "Yes.",
    rejected: "I would think so.",
  }));
  await studio.open();
  await studio.drop({ "short.jsonl": jsonLines(rows) });
  await expect(studio.figure("Shorter wins")).toHaveText("100.0%");
  await studio.chooseModel("starter");
  await studio.goTo("Train");
  await expect(page.getByText("Picking the shorter response, in characters, scores 100.0%")).toBeVisible();
  await studio.setSettings({ Steps: "4" });
  await studio.button("Start training").click();
  await expect(page.getByText("Add pairs in which the shorter response loses")).toBeVisible(TRAINING);
  await studio.expectAccessible();

  const scored = readFileSync("public/samples/scored.jsonl", "utf8").split("\n").slice(0, 20);
  await studio.drop({ "scored.jsonl": scored.join("\n") });
  await expect(studio.figure("Examples")).toHaveText("20");
  await studio.goTo("Train");
  await studio.setSettings({ Steps: "6", "Batch size": "2", "Learning rate": "1" });
  await studio.button("Train again").click();
  await expect(page.getByText("The run diverged")).toBeVisible(TRAINING);
  await expect(page.getByText("it was 1, and the default for this model is 0.01")).toBeVisible();
});
