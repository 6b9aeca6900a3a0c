/** Every projection of a workspace, by name. */

import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkNesting } from "../../core/src/options.ts";
import { type EventGroup, groupsOf } from "../../dofs/src/index.ts";
import { isTooDeep } from "../../dofs/src/nesting.ts";
import type { ReplicaHub } from "../../exec/src/replicas/hub.ts";
import { BUILT_IN } from "./built-in.ts";
import { describeFailure, type Folder, folderOf } from "./definitions.ts";
import { Family, forgetMembers } from "./family.ts";
import type { LogReader } from "./log-reader.ts";
import { Projection, type ProjectionHost } from "./projection.ts";
import { Records } from "./tables.ts";
import type { ProjectionDefinition, ProjectionInfo } from "./types.ts";
import type { Projected, Pushed } from "./values.ts";

const MAX_OWN = 64;
export const REPLICAS = "replicas";

const isBuiltIn = (name: string): boolean => name === REPLICAS || BUILT_IN.some((folder) => folder.name === name);

export class Projections {
  /** Based on the clock, so that it keeps rising across restarts without being stored. */
  tick: number;
  private readonly running = new Map<string, Projection | Family>();
  private readonly definitions: Records<ProjectionDefinition>;
  private readonly host: ProjectionHost;
  private readonly opened: number;
  private removed: number;
  private replicas = { text: "", tick: 0 };

  constructor(
    private readonly core: Core,
    private readonly log: LogReader,
    private readonly hub: ReplicaHub,
    own: readonly ProjectionDefinition[],
    private readonly redefined: () => void,
  ) {
    const { sql, store } = core;
    this.tick = this.opened = this.removed = store.now();
    this.definitions = new Records(sql, "definition");
    const [states, baselines] = [new Records<never>(sql, "state"), new Records<never>(sql, "baseline")];
    this.host = { core, log, states, baselines, nextTick: () => this.nextTick() };
    for (const folder of BUILT_IN) this.add(folder, this.opened);
    for (const definition of own) {
      const folder = this.admit(definition);
      if (this.running.has(folder.name))
        throw new WorkspaceError("EEXIST", `two projections are named "${folder.name}"`);
      this.add(folder, this.opened);
    }
  }

  /** A function is in place before this returns, so a constructor need not wait. */
  async register(definition: ProjectionDefinition): Promise<void> {
    const folder = this.admit(definition);
    const { name } = folder;
    if (folder.prepare) {
      await folder.prepare().catch((error) => {
        const { position } = Object(error) as { position?: number };
        const where = position === undefined ? "" : ` at character ${position}`;
        throw new WorkspaceError(
          "EINVAL",
          `the expression of "${name}" is not valid${where}: ${describeFailure(error)}`,
        );
      });
      const old = this.find(name)?.folder;
      if (old?.stamp === folder.stamp) return;
      if (old?.source === "function")
        throw new WorkspaceError("EEXIST", `"${name}" is a projection in the object's code`);
      this.definitions.put(name, definition);
    }
    this.add(folder, this.nextTick());
    this.redefined();
  }

  /** Reading a user's projection also saves its value, so that after a restart folding resumes from there. */
  async get(name: string, group: EventGroup = {}, { save = !isBuiltIn(name) } = {}): Promise<Projected> {
    this.core.closed.throwIfAborted();
    const projection = name === REPLICAS ? undefined : this.named(name);
    const per = projection?.folder.per;
    const other = groupsOf(group).find(([field]) => field !== per);
    if (other)
      throw new WorkspaceError("EINVAL", `"${name}" has no value for each ${other[0]}; that takes per: "${other[0]}"`);
    if (projection instanceof Family) return projection.read(group, { save });
    return projection ? projection.read({ save }) : { seq: this.log.head, value: this.hub.status() };
  }

  isInCode(name: string): boolean {
    return this.running.get(name)?.folder.source === "function";
  }

  /** What to show after a projection was defined or reset. A family has only its initial value to show. */
  async overview(name: string): Promise<Projected> {
    const projection = this.find(name);
    return projection instanceof Family ? projection.blank() : this.get(name);
  }

  async list(): Promise<ProjectionInfo[]> {
    const infos: ProjectionInfo[] = [];
    for (const projection of this.all()) {
      const { name, version, kinds, scope, object, per, source } = projection.folder;
      const { seq, error } = projection instanceof Family ? projection.blank() : await projection.read();
      infos.push({ name, version, kinds, scope, object, per, source, seq, error, partial: projection.partial });
    }
    infos.push({ name: REPLICAS, version: 1, kinds: [], source: "built-in", seq: this.log.head, partial: false });
    return infos.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  async reset(name: string, keepBaseline: boolean): Promise<Projected> {
    if (name !== REPLICAS) await this.named(name).reset(keepBaseline);
    this.redefined();
    return this.overview(name);
  }

  async remove(name: string): Promise<void> {
    this.core.closed.throwIfAborted();
    if (isBuiltIn(name)) throw new WorkspaceError("EPERM", `"${name}" is built in, and cannot be removed`);
    this.named(name).retire();
    this.running.delete(name);
    for (const records of [this.definitions, this.host.states, this.host.baselines]) records.delete(name);
    this.removed = this.nextTick();
    this.redefined();
    await forgetMembers(this.host, name, true);
  }

  /** Replicas connect and leave without an event in the log, so a change in them advances the tick. */
  sampleReplicas(): void {
    const text = JSON.stringify(this.hub.status());
    if (text !== this.replicas.text) this.replicas = { text, tick: this.nextTick() };
  }

  /** Undefined if a client that is at `after` and `tick` has the value already. */
  async news(name: string, after: number, tick: number): Promise<Pushed | null | undefined> {
    if (name === REPLICAS) {
      const { text, tick: sampled } = this.replicas;
      return sampled > tick ? { seq: this.log.head, value: JSON.parse(text), tick: sampled } : undefined;
    }
    const projection = this.find(name);
    if (!projection) return this.removed > tick ? null : undefined;
    if (projection instanceof Family) {
      const error = `"${name}" has a value for each ${projection.folder.per}, and those are not pushed`;
      return projection.tick > tick ? { ...projection.blank(), error, tick: projection.tick } : undefined;
    }
    const projected = await projection.read();
    if (projection.changed <= after && projection.tick <= tick) return undefined;
    // A failed projection may be behind the client's position. Report it at the head, or the client would ignore it.
    const seq = projected.error === undefined ? projected.seq : this.log.head;
    return { ...projected, seq, tick: projection.tick };
  }

  async keepBaselines(through: number, kind: string | undefined): Promise<void> {
    for (const projection of this.all()) {
      if (kind === undefined || (projection.folder.kinds?.includes(kind) ?? true))
        await projection.keepBaseline(through);
    }
  }

  private nextTick(): number {
    this.tick = Math.max(this.tick + 1, this.core.store.now());
    return this.tick;
  }

  private admit(definition: ProjectionDefinition): Folder {
    this.core.closed.throwIfAborted();
    const folder = folderOf(definition);
    if (isBuiltIn(folder.name)) throw new WorkspaceError("EEXIST", `"${folder.name}" is a built-in projection`);
    if (new Set([...this.names(), folder.name]).size > BUILT_IN.length + MAX_OWN) {
      throw new WorkspaceError("E2BIG", `a workspace has at most ${MAX_OWN} projections of your own`);
    }
    return folder;
  }

  private add(folder: Folder, tick: number): Projection | Family {
    const { per } = folder;
    const projection = per ? new Family(this.host, { ...folder, per }, tick) : new Projection(this.host, folder, tick);
    this.running.get(folder.name)?.retire();
    this.running.set(folder.name, projection);
    return projection;
  }

  private find(name: string): Projection | Family | undefined {
    const stored = this.running.has(name) ? undefined : this.definitions.get(name);
    if (!stored) return this.running.get(name);
    if (!isTooDeep(stored.initial)) return this.add(folderOf(stored), this.opened);
    // One that was stored before nesting had a limit is stopped, so that it can still be listed and removed.
    const prepare = async (): Promise<void> => checkNesting(stored.initial, "the initial value");
    return this.add({ ...folderOf({ ...stored, initial: null }), prepare }, this.opened);
  }

  private named(name: string): Projection | Family {
    const projection = typeof name === "string" ? this.find(name) : undefined;
    if (projection) return projection;
    const known = [...this.names(), REPLICAS].sort().join(", ");
    throw new WorkspaceError("NOT_FOUND", `there is no projection "${name}"; there are ${known}`);
  }

  private names(): string[] {
    return [...new Set([...this.running.keys(), ...this.definitions.names()])];
  }

  private all(): (Projection | Family)[] {
    this.core.closed.throwIfAborted();
    return this.names().map((name) => this.named(name));
  }
}
