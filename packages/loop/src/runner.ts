/**
 * Drives one loop in one open workspace. Each wake moves each scope on by one logged event, which causes the next wake.
 * Effects run between wakes, so a slow one holds up neither the other scopes nor the object's alarm.
 */
import { errorCode } from "../../core/src/errors.ts";
import type { EventInput, EventsWake, WorkspaceEvent, WorkspaceView } from "../../workspace/src/index.ts";
import { EffectError, failure, messageOf, type Outcome, runAttempt, untilClosed } from "./attempt.ts";
import {
  type Attempt,
  type Ledger,
  type LoopEvent,
  loopEvent,
  loopKind,
  type OpenEffect,
  queueKind,
} from "./ledger.ts";
import type { Plan } from "./plan.ts";
import { askRules } from "./rules.ts";
import type { Effect } from "./types.ts";

const REMEMBERED_KEYS = 10_000;

type Scope = string | undefined;
type Place = Pick<OpenEffect, "scope" | "label">;
type Logged = Place & Attempt;

interface Running {
  effect: Logged;
  stop: AbortController;
  /** Set from its end until that is logged. */
  outcome?: Outcome;
}

const attemptOf = ({ type, key, attempt }: Attempt): Attempt => ({ type, key, attempt });
/** The log refused these events for what they hold, and would do so again. */
const isRefusal = (error: unknown): boolean => ["EINVAL", "E2BIG", "NOT_FOUND"].includes(errorCode(error) ?? "");

export class Runner {
  private readonly workspace: WorkspaceView;
  private readonly running = new Map<Scope, Running>();
  /** Spares asking the log again and again about the effects that rules keep asking for. */
  private readonly started = new Set<string>();
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly plan: Plan,
    { workspace, signal }: EventsWake,
  ) {
    this.workspace = untilClosed(workspace.as({ actor: plan.actor }), signal);
    signal.addEventListener("abort", () => {
      const all = [...this.running.values()];
      this.running.clear();
      for (const { stop } of all) stop.abort(signal.reason);
    });
  }

  wake(wake: EventsWake): Promise<void> {
    return this.inTurn(async () => {
      const { plan } = this;
      const ledger = (await this.workspace.projections.get(plan.ledger)).value;
      const changed = new Set<Scope>(plan.per ? wake.events.flatMap(({ scope }) => scope ?? []) : [undefined]);
      for (const effect of ledger.open) await this.tend(effect, changed.has(effect.scope), wake);

      const taken = new Set(ledger.open.map(({ scope }) => scope));
      const queue = await this.readQueue(ledger, plan.concurrency - taken.size);
      for (const scope of new Set([...queue.scopes, ...changed])) {
        const effect = taken.has(scope) ? undefined : await this.choose(scope);
        if (!effect) continue;
        if (taken.size >= plan.concurrency) await this.workspace.events.append({ kind: queueKind(plan.name), scope });
        else if (await this.begin(effect, scope, wake)) taken.add(scope);
      }
      if (queue.through > ledger.dequeued) await this.log({}, { phase: "dequeued", through: queue.through });
    });
  }

  /** An outcome is never logged in the middle of a wake, which would take its effect for one that a restart cut off. */
  private inTurn(work: () => Promise<void>): Promise<void> {
    const result = this.turn.then(work, work);
    this.turn = result;
    return result;
  }

  private async tend(effect: OpenEffect, hasChanged: boolean, wake: EventsWake): Promise<void> {
    const { scope, retryAt } = effect;
    const running = this.running.get(scope);
    if (running?.outcome) return this.finish(running, running.outcome);
    const wishes = hasChanged || !running ? await askRules(this.plan, this.workspace, scope) : undefined;
    if (wishes && "effects" in wishes && (await this.firstNew(wishes.effects, scope))?.interrupts) {
      await this.log(effect, { phase: "cancelled", ...attemptOf(effect) });
      this.running.delete(scope);
      running?.stop.abort(new DOMException("another effect interrupted it", "AbortError"));
    } else if (running) {
      return;
    } else if (retryAt === undefined) {
      await this.fail(effect, new Error("the workspace restarted while it ran"), effect.startedAt);
    } else if (retryAt > Date.now()) {
      wake.again(retryAt);
    } else {
      const next = { ...effect, attempt: effect.attempt + 1 };
      await this.log(next, { phase: "start", ...attemptOf(next) });
      await this.launch(next, wake);
    }
  }

  /** The scopes that have waited longest. One that turns out to have no work costs its place only for this wake. */
  private async readQueue({ queued, dequeued }: Ledger, limit: number): Promise<{ scopes: Scope[]; through: number }> {
    if (queued <= dequeued || limit <= 0) return { scopes: [], through: dequeued };
    const read = (after: number) => this.workspace.events.query({ kind: queueKind(this.plan.name), after, limit });
    const { events } = await read(dequeued).catch((error: unknown) => {
      if (errorCode(error) === "CURSOR_EXPIRED") return read(0);
      throw error;
    });
    const scopes = events.map(({ scope }) => scope).filter((scope) => (scope !== undefined) === Boolean(this.plan.per));
    return { scopes, through: events.at(-1)?.seq ?? queued };
  }

  /** The scope's next effect, if it has one and may run it. */
  private async choose(scope: Scope): Promise<Effect | undefined> {
    const { plan, workspace } = this;
    const { spent, stopped } = (await workspace.projections.get(plan.spending, { scope })).value;
    if (stopped !== undefined) return undefined;
    const wishes = await askRules(plan, workspace, scope);
    if ("problem" in wishes) return this.stop(scope, wishes.problem);
    const effect = await this.firstNew(wishes.effects, scope);
    if (!effect || spent < plan.budget) return effect;
    const next = `the next would be ${effect.type} ${JSON.stringify(effect.key)}`;
    return this.stop(scope, `it ran its budget of ${plan.budget} effects with no event from anyone else; ${next}`);
  }

  private async stop(scope: Scope, reason: string): Promise<undefined> {
    await this.log({ scope }, { phase: "stopped", reason: reason.slice(0, 2000) });
  }

  private async firstNew(effects: Effect[], scope: Scope): Promise<Effect | undefined> {
    for (const effect of effects) {
      const key = this.eventKey(scope, effect.key);
      if (this.started.has(key)) continue;
      if (!(await this.firstStart(scope, effect.key))) return effect;
      if (this.started.size >= REMEMBERED_KEYS) this.started.clear();
      this.started.add(key);
    }
    return undefined;
  }

  private async begin(
    { type, key, label, input, timeoutMs }: Effect,
    scope: Scope,
    wake: EventsWake,
  ): Promise<boolean> {
    const effect = { scope, label, type, key, attempt: 1 };
    try {
      await this.log(effect, { phase: "start", ...attemptOf(effect), input, timeoutMs });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      await this.stop(scope, `the effect ${type} ${JSON.stringify(key)} cannot be logged: ${messageOf(error)}`);
      return false;
    }
    await this.launch(effect, wake);
    return true;
  }

  /** Even the first attempt takes its input from the log, so that a retry gets nothing different. */
  private async launch(effect: Logged, wake: EventsWake): Promise<void> {
    const { scope, label, type, key, attempt } = effect;
    const first = await this.firstStart(scope, key);
    const start = first && loopEvent(this.plan.name, first);
    const handler = Object.hasOwn(this.plan.effects, type) ? this.plan.effects[type] : undefined;
    if (!first || start?.phase !== "start" || !handler) {
      const reason = handler ? "the event with its input was archived" : `the loop no longer has the effect "${type}"`;
      return this.fail(effect, new EffectError(reason, { retry: false }));
    }
    const running: Running = { effect, stop: new AbortController() };
    const workspace = this.workspace.as({ label });
    const work = { workspace, scope, key, attempt, since: first.seq, input: start.input, timeoutMs: start.timeoutMs };
    this.running.set(scope, running);
    const ended = runAttempt(handler, work, running.stop).then((outcome) => {
      running.outcome = outcome;
      // If the log cannot take it now, as in a full workspace, the next wake tries again.
      return this.inTurn(() => this.finish(running, outcome));
    });
    wake.waitUntil(ended);
  }

  private async finish(running: Running, outcome: Outcome): Promise<void> {
    const { effect } = running;
    if (this.running.get(effect.scope) !== running) return;
    if ("error" in outcome) {
      await this.fail(effect, outcome.error);
    } else {
      const { output, emitted } = outcome;
      await this.log(effect, { phase: "done", ...attemptOf(effect), output }, emitted).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        const reason = `it ran, but its outcome cannot be logged: ${messageOf(error)}`;
        return this.fail(effect, new EffectError(reason, { retry: false }));
      });
    }
    this.running.delete(effect.scope);
  }

  private fail(effect: Logged, cause: unknown, time = Date.now()): Promise<void> {
    return this.log(effect, failure(attemptOf(effect), cause, this.plan.retry, time));
  }

  private async log({ scope, label }: Place, data: LoopEvent, before: EventInput[] = []): Promise<void> {
    const key = data.phase === "start" && data.attempt === 1 ? this.eventKey(scope, data.key) : undefined;
    const event = { kind: loopKind(this.plan.name), scope, key, data };
    await this.workspace.as({ label }).events.appendBatch([...before, event]);
  }

  private firstStart(scope: Scope, key: string): Promise<WorkspaceEvent | undefined> {
    return this.workspace.events.latest({ kind: loopKind(this.plan.name), key: this.eventKey(scope, key) });
  }

  /** With the scope's length, no two pairs give one text. */
  private eventKey(scope = "", key: string): string {
    return `${this.plan.name} ${scope.length} ${scope} ${key}`;
  }
}
