// merit serve: best-of-n and scoring over HTTP.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { InvalidArgumentError, type Command } from "commander";
import { MeritError } from "../../node.ts";
import { messageOf } from "../../toolkit.ts";
import { runtimeFor } from "../flags/device.ts";
import { type PolicyFlags, policyOptions, repeated, samplingOf, wholeNumber } from "../flags/policy.ts";
import { abortOnInterrupt } from "../interrupt.ts";
import { openSampler } from "../open-sampler.ts";
import { createApiServer } from "../server/http.ts";
import { apiRoutes } from "../server/routes.ts";
import { say, showProgress } from "../terminal.ts";

interface ServeFlags extends PolicyFlags {
  host: string;
  port: number;
  allowHost?: string[];
  allowOrigin?: string[];
  maxBody: number;
  maxQueue: number;
}

function parseOrigin(text: string, earlier?: string[]): string[] {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError("It must be an origin, such as https://example.com.");
  return repeated(new URL(text).origin, earlier);
}

/** Node takes an empty address for every interface. */
function parseHost(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It must be an address, such as 127.0.0.1.");
  return text;
}

async function runServe(flags: ServeFlags): Promise<void> {
  const sampling = samplingOf(flags);
  const runtime = runtimeFor(flags);
  const sampler = await openSampler(runtime, flags, { onProgress: showProgress });
  const guards = {
    hosts: [flags.host, ...(flags.allowHost ?? [])].map((name) => name.toLowerCase().replace(/:\d+$/, "")),
    origins: flags.allowOrigin ?? [],
    key: process.env.MERIT_SERVE_KEY?.trim(),
    maxBodyBytes: flags.maxBody,
    maxQueue: flags.maxQueue,
  };
  const server = createApiServer(apiRoutes(sampler, sampling, runtime), guards, say);
  await once(server.listen(flags.port, flags.host), "listening").catch((error: NodeJS.ErrnoException) => {
    throw new MeritError(
      error.code === "EADDRINUSE"
        ? `Port ${flags.port} is in use. Choose another with --port.`
        : `Cannot listen on ${flags.host}, port ${flags.port}: ${messageOf(error)}`,
    );
  });
  const signal = abortOnInterrupt();
  const { address, family, port } = server.address() as AddressInfo;
  if (!/^(127\.|::1$)/.test(address) && !guards.key)
    say("Anyone who can reach this machine can use the server. Set MERIT_SERVE_KEY to require a key.");
  console.log(
    `Best of ${sampling.n} is at http://${family === "IPv6" ? `[${address}]` : address}:${port}/v1`,
  );
  say("Ctrl-C stops the server.");
  await once(signal, "abort");
  server.close();
  server.closeAllConnections();
}

export function addServeCommand(program: Command): void {
  const command = program
    .command("serve")
    .description("answer OpenAI chat requests with the best of n, and score responses, over HTTP")
    .option("--host <address>", "the address to listen on", parseHost, "127.0.0.1")
    .option("--port <number>", "the port, or 0 for any free one", wholeNumber(0, 65_535), 8000)
    .option("--allow-host <name>", "a name by which callers may reach this machine", repeated)
    .option("--allow-origin <origin>", "a web page's origin that may call", parseOrigin)
    .option("--max-body <bytes>", "the largest request", wholeNumber(1, 2 ** 28), 2 ** 20)
    .option("--max-queue <number>", "requests that may wait while one runs", wholeNumber(0, 10_000), 16)
    .action(runServe);
  for (const option of policyOptions()) command.addOption(option);
}
