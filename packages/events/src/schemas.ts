/** Checks users' data against a schema, and turns it into JSON. `what` names the data in a refusal. */
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkNesting } from "../../core/src/options.ts";
import type { EventSchema } from "./types.ts";

export const isStandardSchema = (schema: unknown): schema is EventSchema =>
  typeof (schema as EventSchema | undefined)?.["~standard"]?.validate === "function";

/** Gives the data as the schema reads it, with its defaults. */
export async function conform(schema: EventSchema, data: unknown, what: string): Promise<unknown> {
  const result = await schema["~standard"].validate(data);
  if (!result.issues) {
    checkNesting(result.value, what);
    return result.value;
  }
  const problems = result.issues.slice(0, 3).map(({ message, path = [] }) => {
    const steps = path.map((step) => String(typeof step === "object" ? step.key : step));
    return steps.length > 0 ? `${steps.join(".")}: ${message}` : message;
  });
  throw new WorkspaceError("EINVAL", `${what} is not valid (${problems.join("; ")})`);
}

export function jsonOf(what: string, data: unknown, replacer?: (key: string, part: unknown) => unknown): string {
  let json: string | undefined;
  let cause: unknown = `it is a ${typeof data}`;
  try {
    json = JSON.stringify(data ?? null, replacer);
  } catch (error) {
    cause = error;
  }
  if (json !== undefined) return json;
  throw new WorkspaceError("EINVAL", `${what} is not JSON (${String(cause)})`);
}

/** The same text for equal JSON, whatever the order of its keys. It refuses what JSON would turn into something else. */
export function canonicalJson(what: string, data: unknown): string {
  checkNesting(data, what);
  return jsonOf(what, data, (_key, part) => {
    if (typeof part === "number" && !Number.isFinite(part)) throw new TypeError(`it holds ${part}`);
    if (typeof part !== "object" || part === null || Array.isArray(part)) return part;
    const kind = Object.prototype.toString.call(part).slice(8, -1);
    if (kind !== "Object") throw new TypeError(`it holds a value of type ${kind}`);
    return Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
