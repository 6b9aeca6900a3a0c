/** What a loop logs, and the two projections of that which are all of its stored state. */
import * as z from "zod";
import type { LiveEvent, ProjectionDefinition } from "../../workspace/src/index.ts";

export const MAX_CONCURRENCY = 64;
export const effectName = z.string().min(1).max(256);

const attempt = z.object({ type: effectName, key: effectName, attempt: z.int().min(1) });
const LOOP_EVENT = z.discriminatedUnion("phase", [
  attempt.extend({ phase: z.literal("start"), input: z.unknown().optional(), timeoutMs: z.number().optional() }),
  attempt.extend({ phase: z.literal("done"), output: z.unknown().optional() }),
  attempt.extend({ phase: z.literal("retry"), error: z.string(), retryAt: z.number() }),
  attempt.extend({ phase: z.literal("failed"), error: z.string() }),
  attempt.extend({ phase: z.literal("cancelled") }),
  z.object({ phase: z.literal("stopped"), reason: z.string().max(2000) }),
  z.object({ phase: z.literal("dequeued"), through: z.int().min(0) }),
]);

/** The data of an event of the kind `loop.NAME`. */
export type LoopEvent = z.infer<typeof LOOP_EVENT>;
export type Attempt = z.infer<typeof attempt>;

export const loopKind = (name: string): string => `loop.${name}`;
/** An event of this kind says that its scope has work, and found no free place. */
export const queueKind = (name: string): string => `loop.${name}.queued`;
export const budgetName = (name: string): string => `${name}.budget`;

/** Undefined for any other event. Users can append these kinds too, and a fold that threw would stop for good. */
export const loopEvent = (name: string, { kind, data }: LiveEvent): LoopEvent | undefined =>
  kind === loopKind(name) ? LOOP_EVENT.safeParse(data).data : undefined;

/** An effect that has started and has no outcome yet. A scope has at most one. */
export interface OpenEffect extends Attempt {
  scope?: string;
  label?: string;
  startedAt: number;
  /** Set between two attempts. */
  retryAt?: number;
}

export interface Ledger {
  open: OpenEffect[];
  /** The sequence numbers of the last `queued` event, and of the last one that has had its turn. */
  queued: number;
  dequeued: number;
}

export function ledgerOf(name: string): ProjectionDefinition<string, Ledger> {
  function fold(ledger: Ledger, event: LiveEvent): Ledger {
    if (event.kind === queueKind(name)) return { ...ledger, queued: event.seq };
    const data = loopEvent(name, event);
    if (!data || data.phase === "stopped") return ledger;
    if (data.phase === "dequeued") return { ...ledger, dequeued: Math.min(data.through, ledger.queued) };
    const { scope, label, time } = event;
    const open = ledger.open.filter((effect) => effect.scope !== scope);
    const effect = { scope, label, type: data.type, key: data.key, attempt: data.attempt, startedAt: time };
    if (data.phase === "start") open.push(effect);
    if (data.phase === "retry") open.push({ ...effect, retryAt: data.retryAt });
    return open.length > MAX_CONCURRENCY ? ledger : { ...ledger, open };
  }
  const kinds = [loopKind(name), queueKind(name)];
  return { name: `${name}.effects`, kinds, initial: { open: [], queued: 0, dequeued: 0 }, fold };
}

export interface Budget {
  /** The effects that started since the last event from anyone else. */
  spent: number;
  /** Why nothing more starts until there is such an event. */
  stopped?: string;
}

export function budgetOf(
  { name, actor, per }: { name: string; actor: string; per?: "scope" },
  kinds: string[],
): ProjectionDefinition<string, Budget> {
  function fold(budget: Budget, event: LiveEvent): Budget {
    if (event.actor !== actor) return { spent: 0 };
    const data = loopEvent(name, event);
    if (data?.phase === "stopped") return { ...budget, stopped: data.reason };
    return data?.phase === "start" && data.attempt === 1 ? { spent: budget.spent + 1 } : budget;
  }
  return { name: budgetName(name), kinds, per, initial: { spent: 0 }, fold };
}
