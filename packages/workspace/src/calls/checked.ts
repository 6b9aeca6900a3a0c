/** Puts the table's checks in front of the implementations. */
import type { Access } from "../../../core/src/access.ts";
import { checkSurplus } from "../../../core/src/options.ts";
import type { InSpan } from "../../../core/src/spans.ts";
import { CALLS, type Call } from "./table.ts";

type Method = (this: unknown, ...given: unknown[]) => unknown;

/** By part, such as "fs". The workspace's own calls, such as `status`, are under "". */
const PARTS: Record<string, [method: string, name: string, call: Call][]> = {};
for (const [name, call] of Object.entries(CALLS)) {
  const dot = name.indexOf(".");
  const part = name.slice(0, Math.max(dot, 0));
  PARTS[part] = [...(PARTS[part] ?? []), [name.slice(dot + 1), name, call]];
}

/** Commands and watchers end by themselves with their caller's time. A stream of bytes does not know of it. */
function guarded(result: unknown, access: Access): unknown {
  if (result instanceof ReadableStream)
    return Object.assign(access.guard(result), Object.fromEntries(Object.entries(result)));
  return result instanceof Response && result.body ? new Response(access.guard(result.body), result) : result;
}

/** The part's calls. Each checks the caller's right, then its arguments, and runs the method of `api` on the same `this`. */
export function checked<Api extends object>(
  part: string,
  api: Api,
  callerOf: (self: Api) => { access: Access; inSpan?: InSpan },
): Api {
  const methods: Record<string, Method> = {};
  for (const [key, name, call] of PARTS[part] ?? []) {
    const { args, synchronous, gives } = call;
    const method = Reflect.get(api, key) as Method;
    methods[key] = function (...given) {
      try {
        const { access, inSpan } = callerOf(this as Api);
        access.demand(call, name);
        // JavaScript would drop these in silence, and `fs.rename(a, b, { overwrite: false })` would overwrite.
        if (given.length > args.length) checkSurplus(name, ...given.slice(args.length));
        const make = (): unknown => method.call(this, ...args.map((check, i) => check(given[i], name)));
        const result = inSpan ? inSpan(name, make) : make();
        if (gives !== "stream" || access.terms.length === 0) return result;
        return (result as Promise<unknown>).then((value) => guarded(value, access));
      } catch (error) {
        if (synchronous) throw error;
        return Promise.reject(error);
      }
    };
  }
  return methods as Api;
}
