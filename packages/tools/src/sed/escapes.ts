/** The escapes that sed turns into characters before it looks at a pattern, a replacement or a text. */
import { ToolError } from "../../../process/src/errors.ts";
import type { Charset } from "../../../process/src/line-reader.ts";

const CONTROLS: Record<string, string> = { a: "\x07", f: "\f", n: "\n", "\n": "\n", r: "\r", t: "\t", v: "\v" };
const BASES: Record<string, number> = { d: 10, o: 8, x: 16 };
const ESCAPE = /\\(d\d{0,3}|o[0-7]{0,3}|x[\da-fA-F]{0,2}|c\\.?|c.|.)/gs;
const STRAY_PAIR = /[\udc80-\udcff]{2}/u;

/** Bytes that were not UTF-8 apart may be a character together. */
export const rejoin = (text: string, charset: Charset): string =>
  STRAY_PAIR.test(text) ? charset.decode(charset.encode(text)) : text;

/** In a text, any other escape loses its backslash. Elsewhere it stays, for the next reader. */
export function expandEscapes(source: string, kind: "pattern" | "replacement" | "text", charset: Charset): string {
  const expanded = source.replace(ESCAPE, (all, body: string) => {
    const letter = body.charAt(0);
    const rest = body.slice(1);
    const base = BASES[letter];
    if (base) {
      const char = rest ? charset.decode(Uint8Array.of(Number.parseInt(rest, base))) : letter;
      return kind === "replacement" && (char === "&" || char === "\\") ? `\\${char}` : char;
    }
    if (letter !== "c") return CONTROLS[letter] ?? (kind === "text" ? body : all);
    if (rest === "") return kind === "text" ? "" : "\\";
    if (rest.startsWith("\\") && rest !== "\\\\") throw new ToolError("recursive escaping after \\c not allowed");
    const [first = 0, ...others] = charset.encode(/[a-z]/.test(rest) ? rest.toUpperCase() : rest.charAt(0));
    return charset.decode(Uint8Array.of(first ^ 0x40, ...others));
  });
  return rejoin(expanded, charset);
}
