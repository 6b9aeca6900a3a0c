/** Turns a loop's definition into projections and one watcher. */
import type { EventsWake, LiveEvent } from "../../workspace/src/index.ts";
import { loopEvent } from "./ledger.ts";
import { planOf } from "./plan.ts";
import { Runner } from "./runner.ts";
import type { Loop, LoopDefinition, LoopProjections } from "./types.ts";

export function defineLoop<Projections extends LoopProjections>(definition: LoopDefinition<Projections>): Loop {
  const plan = planOf(definition as unknown as LoopDefinition);
  const { name, kinds, per } = plan;
  /** One definition may serve every object in an isolate. A wake's signal is the same until its workspace closes. */
  const runners = new WeakMap<AbortSignal, Runner>();

  function handle(wake: EventsWake): Promise<void> {
    const runner = runners.get(wake.signal) ?? new Runner(plan, wake);
    runners.set(wake.signal, runner);
    return runner.wake(wake);
  }

  function when(event: LiveEvent): boolean {
    const own = loopEvent(name, event);
    return own ? own.phase !== "start" && own.phase !== "stopped" : !per || event.scope !== undefined;
  }

  const given = Object.values(plan.projections).filter((projection) => typeof projection !== "string");
  return { projections: [...given, plan.ledger, plan.spending], watchers: [{ name, kinds, when, handle }] };
}
