import { PERMISSION_BITS } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { type TimeKind, timeOf } from "../../../process/src/files/file-info.ts";
import { modeText } from "../../../process/src/modes.ts";
import { type Conversion, formatInteger, formatString, pad } from "../../../process/src/printf/conversions.ts";
import { LETTER_ESCAPES } from "../../../process/src/printf/escapes.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { quoteName, quoteWord } from "../../../process/src/quoting.ts";
import { fromLatin1 } from "../../../process/src/text.ts";
import { strftime, zoneOf } from "../../../process/src/time/index.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { choiceOf, operandsOf } from "../text/values.ts";
import { BLOCK_BYTES, deviceNumbers, diskBytes, FULL_TIME, isDevice, OWNER, typeName } from "./attributes.ts";
import { statOperand, step } from "./operands.ts";
import { quotingStyle } from "./quoting-styles.ts";

const TERSE = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n";
const usualFormat = (device: boolean): string =>
  "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n" +
  `Device: %Hd,%Ld\tInode: %-10i  Links: ${device ? "%-5h Device type: %Hr,%Lr" : "%h"}\n` +
  "Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\nAccess: %x\nModify: %y\nChange: %z\n Birth: %w\n";

const DIRECTIVE = /%([-+ #0'I]*)(\d*)(\.\d*)?([HL][dr]|.?)|\\(x[\da-fA-F]{1,2}|[0-7]{1,3}|.?)/gs;
const TIMES: Record<string, TimeKind> = { x: "atime", y: "mtime", z: "ctime" };
const MOUNT_POINTS = ["/", "/workspace", "/tmp"];

export const stat: Tool = {
  usage: "[OPTION]... FILE...",
  options: ["-c, --format=FORMAT", "--cached=MODE", "-L, --dereference", "--printf=FORMAT", "-t, --terse"],
  refused: ["-f, --file-system"],
  prepare(words) {
    // BSD's form, which portable scripts try first. To GNU's stat it is a plain mistake.
    if (words[0]?.startsWith("-f%")) throw new ToolError("invalid option -- '%'");
    return words;
  },
  async run(call) {
    const { args } = call;
    choiceOf(args.value("cached") ?? "default", "--cached", ["default", "never", "always"]);
    const given = args.value("c", "printf")?.concat(args.last("c", "printf") === "c" ? "\n" : "");
    for (const name of operandsOf(call, 1, Infinity)) {
      await step(call);
      const info = await call.attempt(`cannot statx ${quoteName(name)}`, () =>
        name === "-" ? call.descriptor(0).info() : statOperand(call, name, args.has("L")),
      );
      if (!info) continue;
      const format = given ?? (args.has("t") ? TERSE : undefined);
      if (format === undefined) call.print(`  File: ${name}${info.target === undefined ? "" : ` -> ${info.target}`}\n`);
      await print(call, toByteString(format ?? usualFormat(isDevice(info))), name, info);
    }
  },
};

/** `format` holds a byte in each character, since widths count bytes. */
async function print(call: Call, format: string, name: string, info: FileInfo): Promise<void> {
  const hasEscapes = call.args.last("c", "printf") === "printf";
  // Without --printf, a backslash must not hide the character after it.
  const text = hasEscapes ? format : format.replaceAll("\\", "\\\\");
  let done = 0;
  for (const { 0: whole, 1: flags = "", 2: width, 3: dot, 4: letter, 5: escaped, index } of text.matchAll(DIRECTIVE)) {
    call.print(fromLatin1(text.slice(done, index)));
    done = index + whole.length;
    if (letter === undefined) call.print(fromLatin1(unescaped(call, escaped ?? "")));
    else if (letter === "" || letter === "%" || (letter === "\n" && !hasEscapes && done === text.length)) {
      if (flags || width || dot) throw new ToolError(`${quoteWord(whole)}: invalid directive`);
      call.print(letter === "\n" ? "%\n" : "%");
    } else {
      const precision = dot === undefined ? -1 : dot === "." && /[WXYZ]/.test(letter) ? 9 : Number(dot.slice(1));
      call.print(fromLatin1(field(call, { flags, width: Number(width), precision, letter }, name, info)));
    }
    if (call.due(100)) await call.rest();
  }
  call.print(fromLatin1(text.slice(done)));
}

function unescaped(call: Call, escaped: string): string {
  if (/^(x.|[0-7])/.test(escaped)) {
    return String.fromCharCode(
      0xff & (escaped[0] === "x" ? Number.parseInt(escaped.slice(1), 16) : Number.parseInt(escaped, 8)),
    );
  }
  const known = escaped === '"' ? escaped : LETTER_ESCAPES[escaped];
  if (!known)
    call.warn(escaped ? `warning: unrecognized escape '\\${escaped}'` : "warning: backslash at end of format");
  return known ?? (escaped || "\\");
}

function field(call: Call, conversion: Conversion, name: string, info: FileInfo): string {
  const { letter, precision } = conversion;
  const text = (value: string): string => formatString(conversion, toByteString(value));
  const number = (value: number, as = "u"): string => formatInteger({ ...conversion, letter: as }, value);
  const kind = TIMES[letter.toLowerCase()];
  if (kind && letter in TIMES) return text(strftime(FULL_TIME, timeOf(info, kind), zoneOf(call.process.env.get("TZ"))));
  if (kind || letter === "W") {
    const { seconds, nanoseconds } = kind ? timeOf(info, kind) : { seconds: 0, nanoseconds: 0 };
    if (precision > 0 && seconds < 0 && nanoseconds > 0)
      throw new Refusal("this shell prints no fractions of times before 1970");
    const fraction =
      precision > 0
        ? `.${formatString({ ...conversion, flags: "-", width: 0 }, String(nanoseconds).padStart(9, "0"))}`
        : "";
    const digits = fraction && fraction + "0".repeat(Math.min(Math.max(0, precision - 9), 1000));
    const width = conversion.flags.includes("-") ? 0 : Math.max(0, conversion.width - digits.length);
    return pad(conversion, formatInteger({ ...conversion, width, precision: -1, letter: "d" }, seconds) + digits);
  }
  const [major, minor] = isDevice(info) && /[rRtT]/.test(letter) ? deviceNumbers(name) : [0, 0];
  const numbers: Record<string, [value: number, as?: string]> = {
    a: [info.mode & PERMISSION_BITS, "o"],
    b: [diskBytes(info) / 512],
    B: [512],
    d: [info.dev],
    D: [info.dev, "x"],
    Hd: [0],
    Ld: [info.dev],
    f: [info.mode, "x"],
    g: [OWNER.id],
    h: [info.nlink],
    i: [info.ino],
    o: [BLOCK_BYTES],
    r: [major * 256 + minor],
    R: [major * 256 + minor, "x"],
    Hr: [major],
    Lr: [minor],
    s: [info.size, "d"],
    t: [major, "x"],
    T: [minor, "x"],
    u: [OWNER.id],
  };
  const found = numbers[letter];
  if (found) return number(...found);
  if (letter === "C") throw new Refusal("this shell has no security contexts");
  if (letter === "N") {
    const quote = quotingStyle(call, call.process.env.get("QUOTING_STYLE") ?? "shell-escape-always");
    return text(quote(name)) + (info.target === undefined ? "" : ` -> ${text(quote(info.target))}`);
  }
  const texts: Record<string, string> = {
    A: modeText(info.mode),
    F: typeName(info),
    G: OWNER.name,
    m: MOUNT_POINTS[info.dev] ?? "/",
    n: name,
    U: OWNER.name,
    w: "-",
  };
  return letter in texts ? text(texts[letter] ?? "") : "?";
}
