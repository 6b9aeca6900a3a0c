/** The module `util`. */
import { TextDecoder, TextEncoder } from "./bytes.ts";
import { deepEqual, tagOf } from "./equality.ts";
import { type Callback, callable, define, refuse } from "./host.ts";
import { format, formatWithOptions, inspect, stripVTControlCharacters } from "./inspect.ts";
import { nextTick } from "./next-tick.ts";
import { process } from "./process.ts";

export const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");
const TAGS =
  "Date RegExp Map Set WeakMap WeakSet Promise ArrayBuffer DataView Uint8Array AsyncFunction GeneratorFunction";

export const types = {
  ...Object.fromEntries(TAGS.split(" ").map((tag) => [`is${tag}`, (value: unknown) => tagOf(value) === tag])),
  isNativeError: (value: unknown) => tagOf(value) === "Error",
  isTypedArray: (value: unknown) => ArrayBuffer.isView(value) && !(value instanceof DataView),
  isArrayBufferView: ArrayBuffer.isView,
  isAnyArrayBuffer: (value: unknown) => tagOf(value).endsWith("ArrayBuffer"),
};

function promisify(given: unknown): Callback {
  const original = callable("original", given);
  return (
    Reflect.get(original, PROMISIFIED) ??
    function (this: unknown, ...args: unknown[]) {
      return new Promise((resolve, reject) => {
        original.call(this, ...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
      });
    }
  );
}

export const util = {
  format,
  formatWithOptions,
  inspect,
  stripVTControlCharacters,
  types,
  TextEncoder,
  TextDecoder,
  promisify: Object.assign(promisify, { custom: PROMISIFIED }),
  isDeepStrictEqual: (a: unknown, b: unknown) => deepEqual(a, b, true),
  isArray: Array.isArray,
  callbackify: (original: (...args: unknown[]) => Promise<unknown>) =>
    function (this: unknown, ...args: unknown[]): void {
      const done = callable("last argument", args.pop());
      original.apply(this, args).then(
        (value) => nextTick(done, null, value),
        (error) => nextTick(done, error),
      );
    },
  inherits(child: Callback, parent: Callback): void {
    define(child, { super_: parent });
    Object.setPrototypeOf(child.prototype, parent.prototype);
  },
  deprecate(original: Callback, message: string): Callback {
    let warned = false;
    const warn = (): void => {
      if (!warned) process.emitWarning(message, "DeprecationWarning");
      warned = true;
    };
    return new Proxy(original, {
      apply(...call) {
        warn();
        return Reflect.apply(...call);
      },
    });
  },
  debuglog: () => (process.env.NODE_DEBUG ? refuse("NODE_DEBUG") : Object.assign(() => {}, { enabled: false })),
};
