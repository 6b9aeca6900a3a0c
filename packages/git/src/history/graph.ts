/**
 * The drawing at the left of `log --graph`. Each lane waits for a commit. A commit takes a row, a merge another for
 * its parents, and then lanes that wait for the same commit close up, a column in each row.
 */
import { unsupported } from "../errors.ts";
import type { Oid } from "../store/formats.ts";

type Row = "commit" | "parents" | "closing" | "plain";

export class Graph {
  /** The lanes above the commit, and below it. */
  private above: Oid[] = [];
  private below: Oid[] = [];
  /** For each column of characters, the lane below that the line in it must reach. */
  private goals: (number | undefined)[] = [];
  private lastGoals: (number | undefined)[] = [];
  private commit: Oid = "";
  private parents: Oid[] = [];
  private width = 0;
  private next: Row = "plain";
  private last: Row = "plain";
  private lane = 0;
  private lastLane = 0;
  /** How many lanes a merge pushes to the right. */
  private pushed = 0;
  private lastPushed = 0;
  /** Whether a merge's first parent is in a lane to its left. */
  private leansLeft = false;

  get isDone(): boolean {
    return this.next === "plain";
  }

  /** `parents` are those that will be shown too. */
  add(commit: Oid, parents: Oid[]): void {
    if (parents.length > 2) throw unsupported("--graph with a merge of over two parents");
    [this.commit, this.parents, this.above, this.below] = [commit, parents, this.below, []];
    [this.lastLane, this.lastPushed, this.pushed, this.width, this.goals] = [this.lane, this.pushed, 0, 0, []];
    const lanes = this.lanes;
    this.lane = lanes.indexOf(commit);
    const place = (oid: Oid): number => (this.below.includes(oid) ? this.below.indexOf(oid) : this.below.push(oid) - 1);
    for (const waiting of lanes) {
      if (waiting === commit && parents.length === 0) this.width += 2;
      for (const [i, oid] of (waiting === commit ? parents : [waiting]).entries()) {
        const goal = place(oid);
        if (waiting === commit && parents.length > 1 && i === 0) {
          const distance = this.lane - goal;
          this.leansLeft = distance > 0;
          this.pushed = this.leansLeft ? 0 : 1;
          this.goals[this.width - (this.leansLeft ? 1 : 0) * (distance > 1 ? 2 * distance - 3 : 1)] = goal;
          this.width += 2 * this.pushed;
        } else if (this.pushed > 0 && goal === this.goals[this.width - 2]) this.pushed = -1;
        else {
          this.goals[this.width] = goal;
          this.width += 2;
        }
      }
    }
    this.next = "commit";
  }

  /** For a line that stands between two commits. */
  gap(): string {
    if (this.next !== "commit") return this.row();
    this.last = "plain";
    return "| ".repeat(this.above.length).padEnd(this.width);
  }

  row(): string {
    const kind = this.next;
    const draw = { commit: this.commitRow, parents: this.parentsRow, closing: this.closingRow, plain: this.plainRow };
    const text = draw[kind].call(this);
    if (kind !== "plain") {
      const settled = this.goals.every((goal, column) => goal === undefined || goal === column >> 1);
      this.last = kind;
      this.next = kind === "commit" && this.parents.length > 1 ? "parents" : settled ? "plain" : "closing";
    }
    return text.padEnd(this.width);
  }

  private get lanes(): Oid[] {
    return this.above.includes(this.commit) ? this.above : [...this.above, this.commit];
  }

  private plainRow(): string {
    return "| ".repeat(this.below.length);
  }

  private commitRow(): string {
    const mark = (i: number): string => {
      if (i === this.lane) return "*";
      if (i > this.lane && this.pushed === 1) {
        return this.last === "parents" && this.lastPushed > 0 && this.lastLane < i ? "\\" : "|";
      }
      return this.last === "closing" && this.lastGoals[2 * i + 1] === i && (this.goals[2 * i] ?? -1) < i ? "/" : "|";
    };
    return this.lanes.map((_, i) => `${mark(i)} `).join("");
  }

  private parentsRow(): string {
    const parentLane = this.above.indexOf(this.parents[0] ?? "");
    const mark = (i: number): string => {
      if (i === this.lane) return this.leansLeft ? "/| " : `|\\${this.pushed > 0 ? " " : ""}`;
      if (i > this.lane) return this.pushed > 0 ? "\\ " : "| ";
      if (this.leansLeft && i === this.lane - 1) return "|";
      return parentLane >= 0 && parentLane < i ? "|_" : "| ";
    };
    return this.lanes.map((_, i) => mark(i)).join("");
  }

  private closingRow(): string {
    const goals: (number | undefined)[] = Array(this.goals.length).fill(undefined);
    // One line in each row may run level across others.
    let level: { column: number; goal: number } | undefined;
    const runLevel = (column: number, goal: number, from: number): void => {
      if (level) return;
      level = { column, goal };
      for (let at = 2 * goal + 3; at < from - 2; at += 2) goals[at] = goal;
    };
    for (const [column, goal] of this.goals.entries()) {
      if (goal === undefined) continue;
      if (2 * goal === column) goals[column] = goal;
      else if (goals[column - 1] === undefined) {
        goals[column - 1] = goal;
        runLevel(column, goal, column);
      } else if (goals[column - 1] !== goal) {
        goals[column - 2] = goal;
        runLevel(column - 1, goal, column);
      }
    }
    this.lastGoals = [...goals];
    if (goals.at(-1) === undefined) goals.pop();
    this.goals = goals;
    let ranLevel = false;
    const mark = (goal: number | undefined, column: number): string => {
      if (goal === undefined || 2 * goal === column) return goal === undefined ? " " : "|";
      const isLevel = goal === level?.goal && column !== level.column - 1;
      if (isLevel ? column !== 2 * goal + 3 : ranLevel && column < (level?.column ?? 0)) goals[column] = undefined;
      ranLevel ||= isLevel;
      return isLevel ? "_" : "/";
    };
    return goals.map(mark).join("");
  }
}
