// The page's side of the worker: `worker` takes commands, and `useStudio` mirrors its state.
import { proxy, wrap } from "comlink";
import { create } from "zustand";
import { messageOf } from "../../toolkit.ts";
import type { WorkerApi } from "../worker/api.ts";
import { type Channel, initialState, type StudioState } from "../worker/state.ts";
import { recall, remember } from "./web-storage.ts";

const TOKEN_KEY = "merit.token";
const TOKEN_HUB_KEY = "merit.token-hub";

// The worker cannot tell where the site is served from, so that is its name.
const thread = new Worker(new URL("../worker/main.ts", import.meta.url), {
  type: "module",
  name: new URL(".", location.href).href,
});

export const worker = wrap<WorkerApi>(thread);

/** `crash` is a failure that no job caught. */
export const useStudio = create<StudioState & { crash?: string }>(initialState);

export function useBusy(...channels: Channel[]): boolean {
  return useStudio(({ jobs }) => channels.some((channel) => jobs[channel]));
}

/** The token lasts as long as the tab, is never written to the workspace, and is for one Hub's address only. */
export function hubToken(endpoint = ""): string {
  return recall("sessionStorage", TOKEN_HUB_KEY) === endpoint ? recall("sessionStorage", TOKEN_KEY) : "";
}

export function rememberHubToken(token: string, endpoint = ""): void {
  remember("sessionStorage", TOKEN_KEY, token);
  remember("sessionStorage", TOKEN_HUB_KEY, endpoint);
}

export function startStudio(): void {
  thread.addEventListener("error", ({ message }) => {
    useStudio.setState({ crash: message || "The studio's worker could not be loaded." });
  });
  addEventListener("unhandledrejection", ({ reason }) => useStudio.setState({ crash: messageOf(reason) }));
  addEventListener("beforeunload", (event) => {
    if (useStudio.getState().jobs.train) event.preventDefault();
  });
  void worker.watch(proxy((changes) => useStudio.setState(changes)));
  const tokenHub = recall("sessionStorage", TOKEN_HUB_KEY);
  void worker.start(hubToken(tokenHub), tokenHub);
}
