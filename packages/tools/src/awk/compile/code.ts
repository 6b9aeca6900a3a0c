/**
 * A compiled program is a list of steps, and can rest between any two. A step evaluates plain expressions as nested
 * closures. Whatever may loop, recurse or wait gets steps of its own, ahead of the step that uses its result.
 */
import { Slot } from "../runtime/slots.ts";
import type { State } from "../runtime/state.ts";
import type { Value } from "../runtime/values.ts";
import type { Work } from "../runtime/work.ts";
import { lacking } from "../syntax/tokens.ts";

/** Gives the step to go on with, or work to do before the next one. */
export type Step = () => number | Work | undefined;

/** Where a step goes to end a run. */
export const DONE = -1;
export const NEXT = -2;
export const NEXT_FILE = -3;

/** Thrown by `exit`. */
export class Exit extends Error {}

export interface Label {
  at: number;
}

export interface Frame {
  locals: Slot[];
  /** Results that wait for a later step. */
  held: unknown[];
  returnTo: number;
  caller: Frame | undefined;
  depth: number;
}

const MAX_CALL_DEPTH = 100_000;
/** Runs within runs use JavaScript's stack. */
const MAX_NESTED_RUNS = 50;
const UNITS_PER_NODE = 2;

export class Code {
  frame: Frame = { locals: [], held: [], returnTo: DONE, caller: undefined, depth: 0 };
  /** What the last function returned. */
  result: Value = null;
  /** While compiling: the nodes since the last step, the places that the frame has for results, and the line. */
  nodes = 0;
  holds = 0;
  line = "";
  private readonly lines: string[] = [];
  private current = DONE;
  private readonly steps: Step[] = [];
  private readonly costs: number[] = [];
  private runs = 0;

  constructor(private readonly state: State) {}

  /** The line of the step that ran last. */
  get where(): string {
    return this.lines[this.current] ?? "";
  }

  emit(step: Step): void {
    this.steps.push(step);
    this.lines.push(this.line);
    this.costs.push(UNITS_PER_NODE * (1 + this.nodes));
    this.nodes = 0;
  }

  /** The next step to be emitted. */
  here(): Label {
    return { at: this.steps.length };
  }

  place(label: Label): void {
    label.at = this.steps.length;
  }

  jump(label: Label): void {
    this.emit(() => label.at);
  }

  /** A place in the frame, for one step to write and a later one to read. */
  holder<T>(): { get: () => T; set: (value: T) => undefined } {
    const index = this.holds++;
    return {
      get: () => this.frame.held[index] as T,
      set: (value) => {
        this.frame.held[index] = value;
      },
    };
  }

  /** Evaluates now what would otherwise be evaluated after the steps that come next. */
  hold<T>(evaluate: () => T): () => T {
    const { get, set } = this.holder<T>();
    this.emit(() => set(evaluate()));
    return get;
  }

  /** Emits work, and gives its result. */
  await<T>(start: () => Work<T>): () => T {
    const { get, set } = this.holder<T>();
    this.emit(function* () {
      set(yield* start());
    });
    return get;
  }

  enter(locals: Slot[], count: number, returnTo: number): void {
    const caller = this.frame;
    if (caller.depth >= MAX_CALL_DEPTH) throw lacking(`calls more than ${MAX_CALL_DEPTH} deep`);
    while (locals.length < count) locals.push(new Slot(undefined));
    this.state.pace.due(UNITS_PER_NODE * count);
    this.frame = { locals, held: [], returnTo, caller, depth: caller.depth + 1 };
  }

  leave(result: Value): number {
    const { returnTo, caller = this.frame } = this.frame;
    this.result = result;
    this.frame = caller;
    return returnTo;
  }

  /** Gives DONE, NEXT or NEXT_FILE. With `again`, it starts over for as long as that says so. */
  *run({ at: start }: Label, again?: () => boolean): Work<number> {
    const { steps, costs, state, frame } = this;
    const { pace } = state;
    if (++this.runs > MAX_NESTED_RUNS) throw lacking("sorting within sorting so deep");
    try {
      for (let at = start; ; ) {
        if (pace.due(costs[at] ?? 0) || state.restless) yield;
        this.current = at;
        const outcome = steps[at]?.();
        if (typeof outcome !== "number") {
          if (outcome) yield* outcome;
          at++;
        } else if (outcome >= 0) at = outcome;
        else {
          if (outcome === NEXT_FILE || !again?.()) return outcome;
          this.frame = frame;
          at = start;
        }
      }
    } finally {
      this.runs--;
      this.frame = frame;
    }
  }

  /** Runs in a frame of its own, from within a step or from outside. */
  *call(start: Label, args: Slot[], count: number): Work<number> {
    const { frame } = this;
    this.enter(args, count, DONE);
    try {
      return yield* this.run(start);
    } finally {
      this.frame = frame;
    }
  }

  /** The parameters of every call under way. */
  *locals(): Generator<Slot> {
    for (let frame: Frame | undefined = this.frame; frame; frame = frame.caller) yield* frame.locals;
  }
}
