// Brings a checkout up to date, doing only what is stale: `node scripts/setup.js [site] [cli] [lib] [chrome]`.
// Plain JavaScript, as it runs before anything is installed. It writes to stderr only.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const STAMPS = join(ROOT, "node_modules", ".cache", "merit");
const LOCK = join(ROOT, "dist", "setup.lock");
const COMMON_INPUTS = [
  "package.json",
  "package-lock.json",
  "tsconfig.json",
  "scaleout",
  "scripts/vite",
  "shaders",
  "src",
  "wasm",
];

const BUILDS = {
  site: { config: "vite.config.ts", inputs: ["index.html", "public"], output: "dist/site/index.html" },
  cli: { config: "vite.cli.config.ts", inputs: [], output: "dist/cli/merit.js" },
  lib: { config: "vite.lib.config.ts", inputs: ["tsconfig.lib.json"], output: "dist/types/node.d.ts" },
};

/** @type {(command: string, args: string[], env?: NodeJS.ProcessEnv) => boolean} */
function run(command, args, env = process.env) {
  return spawnSync(command, args, { cwd: ROOT, env, stdio: ["ignore", 2, 2] }).status === 0;
}

/** @type {(message: string) => never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @type {(path: string) => Record<string, { version?: string, optional?: boolean }>} */
function packagesIn(path) {
  return existsSync(join(ROOT, path)) ? JSON.parse(readFileSync(join(ROOT, path), "utf8")).packages : {};
}

/** @type {() => void} */
function installDependencies() {
  const installed = packagesIn("node_modules/.package-lock.json");
  const isCurrent = Object.entries(packagesIn("package-lock.json")).every(
    ([path, { version, optional }]) =>
      path === "" || optional || (installed[path]?.version === version && existsSync(join(ROOT, path))),
  );
  if (isCurrent && Object.keys(installed).length > 0) return;
  console.error("Installing dependencies...");
  // An outer `npm install --global` or `npm pack --dry-run` passes its settings down, so each is overridden.
  const local = [
    `--prefix=${ROOT}`,
    "--global=false",
    "--location=project",
    "--dry-run=false",
    "--include=dev",
  ];
  const args = [
    "install",
    "--no-save",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
    ...local,
  ];
  const npm = process.env.npm_execpath;
  if (!(npm?.endsWith("npm-cli.js") ? run(process.execPath, [npm, ...args]) : run("npm", args))) {
    fail("npm could not install the dependencies.");
  }
}

/** Changes when a file is added, removed or edited. @type {(paths: string[]) => string} */
function fingerprint(paths) {
  const hash = createHash("sha256");
  /** @type {(path: string) => void} */
  const visit = (path) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (path.endsWith("__pycache__")) return;
    if (stats?.isDirectory()) for (const name of readdirSync(path).sort()) visit(join(path, name));
    else hash.update(`${path} ${stats?.size} ${stats?.mtimeMs}\n`);
  };
  for (const path of paths) visit(join(ROOT, path));
  return hash.digest("hex");
}

/** @type {(name: keyof typeof BUILDS) => void} */
function build(name) {
  const { config, inputs, output } = BUILDS[name];
  const stamp = join(STAMPS, name);
  const sources = fingerprint([config, ...inputs, ...COMMON_INPUTS]);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === sources + fingerprint([output])) return;
  console.error(`Building the ${{ site: "studio", cli: "command", lib: "library" }[name]}...`);
  const vite = ["node_modules/vite/bin/vite.js", "build", "--config", config, "--logLevel", "error"];
  if (!run(process.execPath, vite, { ...process.env, NODE_ENV: "production" })) fail("The build failed.");
  if (
    name === "lib" &&
    !run(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.lib.json"])
  )
    fail("The type declarations could not be written.");
  mkdirSync(STAMPS, { recursive: true });
  writeFileSync(stamp, sources + fingerprint([output]));
}

/** Only where it needs no password. @type {(packages: string[]) => boolean} */
function installWithApt(packages) {
  if (!existsSync("/usr/bin/apt-get")) return false;
  const prefix = process.getuid?.() === 0 ? [] : ["sudo", "--non-interactive"];
  const apt = [...prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"];
  return [["update"], ["install", "--yes", "--no-install-recommends", ...packages]].every((args) =>
    run(apt[0], [...apt.slice(1), ...args]),
  );
}

/** The browser tests need Chrome; without a GPU, Dawn needs its software adapter and a Vulkan loader. @type {() => Promise<void>} */
async function installChrome() {
  const { runnerImport } = await import("vite");
  /** @type {{ module: typeof import("../src/backends/webgpu/find-chrome.ts") }} */
  const { module } = await runnerImport(join(ROOT, "src/backends/webgpu/find-chrome.ts"));
  if (!module.findChrome()) {
    console.error("Installing Chromium for the tests...");
    // Ubuntu's package is a snap, whose software adapter is out of reach.
    const isDebian =
      existsSync("/etc/os-release") && /^ID=debian$/m.test(readFileSync("/etc/os-release", "utf8"));
    if (!(isDebian && installWithApt(["chromium"]))) {
      run(process.execPath, ["node_modules/@playwright/test/cli.js", "install", "--no-shell", "chromium"]);
    }
    if (!module.findChrome())
      fail("Could not install Chromium. Install Chrome or Chromium, or set CHROME_PATH.");
  }
  const libraries = spawnSync("/sbin/ldconfig", ["-p"], { encoding: "utf8" });
  if (
    libraries.status === 0 &&
    !libraries.stdout.includes("libvulkan.so.1") &&
    !installWithApt(["libvulkan1"])
  ) {
    fail(
      "The tests need the Vulkan loader. Install it: libvulkan1 on Debian and Ubuntu, vulkan-loader on Fedora.",
    );
  }
}

/** npm links its temporary clone into the global folder and then deletes it. @type {() => void} */
function refuseDoomedInstall() {
  const { _PACOTE_NO_PREPARE_: gitUrl, npm_config_global, npm_config_install_links } = process.env;
  if (gitUrl && npm_config_global === "true" && npm_config_install_links !== "true") {
    fail("To install from a git URL globally, npm needs a flag: npm install --global --install-links URL");
  }
}

/** Whether the lock is held by a process that is still alive. @type {() => boolean} */
function isHeld() {
  try {
    // An empty file is one whose owner is about to write its id.
    const owner = Number(readFileSync(LOCK, "utf8"));
    return owner ? process.kill(owner, 0) : Date.now() - statSync(LOCK).mtimeMs < 1000;
  } catch {
    return false;
  }
}

/** Commands started together must not install or build over each other. @type {() => Promise<void>} */
async function takeLock() {
  mkdirSync(dirname(LOCK), { recursive: true });
  for (;;) {
    try {
      return writeFileSync(LOCK, String(process.pid), { flag: "wx" });
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    }
    if (isHeld()) await setTimeout(100);
    else rmSync(LOCK, { force: true });
  }
}

/** @type {(steps: string[]) => Promise<void>} */
export async function setUp(steps) {
  refuseDoomedInstall();
  await takeLock();
  installDependencies();
  if (steps.includes("site")) build("site");
  if (steps.includes("cli")) build("cli");
  if (steps.includes("lib")) build("lib");
  if (steps.includes("chrome")) await installChrome();
  rmSync(LOCK, { force: true });
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) await setUp(process.argv.slice(2));
