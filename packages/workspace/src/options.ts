/** Refuses an option that a call does not have, and a value that it would misread. */
import * as z from "zod";
import { WorkspaceError } from "./errors.ts";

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

/**
 * Gives the options as `schema` reads them, or throws EINVAL. Build the schema with `z.strictObject`.
 * No options at all count as `{}`, and an option that is `undefined` counts as absent, at any depth.
 */
export function checkOptions<T>(call: string, schema: z.ZodType<T>, options: unknown): T {
  let given: unknown = options ?? {};
  // Zod would take a Map, or a promise that was not awaited, for an object with no options.
  if (kindOf(given) !== "Object") {
    throw new WorkspaceError("EINVAL", `${call}: the options must be an object, not ${kindOf(given).toLowerCase()}`);
  }
  const first = schema.safeParse(given);
  if (first.success) return first.data;

  for (const { code, path } of first.error.issues) if (code === "unrecognized_keys") given = dropUndefined(given, path);
  const second = schema.safeParse(given, { error: listOptions });
  if (second.success) return second.data;
  // A misspelt option comes first, since it is often why a required one is missing.
  const rank = ({ code }: Issue): number => (code === "unrecognized_keys" ? 0 : 1);
  const problems = second.error.issues.sort((a, b) => rank(a) - rank(b)).slice(0, 3);
  throw new WorkspaceError("EINVAL", `${call}: ${problems.map(describe).join("; ")}`);
}
