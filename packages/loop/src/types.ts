/** The public types of a loop. docs/reference/loop.md explains them. */
import type { EventInput, ProjectionDefinition, WatcherDefinition, WorkspaceView } from "../../workspace/src/index.ts";

/** Something to do, as data. */
export interface Effect {
  /** One of the loop's `effects`. */
  type: string;
  /** Its name within its scope. However often rules ask for a key, it is run once. */
  key: string;
  /** JSON. It is logged, and a retry gets it from the log. */
  input?: unknown;
  /** Marks its events, and all that it writes. */
  label?: string;
  /** Cancels the effect that is running or waiting for a retry, instead of coming after it. */
  interrupts?: boolean;
  /** For each attempt. Ten minutes by default. */
  timeoutMs?: number;
}

/** Pure and synchronous. `earlier` is what the rules before it asked for. */
export type Rule<Snapshot> = (
  snapshot: Snapshot,
  context: { scope?: string; earlier: readonly Effect[] },
) => readonly Effect[];

export interface EffectContext {
  /** Marked with the loop's actor and the effect's label. */
  workspace: WorkspaceView;
  scope?: string;
  key: string;
  /** 1, and one more for each retry. An earlier attempt may have done any part of the work. */
  attempt: number;
  /** The sequence number of the event that began the first attempt. */
  since: number;
  /** Aborts on a timeout, on an interruption, and when the workspace closes. */
  signal: AbortSignal;
  /** Appends the event together with the outcome, and so exactly once, if this attempt succeeds. */
  emit(event: EventInput): void;
}

/** What it returns is logged. If it throws, it is tried again, unless an `EffectError` says otherwise. */
export type EffectHandler = (input: never, context: EffectContext) => unknown;

export interface RetryPolicy {
  /** In all, counting those that a restart cut off. 8 by default. */
  attempts?: number;
  /** The first wait, which then doubles. A second by default. */
  firstMs?: number;
  /** The longest wait. A minute by default. */
  maxMs?: number;
}

export interface LoopLimits {
  retry?: RetryPolicy;
  /** How many effects may start in a scope with no event from anyone else in between. 1,000 by default. */
  budget?: number;
  /** How many scopes may have an effect under way at once. 16 by default, and at most 64. */
  concurrency?: number;
}

/** A definition, which the loop registers, or the name of a projection that exists and has one value. */
export type LoopProjections = Record<string, ProjectionDefinition | string>;

export type SnapshotOf<Projections extends LoopProjections> = {
  [Name in keyof Projections]: Projections[Name] extends { initial: infer Value } ? Value : unknown;
};

export interface LoopDefinition<Projections extends LoopProjections = LoopProjections> extends LoopLimits {
  name: string;
  /** Runs the rules for each scope apart, with that scope's value of each projection that has `per`. */
  per?: "scope";
  projections: Projections;
  /** The kinds of event that wake it, besides those in its projections' definitions. */
  kinds?: readonly string[];
  rules: readonly Rule<SnapshotOf<Projections>>[];
  effects: Record<string, EffectHandler>;
  /** The loop's name by default. */
  actor?: string;
}

/** To be given to a workspace as the options of the same names. */
export interface Loop {
  projections: ProjectionDefinition[];
  watchers: WatcherDefinition[];
}
