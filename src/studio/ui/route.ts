// The place in the studio lives in the URL's hash, such as #/data?show=duplicates&row=12, so that back and
// reload keep it on any static host.
import { useMemo, useSyncExternalStore } from "react";

export interface Route {
  panel: string;
  params: URLSearchParams;
}

type Params = Record<string, string | undefined>;

export function parseRoute(hash: string): Route {
  const [, panel, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash)!;
  return { panel, params: new URLSearchParams(query) };
}

export function hrefOf(panel: string, params: Params = {}): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `#/${panel}${given.length > 0 ? "?" : ""}${new URLSearchParams(given).toString()}`;
}

function subscribe(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => parseRoute(hash), [hash]);
}

export function goTo(panel: string): void {
  location.hash = hrefOf(panel);
}

/** Changes some of the current panel's parameters. `replace` keeps the change out of the history. */
export function setParams(changes: Params, { replace = false } = {}): void {
  const { panel, params } = parseRoute(location.hash);
  const href = hrefOf(panel, { ...Object.fromEntries(params), ...changes });
  if (replace) location.replace(href);
  else location.hash = href;
}
