/** Writes TOML as yq does. Where yq would move an entry into another table, or drop it, this refuses. */
import { ToolError } from "../../../../process/src/errors.ts";
import { lacks, type Node } from "../node.ts";

const ESCAPES: Record<string, string> = { "\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r", '"': '"', "\\": "\\" };

function quoted(text: string): string {
  const escaped = text.replace(/["\\]|[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/gu, (character) => {
    if (!ESCAPES[character]) throw lacks("a way to write invisible characters in TOML");
    return `\\${ESCAPES[character]}`;
  });
  return `"${escaped}"`;
}

const keyOf = (name: string): string => (/^[\w-]*$/.test(name) ? name : quoted(name));
const isTable = (node: Node): boolean => node.kind === "map" && !node.isInline && node.style !== "flow";
const isTableList = ({ kind, content }: Node): boolean =>
  kind === "seq" && content.length > 0 && content.every((item) => item.kind === "map");
const isValue = (node: Node): boolean => !isTable(node) && !isTableList(node);
const asComment = (line: string): string => (line.trim().startsWith("#") ? line.trim() : `# ${line.trim()}`);

function inline(node: Node): string {
  if (node.kind === "seq") return `[${node.content.map(inline).join(", ")}]`;
  if (node.kind === "map")
    return `{ ${node.entries.map(([key, value]) => `${keyOf(key.value)} = ${inline(value)}`).join(", ")} }`;
  return node.tag === "!!str" ? quoted(node.value) : node.isNull ? '""' : node.value;
}

class Writer {
  text = "";
  /** Whether the next table's header gets a blank line before it. */
  private needsGap = false;
  /** The table that a value would land in now. */
  private current: Node;

  constructor(
    private readonly root: Node,
    /** The comments of other formats are not always held as yq holds them. */
    private readonly fromToml: boolean,
  ) {
    this.current = root;
    this.text = this.comment(root.head);
    for (const [key, value] of root.entries) this.entry(root, [], key.value, value);
  }

  private comment(text: string, margin = ""): string {
    if (text && !this.fromToml) throw lacks("a way to carry comments over to TOML");
    return text ? `${text.replace(/^.*$/gm, (line) => margin + asComment(line))}\n` : "";
  }

  private entry(parent: Node, above: string[], name: string, node: Node): void {
    const path = [...above, keyOf(name)];
    if (isTable(node)) this.table(path, node);
    else if (isTableList(node)) {
      for (const item of node.content) {
        this.text += `[[${path.join(".")}]]\n`;
        this.body(path, item);
      }
    } else if (parent !== this.current) throw lacks(`a way to write ${path.join(".")} after a table in TOML`);
    else if (node.kind === "seq" && node.content.length === 0 && parent !== this.root)
      throw lacks(`a way to write the empty array ${path.join(".")}, which yq would drop`);
    else this.value(keyOf(name), node);
  }

  private value(key: string, node: Node): void {
    if (node.kind === "map") {
      this.text += `${key} = ${inline(node)}\n`;
      return;
    }
    this.needsGap = true;
    this.text += `${this.comment(node.head)}${key} = `;
    if (node.content.some(({ head }) => head)) {
      this.text += `[\n${node.content.map((item) => `${this.comment(item.head, "  ")}  ${inline(item)},\n`).join("\n")}]\n`;
    } else this.text += inline(node) + (this.comment(node.line, "  ") || "\n");
  }

  /** A table that holds only tables gets no header. */
  private table(path: string[], node: Node): void {
    if (node.content.length > 0 && !node.values.some(isValue)) {
      for (const [key, value] of node.entries) this.entry(node, path, key.value, value);
      return;
    }
    this.text += `${this.needsGap ? "\n" : ""}${this.comment(node.head)}[${path.join(".")}]\n`;
    this.needsGap = false;
    this.body(path, node);
  }

  private body(path: string[], node: Node): void {
    this.current = node;
    const rank = ([, value]: [Node, Node]): number => (value.kind === "map" ? 2 : Number(isTableList(value)));
    for (const [key, value] of node.entries.sort((a, b) => rank(a) - rank(b))) this.entry(node, path, key.value, value);
  }
}

/** The node has no aliases, and is no scalar. */
export function writeToml(node: Node, fromToml: boolean): string {
  if (node.kind !== "map") throw new ToolError("TOML encoder expects a mapping at the root level");
  return new Writer(node, fromToml).text;
}
