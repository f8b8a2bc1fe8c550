import { readFileSync } from "node:fs";
import { expect, test, TRAINING } from "./studio.ts";

const LINES = readFileSync("public/samples/pairs.jsonl", "utf8").split("\n");
const TEMPLATE = "{% for m in messages %}\n{{ m.content }} {% endfor %}";

test("nothing replaces the data or the settings without a question or an undo", async ({ studio, page }) => {
  await studio.open();
  await studio.drop({ "mine.jsonl": LINES.slice(0, 20).join("\n") });
  await expect(studio.link("Data")).toContainText("20 examples");
  await studio.goTo("Runs");
  await studio.pick("Import a run file", { "metrics.jsonl": '{"step": 1, "loss": 0.7}\n' });
  await expect(studio.alert).toContainText("metrics.jsonl looks like data, not a run");

  await studio.drop({ "other.jsonl": LINES.slice(0, 5).join("\n") });
  await expect(page.getByText("other.jsonl replaced mine.jsonl.")).toBeVisible();
  await expect(studio.alert).toBeHidden();
  await studio.button("Undo").click();
  await expect(studio.link("Data")).toContainText("20 examples");
  await studio.pick("Add files", { "scored.jsonl": readFileSync("public/samples/scored.jsonl") });
  await expect(studio.link("Data")).toContainText("Has a question");
  await studio.button("Remove scored.jsonl").click();
  await expect(studio.link("Data")).toContainText("20 examples");

  await page.getByRole("link", { name: "Merit" }).click();
  await studio.button("Try the sample").click();
  await expect(page.getByRole("dialog")).toContainText("the data (mine.jsonl)");
  await studio.button("Cancel").click();
  await studio.reload();
  await expect(studio.link("Data")).toContainText("20 examples");
});

test("a template's edit outlives a reload, and its replacement can be undone", async ({ studio, page }) => {
  const missing: string[] = [];
  page.context().on("response", (response) => response.status() === 404 && missing.push(response.url()));
  await studio.open();
  await studio.chooseModel("starter");
  const source = studio.field("Jinja source");
  await source.fill(TEMPLATE.replace("}}", "}"));
  await expect(studio.alert).toContainText("(line 2)");
  await source.fill(TEMPLATE);
  await studio.goTo("Data");
  await studio.reload();
  await studio.goTo("Model");
  await expect(source).toHaveValue(TEMPLATE);
  await studio.button("Back to the model's own").click();
  await studio.button("Cancel").click();
  await studio.button("Apply the template").click();
  await expect(studio.card("Chat template")).toContainText("Yours");

  await studio.pick("Load a file", {
    "tokenizer_config.json": JSON.stringify({ chat_template: `${TEMPLATE}.` }),
  });
  await expect(source).toHaveValue(`${TEMPLATE}.`);
  await studio.button("Back to the model's own").click();
  await expect(source).not.toHaveValue(`${TEMPLATE}.`);
  await studio.button("Undo").click();
  await expect(source).toHaveValue(`${TEMPLATE}.`);
  expect(missing).toEqual([]);
});

test("a paused run and a bulk run go on after a reload", async ({ studio, page }) => {
  page.on("dialog", (dialog) => dialog.accept());
  await studio.open("#/policy");
  await studio.button("Use the starter").click();
  await studio.button("Start SFT").click();
  await studio.button("Pause").click(TRAINING);
  await expect(studio.button("Resume")).toBeVisible(TRAINING);
  await studio.goTo("Inspect");
  await expect(page.getByRole("link", { name: "Go to Policy" })).toBeVisible();
  await page.getByRole("link", { name: "Merit" }).click();
  await studio.reload();
  await page.getByRole("link", { name: "Carry on" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Policy");
  await studio.button("Resume").click();
  await studio.button("Stop").click(TRAINING);
  await expect(page.getByRole("link", { name: "Train a reward model for it" })).toBeVisible(TRAINING);

  await studio.goTo("Train");
  await studio.button("Try the sample").click();
  await studio.button("Pause").click(TRAINING);
  await expect(studio.button("Resume")).toBeVisible(TRAINING);
  await studio.button("Stop").click();
  await expect(studio.card("Next run")).toBeVisible(TRAINING);
  expect(await studio.card("Next run").textContent()).not.toContain("–");

  await studio.goTo("Best-of-n");
  await page.getByRole("link", { name: "Many prompts" }).click();
  await studio.field("At most").fill("40");
  await studio.button("Run").click();
  await expect(studio.figure("Prompts")).toBeVisible(TRAINING);
  await studio.reload();
  await expect(studio.button("Resume")).toBeVisible();
  await studio.button("Resume").click();
  await expect(studio.figure("Prompts")).toHaveText("40 / 40", TRAINING);
  await studio.reload();
  await expect(studio.figure("Prompts")).toHaveText("40 / 40");
  await studio.field("Policy adapter").selectOption({ label: "None" });
  await expect(page.getByText(/^From starter-sft on .* prompts, ranked by starter-reward$/)).toBeVisible();
});

test("an open tab loads its own release's chunks once the host has dropped them", async ({
  studio,
  page,
}) => {
  await studio.open();
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  const chunk = await page.evaluate(async () => {
    const earlier = await caches.open(`merit ${new URL(".", location.href).href} earlier`);
    await earlier.put(
      "assets/lazy-0ld.js",
      new Response("export default 7", { headers: { "content-type": "text/javascript" } }),
    );
    return (await import(new URL("assets/lazy-0ld.js", location.href).href)).default;
  });
  expect(chunk).toBe(7);
});
