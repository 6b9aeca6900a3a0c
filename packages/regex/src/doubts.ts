/**
 * Where GNU's answer comes from a bug, or depends on which of its two matchers happens to run, we refuse. Most of these
 * patterns are harmless on most texts, so the refusal waits for a text where the answers could differ.
 */
import { Refusal } from "../../process/src/errors.ts";
import { encodeText } from "../../process/src/text.ts";
import { isStray, strayByte } from "./characters.ts";
import type { RegexOptions } from "./parse.ts";
import { contains, type Node } from "./tree.ts";

export interface Doubt {
  /** `mayMatch` says whether the pattern could match the text by the rules. */
  arises(text: string, mayMatch: () => boolean): boolean;
  reason: string;
}

const WIDE = /[^\0-\x7f\udc80-\udcff]/u;
const STRAY_AT_AN_END = /^[\udc80-\udcff]|[\udc80-\udcff]$/u;

const needsWordEdge = (node: Node): boolean => node.type === "assert" && /word/i.test(node.kind);

/** Whether a node makes the C library decode characters, and GNU grep turn to the C library. */
export const needsCharacters = (node: Node): boolean => (node.type === "set" ? !node.simple : needsWordEdge(node));

export const looseBrace = (): Refusal =>
  new Refusal("GNU grep takes a { with nothing before it in two ways here: write \\{");

/** GNU grep's own matcher takes such a `{` as it is, and the C library drops it. True if the pattern has one. */
export function checkLooseBraces(tree: Node): boolean {
  if (!contains(tree, (node) => node.type === "char" && node.doubtful === "brace")) return false;
  if (contains(tree, (node) => needsCharacters(node) || node.type === "backReference")) throw looseBrace();
  return true;
}

/** The C library loses its way in a back-reference to a group within which another group is repeated. */
export function checkBackReferences(tree: Node): void {
  const named = new Set<number>();
  contains(tree, (node) => node.type === "backReference" && !named.add(node.index));
  const isRepeatedGroup = (node: Node): boolean => node.type === "repeat" && node.max > 1 && node.body.type === "group";
  const isFragile = (node: Node): boolean =>
    node.type === "group" && named.has(node.index) && contains(node, isRepeatedGroup);
  if (named.size > 0 && contains(tree, needsWordEdge) && contains(tree, isFragile)) {
    throw new Refusal("GNU's tools misjudge a word's edge beside a back-reference to a group that repeats another");
  }
}

export function doubtsOf(tree: Node, patterns: readonly string[], options: RegexOptions): Doubt[] {
  const { syntax, bytes, unicode, whole } = options;
  const doubts: Doubt[] = [];
  const strays = new Set<number>();
  const letters = new Set<string>();
  contains(tree, (node) => {
    if (node.type === "char" && isStray(node.point)) strays.add(strayByte(node.point));
    if (node.type === "char" && node.doubtful === "letter") letters.add(String.fromCharCode(node.point));
    return false;
  });
  if (strays.size > 0) {
    doubts.push({
      arises: (text) => encodeText(text.replace(/[\0-\x7f\udc80-\udcff]+/gu, "")).some((byte) => strays.has(byte)),
      reason: "this shell matches a part of a UTF-8 character only with LC_ALL=C",
    });
  }
  for (const letter of letters) {
    doubts.push({
      arises: (text, mayMatch) => text.toLowerCase().includes(letter) && mayMatch(),
      reason: `\\${letter} has no meaning here, and where case is ignored GNU's tools only sometimes take it for ${letter}`,
    });
  }
  if (bytes || unicode || syntax === "rust") return doubts;
  if (contains(tree, (node) => node.type === "set" && node.doubtful === true)) {
    doubts.push({
      arises: (text, mayMatch) => WIDE.test(text) && mayMatch(),
      reason: "versions of grep -P differ on \\S, \\W and \\D beyond ASCII: write [^\\s], [^\\w] or [^\\d]",
    });
  }
  if (syntax === "perl" && contains(tree, (node) => node.type === "assert")) {
    doubts.push({
      arises: (text, mayMatch) => STRAY_AT_AN_END.test(text) && mayMatch(),
      reason: "grep -P has no clear rule for an anchor beside a byte that is not UTF-8: set LC_ALL=C",
    });
  }
  if (syntax !== "perl" && whole === "word" && patterns.includes("")) {
    doubts.push({
      arises: (text) => WIDE.test(text),
      reason: "GNU grep finds an empty word within a character beyond ASCII: leave out the empty pattern",
    });
  }
  return doubts;
}
