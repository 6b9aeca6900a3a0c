/**
 * The options of each `fs` method. Those of `node:fs` that cannot change the outcome here are taken, and the values
 * that would are refused with what to do instead. Ranges are checked where the value is used.
 */
import * as z from "zod";
import { abortSignal, checkOptions } from "../../core/src/options.ts";
import { ENCODINGS } from "./arguments.ts";
import type * as T from "./types.ts";

/** As in `node:fs`, the letters come in either order. "+" adds reading and "s" syncing, so neither changes a write. */
const WRITE_FLAG = /^(?:[wa]x?|x[wa]|as|sa)\+?$/;
const READ_FLAG = /^(?:rs?|sr)\+?$/;
/** 0, and the COPYFILE_FICLONE flags: every copy here is a clone. */
const CLONE_MODES = [0, 2, 4, 6];

const flag = z.boolean().nullish();
const text = z.string().optional();
/** Unlike `z.number()`, it takes Infinity. */
const number = z.custom<number>((value) => typeof value === "number", "expected a number").nullish();
const mode = z.union([z.number(), z.string()], "expected a number, such as 0o644");
const time = z.union([z.date(), z.number()], "expected a Date, or seconds since 1970");
const globs = z.union([z.string(), z.array(z.string())], "expected a glob or a list of them").nullish();
/** The history part checks a point when it resolves it. */
const at = z.unknown().optional();
const only = (value: boolean, why: string) => z.literal(value, `only ${value} is supported: ${why}`).nullish();
const encodings = (names: string[]) => z.enum(names, `use ${names.join(", ")}`).nullish();
const nameEncoding = z.enum(["utf8", "utf-8"], "names come only as utf8").nullish();
const retries = { maxRetries: number, retryDelay: number };

export const WRITE_FIELDS = {
  encoding: encodings(ENCODINGS),
  mode: mode.nullish(),
  flag: z.string("use w, wx, a or ax").regex(WRITE_FLAG, "use w, wx, a or ax").optional(),
  ifMatch: text,
  recursive: flag,
  mtime: time.optional(),
  flush: flag,
  highWaterMark: number,
};
export const MKDIR_FIELDS = { recursive: flag, mode: mode.optional() };
export const RM_FIELDS = { recursive: flag, force: flag, ifMatch: text, ...retries };
export const CP_FIELDS = {
  recursive: flag,
  force: z.boolean().optional(),
  errorOnExist: flag,
  preserveTimestamps: flag,
  dereference: flag,
  verbatimSymlinks: only(true, "a copied link keeps its target as it is"),
  mode: z.literal(CLONE_MODES, "in place of COPYFILE_EXCL, pass `force: false` and `errorOnExist: true`").nullish(),
  filter: z.never("not supported; choose the paths with `find`, and copy them with `batch`").optional(),
};
export { mode as modeField, time as timeField };

const WRITE = z.strictObject({ ...WRITE_FIELDS, exec: text, signal: abortSignal });
const STAT = z.strictObject({
  at,
  bigint: only(false, "the fields are numbers"),
  throwIfNoEntry: only(true, "ask `exists`, or catch ENOENT"),
});
const NAME = z.strictObject({ at, encoding: nameEncoding });
const search = { glob: globs, exclude: globs, maxDepth: number, limit: number, cursor: text };

const SCHEMAS = {
  readFile: z.strictObject({
    encoding: encodings([...ENCODINGS, "bytes"]),
    start: number,
    end: number,
    at,
    signal: abortSignal,
    flag: z
      .custom((given) => given === 0 || READ_FLAG.test(String(given)), "use r; a read makes and empties no file")
      .nullish(),
    highWaterMark: number,
  }),
  writeFile: WRITE,
  appendFile: WRITE,
  stat: STAT,
  lstat: STAT,
  exists: z.strictObject({ at }),
  realpath: NAME,
  readlink: NAME,
  readdir: NAME.extend({ withFileTypes: flag, recursive: flag, after: z.string().nullish(), limit: number }),
  mkdir: z.strictObject(MKDIR_FIELDS),
  rm: z.strictObject(RM_FIELDS),
  rmdir: z.strictObject({ recursive: only(false, "use `rm` for a tree"), ...retries }),
  cp: z.strictObject(CP_FIELDS),
  symlink: z.strictObject({ type: z.enum(["file", "dir", "junction"]).nullish() }),
  find: z.strictObject({ ...search, type: text }),
  grep: z.strictObject({
    ...search,
    literal: flag,
    ignoreCase: flag,
    context: number,
    maxPerFile: number,
    tally: flag,
  }),
  batch: z.strictObject({ exec: text }),
  watch: z.strictObject({
    after: number,
    recursive: flag,
    signal: abortSignal,
    encoding: nameEncoding,
    persistent: flag,
    // A watcher reads the log as it is asked, so it has no queue to overflow.
    maxQueue: number,
    overflow: text,
  }),
} satisfies Partial<Record<keyof T.WorkspaceFs, z.ZodType>>;

/** The option that a method also takes alone, in place of the object. */
const SHORT_FORMS: Partial<Record<keyof typeof SCHEMAS, string>> = {
  readFile: "encoding",
  writeFile: "encoding",
  appendFile: "encoding",
  realpath: "encoding",
  readlink: "encoding",
  readdir: "encoding",
  watch: "encoding",
  mkdir: "mode",
  symlink: "type",
  find: "glob",
};

/** Gives the options as an object. A call with none, which is the usual one, pays for no check. */
export function optionsOf<Options extends object>(
  method: keyof typeof SCHEMAS,
  given: Options | string | number | null | undefined,
): Partial<Options> {
  if (given === undefined || given === null) return {};
  const field = typeof given === "object" ? undefined : SHORT_FORMS[method];
  const options = field === undefined ? given : { [field]: given };
  checkOptions<unknown>(`fs.${method}`, SCHEMAS[method], options);
  return options as Options;
}
