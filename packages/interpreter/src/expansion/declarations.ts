/** Variables as text that would make them again. */
import { AssociativeArray, type IndexedArray } from "../state/arrays.ts";
import type { Variable } from "../state/variables.ts";
import { doubleQuoted, quotedKey } from "../syntax/quoting.ts";

export function pairsOf(array: IndexedArray | AssociativeArray): [key: string, value: string][] {
  const values = array.values();
  return array.keys().map((key, i) => [String(key), values[i] ?? ""]);
}

export function printArray(array: IndexedArray | AssociativeArray): string {
  const elements = pairsOf(array).map(([key, value]) => `[${quotedKey(key)}]=${doubleQuoted(value)}`);
  return `(${elements.join(" ")}${array instanceof AssociativeArray && array.size > 0 ? " " : ""})`;
}

export function printDeclaration(name: string, { value, flags }: Readonly<Variable>): string {
  const assigned = value === undefined ? "" : `=${typeof value === "string" ? doubleQuoted(value) : printArray(value)}`;
  return `declare -${flags || "-"} ${name}${assigned}`;
}
