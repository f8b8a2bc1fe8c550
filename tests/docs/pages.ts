// The manual's pages, and the code in them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const read = (path) => readFileSync(join(ROOT, path), "utf8");
export const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(ROOT, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];

export const FENCED = /^```(\w*)\n(.*?)^```/gms;
export const blocksOf = (page) =>
  [...read(page).matchAll(FENCED)].map(([, language, code]) => ({ language, code }));

/** The arguments of each `merit` command, without a comment or a redirection. */
export const commandsIn = (code) =>
  [...code.replaceAll("\\\n", "").matchAll(/^merit ([^#>\n]+)/gm)].map(([, line]) =>
    [...line.matchAll(/"(.*?)"|\S+/g)].map(([word, quoted]) => quoted ?? word),
  );
