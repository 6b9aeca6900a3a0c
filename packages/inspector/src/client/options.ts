/** Checks what `createClient` is given. It uses no schema library, which would outweigh the client in a page. */
import type { SocketClass } from "./connection.ts";
import type { HttpOptions } from "./http.ts";

export interface ClientOptions extends HttpOptions {
  /** How many events the window holds; 1,000 by default. With 0 none are fetched. */
  capacity?: number;
  /** By default the global one. Without one, as in Node 20, or with null, the client uses long polls. */
  WebSocket?: SocketClass | null;
}

const isString = (value: unknown): boolean => typeof value === "string";
const isFunction = (value: unknown): boolean => typeof value === "function";
/** A `Headers` or a `Map` has no keys to spread. */
const isPlain = (value: unknown): boolean => Object.prototype.toString.call(value) === "[object Object]";

const OPTIONS: Record<keyof ClientOptions, [expected: string, fits: (value: unknown) => boolean]> = {
  url: ["a string or a URL", (value) => isString(value) || (typeof value === "object" && "href" in Object(value))],
  token: ["a string", isString],
  headers: ["a plain object", (value) => value === null || isPlain(value)],
  fetch: ["a function", isFunction],
  capacity: ["a number", (value) => typeof value === "number"],
  WebSocket: ["a class or null", (value) => value === null || isFunction(value)],
};

const invalid = (problem: string): Error =>
  Object.assign(new TypeError(`EINVAL: createClient: ${problem}`), { code: "EINVAL" });

export function checkClientOptions(options: ClientOptions): void {
  if (!isPlain(options)) throw invalid("the options must be an object, such as { url }");
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(OPTIONS, name)) {
      throw invalid(`unknown option ${JSON.stringify(name)}; the options are ${Object.keys(OPTIONS).join(", ")}`);
    }
    const [expected, fits] = OPTIONS[name as keyof ClientOptions];
    if (!fits(value)) throw invalid(`${name}: expected ${expected}`);
  }
  if (options.url === undefined) throw invalid("url: expected the workspace's URL");
}
