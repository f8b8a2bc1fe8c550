import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";

const COMMANDS = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome"];
const DRIVER_MANIFEST = "vk_swiftshader_icd.json";

function children(folder: string): string[] {
  try {
    return readdirSync(folder)
      .sort()
      .reverse()
      .map((name) => join(folder, name));
  } catch {
    return [];
  }
}

function playwrightBrowsers(): string[] {
  const caches = [
    join(homedir(), ".cache"),
    join(homedir(), "Library", "Caches"),
    process.env.LOCALAPPDATA ?? homedir(),
  ];
  const roots = [
    process.env.PLAYWRIGHT_BROWSERS_PATH ?? [],
    caches.map((cache) => join(cache, "ms-playwright")),
  ].flat();
  const macBinaries = ["Google Chrome for Testing", "Chromium"].map(
    (app) => `${app}.app/Contents/MacOS/${app}`,
  );
  return roots
    .flatMap(children)
    .filter((folder) => /chromium-\d+$/.test(folder))
    .flatMap(children)
    .flatMap((folder) => ["chrome", "chrome.exe", ...macBinaries].map((binary) => join(folder, binary)));
}

function installedBrowsers(): string[] {
  const { CHROME_PATH, PATH = "", PROGRAMFILES, LOCALAPPDATA } = process.env;
  return [
    CHROME_PATH ?? [],
    COMMANDS.flatMap((command) => PATH.split(delimiter).map((folder) => join(folder, command))),
    ["Google Chrome", "Chromium"].map((app) => `/Applications/${app}.app/Contents/MacOS/${app}`),
    [PROGRAMFILES, LOCALAPPDATA].flatMap((root) =>
      root ? join(root, "Google/Chrome/Application/chrome.exe") : [],
    ),
    playwrightBrowsers(),
  ]
    .flat()
    .filter((path) => existsSync(path));
}

/** The path of Chrome or Chromium. `CHROME_PATH` comes first. */
export function findChrome(): string | undefined {
  return installedBrowsers()[0];
}

/** The manifest of the software Vulkan driver that ships with Chrome. */
export function findSwiftShader(): string | undefined {
  const beside = installedBrowsers().flatMap((browser) => {
    const folder = dirname(realpathSync(browser));
    const frameworks = children(join(folder, "..", "Frameworks")).map((framework) =>
      join(framework, "Libraries"),
    );
    // On Windows the libraries are in a folder named for the version.
    return [folder, ...children(folder).filter((child) => /\d+\.\d+$/.test(child)), ...frameworks];
  });
  // Distributions put a launcher script on the PATH and the browser itself here.
  const packaged = ["/usr/lib/chromium", "/usr/lib/chromium-browser", "/usr/lib64/chromium-browser"];
  return [...beside, ...packaged]
    .map((folder) => join(folder, DRIVER_MANIFEST))
    .find((path) => existsSync(path));
}
