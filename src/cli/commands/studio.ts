// merit, or merit studio: the built site on loopback.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { InvalidArgumentError, type Command } from "commander";
import sirv from "sirv";
import { MeritError } from "../../node.ts";
import { siteFolder } from "../../toolkit-node.ts";
import { ISOLATION_HEADERS } from "../../toolkit.ts";
import { abortOnInterrupt } from "../interrupt.ts";
import { say } from "../terminal.ts";

/** A browser keeps the studio's work by address, so the port stays the same whenever it can. */
const DEFAULT_PORT = 6374;
const HOST = "127.0.0.1";

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("It must be a whole number from 0 to 65535.");
}

/** False if the port is taken. */
async function listen(server: Server, port: number): Promise<boolean> {
  try {
    await once(server.listen(port, HOST), "listening");
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return false;
    throw error;
  }
}

async function runStudio({ port }: { port?: number }): Promise<void> {
  if (!existsSync(join(siteFolder(), "index.html")))
    throw new MeritError("The studio is not built. Run `npm run build`.");
  // `dev` looks at the disk on each request, so that a rebuild is served without a restart.
  const serve = sirv(siteFolder(), { dev: true, etag: true });
  const server = createServer((request, response) =>
    serve(request, response.setHeaders(new Headers(ISOLATION_HEADERS))),
  );
  if (!(await listen(server, port ?? DEFAULT_PORT))) {
    if (port !== undefined) throw new MeritError(`Port ${port} is in use. Choose another with --port.`);
    say(
      `Port ${DEFAULT_PORT} is in use, so Merit takes another. Work that the browser saved there will not show here.`,
    );
    await listen(server, 0);
  }
  const signal = abortOnInterrupt();
  console.log(`Merit's studio is at http://${HOST}:${(server.address() as AddressInfo).port}/`);
  say("Open it in Chrome. Ctrl-C stops the server.");
  await once(signal, "abort");
}

export function addStudioCommand(program: Command): void {
  program
    .command("studio")
    .description("serve the studio on this machine (the default)")
    .option("--port <number>", `the port, or 0 for any free one (default: ${DEFAULT_PORT})`, parsePort)
    .action(runStudio);
}
