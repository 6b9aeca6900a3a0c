/** INI as yq has it: every value is a string, and a section's name is one key, dots and all. */
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { byteLength } from "../../../../process/src/text.ts";
import { lacks, MAX_NODES, Node, string, tooMuch } from "../node.ts";

const UNITS_PER_LINE = 150;
/** The section whose entries stand at the top. */
const TOP = "DEFAULT";

type Section = Map<string, string>;

function readValue(written: string): string {
  const [, tripled, ticked] = /^(?:"""(.*)"""|`(.*)`)/s.exec(written) ?? [];
  const plain = (written.split(/[#;]/, 1)[0] ?? "").trim();
  const value = tripled ?? ticked ?? (/^("[^"]*"|'[^']*')$/.test(plain) ? plain.slice(1, -1) : plain);
  if ((tripled ?? ticked) === undefined && /^("""|`)|\\$/.test(written)) throw lacks("INI values of several lines");
  if (value.includes("%(")) throw lacks("INI values that name other values");
  return value;
}

export async function* readIni(text: string, call: Call): AsyncGenerator<Node, void> {
  const top: Section = new Map();
  const sections = new Map([[TOP, top]]);
  let [section, count] = [top, 0];
  for (const [whole] of text.matchAll(/[^\n]+/g)) {
    if (call.due(UNITS_PER_LINE + whole.length)) await call.rest();
    const line = whole.trim();
    if (/^([#;]|$)/.test(line)) continue;
    if (++count > MAX_NODES / 4) throw tooMuch();
    const isHeader = line.startsWith("[");
    const end = isHeader ? line.lastIndexOf("]") : line.search(/[=:]/);
    const name = isHeader ? line.slice(1, end) : line.slice(0, end).trim();
    if (/^["`]/.test(line) || (name === "-" && !isHeader)) throw lacks(`a reader for the INI key ${name}`);
    if (end < 0 || name === "") throw new ToolError(`failed to parse INI content: ${line}`);
    if (isHeader) {
      section = sections.get(name) ?? new Map();
      sections.set(name, section);
    } else section.set(name, readValue(line.slice(end + 1).trimStart()));
  }
  const mapOf = (entries: Section): Node => new Node("map", "!!map").adopt([...entries].flat().map(string));
  const root = mapOf(top);
  for (const [name, entries] of sections) {
    if (name !== TOP) for (const node of [string(name), mapOf(entries)]) root.append(node);
  }
  yield root;
}

function quoted(value: string): string {
  if (/[\n`]/.test(value)) return `"""${value}"""`;
  if (/[#;]/.test(value)) return `\`${value}\``;
  return value.trim() === value ? value : `"${value}"`;
}

/** What INI cannot hold is left out, as by yq. The signs line up. */
function linesOf(map: Node): string {
  const entries = map.entries.filter(([, value]) => value.kind === "scalar");
  const odd = entries.find(([key]) => /^$|["`=:]/.test(key.value));
  if (odd) throw lacks(`a way to write the INI key ${odd[0].value}`);
  const width = entries.reduce((most, [key]) => Math.max(most, byteLength(key.value)), 0);
  if (width * entries.length > 40 * MAX_NODES) throw tooMuch();
  return [...new Map(entries.map(([key, value]) => [key.value, value.value]))]
    .map(([key, value]) => `${key}${" ".repeat(width - byteLength(key))} = ${quoted(value)}\n`)
    .join("");
}

/** The node has no aliases. */
export function writeIni(node: Node): string {
  if (node.kind === "scalar") return `${node.value}\n`;
  if (node.kind !== "map") throw new ToolError("INI encoder supports only a map at the root level");
  const names = new Set(["", TOP]);
  const sections = node.entries.flatMap(([{ value: name }, map]) => {
    if (map.kind !== "map") return [];
    if (names.has(name)) throw lacks(`a way to write the section [${name}]`);
    names.add(name);
    return `[${name}]\n${linesOf(map)}`;
  });
  return [linesOf(node), ...sections].filter(Boolean).join("\n");
}
