/** Checks a loop's definition, and works out what running it needs. */
import * as z from "zod";
import { WorkspaceError } from "../../core/src/errors.ts";
import { printable } from "../../core/src/event-group.ts";
import { callback, checkOptions } from "../../core/src/options.ts";
import type { ProjectionDefinition } from "../../workspace/src/index.ts";
import { type Budget, budgetOf, effectName, type Ledger, ledgerOf, loopKind, MAX_CONCURRENCY } from "./ledger.ts";
import type { Effect, LoopDefinition, LoopLimits, RetryPolicy } from "./types.ts";

const positive = z.int().min(1);

export const NAME = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,39}$/, "a name is a letter, then up to 39 letters, digits, _ or -");
export const LIMITS = z.strictObject({
  retry: z
    .strictObject({ attempts: positive.default(8), firstMs: positive.default(1000), maxMs: positive.default(60_000) })
    .prefault({}),
  budget: positive.default(1000),
  concurrency: positive.max(MAX_CONCURRENCY).default(16),
});
export const TIMEOUT = positive.max(2 ** 31 - 1);

const wakesIt = z.array(z.string(), "a loop's projection needs `kinds`, which say what wakes the loop");
const DEFINITION = LIMITS.extend({
  name: NAME,
  per: z.literal("scope").optional(),
  projections: z.record(z.string(), z.unknown()),
  kinds: z.array(z.string()).optional(),
  rules: z.array(callback).min(1),
  effects: z.record(z.string(), callback),
  actor: printable(256).optional(),
});

export const EFFECT = z.strictObject({
  type: effectName,
  key: printable(256),
  input: z.unknown().optional(),
  label: printable(256).optional(),
  interrupts: z.boolean().optional(),
  timeoutMs: TIMEOUT.optional(),
}) satisfies z.ZodType<Effect>;

export interface Plan extends Omit<LoopDefinition, keyof LoopLimits> {
  actor: string;
  kinds: string[];
  retry: Required<RetryPolicy>;
  budget: number;
  concurrency: number;
  ledger: ProjectionDefinition<string, Ledger>;
  spending: ProjectionDefinition<string, Budget>;
}

export function planOf(definition: LoopDefinition): Plan {
  const { name, per, actor = name, retry, budget, concurrency } = checkOptions("defineLoop", DEFINITION, definition);
  const kinds = new Set([loopKind(name), ...(definition.kinds ?? [])]);
  for (const [field, projection] of Object.entries(definition.projections)) {
    if (typeof projection === "string") continue;
    const what = `defineLoop: projections.${field}`;
    for (const kind of checkOptions(what, z.looseObject({ kinds: wakesIt }), projection).kinds) kinds.add(kind);
    if (projection.per !== undefined && projection.per !== per) {
      throw new WorkspaceError(
        "EINVAL",
        `${what} has a value for each ${projection.per}, and the loop does not run for each`,
      );
    }
  }
  if (kinds.size === 1 && Object.values(definition.projections).every((one) => typeof one === "string")) {
    throw new WorkspaceError("EINVAL", "defineLoop: nothing would wake this loop; give `kinds`");
  }
  const spending = budgetOf({ name, actor, per }, [...kinds]);
  return { ...definition, actor, kinds: [...kinds], retry, budget, concurrency, ledger: ledgerOf(name), spending };
}
