import { expect, test, vi } from "vitest";
import { strftime } from "../../src/hub/strftime.ts";

const FORMAT = "%Y %y %m %-m %d %-d %e %-e %j %-j %w %H %-H %I %-I %M %S %B %b %A %a %p %F %T %Z %z %%d";

// Python's results, at midnight and in the hour that New York's clocks skip.
test.each([
  [
    "2031-02-03T00:00:00+00:00",
    "2031 31 02 2 03 3  3 3 034 34 1 00 0 12 12 00 00 February Feb Monday Mon AM 2031-02-03 00:00:00 UTC +0000 %d",
  ],
  [
    "2031-03-09T02:30:05+00:00",
    "2031 31 03 3 09 9  9 9 068 68 0 02 2 02 2 30 05 March Mar Sunday Sun AM 2031-03-09 02:30:05 UTC +0000 %d",
  ],
  [
    "2032-12-31T12:59:59+00:00",
    "2032 32 12 12 31 31 31 31 366 366 5 12 12 12 12 59 59 December Dec Friday Fri PM 2032-12-31 12:59:59 UTC +0000 %d",
  ],
])("%s reads as in Python, in any time zone", (date, expected) => {
  vi.stubEnv("TZ", "America/New_York");
  expect(strftime(new Date(date), FORMAT)).toBe(expected);
});
