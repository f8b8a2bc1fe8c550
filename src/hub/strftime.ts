import { utcFormat } from "d3-time-format";

/** All that `strftime` knows, but for %%. */
export const STRFTIME_CODES = [..."YymdjwHIMSBbAapeFTZz"].flatMap((letter) => [`%${letter}`, `%-${letter}`]);

/** Python's codes that d3 lacks or reads otherwise. */
const RESTATED: Record<string, string | undefined> = {
  F: "%Y-%m-%d",
  T: "%H:%M:%S",
  Z: "UTC",
  z: "+0000",
  "%": "%%",
};

/** Python's strftime in the C locale, always in UTC, so that a saved date reads the same everywhere. */
export function strftime(date: Date, format: string): string {
  return format.replace(/%-?(.)/g, (code, letter: string) => {
    if (letter !== "%" && !STRFTIME_CODES.includes(code))
      throw new Error(`strftime_now does not support ${code}`);
    return utcFormat(RESTATED[letter] ?? code)(date);
  });
}
