import type { Projected } from "../../../live/src/values.ts";
import { Cell } from "./store.ts";

/** One projection's value, under the one rule: the higher sequence wins, wherever it came from. */
export class ProjectionCell<Value = unknown> extends Cell<Projected<Value> | undefined> {
  private tick = 0;

  constructor() {
    super(undefined);
  }

  offer({ seq, value, error, tick = 0 }: Projected<Value> & { tick?: number }): void {
    const held = this.getSnapshot();
    if (held && (seq < held.seq || (seq === held.seq && tick <= this.tick))) return;
    this.tick = tick;
    const same = held !== undefined && JSON.stringify(held.value) === JSON.stringify(value);
    if (same && held.seq === seq && held.error === error) return;
    this.set({ seq, value: same ? held.value : value, ...(error === undefined ? {} : { error }) });
  }
}
