/** A projection with a value for each scope or object. Each value is a projection of its own, made when it is read. */
import { WorkspaceError } from "../../core/src/errors.ts";
import type { EventGroup } from "../../dofs/src/index.ts";
import { Lru } from "../../dofs/src/lru.ts";
import { parseStored } from "../../dofs/src/nesting.ts";
import { breathe } from "../../vfs/src/committer.ts";
import type { Folder } from "./definitions.ts";
import { Projection, type ProjectionHost } from "./projection.ts";
import type { Projected } from "./values.ts";

/** A member that leaves memory loses nothing, since it resumes from its stored value. */
const CACHED_BYTES = 512 * 1024;
const MEMBER_BYTES = 1024;

/** Deletes the stored values of a family's members, in steps. */
export async function forgetMembers(host: ProjectionHost, name: string, baselinesToo: boolean): Promise<void> {
  for (const records of baselinesToo ? [host.baselines, host.states] : [host.states]) {
    while (!host.core.closed.aborted && records.deleteSomeUnder(name)) await breathe();
  }
}

export class Family {
  private readonly members = new Lru<string, Projection>(CACHED_BYTES);
  private life = { retired: false };
  private resetting: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly host: ProjectionHost,
    readonly folder: Folder & { per: keyof EventGroup },
    public tick: number,
  ) {}

  get partial(): boolean {
    return this.host.log.archivedThrough(this.folder) > (this.host.baselines.get(this.ownRecord)?.covers ?? 0);
  }

  /** The value of a scope or an object that has no events. */
  blank(): Projected {
    return { seq: this.host.log.head, value: parseStored(this.folder.initial) };
  }

  async read(group: EventGroup, options: { save: boolean }): Promise<Projected> {
    const { name, per } = this.folder;
    const key = group[per];
    if (key === undefined) throw new WorkspaceError("EINVAL", `"${name}" has a value for each ${per}; give \`${per}\``);
    return this.withMember(key, (member) => member.read(options));
  }

  /** Has each member with an event up to `through` keep its baseline. The log is searched for them only once. */
  async keepBaseline(through: number): Promise<void> {
    const { log, baselines, core } = this.host;
    const { per, stamp, version } = this.folder;
    const { life } = this;
    const old = baselines.get(this.ownRecord);
    let after = old?.stamp === stamp ? old.seq : 0;
    if (after >= through) return;
    const wasPartial = this.partial;
    let whole = true;
    for (; after < through; await breathe()) {
      core.closed.throwIfAborted();
      const page = log.page(this.folder, after, through);
      for (const key of new Set(page.rows.map((row) => row[per]))) {
        if (key !== null && !(await this.withMember(key, (member) => member.keepBaseline(through)))) whole = false;
      }
      after = page.through;
    }
    // After a failed fold nothing is stored, so that the next archive tries that member again.
    if (!whole || life.retired) return;
    const covers = wasPartial ? (old?.covers ?? 0) : through;
    baselines.put(this.ownRecord, { seq: through, covers, stamp, version, value: "null" });
  }

  async reset(keepBaseline: boolean): Promise<void> {
    this.retire();
    this.life = { retired: false };
    this.members.clear();
    this.tick = this.host.nextTick();
    const forgetting = this.resetting.then(() => forgetMembers(this.host, this.folder.name, !keepBaseline));
    this.resetting = Promise.allSettled([forgetting]);
    await forgetting;
  }

  retire(): void {
    this.life.retired = true;
  }

  /** No member has the empty name, so the family's own progress is stored under it. */
  private get ownRecord(): string {
    return `${this.folder.name}/`;
  }

  private async withMember<T>(key: string, work: (member: Projection) => Promise<T>): Promise<T> {
    await this.resetting;
    const { host, folder, tick, life } = this;
    const member =
      this.members.get(key) ??
      new Projection(host, { ...folder, name: `${folder.name}/${key}`, [folder.per]: key }, tick, life);
    const result = await work(member);
    if (!life.retired) this.members.set(key, member, MEMBER_BYTES + 2 * member.characters);
    return result;
  }
}
