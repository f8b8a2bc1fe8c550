import { expect, jsonLines, parseLines, test, TRAINING, unzipFolder } from "./studio.ts";

const ITEMS = ["lamp", "chair", "clock", "guitar", "kettle", "mirror"];
const REPLIES = { "Thank you.": 90, "What an insult.": 10 };
const ROWS = ITEMS.flatMap((item) =>
  [40, 45, 50, 55, 60, 65].flatMap((price) =>
    Object.entries(REPLIES).map(([output, value]) => ({
      input: `The ${item} costs ${price}.`,
      output,
      value,
    })),
  ),
);

test("a dropped file trains, pauses, scores, exports, imports and trains on", async ({ studio, page }) => {
  await studio.open();
  await studio.drop({ "ratings.jsonl": jsonLines(ROWS) });
  await expect(studio.figure("Examples")).toHaveText("72");
  await studio.field("Validation share").fill("0.34");
  await expect(studio.card("Split")).toContainText("Validation24 rows");
  await studio.chooseModel("starter");
  await page.getByRole("link", { name: "Go to Train" }).click();

  await studio.setSettings({ Epochs: "three" });
  await expect(page.getByText("Must be a number")).toBeVisible();
  await expect(studio.button("Start training")).toBeDisabled();
  await studio.setSettings({ Epochs: "3" });
  // 48 training rows, 8 a step, three times over.
  await expect(studio.figure("Steps")).toHaveText("18", TRAINING);
  await expect(studio.figure("Time")).toHaveText(/^about \d/);

  await studio.button("Start training").click();
  await studio.button("Pause").click(TRAINING);
  await expect(studio.button("Resume")).toBeVisible(TRAINING);
  const pausedAt = await studio.figure("Step").textContent();
  expect(
    await page.evaluate(async () => (await navigator.locks.query()).held?.map(({ name }) => name)),
  ).toContain("merit-training");
  await studio.score("The lamp costs 40.", "Thank you.");
  await expect(studio.figure("Step")).toHaveText(pausedAt!);
  await studio.button("Resume").click();
  await expect(page.getByText("The model beats the baseline")).toBeVisible(TRAINING);

  const polite = await studio.score("The table costs 70.", "Thank you.");
  expect(polite).toBeGreaterThan(60);
  expect(await studio.score("The table costs 70.", "What an insult.")).toBeLessThan(40);

  const zip = await studio.download("Download the adapter");
  const files = unzipFolder(zip);
  expect(JSON.parse(Buffer.from(files["adapter_config.json"]).toString())).toMatchObject({
    peft_type: "LORA",
    base_model_name_or_path: "starter",
  });
  expect(Object.keys(files)).not.toContain("seen-prompts.bin");
  const metrics = parseLines(files["metrics.jsonl"]);
  expect(metrics.filter((line) => "loss" in line)).toHaveLength(18);
  // Half of the labels are 10 and half 90, so the mean misses each by 40.
  expect(metrics.at(-1).eval_baseline_mse).toBeCloseTo(1600, 1);

  await studio.button("Preferences").click();
  await page.getByText("Clear the workspace").click();
  await Promise.all([page.waitForEvent("load"), studio.button("Clear and reload").click()]);
  await expect(page.getByText("Training needs data")).toBeVisible();

  await studio.drop({ "starter-reward.zip": zip });
  await expect(studio.card("Adapter")).toContainText("Imported");
  expect(await studio.score("The table costs 70.", "Thank you.")).toBe(polite);

  // A run from the adapter begins where the first one ended, and a stop keeps what it has.
  await studio.drop({ "ratings.jsonl": jsonLines(ROWS) });
  await expect(studio.figure("Examples")).toHaveText("72");
  await studio.goTo("Train");
  await studio.setSettings({ Epochs: "100", "Validation share": "0.34" });
  await studio.field("Start the next run from").selectOption({ label: "starter-reward" });
  await studio.button("Start training").click();
  await expect(studio.figure("Step")).toHaveText(/^[1-9]/, TRAINING);
  await studio.button("Stop").click();
  await expect(page.getByText("Stopped early")).toBeVisible();
  const [first] = parseLines(unzipFolder(await studio.download("Download the adapter"))["metrics.jsonl"]);
  expect(first.step).toBe(0);
  expect(first.eval_mse).toBeCloseTo(metrics.at(-1).eval_mse, 1);
});
