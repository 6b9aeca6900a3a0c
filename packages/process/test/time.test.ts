import { expect, test } from "vitest";
import { Refusal } from "../src/errors.ts";
import { instantOf, parseDate, parseStamp, strftime, UTC, zoneOf } from "../src/time/index.ts";

/** A Wednesday. Dates that don't count from now are compared with GNU's in the tests of `date`. */
const NOW = instantOf(Date.parse("2024-01-31T15:04:05.678Z"));

function read(text: string, tz = "UTC"): string | undefined {
  const time = parseDate(text, NOW, zoneOf(tz));
  return time && strftime("%F %T.%3N %Z", time, zoneOf(tz));
}

test.each([
  ["now", "2024-01-31 15:04:05.678 UTC"],
  ["", "2024-01-31 00:00:00.000 UTC"],
  ["yesterday 9am", "2024-01-30 09:00:00.000 UTC"],
  ["+1 month", "2024-03-02 15:04:05.678 UTC"],
  ["wednesday", "2024-01-31 00:00:00.000 UTC"],
  ["next wednesday", "2024-02-07 00:00:00.000 UTC"],
  ["last friday", "2024-01-26 00:00:00.000 UTC"],
  ["1 March +1 day", "0001-03-02 00:00:00.000 UTC"],
  ["half an hour ago", undefined],
])("'%s' counts from now", (text, expected) => {
  expect(read(text)).toBe(expected);
});

test("months that count from now keep today's offset, as in GNU's date", () => {
  expect(read("6 months", "America/New_York")).toBe("2024-07-31 11:04:05.678 EDT");
});

test("a time that a zone skips is invalid, and one that it repeats is refused", () => {
  expect(read("2024-03-10 02:30", "America/New_York")).toBeUndefined();
  expect(() => read("2024-11-03 01:30", "America/New_York")).toThrow(Refusal);
});

test.each(["Mars/Olympus", "Asia/TOKYO", "/etc/localtime"])("the zone %s is refused, and not taken for UTC", (tz) => {
  expect(() => zoneOf(tz)).toThrow(Refusal);
});

test("a stamp for touch -t may leave out its century or its year", () => {
  const stamps = ["199902030405.06", "6902030405", "02030405", "02300405"].map((text) => parseStamp(text, NOW, UTC));
  expect(stamps.map((time) => time && strftime("%F %T", time, UTC))).toEqual([
    "1999-02-03 04:05:06",
    "1969-02-03 04:05:00",
    "2024-02-03 04:05:00",
    undefined,
  ]);
});

test("the C library's strftime leaves alone what only coreutils knows", () => {
  expect(strftime("%N %q %:z %z", NOW, UTC, "libc")).toBe("%N %q %:z +0000");
});
