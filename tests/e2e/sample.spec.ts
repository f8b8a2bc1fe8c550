import { expect, parseLines, test, TRAINING, unzipFolder } from "./studio.ts";

const OFFER = "The lamp costs 40. Would you take 20?";

test("Try the sample goes from nothing to a trained model that outlives a reload", async ({
  studio,
  page,
}) => {
  await test.step("a first visit to a static host has one thread, and the next has all", async () => {
    await studio.open();
    await studio.setPreferences({ "CPU threads": "2" });
    await expect(page.getByRole("main")).toContainText(
      /on the CPU, with 1 thread.*--enable-unsafe-webgpu.*not cross-origin isolated/s,
    );
    await studio.expectAccessible();
    await studio.button("Reload to use every core").click();
    await expect(studio.status).toContainText("CPU, 2 threads");
  });

  const started = Date.now();
  await studio.button("Try the sample").click();
  await expect(page.getByText("The model beats the baseline")).toBeVisible(TRAINING);
  console.log(`Try the sample took ${((Date.now() - started) / 1000).toFixed(1)} s on the CPU.`);

  const kind = await studio.score(OFFER, "Thank you. It is sturdy. I can do 30.");
  expect(kind).toBeGreaterThan(await studio.score(OFFER, "What an insult. Let us say 40."));
  await studio.expectAccessible();

  const accuracy = await studio.figure("Accuracy").textContent();
  await studio.reload();
  await expect(studio.figure("Accuracy")).toHaveText(accuracy!);
  await expect(studio.link("Data")).toContainText("400 examples");
  await expect(studio.link("Model")).toContainText("starter");
  expect(await studio.score(OFFER, "Thank you. It is sturdy. I can do 30.")).toBe(kind);

  const last = parseLines(unzipFolder(await studio.download("Download the adapter"))["metrics.jsonl"]).at(-1);
  expect(accuracy).toBe(`${(100 * last.eval_accuracy).toFixed(1)}%`);
});
