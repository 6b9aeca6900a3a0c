/** The options of each history call. Any other is refused. */
import * as z from "zod";
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkOptions } from "../../core/src/options.ts";
import { toPoint, toWork } from "../../vfs/src/point.ts";
import type {
  DiffOptions,
  ForkProgress,
  MergeOptions,
  MergeProgress,
  Point,
  RestoreOptions,
  UndoOptions,
  Work,
} from "./types.ts";

const MAX_RESOLUTIONS = 10_000;
const MAX_PATHS = 1000;
/** They are stored in the job's row. */
const MAX_PATHS_BYTES = 256 * 1024;

const text = z.string().optional();
const flag = z.boolean().optional();
const number = z.number().optional();
/** `toPoint` checks it, with a better message than a union's. */
const point = z.custom<Point>().optional();
/** Over RPC it is a stub, which is callable too. */
const listener = <Progress>() =>
  z.custom<(progress: Progress) => void | Promise<void>>((value) => typeof value === "function", "expected a function");
const paths = z
  .array(z.string().min(1))
  .min(1, "name at least one path, or leave the option out for everything")
  .max(MAX_PATHS)
  .refine(
    (all) => new TextEncoder().encode(JSON.stringify(all)).length <= MAX_PATHS_BYTES,
    `at most ${MAX_PATHS_BYTES} bytes in all`,
  );

export const SNAPSHOT = z.strictObject({ at: point });
export const LIST = z.strictObject({ after: text, limit: number });
export const CHECKPOINTS = z.strictObject({ limit: number });
export const LOG = z.strictObject({ before: number, limit: number });
export const GC = z.strictObject({ graceMs: number, keepCheckpoints: number });
export const RESTORE = z.strictObject({ path: text, dryRun: flag, ifRev: z.int().min(0).optional() });
export const UNDO = z.strictObject({
  exec: text,
  label: text,
  paths: paths.optional(),
  dryRun: flag,
  own: flag,
  merge: flag,
});
const RESOLUTION = z
  .strictObject({
    path: z.string().min(1),
    take: z.enum(["ours", "theirs", "markers"]).optional(),
    content: z.union([z.string(), z.instanceof(Uint8Array)], "expected text or bytes").optional(),
  })
  .refine(({ take, content }) => (take === undefined) !== (content === undefined), "give one of `take` and `content`")
  .transform(({ path, take, content = "" }) => (take ? { path, take } : { path, content }));
export const MERGE_BODY = z.strictObject({
  from: z.string().min(1).max(256),
  paths: paths.optional(),
  dryRun: flag,
  resolutions: z.array(RESOLUTION).max(MAX_RESOLUTIONS).optional(),
  ifRev: z.int().min(0).optional(),
  ifFromRev: z.int().min(0).optional(),
  offset: z.int().min(0).optional(),
});
export const MERGE: z.ZodType<MergeOptions> = MERGE_BODY.extend({ onProgress: listener<MergeProgress>().optional() });
export const DIFF: z.ZodType<DiffOptions> = z.strictObject({
  from: point,
  to: point,
  exec: text,
  label: text,
  own: flag,
  path: text,
  exclude: z.union([z.string(), z.array(z.string())], "expected a glob, or a list of them").optional(),
  gitignore: flag,
  patch: flag,
  limit: number,
  cursor: text,
});
const FORK = z.strictObject({ at: point, onProgress: listener<ForkProgress>().optional() });

/** For a call that takes its options in its first argument, its second, or both. */
function joined<T extends object>(call: string, first: T, second: T): T {
  const [firsts, seconds] = [first, second].map((given) =>
    Object.entries(given).filter(([, value]) => value !== undefined),
  );
  const twice = firsts?.find(([key]) => seconds?.some(([other]) => other === key));
  if (twice) throw new WorkspaceError("EINVAL", `${call}: the option "${twice[0]}" is given twice`);
  return { ...second, ...Object.fromEntries(firsts ?? []) };
}

export function restoreArguments(target: unknown, given: unknown): [Point, RestoreOptions] {
  const options = checkOptions("restore", RESTORE, given);
  if (typeof target !== "object" || !target || !("to" in target)) return [toPoint(target), options];
  const { to, ...rest } = checkOptions("restore", RESTORE.extend({ to: point }), target);
  return [toPoint(to), joined("restore", rest, options)];
}

export function undoArguments(request: unknown, extra: unknown): [Work | undefined, UndoOptions] {
  // Ignoring `undo(work, { dryRun: true })` would undo the work.
  const [name] = Object.keys(extra ?? {});
  if (name !== undefined) throw new WorkspaceError("EINVAL", `undo: give the option "${name}" in the first argument`);
  const { exec, label, ...options } = checkOptions("undo", UNDO, request);
  if (options.own && (exec ?? label) !== undefined) {
    throw new WorkspaceError("EINVAL", "undo: `own` is for an undo with no `exec` or `label`");
  }
  if (exec !== undefined || label !== undefined) return [toWork({ exec, label }), options];
  // An id that turned out undefined must not take back whichever command came last.
  const isNamed = request === null || Object.keys(request ?? {}).some((key) => key === "exec" || key === "label");
  return [isNamed ? toWork({}) : undefined, options];
}

export function forkArguments(target: unknown, given: unknown): { name: string } & z.infer<typeof FORK> {
  const options = checkOptions("fork", FORK, given);
  const named = typeof target === "object" ? target : { name: target };
  const { name, ...rest } = checkOptions("fork", FORK.extend({ name: z.string() }), named);
  return { name, ...joined("fork", rest, options) };
}
