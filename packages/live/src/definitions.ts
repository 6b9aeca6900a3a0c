/** Checks what users register, and turns a projection's definition into a `Folder`. */
import * as z from "zod";
import { WorkspaceError } from "../../core/src/errors.ts";
import { EVENT_GROUP } from "../../core/src/event-group.ts";
import { callback, checkNesting, checkOptions } from "../../core/src/options.ts";
import { type EventRow, groupsOf } from "../../dofs/src/index.ts";
import type { Expression } from "./expression.ts";
import { readable, type Selection } from "./log-reader.ts";
import type { EventWatcher, ProjectionDefinition, ProjectionInfo, WatcherDefinition } from "./types.ts";
import type { Usage } from "./values.ts";

const MAX_VALUE_CHARACTERS = 128 * 1024;
const MAX_EXPRESSION_CHARACTERS = 8192;
const MAX_ERROR_CHARACTERS = 1000;

/** A projection as it is run. Values are JSON text, so a fold sees the same with or without a restart. */
export interface Folder extends Selection {
  name: string;
  version: number;
  per?: ProjectionInfo["per"];
  source: ProjectionInfo["source"];
  /** Identifies the definition, so that a value which an older one stored can be recognised. */
  stamp: string;
  initial: string;
  /** Throws if the definition cannot be run. */
  prepare?(): Promise<unknown>;
  fold(value: string, row: EventRow): string | Promise<string>;
  /** What the last fold cost, in characters, where that can be told. */
  lastWork?(): number;
  upgrade?(value: string, version: number): string | Promise<string>;
  /** For a projection of the tree's size: applies a fresh count, used when the log lacks some of the commits. */
  recounted?(value: string, usage: Usage, time: number): string;
}

const name = z.string().regex(/^[A-Za-z][\w.-]{0,63}$/, "a name is a letter, then up to 63 letters, digits, _ . or -");
const kinds = z.array(z.string().min(1).max(128)).min(1).max(32);
const expression = z.string().min(1).max(MAX_EXPRESSION_CHARACTERS);
const projection = z.strictObject({
  name,
  version: z.number().int().min(0).optional(),
  kinds: kinds.optional(),
  ...EVENT_GROUP.shape,
  per: z.enum(["scope", "object"]).optional(),
  initial: z.custom((value) => value !== undefined, "expected a JSON value"),
});
const EXPRESSION_PROJECTION = projection.extend({ fold: expression, upgrade: expression.optional() });
const FUNCTION_PROJECTION = projection.extend({ fold: callback, upgrade: callback.optional() });

const watcher = z.strictObject({ name, handle: callback });
const when = callback.optional();
const EVENT_WATCHER = watcher
  .extend({ kinds: kinds.optional(), ...EVENT_GROUP.shape, when, after: z.number().int().min(0).optional() })
  .refine(
    (given) => given.kinds || groupsOf(given).length > 0,
    "kinds: give the kinds to watch, or a scope or an object",
  );
const PROJECTION_WATCHER = watcher.extend({
  projection: z.union([name, z.object({ name })]),
  ...EVENT_GROUP.shape,
  when,
});
const PROBE_WATCHER = watcher.extend({ probe: callback, everyMs: z.number().int().min(1000) });

export const RESET = z.strictObject({ baseline: z.boolean().optional() });

export const watchesEvents = (definition: WatcherDefinition): definition is EventWatcher =>
  !("probe" in definition || "projection" in definition);

export function checkWatcher(definition: WatcherDefinition): void {
  const has = (field: string): boolean => field in Object(definition);
  const schema = has("probe") ? PROBE_WATCHER : has("projection") ? PROJECTION_WATCHER : EVENT_WATCHER;
  checkOptions<unknown>("the watcher is not valid", schema, definition);
  // Which type a watcher is depends on the fields that it has, so it must not have those of two types.
  if ((has("kinds") && schema !== EVENT_WATCHER) || (has("probe") && has("projection"))) {
    throw new WorkspaceError("EINVAL", "the watcher is not valid: give only one of kinds, projection and probe");
  }
}

/** JSONata throws plain objects. */
export function describeFailure(error: unknown): string {
  const { message } = Object(error) as { message?: unknown };
  return String(message ?? error).slice(0, MAX_ERROR_CHARACTERS);
}

/** Refuses NaN, Infinity, Map and Set. JSON would silently turn them into null or {}, and corrupt the value. */
function refuseLoss(key: string, part: unknown): unknown {
  const isCollection = part instanceof Map || part instanceof Set;
  if (!isCollection && (typeof part !== "number" || Number.isFinite(part))) return part;
  const where = key === "" ? "the value" : `${JSON.stringify(key)} in the value`;
  throw new WorkspaceError(
    "EINVAL",
    `${where} is ${isCollection ? `a ${part.constructor.name}` : part}, which is not JSON`,
  );
}

export function toJson(value: unknown): string {
  if (value instanceof Promise) {
    // Handle the promise, or its rejection would be reported as unhandled on top of the error below.
    void Promise.allSettled([value]);
    throw new WorkspaceError("EINVAL", "the value is a promise; a fold must be synchronous");
  }
  checkNesting(value, "the value");
  const text: string | undefined = JSON.stringify(value);
  if (text === undefined) throw new WorkspaceError("EINVAL", `the value is ${typeof value}, which is not JSON`);
  if (text.length > MAX_VALUE_CHARACTERS) {
    throw new WorkspaceError("E2BIG", `the value is over ${MAX_VALUE_CHARACTERS} characters of JSON`);
  }
  if (/null|\{\}/.test(text)) JSON.stringify(value, refuseLoss);
  return text;
}

function compileOnUse(source: string, worked: (characters: number) => void): () => Promise<Expression> {
  let compiled: Promise<Expression> | undefined;
  return () => (compiled ??= import("./expression.ts").then(({ compile }) => compile(source, worked)));
}

export function folderOf(definition: ProjectionDefinition): Folder {
  const schema = typeof definition?.fold === "string" ? EXPRESSION_PROJECTION : FUNCTION_PROJECTION;
  checkOptions<unknown>("the projection is not valid", schema, definition);
  const { name, version = 1, kinds, scope, object, per, fold, upgrade } = definition;
  if (per && definition[per] !== undefined) {
    throw new WorkspaceError("EINVAL", `the projection is not valid: it cannot have one ${per} and a value for each`);
  }
  const initial = toJson(definition.initial);
  const common = { name, version, kinds, scope, object, per, initial };
  // Empty unless those fields are used, so that what an earlier release stored is still recognised.
  const grouping = [...groupsOf(definition), ...(per ? [per] : [])];
  if (typeof fold !== "string") {
    return {
      ...common,
      source: "function",
      stamp: JSON.stringify([version, kinds, ...grouping]),
      fold: (value, row) => toJson(fold(JSON.parse(value), readable(row))),
      upgrade: typeof upgrade === "function" ? (value, from) => toJson(upgrade(JSON.parse(value), from)) : undefined,
    };
  }
  let lastWork = 0;
  const worked = (characters: number): void => {
    lastWork = characters;
  };
  const folding = compileOnUse(fold, worked);
  const upgrading = compileOnUse(typeof upgrade === "string" ? upgrade : "$value", worked);
  const run = async (compiled: Promise<Expression>, value: string, input: unknown, from?: number): Promise<string> => {
    const result = await (await compiled)(input, { value: JSON.parse(value), version: from });
    return result === undefined ? value : toJson(result);
  };
  return {
    ...common,
    source: "expression",
    stamp: JSON.stringify([version, kinds, fold, upgrade, initial, ...grouping]),
    lastWork: () => lastWork,
    prepare: () => Promise.all([folding(), upgrading()]),
    fold: (value, row) => run(folding(), value, readable(row)),
    upgrade: (value, from) => run(upgrading(), value, undefined, from),
  };
}
