/** Small validators that check a parsed value in place. A schema library copies it, which the hot path can't afford. */
import { malformed } from "./frame.ts";

export type Check<T> = (value: unknown) => value is T;

/** The fields that led to the last failure, innermost first. Checks are synchronous, so one list serves all. */
const trail: (string | number)[] = [];

function failedAt(field: string | number): false {
  trail.push(field);
  return false;
}

export function checked<T>(check: Check<T>, value: unknown, what: string): T {
  trail.length = 0;
  if (check(value)) return value;
  throw malformed(`${[what, ...trail.reverse()].join(".")} is not valid`);
}

export const boolean = (value: unknown): value is boolean => typeof value === "boolean";

export const integer =
  (min: number, max: number = Number.MAX_SAFE_INTEGER): Check<number> =>
  (value): value is number =>
    typeof value === "number" && Number.isInteger(value) && value >= min && value <= max;

export const text =
  (min: number, max: number, forbidden?: RegExp): Check<string> =>
  (value): value is string =>
    typeof value === "string" && value.length >= min && value.length <= max && !forbidden?.test(value);

export const bytes =
  (min: number, max: number): Check<Uint8Array> =>
  (value): value is Uint8Array =>
    value instanceof Uint8Array && value.length >= min && value.length <= max;

export const oneOf =
  <const T>(...values: T[]): Check<T> =>
  (value): value is T =>
    values.includes(value as T);

export const either =
  <A, B>(a: Check<A>, b: Check<B>): Check<A | B> =>
  (value): value is A | B =>
    a(value) || b(value);

export const optional =
  <T>(check: Check<T>): Check<T | undefined> =>
  (value): value is T | undefined =>
    value === undefined || check(value);

export const nullable = <T>(check: Check<T>): Check<T | null> => either(oneOf(null), check);

export const where =
  <T>(check: Check<T>, holds: (value: T) => boolean): Check<T> =>
  (value): value is T =>
    check(value) && holds(value);

export const list =
  <T>(item: Check<T>, max: number): Check<T[]> =>
  (value): value is T[] => {
    if (!Array.isArray(value) || value.length > max) return false;
    for (let i = 0; i < value.length; i++) if (!item(value[i])) return failedAt(i);
    return true;
  };

export const tuple =
  <T extends unknown[]>(...items: { [I in keyof T]: Check<T[I]> }): Check<T> =>
  (value): value is T => {
    if (!Array.isArray(value) || value.length !== items.length) return false;
    for (let i = 0; i < items.length; i++) if (!items[i]?.(value[i])) return failedAt(i);
    return true;
  };

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Drops unknown fields: a newer peer may add some, and none may ride into a row on a spread. */
export function object<T>(shape: { [K in keyof Required<T>]: Check<T[K]> }): Check<T> {
  const fields = new Map(
    Object.entries<Check<unknown>>(shape).map(([key, check]) => [key, { check, required: !check(undefined) }]),
  );
  const required = [...fields].filter(([, field]) => field.required).map(([key]) => key);
  return (value): value is T => {
    if (!isObject(value)) return false;
    let found = 0;
    for (const key in value) {
      const field = fields.get(key);
      if (!field) delete value[key];
      else if (!field.check(value[key])) return failedAt(key);
      else if (field.required) found++;
    }
    return found === required.length || failedAt(required.filter((key) => !(key in value)).join());
  };
}

/** A union whose members are told apart by the field `tag`. */
export function tagged<T>(tag: string, members: Record<string, Check<T>>): Check<T> {
  const byTag = new Map<unknown, Check<T>>(Object.entries(members));
  return (value): value is T => isObject(value) && (byTag.get(value[tag])?.(value) ?? failedAt(tag));
}
