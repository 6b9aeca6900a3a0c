/** The values of `--quoting-style`. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { isByteLocale } from "../../../process/src/locale.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import { mapPrintable, quoteAsC, quoteForShell, quoteName, quoteWord } from "../../../process/src/quoting.ts";
import { choiceOf } from "../text/values.ts";

const STYLES = [
  "literal",
  "shell",
  "shell-always",
  "shell-escape",
  "shell-escape-always",
  "c",
  "c-maybe",
  "escape",
  "locale",
  "clocale",
];

/** In the C locale no byte past ASCII is printable, so each is treated as a byte that is not UTF-8. */
export const asStrayBytes = (name: string): string =>
  toByteString(name).replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));

export const inLocale = (call: Call, name: string): string =>
  isByteLocale(call.process.env) ? asStrayBytes(name) : name;

/** As `quoteWord`, but with the C locale's plain quotes where that is in use. */
export const quoteInLocale = (call: Call, word: string): string =>
  isByteLocale(call.process.env)
    ? `'${mapPrintable(asStrayBytes(word), (run) => run.replace(/[\\']/g, "\\$&"))}'`
    : quoteWord(word);

export const escapeName = (name: string): string => mapPrintable(name, (run) => run.replace(/[\\ ]/g, "\\$&"));

export function quotingStyle(call: Call, word: string): (name: string) => string {
  const style = STYLES.includes(word) ? word : choiceOf(word, "--quoting-style", STYLES);
  if (style === "literal") return (name) => name;
  const quoters: Record<string, (name: string) => string> = {
    "shell-escape": quoteForShell,
    "shell-escape-always": quoteName,
    c: quoteAsC,
    escape: escapeName,
  };
  const quote = quoters[style];
  if (!quote) throw new Refusal(`this shell does not have the quoting style ${style}`);
  return (name) => quote(inLocale(call, name));
}
