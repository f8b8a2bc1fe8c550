import { expect, parseLines, test, TRAINING, unzipFolder } from "./studio.ts";

test("SFT, a reward model, GRPO and Best-of-n follow one another on the samples", async ({
  studio,
  page,
}) => {
  await studio.open("#/policy");
  await studio.button("Use the starter").click();
  await studio.setSettings({ Steps: "6", "Validation share": "0.02", Targets: "q_proj, v_proj" });
  await studio.button("Start SFT").click();
  await expect(page.getByText("The policy predicts the demonstrations better")).toBeVisible(TRAINING);
  await expect(studio.card("Before and after").locator("td")).toHaveCount(8, TRAINING);

  await studio.button("Improve it by GRPO").click();
  await expect(page.getByText("This objective needs a reward model")).toBeVisible();
  await studio.goTo("Data");
  await studio.button("Load the sample: Compared pairs").click();
  await expect(studio.link("Data")).toContainText("400 examples");
  await studio.goTo("Train");
  await studio.setSettings({ Steps: "6", "Validation share": "0.02" });
  await studio.button("Start training").click();
  await expect(studio.button("Download the adapter")).toBeVisible(TRAINING);

  await studio.goTo("Policy");
  await studio.field("Second scorer").selectOption("sample");
  await studio.setSettings({
    Steps: "3",
    "Batch size": "2",
    "Samples a prompt": "4",
    "New tokens": "12",
    "Validation share": "0.005",
  });
  await studio.button("Start GRPO").click();
  await expect(studio.card("Samples").getByRole("row")).toHaveCount(11, TRAINING);
  await expect(page.getByText(/held-out prompts? the reward went from/)).toBeVisible(TRAINING);
  await expect(studio.card("Before and after")).toContainText("Before: starter-sft", TRAINING);
  for (const title of ["Reward", "Second scorer", "KL", "Length", "Entropy", "Clip fraction"])
    await expect(studio.card(title).getByRole("img")).toBeVisible();
  await expect(studio.card("Before and after").locator("td")).toHaveCount(2, TRAINING);
  await studio.expectAccessible();

  const files = unzipFolder(await studio.download("Download the adapter"));
  expect(JSON.parse(Buffer.from(files["adapter_config.json"]).toString()).task_type).toBe("CAUSAL_LM");
  const steps = parseLines(files["metrics.jsonl"]).filter((line) => "loss" in line);
  // The reference is the SFT adapter, and not the bare base.
  expect(steps.map(({ kl }) => kl > 0)).toEqual([false, true, true]);

  await page.getByRole("link", { name: "Use it in Best-of-n" }).click();
  await studio.setSettings({ Candidates: "2", "New tokens": "8" });
  await studio.field("User turn 1").fill("The lamp costs 40. Would you take 20?");
  await studio.button("Sample").click();
  await expect(studio.card("Candidates")).toContainText("starter-grpo", TRAINING);
  await expect(studio.button("This one is better")).toBeVisible(TRAINING);

  await studio.goTo("Runs");
  await expect(studio.card("All runs").getByRole("rowheader")).toHaveText([
    /starter-grpo/,
    /starter-reward/,
    /starter-sft/,
  ]);
  await studio.field("Compare starter-sft").check();
  await expect(studio.card("Settings").getByRole("row", { name: "Objective" })).toHaveText(
    "Objectivegrposft",
  );
  await studio.expectAccessible();
});
