/** Stands in for what Node has and this library lacks. Without it a script would see `undefined`, and take another path. */
import { refuse } from "./host.ts";
import { REAL_NAMES } from "./real-names.ts";

/** What code looks at when it only copies, wraps or extends a function. */
const HARMLESS = new Set<unknown>(["name", "length", "prototype", "bind", "call", "apply", "then", "__esModule"]);

export function standIn(what: string, isFunction = true): object {
  function lacking(): never {
    return refuse(what);
  }
  return new Proxy(isFunction ? lacking : {}, {
    get: (target, key) =>
      typeof key === "symbol" || HARMLESS.has(key) ? Reflect.get(target, key) : refuse(`${what}.${key}`),
    ...(isFunction ? {} : { has: lacking, ownKeys: lacking }),
  });
}

/** The names that `REAL_NAMES` lists for an object. */
export const realNames = (name: string): string[] => REAL_NAMES[name]?.split(/\s+/) ?? [];

export function complete<T extends object>(name: string, target: T): T {
  for (const entry of realNames(name)) {
    const key = entry.replace(/[.=]$/, "");
    const what = name === "global" ? key : `${name}.${key}`;
    if (key in target) continue;
    const settings = { configurable: true, enumerable: false };
    const set = (value: unknown) => Object.defineProperty(target, key, { ...settings, writable: true, value });
    if (entry.endsWith("=")) Object.defineProperty(target, key, { ...settings, get: () => refuse(what), set });
    else set(standIn(what, !entry.endsWith(".")));
  }
  return target;
}
