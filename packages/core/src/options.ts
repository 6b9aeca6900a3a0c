/** Refuses an option that a call does not have, and a value that it would misread. */
import * as z from "zod";
import { isTooDeep, MAX_JSON_DEPTH } from "../../dofs/src/nesting.ts";
import { type ErrorCode, WorkspaceError } from "./errors.ts";

type Issue = z.core.$ZodIssue;

const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);
const dotted = (path: readonly PropertyKey[]): string => path.map(String).join(".");

/** Zod's own message for an unknown key does not say which keys there are. */
const listOptions: z.core.$ZodErrorMap = (issue) => {
  if (issue.code !== "unrecognized_keys" || !(issue.inst instanceof z.ZodObject)) return undefined;
  const known = Object.keys(issue.inst.shape);
  return known.length > 0 ? `the options are ${known.join(", ")}` : "there are none";
};

function describe(issue: Issue): string {
  if (issue.code !== "unrecognized_keys") {
    return issue.path.length > 0 ? `${dotted(issue.path)}: ${issue.message}` : issue.message;
  }
  const names = issue.keys.slice(0, 5).map((key) => JSON.stringify(dotted([...issue.path, key])));
  return `unknown option ${names.join(", ")}; ${issue.message}`;
}

/** A copy of `value` in which the object at `path` has no key that is set to `undefined`. */
function dropUndefined(value: unknown, [step, ...rest]: readonly PropertyKey[]): unknown {
  const fields = value as Record<PropertyKey, unknown>;
  if (step === undefined) return Object.fromEntries(Object.entries(fields).filter(([, field]) => field !== undefined));
  return Object.assign(Array.isArray(value) ? [...value] : { ...fields }, {
    [step]: dropUndefined(fields[step], rest),
  });
}

/** Like `schema.safeParse`, but a key that is `undefined` counts as absent, and the problem is ready to be shown. */
export function parseStrictly<T>(schema: z.ZodType<T>, value: unknown): { data: T } | { problem: string } {
  const first = schema.safeParse(value);
  if (first.success) return first;

  let given = value;
  for (const { code, path } of first.error.issues) if (code === "unrecognized_keys") given = dropUndefined(given, path);
  const second = schema.safeParse(given, { error: listOptions });
  if (second.success) return second;
  // A misspelt option comes first, since it is often why a required one is missing.
  const rank = ({ code }: Issue): number => (code === "unrecognized_keys" ? 0 : 1);
  const issues = second.error.issues.sort((a, b) => rank(a) - rank(b));
  return { problem: issues.slice(0, 3).map(describe).join("; ") };
}

/**
 * Gives the options as `schema` reads them, or throws. Build the schema with `z.strictObject`.
 * No options at all count as `{}`, and an option that is `undefined` counts as absent, at any depth.
 */
export function checkOptions<T>(call: string, schema: z.ZodType<T>, options: unknown, code: ErrorCode = "EINVAL"): T {
  const given = options ?? {};
  // Zod would take a Map, or a promise that was not awaited, for an object with no options.
  if (kindOf(given) !== "Object") {
    throw new WorkspaceError(code, `${call}: the options must be an object, not ${kindOf(given).toLowerCase()}`);
  }
  const result = parseStrictly(schema, given);
  if ("data" in result) return result.data;
  throw new WorkspaceError(code, `${call}: ${result.problem}`);
}

/** For an argument that is not options. */
export function checkValue<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const result = parseStrictly(schema, value);
  if ("data" in result) return result.data;
  throw new WorkspaceError("EINVAL", `${what}: ${result.problem}`);
}

/** For JSON that is to be stored. Call it before anything that recurses into the value, such as a schema. */
export function checkNesting(value: unknown, what: string): void {
  if (!isTooDeep(value)) return;
  throw new WorkspaceError("EINVAL", `${what} is nested more than ${MAX_JSON_DEPTH} deep, or is circular; flatten it`);
}

export const NO_OPTIONS = z.strictObject({});
export const callback = z.custom((value) => typeof value === "function", "expected a function");
export const abortSignal = z
  .custom<AbortSignal>((value) => "aborted" in Object(value), "expected an AbortSignal")
  .nullish();

/**
 * For the arguments after a call's last, where a caller may put options or a callback that nothing would read.
 * Anything else passes, such as the index and the list that `ids.map(shell.info)` adds.
 */
export function checkSurplus(call: string, ...surplus: unknown[]): void {
  for (const given of surplus) {
    if (typeof given === "function") throw new WorkspaceError("EINVAL", `${call} takes no callback`);
    const fields = kindOf(given) === "Object" ? Object.entries(given as object) : [];
    const [name] = fields.find(([, value]) => value !== undefined) ?? [];
    if (name === undefined) continue;
    throw new WorkspaceError("EINVAL", `${call}: unknown option ${JSON.stringify(name)}; it takes no options there`);
  }
}
