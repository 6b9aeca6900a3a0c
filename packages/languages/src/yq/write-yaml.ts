/** Writes YAML as yq does, or with `keepLayout`, as it was written wherever that is known. */
import { Refusal } from "../../../process/src/errors.ts";
import { MAX_DEPTH, type Node, signatureOf, tagOfPlain, tooMuch } from "./node.ts";

export interface YamlSettings {
  indent: number;
  /** Whether a sequence's `- ` counts as part of its indent. */
  compact: boolean;
  keepLayout: boolean;
}

const SPECIAL = /[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
const ESCAPED = /["\\]|[^\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/gu;
const ESCAPES: Record<number, string> = {
  0: "0",
  7: "a",
  8: "b",
  9: "t",
  10: "n",
  11: "v",
  12: "f",
  13: "r",
  27: "e",
  34: '"',
  92: "\\",
  133: "N",
  8232: "L",
  8233: "P",
};
const NOT_PLAIN = /^(---|\.\.\.|[#,[\]{}&*!|>'"%@` ]|[-?:]([ \t]|$))|:([ \t]|$)|[ \t]#| $|[\n\t]/;
const NOT_PLAIN_IN_FLOW = /[,?[\]{}:]/;
const LONGEST_KEY = 128;

function doubleQuoted(value: string): string {
  const escaped = value.replace(ESCAPED, (character) => {
    const point = character.codePointAt(0) ?? 0;
    const [letter, digits] = point < 0x100 ? ["x", 2] : point < 0x10000 ? ["u", 4] : ["U", 8];
    return `\\${ESCAPES[point] ?? letter + point.toString(16).toUpperCase().padStart(digits, "0")}`;
  });
  return `"${escaped}"`;
}

const isBlock = (node: Node): boolean => node.content.length > 0 && node.style !== "flow";
const spaces = (count: number): string => " ".repeat(Math.max(0, count));
const asComment = (line: string): string => (line === "" || line.startsWith("#") ? line : `# ${line}`);

class Writer {
  readonly lines: string[] = [];
  /** The column of the comment below an entry, if that was the last thing written. */
  private footColumn = -1;

  constructor(private readonly settings: YamlSettings) {}

  document(root: Node): void {
    this.comments(root.head, undefined, 0);
    if (isBlock(root)) {
      if (this.properties(root)) this.lines.push(this.properties(root));
      this.block(root, 0, "", 0);
    } else this.lines.push(this.inline(root, -1, root.line));
    this.comments(root.foot, root.layout?.after, 0, false);
  }

  private comments(text: string, written: string[] | undefined, column: number, separate = true): void {
    if (this.settings.keepLayout && written) for (const line of written) this.lines.push(line);
    else if (text) {
      if (separate) this.separate(column);
      for (const line of text.split("\n")) this.lines.push(line && spaces(column) + asComment(line));
    }
  }

  private separate(column: number): void {
    if (this.footColumn === column && !this.settings.keepLayout) this.lines.push("");
    this.footColumn = -1;
  }

  private properties(node: Node): string {
    const implied =
      node.kind === "scalar"
        ? node.tag === "!!str" || node.tag === tagOfPlain(node.value)
        : node.tag === `!!${node.kind}`;
    const showsTag = node.tag && (node.tagged || !implied || (node.tag === "!!merge" && !this.settings.keepLayout));
    return [node.anchor && `&${node.anchor}`, showsTag && node.tag].filter(Boolean).join(" ");
  }

  private deeper(column: number): number {
    const { indent } = this.settings;
    return indent * (Math.floor(Math.max(0, column) / indent) + 1);
  }

  /** `dashes` starts the first line, where the block is an item of a sequence. */
  private block(node: Node, column: number, dashes: string, depth: number): void {
    if (depth > MAX_DEPTH) throw tooMuch();
    if (node.flaw) throw new Refusal(node.flaw);
    const entries: [Node, Node][] = node.kind === "map" ? node.entries : node.content.map((item) => [item, item]);
    for (const [i, [owner, value]] of entries.entries()) {
      let start = i === 0 && dashes ? dashes : spaces(column);
      if (i === 0 && dashes && owner.head) {
        const at = this.lines.length;
        this.comments(owner.head, undefined, column);
        this.lines[at] = dashes + this.lines[at]?.trimStart();
        start = spaces(column);
      } else if (i > 0 || !dashes) this.comments(owner.head, owner.layout?.before, column);
      this.separate(column);
      if (node.kind === "seq") this.item(value, start, column, depth);
      else this.entry(owner, value, start, column, depth);
      this.comments(owner.foot, owner.layout?.after, column, false);
      if (owner.foot) this.footColumn = column;
    }
  }

  private item(item: Node, start: string, column: number, depth: number): void {
    const isEmpty = item.isNull && item.value === "" && !this.settings.keepLayout;
    if ((item.line && isBlock(item)) || (item.head && isEmpty))
      throw new Refusal("this shell's yq cannot place this comment where yq does");
    const inner = column + ((this.settings.keepLayout && item.key?.value && item.layout?.indent) || 2);
    if (!isBlock(item)) this.lines.push(this.join(`${start}-`, this.inline(item, column, item.line, column + 2)));
    else if (!this.properties(item))
      this.block(item, inner, `${start}-${spaces(inner - column - 1) || " "}`, depth + 1);
    else {
      this.lines.push(`${start}- ${this.properties(item)}`);
      this.block(item, inner, "", depth + 1);
    }
  }

  private entry(key: Node, value: Node, start: string, column: number, depth: number): void {
    if (key.content.length > 0 || key.value.includes("\n") || key.value.length > LONGEST_KEY) {
      throw new Refusal("this shell's yq writes only keys that are one short line");
    }
    if (value.head || value.foot || (value.line && isBlock(value) && !this.settings.keepLayout))
      throw new Refusal("this shell's yq cannot place this comment where yq does");
    const label = `${start}${this.inline(key, column, "")}${key.kind === "alias" ? " " : ""}:`;
    if (!isBlock(value)) {
      const comment = value.line || key.line;
      this.lines.push(this.join(label, this.inline(value, column, comment, undefined, value.line ? value : key)));
      return;
    }
    // The comment of a value that became a block stays on its line. yq would move it to some later value.
    this.lines.push(this.join(label, this.properties(value)) + this.trailing(key.line || value.line, key));
    const { keepLayout, compact, indent } = this.settings;
    const usual = (keepLayout ? column + indent : this.deeper(column)) - (compact && value.kind === "seq" ? 2 : 0);
    const kept = keepLayout ? value.layout?.indent : undefined;
    this.block(value, kept !== undefined && (kept > 0 || value.kind === "seq") ? column + kept : usual, "", depth + 1);
  }

  private join(before: string, after: string): string {
    return after === "" || after.startsWith(" ") ? before + after : `${before} ${after}`;
  }

  private trailing(comment: string, owner: Node): string {
    if (comment.includes("\n"))
      throw new Refusal("this shell's yq does not write a comment of several lines after a value");
    return comment && ((this.settings.keepLayout && owner.layout?.padding) || " ") + asComment(comment);
  }

  /** A scalar, an alias or a flow collection. `column` is its parent's, and `inner` is where further lines start. */
  private inline(node: Node, column: number, comment: string, inner = this.deeper(column), owner = node): string {
    const { text, signature, column: oldColumn } = node.layout ?? {};
    const fits = text !== undefined && (oldColumn === column || !text.includes("\n"));
    const isKept = this.settings.keepLayout && fits && signature === signatureOf(node, true);
    const body = isKept ? text : this.body(node, false, inner, 0);
    const whole = [this.properties(node), body].filter(Boolean).join(" ");
    if (!/^[|>]/.test(body)) return whole + this.trailing(comment, owner);
    return whole.replace(/( *#.*)?(?=\n|$)/, (old) =>
      isKept && old.trim() === comment ? old : this.trailing(comment, owner),
    );
  }

  private body(node: Node, inFlow: boolean, inner: number, depth: number): string {
    if (depth > MAX_DEPTH) throw tooMuch();
    if (node.flaw) throw new Refusal(node.flaw);
    if (inFlow && (node.head || node.line || node.foot))
      throw new Refusal("this shell's yq writes no comments inside brackets");
    if (node.kind === "alias") return `*${node.value}`;
    if (node.kind === "scalar") return this.scalar(node, inFlow, inner);
    const part = (child: Node): string =>
      [this.properties(child), this.body(child, true, inner, depth + 1)].filter(Boolean).join(" ");
    if (node.kind === "seq") return `[${node.content.map(part).join(", ")}]`;
    return `{${node.entries.map(([key, value]) => `${part(key)}: ${part(value)}`).join(", ")}}`;
  }

  private scalar(node: Node, inFlow: boolean, inner: number): string {
    const { value, isKey } = node;
    let { style } = node;
    const isSpecial = SPECIAL.test(value);
    if (style === "" || style === "flow") {
      if (value.includes("\n")) style = "literal";
      else if (node.tag === "!!str" && !node.tagged && tagOfPlain(value) !== "!!str") style = "double";
      else if (isSpecial || NOT_PLAIN.test(value) || (inFlow && NOT_PLAIN_IN_FLOW.test(value))) style = "single";
      else return value === "" && (inFlow || isKey) ? "''" : value;
    }
    if (style === "double" || isSpecial || value.includes(" \n")) return doubleQuoted(value);
    if (style === "single") {
      if (value.includes("\t") || value.includes("\n ")) return doubleQuoted(value);
      return `'${value.replaceAll("'", "''").replace(/\n+/g, `$&\n${spaces(inner)}`)}'`;
    }
    if (inFlow || isKey || value === "" || value.endsWith(" ")) return doubleQuoted(value);
    if (/^[ \n\t]/.test(value))
      throw new Refusal("this shell's yq does not write a block of text that starts with a space");
    const ending = !value.endsWith("\n") ? "-" : value.endsWith("\n\n") ? "+" : "";
    // In a folded block one line break reads as a space, so yq adds another. It does so at the very end too.
    const folded = value
      .split("\n")
      .map((line, i, all) => (/^[^ \t]/.test(line) && i < all.length - 1 ? `${line}\n` : line));
    if (style === "folded" && (ending === "+" || /\n[ \t]/.test(value)))
      throw new Refusal("this shell's yq does not write this folded block");
    const lines = (style === "folded" ? folded.join("\n") : value).replace(/\n$/, "").split("\n");
    return [`${style === "folded" ? ">" : "|"}${ending}`, ...lines.map((line) => line && spaces(inner) + line)].join(
      "\n",
    );
  }
}

export function writeYaml(node: Node, settings: YamlSettings): string {
  const writer = new Writer(settings);
  writer.document(node);
  return `${writer.lines.join("\n")}\n`;
}
