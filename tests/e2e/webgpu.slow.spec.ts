import { expect, test, TRAINING, WITH_WEBGPU } from "./studio.ts";

test.use(WITH_WEBGPU);

test("the sample trains on WebGPU, and scores the same on the CPU", async ({ studio, page }) => {
  const exchange = [
    "The lamp costs 40. Would you take 20?",
    "Thank you. It is sturdy. I can do 30.",
  ] as const;
  await studio.open();
  await studio.setPreferences({ Device: "WebGPU" });
  await expect(studio.status).not.toContainText(/CPU, \d+ thread|No device/);
  await studio.button("Try the sample").click();
  await expect(page.getByText("The model beats the baseline")).toBeVisible(TRAINING);
  const score = await studio.score(...exchange);

  await studio.setPreferences({ Device: "CPU" });
  await studio.reload();
  await expect(studio.status).toContainText(/CPU, \d+ thread/);
  expect(await studio.score(...exchange)).toBeCloseTo(score, 2);
});
