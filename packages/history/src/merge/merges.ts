/** Runs merges in the workspace that receives them, one at a time. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import { pause } from "../../../core/src/pacing.ts";
import type { Caller, MergeOffer } from "../../../core/src/peer.ts";
import { IdSet, Numbering, type Origin, Turns } from "../../../dofs/src/index.ts";
import type { PartHost } from "../../../exec/src/part.ts";
import { type Behind, withMounts } from "../../../exec/src/present.ts";
import { type Contact, type Kin, unlessGone } from "../fork/kin.ts";
import { absolutePath } from "../path.ts";
import type { Reverts } from "../reverts.ts";
import type { MergeOptions, MergeProgress, MergeResult } from "../types.ts";
import { isOvertaken } from "./overtaken.ts";
import { type Plan, planMerge } from "./plan.ts";
import { previewOf } from "./preview.ts";
import { foldRecords, type Party } from "./records.ts";
import { LocalSide, sideThrough } from "./side.ts";
import { offerOf } from "./source.ts";
import { Stager } from "./stage.ts";
import { SideTree } from "./trees.ts";

/** How often a merge is planned, if the files that it changes keep being written meanwhile. */
const MAX_PLANS = 4;
const YIELD_MS = 50;
const READS_PER_TURN = 256;

export class Merges {
  private readonly turns = new Turns();

  constructor(
    private readonly host: PartHost,
    private readonly kin: Kin,
    private readonly reverts: Reverts,
  ) {}

  /** `behind` names the mounts of both sides. */
  async merge(options: MergeOptions, origin: Origin): Promise<MergeResult> {
    if (options.offset !== undefined && !options.dryRun) {
      throw new WorkspaceError("EINVAL", "`offset` pages a dry run; to merge part of the work, give `paths`");
    }
    const source: Behind = {};
    const result = await withMounts(this.host, () => this.turns.take(() => this.run(options, origin, source)));
    return source.behind ? { ...result, behind: [...(result.behind ?? []), ...source.behind] } : result;
  }

  private async run(options: MergeOptions, origin: Origin, source: Behind): Promise<MergeResult> {
    const { host, kin, reverts } = this;
    for (let plans = 1; plans <= MAX_PLANS; plans++) {
      host.core.closed.throwIfAborted();
      const contact = kin.find(options.from);
      const caller = kin.callerFor(contact.relative);
      const offer: (MergeOffer & Behind) | undefined = await unlessGone(kin.call(contact.address, "openMerge", caller));
      if (!offer) throw kin.estranged(contact);
      source.behind = offer.behind;
      try {
        kin.confirmed(contact.relative.name);
        const result = await new Attempt(host, kin, reverts, contact, caller, options).run(offer, origin);
        if (result) return result;
      } finally {
        // If this fails, the source's pin ends by itself.
        await Promise.allSettled([kin.call(contact.address, "closeMerge", caller, offer.pin)]);
      }
      // Of two that merge from each other at once, the parent goes first.
      if (contact.relative.birth) await pause(plans * YIELD_MS);
    }
    throw new WorkspaceError(
      "EBUSY",
      "the files that the merge would change keep being written; merge again when that is over",
    );
  }
}

class Attempt {
  private readonly numbering: Numbering;

  constructor(
    private readonly host: PartHost,
    private readonly kin: Kin,
    private readonly reverts: Reverts,
    private readonly contact: Contact,
    private readonly caller: Caller,
    private readonly options: MergeOptions,
  ) {
    this.numbering = new Numbering(contact.relative);
  }

  /** Undefined if the tree changed under the plan. */
  async run(theirOffer: MergeOffer, origin: Origin): Promise<MergeResult | undefined> {
    const { core } = this.host;
    const { store, closed } = core;
    const { dryRun, ifRev, ifFromRev } = this.options;
    while (store.history.busy) await this.reverts.drive();
    const fromRev = theirOffer.pin.rev;
    checkRev("this workspace", "ifRev", ifRev, store.rev);
    checkRev("the source", "ifFromRev", ifFromRev, fromRev);
    const offer = offerOf(store, this.contact.relative);
    try {
      const [ours, theirs] = [this.ourParty(offer), this.theirParty(theirOffer)];
      const plan = await planMerge(ours, theirs, this.options);
      const { conflicts, notes, remaining } = plan;
      const result: MergeResult = {
        merged: !dryRun && conflicts.count === 0,
        rev: offer.pin.rev,
        fromRev,
        changes: [],
        changeCount: 0,
        conflicts: conflicts.listed.sort((a, b) => (a.path < b.path ? -1 : 1)),
        ...(conflicts.count > conflicts.listed.length && { moreConflicts: true }),
        ...(notes.length > 0 && { notes }),
        ...(remaining && { remaining }),
      };
      if (dryRun) return { ...result, dryRun, ...(await previewOf(plan.layout, theirs.tree, this.options.offset)) };
      const isIdle = plan.taken.length === 0 && plan.layout.touched.length === 0;
      if (!result.merged || isIdle) return result;
      const done = await this.apply(plan, ours, theirs, origin);
      return done && { ...result, ...done };
    } finally {
      if (!closed.aborted) store.history.unpin(offer.pin);
    }
  }

  private async apply(plan: Plan, ours: Party, theirs: Party, origin: Origin) {
    const { core } = this.host;
    const { store, chunks, closed } = core;
    const { layout, taken, alike, left } = plan;
    const { from, paths, ifRev, onProgress } = this.options;
    const { name, leases } = this.contact.relative;
    const [stage, pin] = [store.stages.begin(), chunks.pin()];
    let id: string | undefined;
    try {
      store.garbage.raise();
      const report = async (progress: MergeProgress): Promise<void> => {
        await onProgress?.(progress);
        closed.throwIfAborted();
      };
      await new Stager(layout, { core, numbering: this.numbering, theirs: theirs.tree, stage, pin, report }).run();
      while (store.history.busy) await this.reverts.drive();
      if (this.recordsDiffer(ours.offer.records)) return undefined;
      const rev = theirs.tree.rev;
      const kept = [...foldRecords(store, name), rev];
      const records = store.relatives.mergesFrom(name);
      this.kin.receiving.add(name);
      const seen = theirs.offer.records.at(-1)?.order;
      if (!(await this.kin.call(this.contact.address, "keepMerged", this.caller, kept, seen))) return undefined;
      if (await isOvertaken(store, this.numbering, plan)) return undefined;
      while (store.history.busy) await this.reverts.drive();
      closed.throwIfAborted();

      const relative = this.kin.recognize(this.contact.relative);
      if (!relative) throw new WorkspaceError("ENOENT", "the source was destroyed or detached during the merge");
      if (this.recordsDiffer(records)) return undefined;
      checkRev("this workspace", "ifRev", ifRev, store.rev);
      if (relative.leases.length < leases.length) store.relatives.put({ ...relative, leases });
      const order = store.events.head().seq + theirs.offer.seq;
      const lists = { ids: IdSet.pack(taken), alike: IdSet.pack(alike), left: IdSet.pack(left) };
      const record = { relative: name, order, rev, ...lists, marks: [] };
      id = store.history.startMerge(stage.id, record, { from, paths: paths?.map(absolutePath) }, origin);
      this.kin.receiving.delete(name);
      if (!id) return undefined;
      const { conflicts, ...result } = await this.reverts.finish(id);
      return { ...result, conflicts: conflicts.map((conflict) => ({ ...conflict, kind: "overtaken" as const })) };
    } finally {
      this.kin.receiving.delete(name);
      pin.release();
      // A job that failed to run here still has its steps to do.
      if (!closed.aborted) stage.close(id === undefined);
    }
  }

  /** An undo or a restore has changed what counts as merged. */
  private recordsDiffer(records: MergeOffer["records"]): boolean {
    const { store, closed } = this.host.core;
    closed.throwIfAborted();
    return JSON.stringify(records) !== JSON.stringify(store.relatives.mergesFrom(this.contact.relative.name));
  }

  /** Its reads never wait, so it lets other requests in now and then. */
  private ourParty(offer: MergeOffer): Party {
    const local = new LocalSide(this.host.core, this.numbering);
    let reads = 0;
    const side = sideThrough(async (method, values) => {
      reads += Array.isArray(values[1]) ? values[1].length : method === "changed" ? READS_PER_TURN : 1;
      if (reads >= READS_PER_TURN) {
        reads = 0;
        await pause();
      }
      return Reflect.apply(local[method], local, values);
    });
    return { offer, tree: new SideTree(side, offer.pin.rev) };
  }

  private theirParty(offer: MergeOffer): Party {
    const side = sideThrough(async (method, values) => {
      const answer = await this.kin.call(this.contact.address, "readSide", this.caller, method, values);
      this.host.core.closed.throwIfAborted();
      return answer;
    });
    return { offer, tree: new SideTree(side, offer.pin.rev) };
  }
}

function checkRev(who: string, option: string, wanted: number | undefined, rev: number): void {
  if (wanted === undefined || wanted === rev) return;
  throw new WorkspaceError(
    "ESTALE",
    `${who} is at revision ${rev}, not ${wanted} as ${option} demands; preview the merge again`,
  );
}
