import { startHub } from "./hub-stand-in.ts";
import { expect, jsonLines, test, TRAINING } from "./studio.ts";

// The columns of the Hub's data set. Only a translation that thanks is good, and the starter stands in for MiniLM.
const ROWS = Array.from({ length: 600 }, (_, at) => ({
  segid: at,
  translation: { ro: `Lampa costă ${at}.`, en: at % 2 ? "Thank you." : "What an insult." },
  scores: [80 * (at % 2), 80 * (at % 2) + 10],
  mean: 80 * (at % 2) + 5,
  z_mean: (at % 3) - 1,
}));

test("Try a real model says what it could not fetch, and trains once it can", async ({ studio, page }) => {
  const [models, datasets] = [{}, {}];
  const hub = await startHub(models, datasets);
  studio.allowed.push(hub.url);
  await studio.open();
  await studio.setPreferences({ "Hub address": hub.url });

  await studio.button("Try a real model").click();
  await expect(studio.alert).toContainText("404 for the data set wmt/wmt20_mlqe_task1");
  await expect(studio.link("Model")).not.toContainText("MiniLM");

  datasets["wmt/wmt20_mlqe_task1/ro-en"] = jsonLines(ROWS);
  await studio.open("#/");
  await studio.button("Try a real model").click();
  await expect(studio.alert).toContainText("paraphrase-multilingual-MiniLM-L12-v2");

  models["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"] = {
    folder: "public/starter",
    commit: "a".repeat(40),
  };
  await studio.open("#/");
  await studio.button("Try a real model").click();
  await studio.button("Replace and train").click();
  await expect(page.getByText("The model beats the baseline")).toBeVisible(TRAINING);
  expect(await studio.score("Lampa costă 7.", "Thank you.")).toBeGreaterThan(
    40 + (await studio.score("Lampa costă 7.", "What an insult.")),
  );

  await expect(page.getByText("paraphrase-multilingual-MiniLM-L12-v2 on wmt20_mlqe_task1")).toBeVisible();

  await studio.reload();
  await expect(studio.link("Data")).toContainText("600 examples");
});
