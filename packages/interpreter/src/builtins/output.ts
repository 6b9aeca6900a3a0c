/** `echo` and `printf`. */
import { bashPrintf } from "../../../process/src/printf/bash-printf.ts";
import { expandEscapes, readEscape } from "../../../process/src/printf/escapes.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import { decodeText, fromLatin1 } from "../../../process/src/text.ts";
import { formatTime } from "../expansion/prompts.ts";
import { ShellError } from "../state/errors.ts";
import { assign, placeNamed } from "../state/values.ts";
import { type Builtin, UsageError } from "./builtin.ts";

const NEWLINE = 10;
const UNITS_TO_COMPLAIN = 200;

/** What `echo` prints. `readOne` reads the escape after a backslash, which is where bash's and GNU's differ. */
export function echoed(
  words: string[],
  escapesByDefault: boolean,
  readOne: (bytes: string, at: number) => [bytes: string, length: number],
): string | Uint8Array {
  let count = 0;
  while (words[count]?.startsWith("-") && /^-[neE]+$/.test(words[count] ?? "")) count++;
  const letters = count === 0 ? "" : words.slice(0, count).join("");
  const text = (count === 0 ? words : words.slice(count)).join(" ");
  const ending = letters.includes("n") ? "" : "\n";
  const escapes = letters.lastIndexOf("e") - letters.lastIndexOf("E") || Number(escapesByDefault);
  if (escapes <= 0) return text + ending;
  const source = toByteString(text);
  const { bytes, stopped } = expandEscapes(source, (at) => readOne(source, at));
  return fromLatin1(stopped ? bytes : bytes + ending);
}

const echo: Builtin = {
  usage: "[-neE] [arg ...]",
  run: ({ shell, operands }) =>
    shell.print(echoed(operands, shell.options.has("xpg_echo"), (bytes, at) => readEscape(bytes, at, "echo", shell))),
};

const printf: Builtin = {
  usage: "[-v var] format [arguments]",
  options: "v:",
  async run(call) {
    const { shell } = call;
    const [format, ...words] = call.operands;
    const name = call.value("v");
    const place = name === undefined ? undefined : placeNamed(shell, name);
    if (name !== undefined && !place) throw new ShellError(`\`${name}': not a valid identifier`, "builtin", 2);
    if (format === undefined) throw new UsageError("a format is required");
    const { output, complaints, exitCode } = await bashPrintf(format, words, {
      utf8: shell.utf8,
      formatTime(timeFormat, seconds) {
        const ms = seconds === -1 ? Date.now() : seconds === -2 ? shell.startMs : seconds * 1000;
        const text = formatTime(shell, timeFormat, ms);
        // Bash's buffer for it has 128 bytes.
        return toByteString(text).length < 128 ? text : "";
      },
      due: (units) => shell.due(units),
      rest: () => shell.rest(),
    });
    let sent = 0;
    let seen = 0;
    for (const { message, at } of complaints) {
      // Bash sends its output a line at a time, which shows where both streams go to one file.
      const newline = place ? -1 : output.subarray(seen, at).lastIndexOf(NEWLINE);
      if (newline >= 0) {
        await shell.print(output.subarray(sent, seen + newline + 1));
        sent = seen + newline + 1;
      }
      seen = at;
      await call.fail(message);
      if (shell.due(UNITS_TO_COMPLAIN)) await shell.rest();
    }
    if (place) assign(shell, place, decodeText(output).split("\0", 1)[0] ?? "");
    else await shell.print(output.subarray(sent));
    return exitCode;
  },
};

export const OUTPUT: Record<string, Builtin> = { echo, printf };
