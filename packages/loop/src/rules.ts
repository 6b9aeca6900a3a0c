/** Asks a loop's rules what a scope should do. */
import { checkOptions } from "../../core/src/options.ts";
import type { Projected, WorkspaceView } from "../../workspace/src/index.ts";
import { messageOf } from "./attempt.ts";
import { EFFECT, type Plan } from "./plan.ts";
import type { Effect } from "./types.ts";

/** `problem` is a fault in a rule or a projection, which asking again would not mend. */
export type Wishes = { effects: Effect[] } | { problem: string };

/** Reads again until no event has come in between. A second pass has nearly nothing left to fold. */
async function snapshotOf(
  { projections }: Plan,
  workspace: WorkspaceView,
  scope?: string,
): Promise<[string, Projected][]> {
  for (;;) {
    const values = await Promise.all(
      Object.entries(projections).map(async ([field, one]): Promise<[string, Projected]> => {
        const [name, of] = typeof one === "string" ? [one, {}] : [one.name, one.per ? { scope } : {}];
        return [field, await workspace.projections.get(name, of)];
      }),
    );
    const whole = values.filter(([, { error }]) => error === undefined);
    if (new Set(whole.map(([, { seq }]) => seq)).size <= 1) return values;
  }
}

export async function askRules(plan: Plan, workspace: WorkspaceView, scope?: string): Promise<Wishes> {
  const values = await snapshotOf(plan, workspace, scope);
  const broken = values.find(([, { error }]) => error !== undefined);
  if (broken) return { problem: `the projection ${broken[0]} is stopped: ${broken[1].error}` };
  const snapshot = Object.fromEntries(values.map(([field, { value }]) => [field, value]));
  const effects: Effect[] = [];
  for (const [index, rule] of plan.rules.entries()) {
    try {
      // Each rule gets a copy, so that one which changes it cannot mislead the next.
      const wanted: unknown = rule(structuredClone(snapshot), { scope, earlier: [...effects] });
      if (wanted instanceof Promise) void Promise.allSettled([wanted]);
      if (!Array.isArray(wanted)) throw new Error("a rule must return a list of effects, and cannot be async");
      for (const given of wanted) {
        const effect = checkOptions("its effect", EFFECT, given);
        if (!Object.hasOwn(plan.effects, effect.type)) throw new Error(`the loop has no effect "${effect.type}"`);
        effects.push(effect);
      }
    } catch (error) {
      return { problem: `rule ${index + 1}${rule.name && ` (${rule.name})`} failed: ${messageOf(error)}` };
    }
  }
  return { effects };
}
