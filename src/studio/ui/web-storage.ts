// Small conveniences that outlive a reload. A browser that blocks site data throws at the first touch of
// either storage, and the studio then does without.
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
