/** The conflicts whose kept version is still there. Deleting or moving that is how a person settles one. */
import type { LiveEvent } from "../../client/live.ts";
import { Cell } from "../../client/store.ts";
import { statOf } from "../files/stat.ts";
import { isWithin } from "../path-encoding.ts";
import { Refresher } from "../refresher.ts";
import { get } from "../routes.ts";
import type { Commit, Conflict } from "../ui/paths.tsx";

export const LATEST_CONFLICTS = 200;

interface Snapshot {
  /** The latest first. `hasPath` says whether the other version is there too. */
  open?: (Conflict & { seq: number; time: number; hasPath: boolean })[];
  hasOlder?: boolean;
  error?: unknown;
}

export class OpenConflicts extends Cell<Snapshot> {
  readonly refresher = new Refresher(() => this.update());
  private page: Promise<{ events: LiveEvent<Conflict>[] }> | undefined;
  /** Whether each path of a conflict exists, for as long as no commit may have changed that. */
  private readonly exists = new Map<string, Promise<boolean>>();

  constructor() {
    super({});
  }

  hear(events: readonly LiveEvent[], skipped: boolean): void {
    const commits = events.filter(({ kind }) => kind === "commit").map(({ data }) => data as Commit);
    const isWhole = !skipped && commits.every(({ changes, changeCount }) => changes.length === changeCount);
    const changes = commits.flatMap((commit) => commit.changes).filter(({ type }) => type !== "modified");
    const touched = changes.flatMap(({ path, from = path }) => [path, from]);
    const stale = [...this.exists.keys()].filter((path) => !isWhole || touched.some((one) => isWithin(path, one)));
    for (const path of stale) this.exists.delete(path);
    if (skipped || events.some(({ kind }) => kind === "conflict")) this.page = undefined;
    if (!this.page || stale.length > 0) this.refresher.request();
  }

  private has(path: string): Promise<boolean> {
    const known = this.exists.get(path) ?? statOf(path).then(Boolean);
    this.exists.set(path, known);
    return known;
  }

  private async update(): Promise<void> {
    try {
      this.page ??= get("/events", { kind: "conflict", reverse: true, limit: LATEST_CONFLICTS });
      const { events } = await this.page;
      // A copy's name is given out again once it is free.
      const latest = events.filter(({ data }, i) => events.findIndex((other) => other.data.kept === data.kept) === i);
      const open = await Promise.all(
        latest.map(async ({ seq, time, data }) =>
          (await this.has(data.kept)) ? [{ ...data, seq, time, hasPath: await this.has(data.path) }] : [],
        ),
      );
      this.set({ open: open.flat(), hasOlder: events.length === LATEST_CONFLICTS });
    } catch (error) {
      this.page = undefined;
      this.exists.clear();
      this.set({ ...this.getSnapshot(), error });
      throw error;
    }
  }
}
