/** Puts the table's checks in front of the implementations. */
import { checkSurplus } from "../../../core/src/options.ts";
import { CALLS, type Call } from "./table.ts";

type Method = (this: unknown, ...given: unknown[]) => unknown;

/** By part, such as "fs". The workspace's own calls, such as `status`, are under "". */
const PARTS: Record<string, [method: string, name: string, call: Call][]> = {};
for (const [name, call] of Object.entries(CALLS)) {
  const dot = name.indexOf(".");
  const part = name.slice(0, Math.max(dot, 0));
  PARTS[part] = [...(PARTS[part] ?? []), [name.slice(dot + 1), name, call]];
}

/** The part's calls, each of which checks its arguments and then runs the method of `api` with the same `this`. */
export function checked<Api extends object>(part: string, api: Api): Api {
  const methods: Record<string, Method> = {};
  for (const [key, name, { args, synchronous }] of PARTS[part] ?? []) {
    const method = Reflect.get(api, key) as Method;
    methods[key] = function (...given) {
      try {
        // JavaScript would drop these in silence, and `fs.rename(a, b, { overwrite: false })` would overwrite.
        if (given.length > args.length) checkSurplus(name, ...given.slice(args.length));
        return method.call(this, ...args.map((check, i) => check(given[i], name)));
      } catch (error) {
        if (synchronous) throw error;
        return Promise.reject(error);
      }
    };
  }
  return methods as Api;
}
