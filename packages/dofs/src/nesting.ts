/** How deep users' JSON may be. `JSON.parse` takes any depth, but `JSON.stringify` and Workers RPC run out of stack. */

/** Half of what SQLite's JSON functions take, which leaves room for whatever is wrapped around a value. */
export const MAX_JSON_DEPTH = 512;

function isDeeper(given: unknown, depth: number): boolean {
  if (typeof given !== "object" || given === null) return false;
  const value: unknown = "toJSON" in given && typeof given.toJSON === "function" ? given.toJSON() : given;
  if (typeof value !== "object" || value === null) return false;
  if (depth === 0) return true;
  for (const part of Array.isArray(value) ? value : Object.values(value)) if (isDeeper(part, depth - 1)) return true;
  return false;
}

export const isTooDeep = (value: unknown): boolean => isDeeper(value, MAX_JSON_DEPTH);

/** Release 0.1.0 stored JSON of any depth. What is past the limit is given as `{ $json: text }`, which can be sent. */
export function parseStored<Value = unknown>(text: string): Value {
  const value = JSON.parse(text);
  // Each level takes two characters, so a short text needs no look.
  return text.length > 2 * MAX_JSON_DEPTH && isTooDeep(value) ? ({ $json: text } as Value) : value;
}
