/** The tests of `find`: all that asks about a file and changes nothing. */

import { isDirectory, isFile, isSymlink, PERMISSION_BITS } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { compareInstants, isSameFile, type TimeKind, timeOf } from "../../../process/src/files/file-info.ts";
import { isByteLocale } from "../../../process/src/locale.ts";
import { parseMode } from "../../../process/src/modes.ts";
import { toByteString } from "../../../process/src/printf/operands.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { quoteWord } from "../../../process/src/quoting.ts";
import { instantOf, parseDate, zoneOf } from "../../../process/src/time/index.ts";
import { Glob } from "../../../regex/src/glob.ts";
import { Regex, RegexError, type RegexOptions, type RegexSyntax } from "../../../regex/src/index.ts";
import { isDevice, isStoredFile, OWNER } from "../files/attributes.ts";
import { asStrayBytes } from "../files/quoting-styles.ts";
import { type Command, NEWER, type Primary } from "./syntax.ts";
import { type Test, typeOf, type Visit } from "./visit.ts";

const NOT_ASCII = /[^\0-\x7f]/;
const MINUTE = 60;
const DAY = 86_400;
const SIZE_UNITS: Record<string, number> = { b: 512, c: 1, w: 2, k: 1024, M: 1024 ** 2, G: 1024 ** 3 };
const KINDS: Record<string, TimeKind> = { a: "atime", c: "ctime", m: "mtime" };
const SYNTAXES: Record<string, RegexSyntax> = {
  "findutils-default": "emacs",
  emacs: "emacs",
  ed: "basic",
  sed: "basic",
  "posix-basic": "basic",
  "posix-extended": "extended",
  grep: "grep",
  egrep: "egrep",
  "posix-egrep": "egrep",
};
const REFUSED_SYNTAXES = ["awk", "gnu-awk", "posix-awk", "posix-minimal-basic"];

export function syntaxOf(type: string): RegexSyntax {
  if (REFUSED_SYNTAXES.includes(type)) throw new Refusal(`this shell does not have -regextype ${type}`);
  const syntax = Object.hasOwn(SYNTAXES, type) && SYNTAXES[type];
  if (!syntax) throw new ToolError(`Unknown regular expression type ${quoteWord(type)}`);
  return syntax;
}

export function compileRegex(pattern: string, options: RegexOptions): Regex {
  // In Emacs's syntax a dot matches no newline.
  const dots =
    options.syntax === "emacs" &&
    pattern.replace(/\\.|\[\^?\]?[^\]]*\]?|\./gs, (part) => (part === "." ? "[^\n]" : part));
  try {
    return new Regex(dots || pattern, { ...options, whole: "text" });
  } catch (error) {
    if (!(error instanceof RegexError)) throw error;
    throw new ToolError(`failed to compile regular expression '${pattern}': ${error.message}`);
  }
}

const invalidValue = ({ name, values }: Primary): ToolError =>
  new ToolError(`invalid argument \`${values[0]}' to \`${name}'`);

/** `N`, `+N` or `-N`. */
function comparison(primary: Primary, text = primary.values[0] ?? ""): (value: number) => boolean {
  const [, sign, digits] = /^([-+]?)\s*\+?(\d+)$/.exec(text) ?? [];
  const limit = Number(digits);
  if (!(limit < 2 ** 64)) throw invalidValue(primary);
  return sign === "+" ? (value) => value > limit : sign === "-" ? (value) => value < limit : (value) => value === limit;
}

function typeLetters({ name, values: [list = ""] }: Primary): string[] {
  const letters = list.split(",");
  if (letters.some((letter) => !/^[bcdflps]$/.test(letter)))
    throw new ToolError(`Unknown argument to ${name}: ${list}`);
  if (new Set(letters).size < letters.length)
    throw new ToolError(`Duplicate file type in the argument list to ${name}.`);
  return letters;
}

/** Makes each test in the order that they are written, since some options count only for what follows them. */
export class Tests {
  syntax: RegexSyntax = "emacs";
  /** One millisecond on, since what was written a moment ago is in the past. */
  private dayStart = (Date.now() + 1) / 1000 - DAY;

  constructor(
    private readonly call: Call,
    private readonly command: Command,
    /** Awaited before a look at any file but the one at hand. */
    private readonly settle: () => Promise<void>,
  ) {}

  startDaysAtMidnight(): void {
    const zone = zoneOf(this.call.process.env.get("TZ"));
    const now = Math.floor(Date.now() / 1000);
    this.dayStart = now - ((now + zone.offset(now)) % DAY);
  }

  async make(primary: Primary): Promise<Test> {
    const { call } = this;
    const {
      name,
      values: [value = ""],
    } = primary;
    const [, kind = "", unit] = /^-([acm])(time|min)$/.exec(name) ?? [];
    if (unit) return this.age(primary, KINDS[kind] ?? "mtime", unit === "min" ? MINUTE : DAY);
    const [, own = "m", other = "m"] = NEWER.exec(name) ?? /^-([ac])newer$/.exec(name) ?? [];
    if (name.includes("newer")) return this.newer(KINDS[own] ?? "mtime", KINDS[other], value);
    switch (name) {
      case "-true":
        return () => true;
      case "-false":
      case "-nouser":
      case "-nogroup":
        return () => false;
      case "-name":
      case "-iname":
        return this.glob(primary, (visit) => visit.name);
      case "-lname":
      case "-ilname":
        return this.glob(primary, ({ info }) => info.target);
      case "-regex":
      case "-iregex":
        return this.regex(value, name === "-iregex");
      case "-type": {
        const letters = typeLetters(primary);
        return ({ info }) => letters.includes(typeOf(info));
      }
      case "-xtype":
        return this.otherType(typeLetters(primary));
      case "-size": {
        const bytes = SIZE_UNITS[value.slice(-1)];
        const fits = comparison(primary, bytes ? value.slice(0, -1) : value);
        return ({ info }) => fits(Math.ceil(info.size / (bytes ?? 512)));
      }
      case "-links":
      case "-inum":
      case "-uid":
      case "-gid": {
        const fits = comparison(primary);
        return ({ info }) => fits(name === "-links" ? info.nlink : name === "-inum" ? info.ino : OWNER.id);
      }
      case "-user":
      case "-group":
        if (!/^(\d+|root|user)$/.test(value))
          throw new ToolError(`${quoteWord(value)} is not the name of a known ${name.slice(1)}`);
        return () => value === OWNER.name || Number(value) === OWNER.id;
      case "-perm":
        return this.permissions(value);
      case "-empty":
        return ({ info, path }) => (isDirectory(info) ? this.isEmpty(path) : isFile(info) && info.size === 0);
      case "-samefile": {
        const model = await this.reference(value);
        return ({ info }) => isSameFile(info, model);
      }
      case "-readable":
      case "-writable":
      case "-executable":
        return async (visit) => {
          const info = await this.behind(visit);
          if (info instanceof FileError) return false;
          if (name === "-executable") return isDirectory(info) || (info.mode & 0o111) !== 0;
          return name === "-readable" || isDevice(info) || isStoredFile(info);
        };
      default:
        if (value.endsWith("/") && !this.command.starts.some(this.matcher(primary))) {
          call.warn(`warning: ${name} ${value} will not match anything because it ends with /.`);
          return () => false;
        }
        return this.glob(primary, (visit) => visit.shown);
    }
  }

  /** What a symlink leads to. */
  async behind({ info, path }: Visit): Promise<FileInfo | FileError> {
    if (!isSymlink(info)) return info;
    await this.settle();
    return orFailure(this.call.files.stat(path));
  }

  private async isEmpty(path: string): Promise<boolean> {
    await this.settle();
    return (await this.call.files.list(path)).length === 0;
  }

  private otherType(letters: string[]): Test {
    const { call, command } = this;
    return async (visit) => {
      const wasFollowed = command.links === "-L" || (command.links === "-H" && visit.depth === 0);
      const info = wasFollowed ? await call.files.stat(visit.path, false) : await this.behind(visit);
      if (info instanceof FileError && info.code === "ELOOP") {
        call.fail(`${quoteWord(visit.shown)}: ${info.reason}`);
        return false;
      }
      return letters.includes(typeOf(info instanceof FileError ? visit.info : info));
    };
  }

  private glob(primary: Primary, textOf: (visit: Visit) => string | undefined): Test {
    const matches = this.matcher(primary);
    return (visit) => {
      const text = textOf(visit);
      return text !== undefined && matches(text);
    };
  }

  /** The C library tries a name's characters, and then its bytes. So both `?` and `??` match `é`. */
  private matcher({ name, values: [pattern = ""] }: Primary): (text: string) => boolean {
    const { machine, process } = this.call;
    const options = { ignoreCase: name.startsWith("-i") };
    const byBytes = new Glob(asStrayBytes(pattern), options);
    const byCharacters = isByteLocale(process.env) ? undefined : new Glob(pattern, options);
    return (text) => {
      machine.pace.due(text.length);
      if (byCharacters?.test(text)) return true;
      return (!byCharacters || NOT_ASCII.test(text)) && byBytes.test(asStrayBytes(text));
    };
  }

  private regex(pattern: string, ignoreCase: boolean): Test {
    const { machine, process } = this.call;
    const bytes = isByteLocale(process.env);
    const convert = bytes ? toByteString : String;
    const regex = compileRegex(convert(pattern), {
      syntax: this.syntax,
      ignoreCase,
      bytes,
      pace: machine.pace,
    });
    return ({ shown }) => regex.test(convert(shown));
  }

  private permissions(value: string): Test {
    const kind = /^[-/]/.test(value) ? value.charAt(0) : "";
    const change = /^\+[0-7]/.test(value) ? undefined : parseMode(value.slice(kind.length));
    if (!change) throw new ToolError(`invalid mode ${quoteWord(value)}`);
    const [ofFile, ofDirectory] = [change(0, false, 0), change(0, true, 0)];
    if (kind === "/" && ofFile === 0 && ofDirectory === 0) {
      this.call.warn(`warning: the mode ${value} is the same as /000, which matches all files`);
    }
    return ({ info }) => {
      const bits = isDirectory(info) ? ofDirectory : ofFile;
      if (kind === "/") return bits === 0 || (info.mode & bits) !== 0;
      return (info.mode & (kind === "-" ? bits : PERMISSION_BITS)) === bits;
    };
  }

  private age(primary: Primary, kind: TimeKind, unit: number): Test {
    const [, sign, amount] = /^([-+]?)(\d+\.?\d*|\.\d+)$/.exec(primary.values[0] ?? "") ?? [];
    if (amount === undefined) throw invalidValue(primary);
    const origin = this.dayStart + (unit === MINUTE ? DAY : sign === "-" ? DAY - 1 : 0);
    const limit = origin - Number(amount) * unit;
    return ({ info }) => {
      const later = info[`${kind}Ms`] / 1000 - limit;
      return sign === "+" ? later < 0 : later > 0 && (sign === "-" || later <= unit);
    };
  }

  /** Without `of`, the value is a date. */
  private async newer(kind: TimeKind, of: TimeKind | undefined, value: string): Promise<Test> {
    const { env } = this.call.process;
    const limit = of
      ? timeOf(await this.reference(value), of)
      : parseDate(value, instantOf(Date.now()), zoneOf(env.get("TZ")));
    if (!limit) throw new ToolError(`I cannot figure out how to interpret ${quoteWord(value)} as a date or time`);
    return ({ info }) => compareInstants(timeOf(info, kind), limit) > 0;
  }

  private async reference(name: string): Promise<FileInfo> {
    const found = await orFailure(statFollowing(this.call, this.call.path(name), this.command.links !== "-P"));
    if (found instanceof FileError) throw new ToolError(`${quoteWord(name)}: ${found.reason}`);
    return found;
  }
}

/** A symlink that leads nowhere stands for itself. */
export async function statFollowing({ files, process }: Call, path: string, follow: boolean): Promise<FileInfo> {
  const found = await orFailure(files.stat(path, follow, process.descriptors));
  if (!(found instanceof FileError)) return found;
  if (!follow || found.code === "ELOOP") throw found;
  return files.stat(path, false);
}
