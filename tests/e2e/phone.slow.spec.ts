import { expect, type Studio, test, TRAINING } from "./studio.ts";

const LONG_NAME = "reward_model_from_the_second_round_of_labelling_2026_final";

/** Nothing is cut off at the side, and no text is squeezed into a column of a few letters. */
async function expectReadable(studio: Studio, name: string) {
  const { page } = studio;
  const faults = await page.evaluate(() =>
    [...document.querySelectorAll("body *:not(.unseen, .grid *, .scroller *, .uplot *)")].flatMap(
      (element) => {
        const { width, height, right } = element.getBoundingClientRect();
        const hasText = [...element.childNodes].some(
          (node) => node instanceof Text && node.data.trim().length > 12,
        );
        const isSqueezed = hasText && width < 70 && height > 70 && !element.matches("td, th");
        const isOutside = right > innerWidth && !element.closest(".clip > *");
        return isSqueezed || isOutside ? element.outerHTML.slice(0, 100) : [];
      },
    ),
  );
  expect.soft(faults, name).toEqual([]);
  await studio.expectAccessible(390);
}

test.use({ viewport: { width: 390, height: 800 } });

test("every panel and dialog can be read on a phone", async ({ studio, page }) => {
  test.slow();
  const visit = async (panel: string) => {
    await studio.button("Menu").click();
    await studio.goTo(panel);
    await expect(studio.link(panel)).toBeHidden();
  };
  const idle = () => expect(studio.status.getByRole("progressbar")).toHaveCount(0, TRAINING);
  const check = async (name: string) => {
    await idle();
    await expectReadable(studio, name);
  };
  const checkDialog = async (name: string) => {
    await expect(page.getByRole("dialog")).toBeVisible();
    await check(name);
    expect(await page.getByRole("dialog").evaluate((box) => box.scrollWidth - box.clientWidth), name).toBe(0);
    await studio.button("Close").click();
  };

  await studio.open();
  await check("welcome");
  await studio.button("Try the sample").click();
  await studio.button("Pause").click(TRAINING);
  await expect(studio.button("Resume")).toBeVisible();
  await expectReadable(studio, "paused");
  await studio.button("Stop").click();
  await idle();
  await studio.button("Rename the adapter").click();
  await studio.field("Name").fill(LONG_NAME);
  await studio.field("Name").press("Enter");
  await expect(studio.field("Adapter to show")).toHaveText(LONG_NAME);
  await check("train");
  for (const name of ["Rename the adapter", "Remove the adapter"]) {
    await studio.button(name).click();
    await checkDialog(name);
  }

  await visit("Data");
  await studio.button("Edit columns").click();
  await check("data");
  await page.getByRole("gridcell").first().click();
  await checkDialog("row");
  await studio.button("Replace").click();
  await checkDialog("replace");
  await visit("Model");
  await check("model");

  await visit("Inspect");
  await expect(page.getByRole("link", { name: /^Mistakes/ })).toBeVisible(TRAINING);
  await check("inspect");
  await page.getByRole("link", { name: /^Mistakes/ }).click();
  await check("mistakes");
  await page.locator(".mistakes tbody tr").first().click();
  await check("playground");
  await page.getByRole("link", { name: /^Probes/ }).click();
  await page.getByRole("button", { name: /^Run/ }).click();
  await expect(page.locator(".estimates")).toBeVisible(TRAINING);
  await check("probes");

  await visit("Best-of-n");
  await studio.button("Use an example").click();
  await studio.button("Sample").click();
  await expect(page.getByText(/ranked by/)).toBeVisible(TRAINING);
  await check("best-of");
  await page.getByRole("link", { name: "Many prompts" }).click();
  await studio.field("At most").fill("3");
  await studio.button("Run").click();
  await expect(studio.figure("Prompts")).toHaveText("3 / 3", TRAINING);
  await check("bulk");

  await visit("Policy");
  await page.getByRole("radio", { name: "GRPO" }).click();
  await studio.button("Start GRPO").click();
  await studio.button("Pause").click(TRAINING);
  await expect(studio.button("Resume")).toBeVisible(TRAINING);
  await studio.button("Stop").click();
  await check("policy");

  await visit("Runs");
  await check("runs");
  await page
    .getByRole("button", { name: /^Export/ })
    .first()
    .click();
  await checkDialog("export");
  await studio.button("Menu").click();
  await check("menu");
  await studio.button("Preferences").click();
  await checkDialog("preferences");
});
