// Compiles the AssemblyScript in wasm/, and serves it as the module "virtual:wasm-kernels".
// Every Vite config that reaches src/backends/wasm/ needs this plugin (the site's under `worker.plugins` too).
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";

const NAME = "virtual:wasm-kernels";
const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const FOLDER = join(ROOT, "wasm");
const CACHE = join(ROOT, "node_modules", ".cache", "merit");
const FLAGS = [
  ...["index.ts", "--outFile", "kernels.wasm", "--optimizeLevel", "3", "--shrinkLevel", "0", "--noAssert"],
  ...["--runtime", "stub", "--importMemory", "--sharedMemory", "--maximumMemory", "65536"],
];

/** @type {(sources: Record<string, string>, features: string) => Promise<string>} */
async function compile(sources, features) {
  const asc = await import("assemblyscript/asc");
  let binary = "";
  const { error, stderr } = await asc.main([...FLAGS, "--enable", features], {
    // ESLint and Prettier cannot parse a decorator on a function, so the sources have it as the last word of a comment.
    readFile: (path) => sources[basename(path)]?.replace(/@inline\s+\*\//g, "*/ @inline") ?? null,
    writeFile: (_, bytes) => void (binary = Buffer.from(bytes).toString("base64")),
  });
  // Its warnings are of mixed signs, and an address past 2 GiB is negative as an i32.
  if (error || stderr.toString())
    throw new Error(`The kernels in wasm/ did not compile.\n${stderr.toString()}`);
  return binary;
}

/**
 * Each kernel's parameters after its range of items, so that they are declared only in its source.
 * @type {(sources: Record<string, string>) => Record<string, string[]>}
 */
function parametersOf(sources) {
  const kernels = Object.values(sources)
    .join("\n")
    .matchAll(/export function (\w+)\(\s*_?first: usize,\s*_?end: usize,([^)]*)\)/g);
  return Object.fromEntries([...kernels].map(([, name, list]) => [name, list.match(/\w+(?=:)/g) ?? []]));
}

/** @type {() => Promise<string>} */
async function moduleText() {
  const names = readdirSync(FOLDER).filter((name) => name.endsWith(".ts"));
  const sources = Object.fromEntries(names.map((name) => [name, readFileSync(join(FOLDER, name), "utf8")]));
  const hash = createHash("sha256").update(JSON.stringify(sources));
  for (const path of ["scripts/vite/wasm-kernels.js", "package-lock.json"])
    hash.update(readFileSync(join(ROOT, path)));
  const cached = join(CACHE, `kernels-${hash.digest("hex").slice(0, 16)}.js`);
  if (!existsSync(cached)) {
    const built = {
      plain: await compile(sources, "simd,threads"),
      relaxed: await compile(sources, "simd,threads,relaxed-simd"),
      parameters: parametersOf(sources),
    };
    mkdirSync(CACHE, { recursive: true });
    writeFileSync(`${cached}.${process.pid}`, `export default ${JSON.stringify(built)};`);
    renameSync(`${cached}.${process.pid}`, cached);
  }
  return readFileSync(cached, "utf8");
}

/** @type {() => import("vite").Plugin} */
export function wasmKernels() {
  return {
    name: "merit-wasm-kernels",
    resolveId: (source) => (source === NAME ? `\0${NAME}` : undefined),
    load: (id) => (id === `\0${NAME}` ? moduleText() : undefined),
  };
}
