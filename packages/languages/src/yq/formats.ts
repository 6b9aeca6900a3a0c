/** The formats besides YAML. */
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import {
  boolean,
  floatOf,
  floatText,
  integer,
  integerOf,
  lacks,
  MAX_DEPTH,
  Node,
  nothing,
  string,
  tagOfPlain,
  takeCount,
  tooMuch,
  typeOf,
} from "./node.ts";

const UNITS_PER_TOKEN = 50;
const JSON_TOKEN = /\s*("[^"\\]*(?:\\.[^"\\]*)*"|[-\w.+]+|\S)/gy;

function jsonScalar(token: string): Node {
  let value: unknown;
  try {
    value = JSON.parse(token);
  } catch (error) {
    throw error instanceof SyntaxError ? new ToolError(`json: invalid value ${token.slice(0, 20)}`) : error;
  }
  if (typeof value === "string") return string(value.replace(/\p{Surrogate}/gu, "\ufffd"));
  if (typeof value !== "number") return value === null ? nothing() : boolean(value === true);
  // yq reads every number as a float, and so it would change this one.
  if (/^-?\d+$/.test(token) && !Number.isSafeInteger(value)) throw lacks(`JSON's integers as large as ${token}`);
  return Number.isInteger(value) && Math.abs(value) < 2 ** 63
    ? integer(BigInt(value))
    : new Node("scalar", "!!float", floatText(value));
}

export async function* readJson(text: string, call: Call): AsyncGenerator<Node, void> {
  const open: Node[] = [];
  /** The punctuation that must come next, if any. */
  let awaited = "";
  for (const [, token = ""] of text.matchAll(JSON_TOKEN)) {
    if (call.due(UNITS_PER_TOKEN + token.length)) await call.rest();
    const top = open.at(-1);
    const closer = top && (top.kind === "map" ? "}" : "]");
    const closes = token === closer && (awaited === "," || top?.content.length === 0);
    if (!closes && awaited) {
      if (token !== awaited) throw new ToolError(`json: expected '${awaited}', not ${token.slice(0, 20)}`);
      awaited = "";
      continue;
    }
    const node = closes
      ? (open.pop() as Node)
      : token === "{"
        ? new Node("map", "!!map")
        : token === "["
          ? new Node("seq", "!!seq")
          : jsonScalar(token);
    if (!closes) top?.append(node);
    if (node.isKey && node.tag !== "!!str") throw new ToolError("json: a key must be a string");
    if (!closes && node.kind !== "scalar") {
      if (open.push(node) > MAX_DEPTH) throw tooMuch();
    } else if (open.length > 0) awaited = node.isKey ? ":" : ",";
    else {
      awaited = "";
      takeCount();
      yield node;
    }
  }
  if (open.length > 0) throw new ToolError("json: unexpected end of input");
}

const quote = (text: string): string =>
  JSON.stringify(text).replace(/\\[bf\\]|[\u2028\u2029]/g, (found) => JSON_ESCAPES[found] ?? found);
const JSON_ESCAPES: Record<string, string> = {
  "\\b": "\\u0008",
  "\\f": "\\u000c",
  "\u2028": "\\u2028",
  "\u2029": "\\u2029",
};

/** The node has no aliases. */
export function writeJson(node: Node, indent: number, margin = "\n"): string {
  if (node.kind === "scalar") {
    if (node.flaw?.includes("TOML")) throw new Refusal(node.flaw);
    const type = typeOf(node);
    if (type === "!!int") return String(integerOf(node));
    if (type === "!!float") return String(floatOf(node)).replace(/e([-+])(\d)$/, "e$10$2");
    return type === "!!null" ? "null" : type === "!!bool" ? String(node.isTrue) : quote(node.value);
  }
  const [outer, inner, colon] = indent > 0 ? [margin, margin + " ".repeat(indent), ": "] : ["", "", ":"];
  const parts = node.values.map(
    (value) =>
      inner + (node.kind === "map" ? quote(value.key?.value ?? "") + colon : "") + writeJson(value, indent, inner),
  );
  const body = parts.length > 0 ? parts.join(",") + outer : "";
  return node.kind === "map" ? `{${body}}` : `[${body}]`;
}

export function writeProperties(node: Node, path = ""): string {
  if (node.head || node.line || node.leading || node.key?.head || node.key?.line) throw lacks("comments in properties");
  if (node.kind !== "scalar")
    return node.values.map((value) => writeProperties(value, `${path}${path && "."}${value.key?.value}`)).join("");
  if (path === "") return `${node.value}\n`;
  if (/[ :=\\\n]/.test(path) || /^ |[\r\f]|\$\{/.test(node.value))
    throw lacks(`the escapes that the property ${path} needs`);
  return `${path} = ${node.value.replaceAll("\\", "\\\\").replaceAll("\n", "\\n").replaceAll("\t", "\\t")}\n`;
}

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
    if (call.due(UNITS_PER_TOKEN + whole.length)) await call.rest();
    row.push(quoted?.replaceAll('""', '"') ?? plain);
    if (end === separator) continue;
    if (titles && row.length !== titles.length) throw new ToolError("csv: wrong number of fields");
    const cells = titles?.flatMap((title, i) => {
      const value = row[i] ?? "";
      // yq reads each field as YAML.
      if (/^[\s[\]{}&*!|>'"%@`#]|^[-?](\s|$)|:(\s|$)|\s#|\s$|\n/.test(value))
        throw lacks(`a reader for the field ${JSON.stringify(value)}`);
      return [string(title), new Node("scalar", tagOfPlain(value), value)];
    });
    if (cells) table.append(new Node("map", "!!map").adopt(cells));
    titles ??= row;
    row = [];
  }
  if (titles) yield table;
}

/** The library reads it in one go. */
const MAX_TOML_CHARS = 1_000_000;

export async function* readToml(text: string): AsyncGenerator<Node, void> {
  const { parse, TomlError } = await import("smol-toml");
  if (text.length > MAX_TOML_CHARS) throw tooMuch();
  const hasOddIntegers = /[=[,]\s*(\+\d|0[xob]|-?\d+_)/.test(text);
  const convert = (value: unknown): Node => {
    if (typeof value === "string") return string(value);
    if (typeof value === "boolean") return boolean(value);
    if (typeof value === "bigint" && !hasOddIntegers) return integer(value);
    if (typeof value !== "object" || value instanceof Date) {
      return Object.assign(string(""), { flaw: "this shell's yq does not keep how TOML writes this number or date" });
    }
    const entries = Object.entries(value ?? {});
    if (!Array.isArray(value) && entries.some(([key]) => /^\d+$/.test(key))) throw lacks("TOML keys that are numbers");
    const node = Array.isArray(value)
      ? new Node("seq", "!!seq").adopt(value.map(convert))
      : new Node("map", "!!map").adopt(entries.flatMap(([key, member]) => [string(key), convert(member)]));
    if (text.includes("#")) node.flaw = "this shell's yq does not carry comments over to YAML";
    return node;
  };
  try {
    const root = convert(parse(text, { integersAsBigInt: true, maxDepth: MAX_DEPTH }));
    if (root.content.length > 0) yield root;
  } catch (error) {
    throw error instanceof TomlError ? new ToolError(error.message) : error;
  }
}
