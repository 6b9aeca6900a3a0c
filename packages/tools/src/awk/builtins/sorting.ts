/** `asort`, `asorti` and PROCINFO["sorted_in"]. */
import type { Key } from "../runtime/key-order.ts";
import { AwkArray, Slot } from "../runtime/slots.ts";
import type { State } from "../runtime/state.ts";
import { fatal, toNumber, type Value } from "../runtime/values.ts";
import type { Work } from "../runtime/work.ts";
import { lacking } from "../syntax/tokens.ts";

interface Entry {
  key: Key;
  tieBreaker: string;
  value: Value | AwkArray;
}

type Comparison = (a: Entry, b: Entry) => number | Work<number>;

/** Finds a function of the program by its name. */
export type Functions = (name: string) => ((args: Slot[]) => Work<Value>) | undefined;

const ORDER = /^@(ind_str|ind_num|val_type|val_str|val_num)_(asc|desc)$/;
const UNITS_PER_COMPARISON = 15;

function builtInOrder(state: State, by: string): (a: Entry, b: Entry) => number {
  const numbers = (a: Value, b: Value): number => state.compare(toNumber(a), toNumber(b));
  const texts = (a: Value, b: Value): number => state.compareTexts(state.text(a), state.text(b), true);
  if (by === "ind_str") return (a, b) => texts(a.key, b.key);
  if (by === "ind_num") return (a, b) => numbers(a.key, b.key) || texts(a.key, b.key);
  const scalars = (a: Value, b: Value): number => {
    if (a === null || b === null) throw lacking("an order by value for elements that were never given a value");
    if (by === "val_str") return texts(a, b);
    if (by === "val_num") return numbers(a, b) || texts(a, b);
    return (
      Number(typeof a === "string") - Number(typeof b === "string") || (typeof a === "string" ? texts : numbers)(a, b)
    );
  };
  return ({ tieBreaker: first, value: a }, { tieBreaker: second, value: b }) => {
    const nested = a instanceof AwkArray || b instanceof AwkArray;
    const order = nested ? Number(a instanceof AwkArray) - Number(b instanceof AwkArray) : scalars(a, b);
    return order || texts(first, second);
  };
}

function comparisonFor(state: State, order: string, functions: Functions): Comparison {
  const [, by, direction] = ORDER.exec(order) ?? [];
  if (by) {
    const compare = builtInOrder(state, by);
    return direction === "asc" ? compare : (a, b) => compare(b, a);
  }
  const compare = functions(order);
  if (!compare) throw fatal(`sort comparison function \`${order}' is not defined`);
  return function* (a, b) {
    return toNumber(yield* compare([String(a.key), a.value, String(b.key), b.value].map((given) => new Slot(given))));
  };
}

/** A merge sort that halves as glibc's `qsort` does, so that a careless comparison gives the same order too. */
function* mergeSort(state: State, entries: Entry[], compare: Comparison): Work<Entry[]> {
  if (entries.length < 2) return entries;
  const left = yield* mergeSort(state, entries.slice(0, entries.length >> 1), compare);
  const right = yield* mergeSort(state, entries.slice(entries.length >> 1), compare);
  const merged: Entry[] = [];
  let [i, j] = [0, 0];
  for (let a = left[0], b = right[0]; a && b; a = left[i], b = right[j]) {
    const answer = compare(a, b);
    const leftFirst = !((typeof answer === "number" ? answer : yield* answer) > 0);
    merged.push(leftFirst ? a : b);
    if (leftFirst) i++;
    else j++;
    if (state.pace.due(UNITS_PER_COMPARISON)) yield;
  }
  return merged.concat(left.slice(i), right.slice(j));
}

function* sorted(state: State, array: AwkArray, order: string, functions: Functions): Work<Entry[]> {
  const entries = (yield* array.keys(state)).map((key) => ({
    key,
    tieBreaker: array.tieBreaker(key),
    value: array.at(key).content ?? null,
  }));
  if (order === "@unsorted" || entries.length === 0) return entries;
  return yield* mergeSort(state, entries, comparisonFor(state, order, functions));
}

export function* keysToVisit(state: State, array: AwkArray, functions: Functions): Work<Key[]> {
  const order = state.global("PROCINFO").array().elements.get("sorted_in")?.read();
  if (typeof order !== "string" || order === "") return yield* array.keys(state);
  return (yield* sorted(state, array, order, functions)).map(({ key }) => key);
}

export function* sortInto(
  state: State,
  what: "values" | "keys",
  [source, target]: [AwkArray, AwkArray],
  order: string,
  functions: Functions,
): Work<number> {
  const entries = yield* sorted(
    state,
    source,
    order || (what === "keys" ? "@ind_str_asc" : "@val_type_asc"),
    functions,
  );
  if (what === "values" && entries.some(({ value }) => value instanceof AwkArray)) throw lacking("asort of subarrays");
  target.clear();
  for (const [i, { key, value }] of entries.entries()) {
    target.at(i + 1).content = what === "keys" ? String(key) : value;
    if (state.pace.due(UNITS_PER_COMPARISON)) yield;
  }
  return entries.length;
}
