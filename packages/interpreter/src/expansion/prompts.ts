/** The backslash escapes of `$PS4` and `${name@P}`. */
import { Refusal } from "../../../process/src/errors.ts";
import { splitPath } from "../../../process/src/paths.ts";
import { instantOf, strftime, zoneOf } from "../../../process/src/time/index.ts";
import { BASH_VERSION, HOST_NAME } from "../state/computed.ts";
import type { Shell } from "../state/shell.ts";
import { read } from "../state/values.ts";
import { Parser } from "../syntax/parser.ts";
import { byteAsText } from "../syntax/quoting.ts";
import { PLAIN_DIALECT } from "../syntax/scanner.ts";
import type { Part } from "../syntax/tree.ts";
import { withTildeForHome } from "./tilde.ts";

const FIXED: Record<string, string> = {
  a: "\x07",
  e: "\x1b",
  n: "\n",
  r: "\r",
  "\\": "\\",
  "[": "",
  "]": "",
  $: "\\$",
  h: HOST_NAME,
  H: HOST_NAME,
  l: "tty",
  u: "user",
  v: BASH_VERSION.slice(0, 3),
  V: BASH_VERSION.replace(/\(.*/, ""),
};
const TIMES: Record<string, string> = { d: "%a %b %d", t: "%H:%M:%S", T: "%I:%M:%S", "@": "%I:%M %p", A: "%H:%M" };

export const formatTime = (shell: Shell, format: string, ms = Date.now()): string =>
  strftime(format, instantOf(ms), zoneOf(shell.variables.exported().get("TZ")), "libc");

function liveValue(shell: Shell, code: string): string | undefined {
  const format = code.startsWith("D{") ? code.slice(2, -1) || "%X" : TIMES[code];
  if (format) return formatTime(shell, format);
  if (code === "s") return splitPath(shell.name)[1];
  if (code === "j") return String(shell.jobs.filter(({ number }) => number > 0).length);
  if (code === "#" || code === "!" || (code === "w" && read(shell, "PROMPT_DIRTRIM"))) {
    throw new Refusal(`this shell's prompts do not have \\${code}`);
  }
  const directory = withTildeForHome(shell, read(shell, "PWD") ?? shell.logicalCwd);
  return code === "w" ? directory : code === "W" ? splitPath(directory)[1] || "/" : undefined;
}

/** What is left to expand once the escapes are replaced. */
export function promptParts(shell: Shell, prompt: string): Part[] {
  const text = prompt.replace(/\\([0-7]{3}|D\{[^}]{0,256}\}|.)/gs, (all, code: string) => {
    if (/^\d{3}/.test(code)) return byteAsText(Number.parseInt(code, 8) & 0xff).replace("\0", "");
    return FIXED[code] ?? liveValue(shell, code)?.replace(/[$`\\]/g, "\\$&") ?? all;
  });
  if (!shell.options.has("promptvars")) throw new Refusal("this shell expands prompts only with promptvars");
  return new Parser(text, PLAIN_DIALECT, shell.line).asDocument();
}
