/** A deterministic automaton whose states are built when the text first needs them, and dropped when they are many. */
import { pointBefore } from "./characters.ts";
import { ASSERT, CHAR, CONTEXTS, EDGE, FOLDED_CHAR, holds, MATCH, type Program, SPLIT } from "./program.ts";
import type { Steps } from "./steps.ts";

/** Which match a scan is after: any at all, POSIX's or Perl's. */
export type Goal = "any" | "longest" | "first";

interface State {
  /** Instructions that wait for the next character. For "longest", `BREAK` parts those that began at different places. */
  threads: number[];
  /** That of the character just read. */
  context: number;
  /** Whether a match may still begin. */
  searching: boolean;
}

const BREAK = -1;
const END_OF_TEXT = -1;
/** Characters that the program cannot tell apart share a column of the table. The first column is never filled. */
const UNSEEN_COLUMN = 0;
const END_COLUMN = 1;
/** A cell holds the offset of the next state's row, doubled, plus 1 if a match ends before the character. */
const UNKNOWN = 0;
/** Row 0 is not used, so that no cell is `UNKNOWN` by chance. Nothing matches from row 1. */
const DEAD_ROW = 1;
/** In words of 4 bytes. */
const MAX_MEMORY = 2_000_000;
const STATE_MEMORY = 40;
const STEPS_FOR_A_STATE = 60;
const MAX_KNOWN_CHARACTERS = 20_000;

export class Automaton {
  private table = new Int32Array(0);
  private width = 16;
  private states: (State | undefined)[] = [];
  private readonly rows = new Map<string, number>();
  private readonly starts = new Int32Array(CONTEXTS);
  private memory = 0;
  private readonly narrowColumns = new Int32Array(0x100);
  private readonly wideColumns = new Map<number, number>();
  private readonly columns = new Map<string, number>();
  private readonly chars = new Set<number>();
  private readonly foldedChars = new Set<number>();
  /** Holds `visit` for the instructions that the current step has reached. */
  private readonly visited: Int32Array;
  private visit = 0;

  constructor(
    private readonly program: Program,
    private readonly goal: Goal,
    /** Whether matches begin only where the scan does. */
    private readonly anchored: boolean,
    private readonly steps: Steps,
    private readonly backwards = false,
  ) {
    this.visited = new Int32Array(program.operations.length);
    program.operations.forEach((operation, at) => {
      if (operation === CHAR) this.chars.add(program.values[at] ?? 0);
      if (operation === FOLDED_CHAR) this.foldedChars.add(program.values[at] ?? 0);
    });
    this.forget();
  }

  /** Where the wanted match ends, among those that begin at `from` or later. -1 if there is none. */
  scan(text: string, from: number): number {
    let row = this.startRow(from === 0 ? EDGE : this.program.contextOf(pointBefore(text, from)));
    let { table, width } = this;
    const { narrowColumns } = this;
    const stopsEarly = this.goal === "any";
    const { length } = text;
    let end = -1;
    let at = from;
    for (; at < length; at++) {
      const unit = text.charCodeAt(at);
      let cell = unit < 0x100 ? (table[row + (narrowColumns[unit] ?? 0)] ?? 0) : UNKNOWN;
      const before = at;
      if (cell === UNKNOWN) {
        const point = text.codePointAt(at) ?? 0;
        if (point > 0xffff) at++;
        cell = this.follow(row, point);
        ({ table, width } = this);
      }
      row = cell >> 1;
      if (cell & 1) {
        end = before;
        if (stopsEarly) break;
      }
      if (row === width * DEAD_ROW) break;
    }
    this.steps.pass(at - from + 5);
    return at === length && this.follow(row, END_OF_TEXT) & 1 ? length : end;
  }

  /** For a reversed program: the first place, not before `limit`, where a match that ends at `end` begins. */
  scanBack(text: string, end: number, limit: number): number {
    let row = this.startRow(end === text.length ? EDGE : this.program.contextOf(text.codePointAt(end) ?? 0));
    let start = end;
    let at = end;
    while (at >= limit && row !== this.width * DEAD_ROW) {
      const point = at === 0 ? END_OF_TEXT : pointBefore(text, at);
      const cell = this.follow(row, point);
      if (cell & 1) start = at;
      row = cell >> 1;
      at -= point > 0xffff ? 2 : 1;
    }
    this.steps.pass(2 * (end - at));
    return start;
  }

  private startRow(context: number): number {
    const known = this.starts[context];
    if (known) return known;
    const row = this.rowOf({ threads: this.anchored ? [this.program.start] : [], context, searching: !this.anchored });
    this.starts[context] = row;
    return row;
  }

  /** The cell for a character. Every row but the one that it names may be gone afterwards. */
  private follow(from: number, point: number): number {
    const column = this.columnOf(point);
    const known = column < this.width ? this.table[from + column] : UNKNOWN;
    if (known) return known;
    const state = this.states[from / this.width] ?? { threads: [], context: EDGE, searching: false };
    let row = from;
    if (column >= this.width || this.memory > MAX_MEMORY) {
      while (column >= this.width) this.width *= 2;
      this.forget();
      row = this.rowOf(state);
    }
    const [next, matched] = this.step(state, point);
    const cell = 2 * this.rowOf(next) + Number(matched);
    this.table[row + column] = cell;
    return cell;
  }

  private columnOf(point: number): number {
    if (point === END_OF_TEXT) return END_COLUMN;
    const known = point < 0x100 ? this.narrowColumns[point] : this.wideColumns.get(point);
    if (known !== undefined && known !== UNSEEN_COLUMN) return known;
    const { program } = this;
    const folded = this.foldedChars.size > 0 ? program.rules.fold(point) : 0;
    let traits = `${this.chars.has(point) && point} ${this.foldedChars.has(folded) && folded} ${program.contextOf(point)}`;
    for (const has of program.sets) traits += has(point) ? "y" : "n";
    this.steps.spend(20 + 10 * program.sets.length);
    const column = this.columns.get(traits) ?? this.columns.size + END_COLUMN + 1;
    this.columns.set(traits, column);
    if (this.wideColumns.size > MAX_KNOWN_CHARACTERS) this.wideColumns.clear();
    if (point >= 0x100) this.wideColumns.set(point, column);
    // `scan` reads a narrow character's cell unchecked, so the column is told only once the table is that wide.
    else if (column < this.width) this.narrowColumns[point] = column;
    return column;
  }

  /** The state after a character, and whether a match ends before it. */
  private step({ threads, context, searching }: State, point: number): [State, boolean] {
    const { program, goal, visited } = this;
    const { operations, values, nexts } = program;
    const coming = point === END_OF_TEXT ? EDGE : program.contextOf(point);
    const [before, after] = this.backwards ? [coming, context] : [context, coming];
    const pending = searching ? [BREAK, program.start] : [];
    if (goal === "longest" || !searching) pending.push(BREAK);
    for (let i = threads.length - 1; i >= 0; i--) pending.push(threads[i] ?? BREAK);
    const visit = ++this.visit;
    const next: number[] = [];
    let begunTogether: number[] = [];
    let matched = false;
    let work = STEPS_FOR_A_STATE;
    for (let at = pending.pop(); at !== undefined; at = pending.pop(), work += 2) {
      if (at === BREAK) {
        if (goal !== "first") begunTogether.sort((a, b) => a - b);
        if (next.length > 0 && begunTogether.length > 0) next.push(BREAK);
        for (const thread of begunTogether) if (thread !== next.at(-1)) next.push(thread);
        work += 8 * begunTogether.length;
        begunTogether = [];
        if (matched) break;
        continue;
      }
      if (visited[at] === visit || (matched && goal === "first")) continue;
      visited[at] = visit;
      const operation = operations[at] ?? MATCH;
      const value = values[at] ?? 0;
      const following = nexts[at] ?? 0;
      if (operation === SPLIT) pending.push(value, following);
      else if (operation === MATCH) matched = true;
      else if (operation === ASSERT) {
        if (holds(value, before, after)) pending.push(following);
      } else if (point !== END_OF_TEXT && program.accepts(operation, value, point)) begunTogether.push(following);
    }
    this.steps.spend(work);
    return [{ threads: next, context: coming, searching: searching && !matched }, matched];
  }

  private rowOf(state: State): number {
    if (state.threads.length === 0 && !state.searching) return this.width * DEAD_ROW;
    const key = `${state.context}${state.searching ? "+" : "."}${state.threads.join()}`;
    const known = this.rows.get(key);
    if (known) return known;
    const row = (this.states.push(state) - 1) * this.width;
    this.rows.set(key, row);
    this.memory += STATE_MEMORY + this.width + 3 * state.threads.length;
    if (row + this.width > this.table.length) {
      const larger = new Int32Array(2 * this.table.length);
      larger.set(this.table);
      this.table = larger;
    }
    return row;
  }

  private forget(): void {
    this.table = new Int32Array(8 * this.width);
    this.states = [undefined, undefined];
    this.rows.clear();
    this.starts.fill(0);
    this.memory = 0;
  }
}
