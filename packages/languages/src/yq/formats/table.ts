/** CSV and TSV. */
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { Node, nothing, string, tagOfPlain, unread } from "../node.ts";

const UNITS_PER_FIELD = 50;
/** What YAML might read as more than plain text. */
const MAYBE_YAML = /^[\s[\]{}&*!|>'"%@`#]|^[-?](\s|$)|:(\s|$)|\s#|\s$|\n/;

export function writeTable(node: Node, separator: string): string {
  if (node.kind === "scalar") return `${node.value}\n`;
  const [first] = node.content;
  if (node.kind !== "seq") throw new ToolError(`csv encoding only works for arrays, got: ${node.tag}`);
  if (!first) return "";
  if (node.content.some(({ kind }) => kind !== first.kind)) throw new ToolError("csv encoding needs items of one kind");
  const titles = first.entries.map(([key]) => key);
  const cellsOf = (row: Node) =>
    titles.map(({ value }) => row.entries.find(([key]) => key.value === value)?.[1] ?? nothing(""));
  const rows =
    first.kind === "scalar"
      ? [node.content]
      : first.kind === "seq"
        ? node.content.map(({ content }) => content)
        : [titles, ...node.content.map(cellsOf)];
  const cell = ({ kind, value }: Node): string => {
    if (kind !== "scalar") throw new ToolError("csv encoding only works for arrays of scalars");
    return value.includes(separator) || /["\r\n]|^\s|^\\\.$/.test(value) ? `"${value.replaceAll('"', '""')}"` : value;
  };
  return rows.map((row) => `${row.map(cell).join(separator)}\n`).join("");
}

export async function* readTable(text: string, separator: string, call: Call): AsyncGenerator<Node, void> {
  const field = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^"\n${separator}]*))(${separator}|\n+|$)`, "y");
  const table = new Node("seq", "!!seq");
  let titles: string[] | undefined;
  let row: string[] = [];
  while (field.lastIndex < text.length || row.length > 0) {
    const [whole, quoted, plain = "", end] = field.exec(text) ?? [];
    if (whole === undefined) throw new ToolError("csv: a quote is out of place");
    if (call.due(UNITS_PER_FIELD + whole.length)) await call.rest();
    row.push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === separator) continue;
    if (titles && row.length !== titles.length) throw new ToolError("csv: wrong number of fields");
    const cells = titles?.flatMap((title, i) => {
      const value = row[i] ?? "";
      // yq reads each field as YAML.
      if (MAYBE_YAML.test(value)) return [string(title), unread(`a reader for the field ${JSON.stringify(value)}`)];
      return [string(title), new Node("scalar", tagOfPlain(value), value)];
    });
    if (cells) table.append(new Node("map", "!!map").adopt(cells));
    titles ??= row;
    row = [];
  }
  if (titles) yield table;
}
