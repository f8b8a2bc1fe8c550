// Small conveniences that outlive a reload. A browser that blocks site data throws at the first touch of
// either storage, and the studio then does without.
import { createJSONStorage, persist } from "zustand/middleware";
import { create, type StoreApi, type UseBoundStore } from "zustand";

type Kind = "localStorage" | "sessionStorage";

export function recall(kind: Kind, key: string): string {
  try {
    return window[kind].getItem(key) ?? "";
  } catch {
    return "";
  }
}

export function remember(kind: Kind, key: string, value: string): void {
  try {
    if (value === "") window[kind].removeItem(key);
    else window[kind].setItem(key, value);
  } catch {
    // The value lasts until the reload instead.
  }
}

const DRAFTS = ["playground", "conversation", "templates"] as const;

/** Typing that outlives a visit to another panel and, of its `kept` parts, a reload of the tab. */
export function createDrafts<State extends object>(
  name: (typeof DRAFTS)[number],
  initial: State,
  kept: (state: State) => Partial<State>,
): UseBoundStore<StoreApi<State>> {
  const storage = createJSONStorage<Partial<State>>(() => ({
    getItem: (key) => recall("sessionStorage", key) || null,
    setItem: (key, value) => remember("sessionStorage", key, value),
    removeItem: (key) => remember("sessionStorage", key, ""),
  }));
  return create(persist(() => initial, { name: `merit.${name}`, version: 1, storage, partialize: kept }));
}

export function forgetDrafts(): void {
  for (const name of DRAFTS) remember("sessionStorage", `merit.${name}`, "");
}
