import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import {
  boolean,
  floatOf,
  floatText,
  integer,
  integerOf,
  MAX_DEPTH,
  Node,
  nothing,
  string,
  takeCount,
  tooMuch,
  typeOf,
  unread,
} from "../node.ts";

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
  if (/^-?\d+$/.test(token) && !Number.isSafeInteger(value)) return unread(`JSON's integers as large as ${token}`);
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
    if (node.isKey && !token.startsWith('"')) throw new ToolError("json: a key must be a string");
    if (!closes && (token === "{" || token === "[")) {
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
