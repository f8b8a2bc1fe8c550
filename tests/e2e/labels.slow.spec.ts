// Labels other than ratings and plain pairs, from the file to Inspect.
import { readFileSync } from "node:fs";
import { expect, jsonLines, parseLines, test, TRAINING } from "./studio.ts";

const PAIRS = parseLines(readFileSync("public/samples/pairs.jsonl")).slice(0, 60);

test("trains on thumbs, and judges by AUC", async ({ studio, page }) => {
  const rows = PAIRS.flatMap(({ prompt, chosen, rejected }) => [
    { prompt, completion: chosen, label: true },
    { prompt, completion: rejected, label: false },
  ]);
  await studio.open();
  await studio.drop({ "thumbs.jsonl": jsonLines(rows) });
  await studio.chooseModel("starter");
  await studio.goTo("Train");
  await studio.setSettings({ Steps: "8" });
  await page
    .locator("details", { has: studio.field("Objective") })
    .locator("summary")
    .click();
  await studio.field("Objective").selectOption("binary");
  await studio.button("Start training").click();
  await expect(page.getByText(/held-out rows its AUC is/)).toBeVisible(TRAINING);
  await page.getByRole("link", { name: "Inspect what it learned" }).click();
  await expect(page.getByText("Log loss")).toBeVisible(TRAINING);
});
