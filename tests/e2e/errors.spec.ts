import { expect, filesIn, test } from "./studio.ts";

const STARTER = filesIn("public/starter");

function starterWith(changes: object) {
  return {
    ...STARTER,
    "config.json": JSON.stringify({ ...JSON.parse(STARTER["config.json"].toString()), ...changes }),
  };
}

test("a model that cannot be used is refused by its cause, and the chosen one stays", async ({
  studio,
  page,
}) => {
  await studio.open();
  await studio.chooseModel("starter");

  await test.step("an unsupported architecture", async () => {
    await studio.drop(starterWith({ model_type: "mamba", architectures: ["MambaForCausalLM"] }));
    await expect(studio.alert).toContainText(/mamba.*llama/is);
  });

  await test.step("a cut-off checkpoint", async () => {
    await studio.drop({ ...STARTER, "model.safetensors": STARTER["model.safetensors"].subarray(0, 500_000) });
    await expect(studio.alert).toContainText(/model\.safetensors.*cut off/s);
  });

  await test.step("a broken template, dropped or typed", async () => {
    await studio.drop({ "chat.jinja": "{% for message in messages %}{{ message.content }}" });
    await expect(studio.alert).toContainText(/chat\.jinja.*template/s);
    await studio.button("Dismiss").click();
    await expect(studio.alert).toBeHidden();
    await studio.field("Jinja source").fill("{{ messages[0].content");
    await expect(studio.alert).toContainText("template");
    await expect(studio.button("Apply the template")).toBeDisabled();
  });

  await expect(studio.button("Chosen: starter")).toBeVisible();

  await test.step("a model too big for the device", async () => {
    await studio.setPreferences({ "GPU memory, in GiB": "1" });
    await expect(page.getByRole("row", { name: /(?<!V2-)Qwen3-0\.6B/ })).toContainText("Does not fit");
    await studio.drop(starterWith({ hidden_size: 4096, intermediate_size: 14_336, num_hidden_layers: 32 }));
    await expect(studio.alert).toContainText(/too big for this device.*GiB/s);
  });
});

test("an insecure page says why it cannot train, and still reads data", async ({
  playwright,
  launchOptions,
  baseURL,
}) => {
  const browser = await playwright.chromium.launch(launchOptions);
  const page = await browser.newPage();
  // The site's files under a name that is not localhost; nothing is sent to that name.
  await page.route("http://merit.test/**", async (route) => {
    const response = await route.fetch({
      url: route.request().url().replace("http://merit.test/", baseURL!),
    });
    await route.fulfill({ response });
  });
  await page.goto("http://merit.test/");
  await expect(page.getByRole("alert")).toContainText(/cannot start.*HTTPS/s);
  await page.getByRole("link", { name: "Data" }).click();
  await page.getByRole("button", { name: "Load the sample: Compared pairs" }).click();
  await expect(page.getByRole("link", { name: "Data" })).toContainText("400 examples");
  await browser.close();
});

test("a browser that has no WebGPU says so if it is chosen", async ({ studio }) => {
  await studio.open();
  await studio.setPreferences({ Device: "WebGPU" });
  await expect(studio.alert).toContainText(/WebGPU is chosen.*--enable-unsafe-webgpu.*Automatic/s);
  await expect(studio.button("Try the sample")).toBeDisabled();
});

test("a second tab says that it does not save", async ({ studio, context }) => {
  await studio.open();
  const second = await context.newPage();
  await second.goto("./");
  await expect(second.getByText("Merit is open in another tab")).toBeVisible();
});
