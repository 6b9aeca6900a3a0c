/**
 * Mends the builtins that this build's C library has less of than glibc. jq reports those with an ordinary error, which
 * `try` would turn into a wrong answer, or not at all. Its own definitions are text in its memory, so ours are added
 * to that.
 */
import { Buffer } from "node:buffer";
import type { Instance } from "../wasm/instance.ts";

/** What the definitions below write to stderr, where the host looks for it. */
export const LACKING_FORMAT = /(strf\w{4,9})\/1: unknown system failure/;

const FIRST_DEFINITION = "def halt_error:";
/** The formats that both libraries read alike. They differ on widths, and on where a flag or a modifier may stand. */
const PLAIN_FORMAT = String.raw`\\A([^%]|%([^-_+0-9EO]|[-_0][abdeghjmpuwyABCGHIMSUVWY]|E[cCxXyY]|O[deHImMSuUVwWy]))*+\\z`;

/** A year before 1000 or after 9999 starts with a zero or a sign here, which glibc's does not. Both sort before "1". */
function guarded(name: string): string {
  const failure = `"${name}/1: unknown system failure"`;
  const result = `(try _${name}($f) catch if .==${failure} then stderr else error end)`;
  const isExact = `($f|_match_impl("${PLAIN_FORMAT}";null;true)) and _${name}("%Y")>"1"`;
  return `def _${name}(f):${name}(f);def ${name}($f):${result} as $r|if ${isExact} then $r else ${failure}|stderr end;`;
}

const ADDED = `def gamma:lgamma;${guarded("strftime")}${guarded("strflocaltime")}`;

let mended: { address: number; text: Buffer } | undefined;

/** Comments and indents make the room. */
function mend(memory: Buffer): { address: number; text: Buffer } {
  const address = memory.indexOf(FIRST_DEFINITION);
  const old = memory.toString("latin1", address, memory.indexOf(0, address));
  const text = ADDED + old.replace(/^ *(#.*\n)?/gm, "");
  if (address < 0 || text.length > old.length) throw new Error("jq's builtins are not where they were");
  return { address, text: Buffer.from(text.padEnd(old.length), "latin1") };
}

export function mendBuiltins({ bytes }: Instance): void {
  mended ??= mend(bytes);
  bytes.set(mended.text, mended.address);
}
