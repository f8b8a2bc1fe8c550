// Light or dark: the system's choice until the user makes one.
import { create } from "zustand";
import { recall, remember } from "./web-storage.ts";

export type Theme = "light" | "dark";

const STORAGE_KEY = "merit.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function systemTheme(): Theme {
  return systemIsDark.matches ? "dark" : "light";
}

function preferredTheme(): Theme {
  const chosen = recall("localStorage", STORAGE_KEY);
  return chosen === "light" || chosen === "dark" ? chosen : systemTheme();
}

export const useTheme = create<Theme>(preferredTheme);

function show(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  useTheme.setState(theme, true);
}

/** Choosing the system's own theme goes back to following the system. */
export function chooseTheme(theme: Theme): void {
  remember("localStorage", STORAGE_KEY, theme === systemTheme() ? "" : theme);
  show(theme);
}

export function startTheme(): void {
  show(preferredTheme());
  systemIsDark.addEventListener("change", () => show(preferredTheme()));
}
