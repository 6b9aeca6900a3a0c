/** Makes QuickJS's built-in objects behave as V8's do, where scripts can tell. */
import { ask, type Callback, define, forJson, refuse, withHeading } from "./host.ts";
import { complete } from "./lacking.ts";

// The formatter of values copies this when it loads. main.ts takes it away again.
define(globalThis, { Atomics: {} });

const LOCALE = "en-US";
const ISO_DATE =
  /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d)(T([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{3})?)?(Z|[+-][01]\d:[0-5]\d)?)?$/;

/** Replaces a global class by one that differs only in what `new` does. */
function intercept(name: string, construct: ProxyHandler<Callback>["construct"]): void {
  const original = Reflect.get(globalThis, name);
  const replacement = new Proxy(original, { construct });
  define(original.prototype, { constructor: replacement });
  define(globalThis, { [name]: replacement });
}

/** Node words a stack when it is first read, so it has the name that a subclass gave itself. */
function headLater(error: Error): Error {
  const frames = error.stack;
  const set = (stack: unknown) => define(error, { stack });
  const get = () => {
    set(frames);
    return withHeading(error).stack;
  };
  return Object.defineProperty(error, "stack", { configurable: true, get, set });
}

for (const name of ["Error", "TypeError", "RangeError", "SyntaxError", "ReferenceError", "EvalError", "URIError"]) {
  intercept(name, (target, args, newTarget) => headLater(Reflect.construct(target, args, newTarget)));
  if (name !== "Error") Object.setPrototypeOf(Reflect.get(globalThis, name), Error);
}
define(Error, {
  stackTraceLimit: 10,
  captureStackTrace(target: Error): void {
    if (Reflect.get(Error, "prepareStackTrace")) refuse("Error.prepareStackTrace");
    define(target, { stack: new Error().stack?.replace(/^Error\n?/, "") });
    headLater(target);
  },
});

const { parse: parseIso, prototype: dates } = Date;
const { toString: dateText, toTimeString } = dates;
const parseDate = (text: string): number =>
  ISO_DATE.test(text) ? parseIso(text) : (ask("parseDate", [text]) ?? Number.NaN);
const withZone = (text: string): string => text.replace(/GMT\+0000$/, "$& (Coordinated Universal Time)");
define(Date, { parse: (text: unknown) => parseDate(String(text)) });
define(dates, {
  toString(this: Date) {
    return withZone(dateText.call(this));
  },
  toTimeString(this: Date) {
    return withZone(toTimeString.call(this));
  },
});
for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  define(dates, {
    [method](this: Date, locale: unknown = LOCALE, options?: object) {
      return ask("formatDate", [method, forJson(this.getTime()), locale, inUtc(options)]);
    },
  });
}
intercept("Date", (target, args, newTarget) =>
  Reflect.construct(target, args.length === 1 && typeof args[0] === "string" ? [parseDate(args[0])] : args, newTarget),
);

const inUtc = (options?: { timeZone?: string }): object => ({ ...options, timeZone: options?.timeZone ?? "UTC" });

const intl = (kind: string, locale: unknown, options: object | undefined, method: string, args: unknown[]): unknown => {
  const values = args.map((value) => forJson(value instanceof Date ? value.getTime() : value));
  return ask("intl", [
    kind,
    locale ?? LOCALE,
    kind === "DateTimeFormat" ? inUtc(options) : (options ?? {}),
    method,
    values,
  ]);
};
const FORMATTERS = {
  Collator: "compare",
  DateTimeFormat: "format formatToParts formatRange formatRangeToParts",
  DisplayNames: "of",
  ListFormat: "format formatToParts",
  NumberFormat: "format formatToParts formatRange formatRangeToParts",
  PluralRules: "select selectRange",
  RelativeTimeFormat: "format formatToParts",
  Segmenter: "segment",
};
const formatters = Object.entries(FORMATTERS).map(([kind, methods]) => {
  function Formatter(locale?: unknown, options?: object): object {
    const formatter = Object.create(Formatter.prototype);
    for (const method of [...methods.split(" "), "resolvedOptions"]) {
      define(formatter, { [method]: (...args: unknown[]) => intl(kind, locale, options, method, args.slice(0, 2)) });
    }
    formatter.resolvedOptions();
    return formatter;
  }
  return [kind, Object.assign(Formatter, { supportedLocalesOf: () => refuse(`Intl.${kind}.supportedLocalesOf`) })];
});
define(globalThis, { Intl: complete("Intl", Object.fromEntries(formatters)) });
define(String.prototype, {
  localeCompare(this: string, other: unknown, locale?: unknown, options?: object) {
    return intl("Collator", locale, options, "compare", [String(this), String(other)]);
  },
});
for (const prototype of [Number.prototype, BigInt.prototype]) {
  define(prototype, {
    toLocaleString(this: number, locale?: unknown, options?: object) {
      return intl("NumberFormat", locale, options, "format", [this.valueOf()]);
    },
  });
}

const { parse: parseJson } = JSON;
define(JSON, {
  parse(text: string, reviver?: Callback): unknown {
    try {
      return parseJson(text, reviver);
    } catch (error) {
      // Scripts print the reason, so V8 gives it.
      if (error instanceof SyntaxError) ask("checkJson", [String(text)]);
      throw error;
    }
  },
});

/** Every run starts from the same copy of the engine's memory, and so with the same state of `Math.random`. */
export function seedRandom([a = 1, b = 1, c = 1, d = 1]: number[]): void {
  // Marsaglia's xorshift128.
  const next = (): number => {
    const mixed = a ^ (a << 11);
    [a, b, c] = [b, c, d];
    d ^= (d >>> 19) ^ mixed ^ (mixed >>> 8);
    return d >>> 0;
  };
  define(Math, { random: () => ((next() >>> 5) * 2 ** 26 + (next() >>> 6)) / 2 ** 53 });
}

export function structuredClone(value: unknown, options?: unknown): unknown {
  if (options) refuse("the options of structuredClone");
  const copies = new Map<unknown, unknown>();
  const clone = (item: unknown): unknown => {
    if (typeof item === "function" || typeof item === "symbol") {
      throw Object.assign(new Error(`${String(item)} could not be cloned.`), { name: "DataCloneError" });
    }
    if (typeof item !== "object" || item === null) return item;
    if (copies.has(item)) return copies.get(item);
    const keep = <T>(copy: T): T => {
      copies.set(item, copy);
      return copy;
    };
    if (item instanceof Date) return keep(new Date(item.getTime()));
    if (item instanceof RegExp) return keep(new RegExp(item));
    if (item instanceof Uint8Array) return keep(new Uint8Array(item));
    if (item instanceof Map) return [...item].reduce((map, [k, v]) => map.set(clone(k), clone(v)), keep(new Map()));
    if (item instanceof Set) return [...item].reduce((set, member) => set.add(clone(member)), keep(new Set()));
    const kind = Object.prototype.toString.call(item).slice("[object ".length, -1);
    if (kind !== "Object" && kind !== "Array") refuse(`structuredClone for ${kind}`);
    const copy = keep(Array.isArray(item) ? new Array(item.length) : {});
    for (const [key, member] of Object.entries(item)) {
      Object.defineProperty(copy, key, { value: clone(member), enumerable: true, writable: true, configurable: true });
    }
    return copy;
  };
  return clone(value);
}
