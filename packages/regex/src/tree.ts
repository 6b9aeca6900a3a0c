/** A pattern, parsed. Every syntax gives the same kind of tree. */
import { Refusal } from "../../process/src/errors.ts";

/** A pattern that the real tool rejects too. The message is the C library's, or PCRE's. */
export class RegexError extends Error {}

export type CharTest = (point: number) => boolean;

export const ASSERTIONS = [
  "textStart",
  "textEnd",
  "lineStart",
  "lineEnd",
  "wordEdge",
  "notWordEdge",
  "wordStart",
  "wordEnd",
  "notAfterWord",
  "notBeforeWord",
] as const;
export type Assertion = (typeof ASSERTIONS)[number];

export type Node =
  /** For `doubtful`, see doubts.ts. */
  | { type: "char"; point: number; fold: boolean; doubtful?: "brace" | "letter" }
  /** The C library can match a `simple` set byte by byte. */
  | { type: "set"; has: CharTest; simple?: boolean; doubtful?: boolean }
  | { type: "sequence"; items: Node[] }
  | { type: "choice"; branches: Node[] }
  | { type: "repeat"; body: Node; min: number; max: number; lazy: boolean }
  | { type: "group"; body: Node; index: number }
  | { type: "assert"; kind: Assertion }
  | { type: "backReference"; index: number; fold: boolean }
  | { type: "look"; body: Node; negated: boolean }
  /** Steps back over characters, at the start of a lookbehind. */
  | { type: "back"; count: number }
  | { type: "atomic"; body: Node }
  /** `\K` */
  | { type: "keep" };

export interface Parsed {
  tree: Node;
  groups: number;
  names: Map<string, number>;
  warnings: string[];
}

export const EMPTY: Node = { type: "sequence", items: [] };

export const sequence = (items: Node[]): Node =>
  items.length === 1 && items[0] ? items[0] : { type: "sequence", items };
export const choice = (branches: Node[]): Node =>
  branches.length === 1 && branches[0] ? branches[0] : { type: "choice", branches };
export const assertion = (kind: Assertion): Node => ({ type: "assert", kind });

/** Trees are walked by recursion, so their depth has a limit. */
const MAX_DEPTH = 250;

export function checkDepth(depth: number): void {
  if (depth > MAX_DEPTH) throw new Refusal(`this shell nests a regular expression at most ${MAX_DEPTH} deep`);
}

export function childrenOf(node: Node): Node[] {
  if (node.type === "sequence") return node.items;
  if (node.type === "choice") return node.branches;
  return "body" in node ? [node.body] : [];
}

export const contains = (node: Node, test: (node: Node) => boolean): boolean =>
  test(node) || childrenOf(node).some((child) => contains(child, test));

export function canBeEmpty(node: Node): boolean {
  if (node.type === "char" || node.type === "set") return false;
  if (node.type === "choice") return node.branches.some(canBeEmpty);
  if (node.type === "look" || (node.type === "repeat" && node.min === 0)) return true;
  return childrenOf(node).every(canBeEmpty);
}

/** Whether every match starts at the start of the text. */
export function isAnchored(node: Node): boolean {
  if (node.type === "assert") return node.kind === "textStart";
  if (node.type === "choice") return node.branches.every(isAnchored);
  const [first] = node.type === "sequence" || node.type === "group" ? childrenOf(node) : [];
  return first !== undefined && isAnchored(first);
}
