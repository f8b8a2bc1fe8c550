// Where Merit's own files are.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** This module lies at one depth as source, and at another once it is built. */
function packageRoot(folder = dirname(fileURLToPath(import.meta.url))): string {
  return existsSync(join(folder, "package.json")) || folder === dirname(folder)
    ? folder
    : packageRoot(dirname(folder));
}

export function siteFolder(): string {
  return join(packageRoot(), "dist", "site");
}

/** A checkout need not have built the site; an installed package has nothing else. */
export function starterFolder(): string {
  const source = join(packageRoot(), "public", "starter");
  return existsSync(source) ? source : join(siteFolder(), "starter");
}

/** Holds downloaded models and kernel timings. */
export function cacheFolder(): string {
  const { MERIT_CACHE, XDG_CACHE_HOME } = process.env;
  return MERIT_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "merit");
}
