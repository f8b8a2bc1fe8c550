// Writes dist/site/offline.js: scripts/vite/offline-worker.js, with the list of the site's files, their hash and their headers.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Plugin } from "vite";
import { ISOLATION_HEADERS } from "../../src/core/isolation.ts";

export function offline(): Plugin {
  return {
    name: "merit-offline",
    apply: "build",
    writeBundle({ dir = "" }) {
      const files = readdirSync(dir, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ parentPath, name }) => relative(dir, join(parentPath, name)).replaceAll("\\", "/"))
        .sort();
      const hash = createHash("sha256");
      for (const file of files) hash.update(file).update(readFileSync(join(dir, file)));
      const site = JSON.stringify({
        version: hash.digest("hex").slice(0, 16),
        files,
        headers: ISOLATION_HEADERS,
      });
      const worker = readFileSync(new URL("offline-worker.js", import.meta.url), "utf8");
      writeFileSync(join(dir, "offline.js"), `const SITE = ${site};\n${worker}`);
    },
  };
}
