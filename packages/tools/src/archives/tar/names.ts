/** The names on tar's command line, each with the options that stood before it. */

import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { quoteWord } from "../../../../process/src/quoting.ts";
import { Glob } from "../../../../regex/src/glob.ts";
import { fatally } from "./errors.ts";

const VERSION_CONTROL = `CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes .gitmodules .arch-ids {arch}
  =RELEASE-ID =meta-update =update .bzr .bzrignore .bzrtags .hg .hgignore .hgtags _darcs`.split(/\s+/);
const ESCAPES: Record<string, string> = {
  a: "\x07",
  b: "\b",
  f: "\f",
  n: "\n",
  r: "\r",
  t: "\t",
  v: "\v",
  "?": "\x7f",
};

/** Each is turned on by its name, and off by `no-` and its name. */
const SWITCHES = [
  "wildcards",
  "anchored",
  "ignore-case",
  "wildcards-match-slash",
  "recursion",
  "null",
  "unquote",
  "verbatim-files-from",
] as const;
type Switches = Partial<Record<(typeof SWITCHES)[number], boolean>>;

export class Pattern {
  private readonly glob: Glob | undefined;
  private readonly literal: string;

  constructor(
    text: string,
    private readonly switches: Switches,
  ) {
    const wild = switches.wildcards && /[*?[\\]/.test(text);
    this.literal = this.folded(text.replace(/(?<=[^/])\/+$/, (slashes) => (switches.anchored ? "" : slashes)));
    const options = {
      leadingDirectory: switches.recursion !== false,
      pathname: switches["wildcards-match-slash"] === false,
      ignoreCase: switches["ignore-case"],
    };
    this.glob = wild ? new Glob(this.literal, options) : undefined;
  }

  /** `name` has no slash at its end. */
  matches(name: string): boolean {
    for (let rest = this.folded(name); ; rest = rest.slice(rest.indexOf("/") + 1)) {
      const below = this.switches.recursion !== false && rest.startsWith(`${this.literal}/`);
      if (this.glob ? this.glob.test(rest) : rest === this.literal || below) return true;
      if (this.switches.anchored || !rest.includes("/")) return false;
    }
  }

  private folded(text: string): string {
    return this.switches["ignore-case"] ? text.toLowerCase() : text;
  }
}

export interface Name {
  text: string;
  /** The values of the -C options before it. */
  directories: string[];
  switches: Switches;
  /** How many of the exclusions came before it. */
  exclusions: number;
}

export interface Names {
  names: Name[];
  exclusions: Pattern[];
  /** The values of all -C options. */
  directories: string[];
  /** The options after the last name, which apply to none. */
  idle: string[];
}

const unquoted = (text: string): string =>
  text.replace(/\\([0-7]{1,3}|[\\abfnrtv?])/g, (_, code: string) => {
    if (!/\d/.test(code)) return ESCAPES[code] ?? code;
    const byte = Number.parseInt(code, 8) & 0xff;
    return String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte);
  });

export async function readNames(call: Call): Promise<Names> {
  const found: Names = { names: [], exclusions: [], directories: [], idle: [] };
  let switches: Switches = {};
  const add = (text: string, verbatim = false): void => {
    const { directories, exclusions } = found;
    const plain = verbatim || switches.unquote === false ? text : unquoted(text);
    found.names.push({ text: plain, directories, switches, exclusions: exclusions.length });
    found.idle = [];
  };
  const exclude = (text: string): void =>
    void found.exclusions.push(new Pattern(text, { wildcards: true, ...switches }));
  const linesOf = async (name: string, separator: string): Promise<string[]> =>
    (await fatally(`${name}: Cannot stat`, () => call.readText(name))).split(separator).filter(Boolean);

  for (const [key, value] of call.args.given) {
    const toggled = SWITCHES.find((name) => key === name || key === `no-${name}`);
    if (toggled) switches = { ...switches, [toggled]: key === toggled };
    if (toggled || ["C", "X", "exclude", "exclude-vcs"].includes(key)) {
      found.idle.push(`${key.length > 1 ? "--" : "-"}${key}${value === undefined ? "" : ` ${quoteWord(value)}`}`);
    }
    if (key === "exclude-vcs") for (const name of VERSION_CONTROL) exclude(name);
    if (value === undefined) continue;
    if (key === "add-file") add(value);
    else if (key === "C") found.directories = [...found.directories, value];
    else if (key === "exclude") exclude(value);
    else if (key === "X") for (const line of await linesOf(value, "\n")) exclude(line.trimEnd());
    else if (key === "T") {
      const verbatim = switches.null || switches["verbatim-files-from"];
      for (const line of await linesOf(value, switches.null ? "\0" : "\n")) {
        if ((!verbatim && /^\s*-/.test(line)) || line.includes("\0")) {
          throw new Refusal(`${value} holds an option or a null byte, and this shell reads only names from it`);
        }
        add(line, verbatim);
        if (call.due(100)) await call.rest();
      }
    }
  }
  return found;
}
