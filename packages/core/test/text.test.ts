import fc from "fast-check";
import { expect, test } from "vitest";
import { formatOf, readText, SAMPLE_BYTES, unencodable, withFormat, writeText } from "../src/text.ts";

const bytes = (text) => Buffer.from(text, "latin1");
const utf16 = (text) => Buffer.from(text, "utf16le");

test.each([
  ["UTF-8", Buffer.from("café"), "café", "utf-8", false],
  ["UTF-8 with a BOM", Buffer.from("\ufeffcafé"), "café", "utf-8", true],
  ["UTF-16LE", utf16("\ufeff中文"), "中文", "utf-16le", true],
  ["UTF-16BE", utf16("\ufeffcafé").swap16(), "café", "utf-16be", true],
  ["UTF-16 with no BOM", utf16("café\r\n"), "café\r\n", "utf-16le", false],
  ["Windows-1252", bytes("\x93caf\xe9\x94 \x80"), "“café” €", "windows-1252", false],
  ["Windows-1252 that ends as a cut UTF-8 letter would", bytes("caf\xe9"), "café", "windows-1252", false],
  ["UTF-8 with a stray byte", bytes("\xc3\xa9\xff"), "é\udcff", "utf-8", false],
  ["fields that control characters divide", bytes("a\x01b\x01c\x01d"), "a\x01b\x01c\x01d", "utf-8", false],
  ["nothing", bytes(""), "", "utf-8", false],
])("%s is read as text", (_, given, text, encoding, bom) => {
  expect(readText(given)).toEqual({ text, format: { encoding, bom } });
});

test.each(["\x89PNG\r\n\x1a\n\0\0\0\r", "\xff\xfe\0\0a\0\0\0", "\x01\x02\x03\xff\x04"])("%j is binary", (given) => {
  expect(formatOf(bytes(given))).toBeUndefined();
});

const file = fc
  .tuple(
    fc.constantFrom("", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"),
    fc.array(
      fc.constantFrom("a", "a\0", "\r\n", "\xc3\xa9", "\xf0\x9f\x92\x80", "\xef\xbf\xbd", "\xd8", "\xdc", "\x81"),
    ),
  )
  .map(([mark, parts]) => bytes(mark + parts.join("")));

test("whatever is read as text is written back as the same bytes, damaged or not", () => {
  const property = fc.property(file, (given) => {
    const read = readText(given);
    fc.pre(read !== undefined);
    expect(Buffer.from(writeText(read.text, read.format))).toEqual(given);
  });
  fc.assert(property, { seed: 18, numRuns: 1000 });
});

test("a file that comes in pieces has the format that it has whole", async () => {
  const late = Buffer.concat([Buffer.alloc(SAMPLE_BYTES - 1, "a"), Buffer.from("é and more")]);
  for (const given of [...fc.sample(file, { seed: 18, numRuns: 100 }), late]) {
    const pieces = [];
    for await (const piece of withFormat([given.subarray(0, 1), given.subarray(1)])) pieces.push(piece);
    const format = formatOf(given);
    expect(pieces[0]?.[1]).toEqual(format);
    if (format)
      expect(Buffer.concat([writeText("", format), ...pieces.map(([piece]) => piece)]).equals(given)).toBe(true);
  }
  expect(formatOf(late).encoding).toBe("utf-8");
});

test("a character that Windows-1252 lacks is named", () => {
  expect(["é€\x81", "a😀中", "\x80"].map((text) => unencodable(text, "windows-1252"))).toEqual([
    undefined,
    "😀",
    "\x80",
  ]);
});
