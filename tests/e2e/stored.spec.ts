// The first release's workspace and cache of models, as scripts/fixtures/make_stored.js had it store them.
import { readFileSync } from "node:fs";
import { expect, test, TRAINING, treeOf } from "./studio.ts";

const ROOT = "tests/fixtures/stored/version-1";

test("a workspace of the first release scores as it did, and its unfinished run goes on", async ({
  studio,
  page,
}) => {
  await studio.store({ ...treeOf(`${ROOT}/workspace`, "workspace/"), ...treeOf(`${ROOT}/cache`) });
  await studio.open("#/train");
  await expect(studio.link("Data")).toContainText("6 examples");
  await expect(studio.link("Runs")).toContainText("2 runs, 1 unfinished");
  await expect(studio.figure("Step")).toHaveText("2 / 2");
  await expect(studio.field("Targets")).toHaveValue("v_proj");
  const { prompt, response, score } = JSON.parse(readFileSync(`${ROOT}/expected/studio.json`, "utf8"));
  expect(await studio.score(prompt, response)).toBeCloseTo(score, 3);

  await studio.goTo("Policy");
  await expect(studio.figure("Step")).toHaveText("2 / 4");
  await studio.button("Resume").click();
  await expect(page.getByText("Finished", { exact: true })).toBeVisible(TRAINING);
});
