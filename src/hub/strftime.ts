const DAY_MS = 86_400_000;

/** All that `strftime` knows, but for %%. */
export const STRFTIME_CODES = [..."YymdjwHIMSBbAapeFTZz"].flatMap((letter) => [`%${letter}`, `%-${letter}`]);

/** Python's strftime in the C locale, always in UTC, so that a saved date reads the same everywhere. */
export function strftime(date: Date, format: string): string {
  const named = (options: Intl.DateTimeFormatOptions): string =>
    date.toLocaleString("en-US", { ...options, timeZone: "UTC" });
  const [year, hour] = [date.getUTCFullYear(), date.getUTCHours()];
  const numbers: Record<string, [value: number, width: number] | undefined> = {
    Y: [year, 4],
    y: [year % 100, 2],
    m: [date.getUTCMonth() + 1, 2],
    d: [date.getUTCDate(), 2],
    j: [Math.floor((date.getTime() - Date.UTC(year, 0, 0)) / DAY_MS), 3],
    w: [date.getUTCDay(), 1],
    H: [hour, 2],
    I: [hour % 12 || 12, 2],
    M: [date.getUTCMinutes(), 2],
    S: [date.getUTCSeconds(), 2],
  };
  const words: Record<string, (() => string) | undefined> = {
    B: () => named({ month: "long" }),
    b: () => named({ month: "short" }),
    A: () => named({ weekday: "long" }),
    a: () => named({ weekday: "short" }),
    p: () => (hour < 12 ? "AM" : "PM"),
    e: () => String(date.getUTCDate()).padStart(2),
    F: () => strftime(date, "%Y-%m-%d"),
    T: () => strftime(date, "%H:%M:%S"),
    Z: () => "UTC",
    z: () => "+0000",
    "%": () => "%",
  };
  return format.replace(/%(-?)(.)/g, (code, unpadded: string, letter: string) => {
    const number = numbers[letter];
    if (number) return String(number[0]).padStart(unpadded ? 0 : number[1], "0");
    const word = words[letter]?.();
    if (word === undefined) throw new Error(`strftime_now does not support ${code}`);
    return unpadded ? word.trim() : word;
  });
}
