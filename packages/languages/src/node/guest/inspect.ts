/** Node's own formatter of values, with what it can learn only from the engine. */
import "./url.ts";
import { format, formatWithOptions, inspect, stripVTControlCharacters } from "node-inspect-extracted";
import { ask, askForValue, define, INSPECT, refuse, withHeading } from "./host.ts";

const [PENDING, REJECTED] = [0, 2];

define(Error.prototype, {
  [INSPECT](this: Error) {
    return withHeading(this);
  },
});
define(Promise.prototype, {
  [INSPECT](this: Promise<unknown>, depth: number, options: object) {
    const state = ask<number>("promiseState", [], this);
    if (state === PENDING) return "Promise { <pending> }";
    const value = inspect(askForValue("promiseResult", [], this), { ...options, depth: depth - 1 });
    const text = state === REJECTED ? `<rejected> ${value}` : value;
    return text.includes("\n") ? `Promise {\n  ${text.replaceAll("\n", "\n  ")}\n}` : `Promise { ${text} }`;
  },
});

// Printing an iterator must not use it up, so a fresh one lists what it has left.
const origins = new WeakMap<object, { again(): Iterable<unknown>; label: string; taken: number }>();
for (const { prototype, name } of [Map, Set]) {
  const iterators = Object.getPrototypeOf(Reflect.construct(prototype.constructor, []).keys());
  for (const method of ["keys", "values", "entries"] as const) {
    const original: () => IterableIterator<unknown> = prototype[method];
    const label = `[${name} ${method === "entries" ? "Entries" : "Iterator"}]`;
    define(prototype, {
      [method](this: object) {
        const iterator = original.call(this);
        origins.set(iterator, { again: () => original.call(this), label, taken: 0 });
        return iterator;
      },
    });
  }
  const { next } = iterators;
  define(iterators, {
    next(this: object) {
      const origin = origins.get(this);
      if (origin) origin.taken++;
      return next.call(this);
    },
    [INSPECT](this: object, depth: number, options: object) {
      const origin = origins.get(this);
      if (!origin || origin.taken > 0) return refuse(`a way to print this iterator of a ${name}`);
      const items = inspect([...origin.again()], { ...options, depth });
      return `${origin.label} {${items.slice(1, -1) || "  "}}`;
    },
  });
}

export { format, formatWithOptions, inspect, stripVTControlCharacters };
