// What the page says of corrections, splits and starting points, and what a double click does.
import { readFileSync } from "node:fs";
import { expect, parseLines, test, TRAINING } from "./studio.ts";

const LINES = readFileSync("public/samples/pairs.jsonl", "utf8").split("\n");

async function train(studio, button = "Train again") {
  const names = studio.field("Adapter to show").locator("option");
  const before = await names.count();
  await studio.button(button).dblclick();
  await expect(names).toHaveCount(before + 1, TRAINING);
}

async function trainBriefly(studio) {
  await studio.open();
  await studio.drop({ "pairs.jsonl": LINES.slice(0, 40).join("\n") });
  await studio.field("Validation share").fill("0.3");
  await studio.chooseModel("starter");
  await studio.goTo("Train");
  await studio.setSettings({ Steps: "2", "Learning rate": "1e-5" });
  await train(studio, "Start training");
}

test("a correction says what it changes, wherever a figure counts it", async ({ studio, page }) => {
  await trainBriefly(studio);
  await studio.goTo("Inspect");
  const view = (name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
  await view("Mistakes");
  await expect(page.getByText("Held-out rows only measure the model")).toBeVisible();
  await studio
    .button(/^Open: /)
    .first()
    .click();
  await studio.button("Correct it: B is better").dblclick({ delay: 80 });
  await expect(studio.card("Label")).toContainText(/Corrected.*no run on this split learns from it/);
  await view("Mistakes");
  await expect(page.getByText(/1 label here was changed.*by the file's own labels/)).toBeVisible();
  await studio.expectAccessible();

  await studio.button("Show the training rows that look mislabelled").click();
  await expect(page.getByText("Held-out rows only measure the model")).toBeHidden();
  await studio
    .button(/^Open: /)
    .first()
    .click();
  await expect(studio.card("Label")).toContainText("the next run learns from its label");

  await studio.drop({ "other.jsonl": LINES.slice(40, 48).join("\n") });
  await expect(studio.card("Metrics")).toContainText("8 pairs");
  await view("Mistakes");
  await studio
    .button(/^Open: /)
    .first()
    .click();
  await studio.button("Correct it: B is better").click();
  await expect(studio.card("Label")).toContainText(/Corrected.*not in the Data panel's data/);
  await expect(studio.link("Inspect")).toContainText("1 corrected");
  const rows = parseLines(await studio.download("All rows with scores"));
  const right = rows.filter(({ merit }) => merit.chosen > merit.rejected !== Boolean(merit.corrected));
  await expect(studio.link("Inspect")).toContainText(`${((100 * right.length) / 8).toFixed(1)}%`);
  await view("Probes");
  await studio.button("Run the probes").click();
  await expect(page.getByText("No probe could be judged on these rows")).toBeVisible(TRAINING);

  await studio.goTo("Train");
  await expect(studio.figure("Holds out")).toHaveText("12 rows, 1 corrected");
  await train(studio);
  await expect(page.getByText("they change nothing that it learns")).toBeVisible();
  await expect(studio.card("Validation")).toContainText("12 held-out rows, 1 corrected");
});

test("a starting adapter is named, stays put, and disables what it fixes", async ({ studio, page }) => {
  await trainBriefly(studio);
  await studio.setSettings({ "Validation share": "0", Rank: "4" });
  await train(studio);
  await studio.field("Start the next run from").selectOption({ label: "starter-reward-2" });
  await studio.setSettings({ "Validation share": "0.1" });
  await expect(page.getByText("No rows are left to validate on")).toBeVisible();
  await expect(studio.field("Alpha")).toBeDisabled();
  await expect(studio.field("Rank")).toHaveValue("4");
  await studio.expectAccessible();
  await train(studio);
  await expect(studio.figure("Starts from")).toHaveText("starter-reward-2");
  await studio.field("Start the next run from").selectOption({ label: "Fresh weights" });
  await train(studio);

  await studio.goTo("Runs");
  for (const name of ["starter-reward", "starter-reward-4"]) await studio.field(`Compare ${name}`).check();
  await expect(page.getByText("They were measured on different rows")).toBeVisible();
  await expect(studio.card("Settings").getByRole("row", { name: /^Held out/ })).toContainText("12 rows");
  await studio.button("Delete starter-reward-2").dblclick({ delay: 80 });
  await studio.button("Remove it").click();
  await expect(studio.button("Delete starter-reward-2")).toBeHidden();
});

test("a double click samples once, and the next press gives other candidates", async ({ studio }) => {
  await trainBriefly(studio);
  await studio.goTo("Best-of-n");
  await studio.button("Use an example").click();
  const texts = studio.card("Candidates").locator(".candidate-text");
  await studio.button("Sample").dblclick({ delay: 30 });
  await expect(studio.card("Candidates")).toContainText(/ranked by starter-reward · seed \d+/, TRAINING);
  const first = await texts.allTextContents();
  await studio.button("Sample").click();
  await expect(texts).not.toHaveText(first);
  await expect(studio.card("Candidates")).toContainText("ranked by", TRAINING);
  expect(await texts.allTextContents()).not.toEqual(first);
});

test("clearing the workspace forgets the Hub token", async ({ studio, page }) => {
  await studio.open();
  await studio.setPreferences({ "Hub access token": "hf_made_up" });
  await studio.button("Preferences").click();
  await page.getByText("Clear the workspace").click();
  await Promise.all([page.waitForEvent("load"), studio.button("Clear and reload").click()]);
  await studio.ready();
  await studio.button("Preferences").click();
  await expect(studio.field("Hub access token")).toHaveValue("");
});
