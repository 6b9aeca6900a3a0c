/** Lists of globs as in .gitignore, with ripgrep's `{a,b}`. */
import { ToolError } from "../../../process/src/errors.ts";
import { Regex, RegexError } from "../../../regex/src/index.ts";

const PIECE = /(?<=^|[/{,])\*\*(?:\/|$)|\[[!^]?\]?[^\]]*\]|\\.|./gsu;
const MEANINGS = new Map([
  ["**/", "(?:.*/)?"],
  ["**", ".*"],
  ["*", "[^/]*"],
  ["?", "[^/]"],
  ["{", "(?:"],
  ["}", ")"],
]);

const quoted = (text: string): string => text.replace(/[\\.+*?()|[\]{}^$&~]/g, "\\$&");

export class Glob {
  private readonly source: string;
  /** Text that every match holds, which rules most paths out at once. */
  private readonly needed: string;
  private regex: Regex | undefined;

  constructor(
    private readonly glob: string,
    private readonly ignoreCase = false,
  ) {
    let depth = 0;
    const pieces = (glob.match(PIECE) ?? []).map((piece) => {
      depth += piece === "{" ? 1 : piece === "}" ? -1 : 0;
      if (depth < 0 || piece === "[" || piece === "\\") throw this.malformed();
      if (piece === "," && depth > 0) return "|";
      if (!piece.startsWith("[")) return MEANINGS.get(piece) ?? quoted(piece.replace(/^\\/, ""));
      const negated = /^.[!^]/.test(piece);
      return `[${negated ? "^" : ""}${quoted(piece.slice(negated ? 2 : 1, -1))}]`;
    });
    if (depth > 0) throw this.malformed();
    this.source = `(?s)${pieces.join("")}`;
    const runs = ignoreCase ? [] : glob.replace(/[[{\\].*/s, "").split(/[*?/]/);
    this.needed = runs.reduce((longest, run) => (run.length > longest.length ? run : longest), "");
  }

  matches(path: string): boolean {
    if (!path.includes(this.needed)) return false;
    if (this.needed === this.glob) return path === this.glob;
    try {
      this.regex ??= new Regex(this.source, { syntax: "rust", whole: "text", ignoreCase: this.ignoreCase });
    } catch (error) {
      throw error instanceof RegexError ? this.malformed() : error;
    }
    // A wildcard matches a byte that is not UTF-8 too.
    return this.regex.test(path.replace(/[\udc80-\udcff]/gu, "\ufffd"));
  }

  private malformed(): ToolError {
    return new ToolError(`error parsing glob '${this.glob}'`);
  }
}

interface Rule {
  glob: Glob;
  negated: boolean;
  onlyDirectories: boolean;
  /** Whether it is matched against the whole path, and not only the last name. */
  anchored: boolean;
}

export class GlobList {
  readonly rules: Rule[] = [];

  add(line: string, ignoreCase = false): void {
    const trimmed = line.endsWith("\\ ") ? line : line.trimEnd();
    if (trimmed === "" || trimmed.startsWith("#")) return;
    const [, negation, root, body = "", slash] = /^(!?)(\/?)(.*?)(\/?)$/s.exec(trimmed) ?? [];
    this.rules.push({
      glob: new Glob(body.endsWith("/**") ? `${body}/*` : body, ignoreCase),
      negated: negation === "!",
      onlyDirectories: slash === "/",
      anchored: root === "/" || body.includes("/"),
    });
  }

  /** By the last rule that matches: true for a plain one, and false for one with `!`. */
  judge(path: string, isDirectory: boolean): boolean | undefined {
    const name = path.slice(path.lastIndexOf("/") + 1);
    const rule = this.rules.findLast(
      ({ glob, onlyDirectories, anchored }) =>
        (isDirectory || !onlyDirectories) && glob.matches(anchored ? path : name),
    );
    return rule && !rule.negated;
  }
}
