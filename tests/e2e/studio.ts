// The studio as a test uses it. Every test also fails on an uncaught error, or on a request to anywhere but
// the site's own sub-path and the servers that the test named.
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { unzipSync } from "fflate";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { findChrome } from "../../src/backends/webgpu/find-chrome.ts";

export type Files = Record<string, string | Uint8Array>;

export const TRAINING = { timeout: 150_000 };

export function filesIn(folder: string): Record<string, Buffer> {
  return Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(`${folder}/${name}`)]));
}

/** The files at any depth, by their paths after `prefix`. */
export function treeOf(folder: string, prefix = ""): Files {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(
    paths.map((path) => [prefix + relative(folder, path).replaceAll(sep, "/"), readFileSync(path)]),
  );
}

export function jsonLines(rows: object[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}

export function parseLines(bytes: Uint8Array) {
  return new TextDecoder()
    .decode(bytes)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function unzipFolder(zip: Uint8Array): Record<string, Uint8Array> {
  const files = Object.entries(unzipSync(zip)).filter(([path]) => !path.endsWith("/"));
  return Object.fromEntries(files.map(([path, bytes]) => [path.slice(path.indexOf("/") + 1), bytes]));
}

export class Studio {
  readonly page: Page;
  readonly allowed: string[];

  constructor(page: Page, site: string) {
    this.page = page;
    this.allowed = [site, "blob:"];
  }

  async open(hash = "") {
    await this.page.goto(`./${hash}`);
    await this.ready();
  }

  /** Puts files in the site's storage, before the studio is opened. */
  async store(files: Files) {
    await this.page.goto("./icon.svg");
    await this.page.evaluate(
      async (entries) => {
        for (const [path, base64] of entries) {
          let folder = await navigator.storage.getDirectory();
          const names = path.split("/");
          for (const name of names.slice(0, -1))
            folder = await folder.getDirectoryHandle(name, { create: true });
          const stream = await (await folder.getFileHandle(names.at(-1)!, { create: true })).createWritable();
          await stream.write(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)));
          await stream.close();
        }
      },
      Object.entries(files).map(([path, bytes]) => [path, Buffer.from(bytes).toString("base64")]),
    );
  }

  async reload() {
    await this.page.reload();
    await this.ready();
  }

  async ready() {
    await expect(this.page.locator("main")).toHaveAttribute("aria-busy", "false");
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  field(name: string): Locator {
    return this.page.getByLabel(name, { exact: true });
  }

  card(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  /** The value under a label, in a row of figures or a list of facts. */
  figure(label: string): Locator {
    return this.page.locator(`dt:text-is("${label}") + dd`).first();
  }

  get alert(): Locator {
    return this.page.getByRole("alert");
  }

  get status(): Locator {
    return this.page.getByRole("contentinfo");
  }

  link(panel: string): Locator {
    return this.page
      .getByRole("navigation", { name: "Panels" })
      .getByRole("link", { name: new RegExp(`^${panel}`) });
  }

  async goTo(panel: string) {
    await this.link(panel).click();
    await expect(this.page.getByRole("heading", { level: 1 })).toHaveText(panel);
  }

  async drop(files: Files) {
    const encoded = Object.entries(files).map(([name, content]) => [
      name,
      Buffer.from(content).toString("base64"),
    ]);
    const dataTransfer = await this.page.evaluateHandle((entries) => {
      const transfer = new DataTransfer();
      for (const [name, base64] of entries) {
        transfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name));
      }
      return transfer;
    }, encoded);
    await this.page.dispatchEvent("body", "drop", { dataTransfer });
  }

  async pick(button: string, files: Files | string) {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.button(button).click()]);
    const payloads = Object.entries(files).map(([name, content]) => ({
      name,
      mimeType: "",
      buffer: Buffer.from(content),
    }));
    await chooser.setFiles(typeof files === "string" ? files : payloads);
  }

  async download(button: string): Promise<Buffer> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click()]);
    return readFileSync(await download.path());
  }

  async chooseModel(name: string) {
    await this.goTo("Model");
    await this.button(`Choose ${name}`).click();
    await expect(this.button(`Chosen: ${name}`)).toBeVisible();
  }

  async setPreferences(values: Record<string, string>) {
    await this.button("Preferences").click();
    for (const [label, value] of Object.entries(values))
      await (label === "Device"
        ? this.field(label).selectOption({ label: value })
        : this.field(label).fill(value));
    await this.button("Save").click();
    await expect(this.page.getByRole("dialog")).toBeHidden();
  }

  /** Unfolds a field's group if it must. */
  async setSettings(values: Record<string, string>) {
    for (const [label, value] of Object.entries(values)) {
      const field = this.page.getByRole("main").locator("input").and(this.field(label));
      await field.waitFor({ state: "attached" });
      if (await field.isHidden())
        await this.page
          .locator("details", { has: this.field(label) })
          .locator("summary")
          .click();
      await field.fill(value);
    }
  }

  async score(prompt: string, response: string): Promise<number> {
    await this.field("Prompt").fill(prompt);
    await this.field("Response").fill(response);
    await this.button("Score").click();
    await expect(this.field("Reward")).toHaveText(/\d/, TRAINING);
    return Number(await this.field("Reward").textContent());
  }

  /** In both themes, and in a narrow window too. */
  async expectAccessible(narrow = 800) {
    const size = this.page.viewportSize()!;
    for (const [colorScheme, width] of [
      ["dark", narrow],
      ["light", size.width],
    ] as const) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.setViewportSize({ ...size, width });
      await expect(this.page.locator("html")).toHaveAttribute("data-theme", colorScheme);
      const { violations } = await new AxeBuilder({ page: this.page })
        .setLegacyMode()
        .options({ resultTypes: ["violations"] })
        .analyze();
      expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
      expect(await this.page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
    }
  }
}

/** Gives the check that nothing has gone astray so far. */
export function watch({ page, allowed }: Studio): () => void {
  const requests: string[] = [];
  const errors: Error[] = [];
  page.context().on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error));
  return () => {
    expect(requests.filter((url) => !allowed.some((start) => url.startsWith(start)))).toEqual([]);
    expect(errors).toEqual([]);
  };
}

export const test = base.extend<{ studio: Studio }>({
  studio: async ({ page, baseURL }, use) => {
    const studio = new Studio(page, baseURL!);
    const expectNoStrays = watch(studio);
    await use(studio);
    expectNoStrays();
  },
});

/** Without this flag, a machine that has no GPU has no WebGPU either. */
export const WITH_WEBGPU = {
  launchOptions: { executablePath: findChrome(), args: ["--enable-unsafe-webgpu"] },
};

export { expect };
