import { cpSync, writeFileSync } from "node:fs";
import { startHub } from "./hub-stand-in.ts";
import { expect, jsonLines, test } from "./studio.ts";

test("an edited template is previewed, applied and kept", async ({ studio, page }) => {
  await studio.open("#/model");
  await studio.pick("Local folder", "public/starter");
  await expect(studio.card("Chosen model")).toContainText("Copied into this browser");
  const preview = page.getByRole("group", { name: "Preview" });
  await expect(preview.locator("mark")).toHaveText("<|end|>");

  await studio
    .field("Jinja source")
    .fill("{{ opening }}{% for m in messages %}[{{ m.content }}]{% endfor %}");
  await studio.field("Variables").fill('{"opening": "Hello"}');
  const rendered = "Hello[The lamp costs 40. Would you take 25?][Thank you. I can do 30.]";
  await expect(preview).toHaveText(rendered);
  await studio.button("Apply the template").click();
  await expect(studio.card("Chat template")).toContainText("Yours");

  await studio.reload();
  await expect(preview).toHaveText(rendered);
  await studio.expectAccessible();
  await studio.button("Back to the model's own").click();
  await expect(preview.locator("mark")).toHaveText("<|end|>");
});

test("the scored token is the template's last newline, unless the chat is trimmed", async ({
  studio,
  page,
}) => {
  await studio.open("#/model");
  await studio.pick("Local folder", "public/starter");
  const scored = page.getByRole("group", { name: "Preview" }).locator("mark");
  await studio.field("Jinja source").fill("{% for m in messages %}{{ m.content }}<|end|>\n{% endfor %}");
  await studio.button("Apply the template").click();
  await expect(scored).toContainText("\n", { useInnerText: false });
  await expect(scored).not.toContainText("<|end|>");
  await studio.field("Trim the chat").selectOption("yes");
  await expect(scored).toHaveText("<|end|>");
  await studio.reload();
  await expect(scored).toHaveText("<|end|>");
});

test("a gated Hub model needs its token, and then loads from the cache alone", async ({ studio }) => {
  const hub = await startHub({
    "shop/haggler": { folder: "public/starter", commit: "a".repeat(40), token: "hf_test" },
  });
  studio.allowed.push(hub.url);
  try {
    await studio.open("#/model");
    await studio.setPreferences({ "Hub address": hub.url });
    await studio.field("Hub id").fill("shop/haggler");
    await studio.button("Open").click();
    await expect(studio.alert).toContainText("token");

    await studio.setPreferences({ "Hub access token": "hf_test" });
    await studio.button("Open").click();
    await expect(studio.card("Cache")).toContainText("Partial");
    await studio.button("Download the weights now").click();
    await expect(studio.card("Chosen model")).toContainText("Cached in this browser");
  } finally {
    hub.close();
  }

  await studio.reload();
  await expect(studio.card("Chosen model")).toContainText("Cached in this browser");
  await studio.button("Remove shop/haggler from the cache").click();
  await expect(studio.card("Cache")).toContainText("Nothing yet");
});

test("a run names a head of the model that it does not use", async ({ studio, page }, { outputDir }) => {
  cpSync("public/starter", outputDir, { recursive: true });
  writeFileSync(`${outputDir}/value_head.safetensors`, "");
  await studio.open("#/model");
  await studio.pick("Local folder", outputDir);
  await expect(studio.card("Chosen model")).toContainText("Copied into this browser");
  await studio.drop({ "pairs.jsonl": jsonLines([{ prompt: "Hi", chosen: "Hello.", rejected: "No." }]) });
  await expect(page.getByText("pairs.jsonl").first()).toBeVisible();
  await studio.goTo("Train");
  await studio.setSettings({ Steps: "1" });
  await studio.button("Start training").click();
  await expect(page.getByText("holds a head that is not used: value_head.safetensors")).toBeVisible();
});
