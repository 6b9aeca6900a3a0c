/** The module `path`, and the working directory. */
import type { PlatformPath } from "node:path";
import { ask, forJson, wrongType } from "./host.ts";
import { complete } from "./lacking.ts";

export const place = { cwd: "/", umask: 0 };

const FUNCTIONS = "basename dirname extname format isAbsolute join normalize parse relative resolve toNamespacedPath";

function flavor(name: "posix" | "win32", sep: string, delimiter: string): PlatformPath {
  const borrow = (method: string, args: unknown[]): unknown => ask("path", [name, method, args.map(forJson)]);
  const functions = FUNCTIONS.split(" ").map((method) => [
    method,
    (...given: unknown[]) => {
      const args = /^(join|resolve)$/.test(method)
        ? given
        : /^(basename|relative)$/.test(method)
          ? [given[0], given[1]]
          : [given[0]];
      for (const [i, arg] of args.entries()) {
        if (typeof arg === "string" || method === "format" || (method === "basename" && i === 1 && arg === undefined))
          continue;
        throw wrongType(method === "resolve" ? `paths[${i}]` : "path", "of type string", arg);
      }
      // The host would start from a directory of its own.
      if (method === "relative")
        return borrow(
          method,
          args.map((arg) => borrow("resolve", [place.cwd, arg])),
        );
      return borrow(method, method === "resolve" ? [place.cwd, ...args] : args);
    },
  ]);
  return complete("path", { ...Object.fromEntries(functions), sep, delimiter, posix: null, win32: null });
}

export const path = flavor("posix", "/", ":");
const win32 = flavor("win32", "\\", ";");
for (const each of [path, win32]) Object.assign(each, { posix: path, win32 });
