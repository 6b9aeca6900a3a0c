/** Carries out a merge's steps, within one commit. */
import type { Hasher } from "../codec.ts";
import { sameContent } from "../content.ts";
import { FsError } from "../errors.ts";
import { sameState } from "../inode-state.ts";
import { type Inode, type InodeId, isDirectory, type Name, ROOT, WORKSPACE } from "../model.ts";
import type { Transaction } from "../transaction.ts";
import { type Fingerprint, fingerprint, type MergeStep, type Slot, samePrint } from "./steps.ts";

const CHANGED = "it was changed while the merge ran";
const KEPT_STEM_BYTES = 200;

type Step<Kind> = Extract<MergeStep, { do: Kind }>;

export interface Skipped {
  path: string;
  /** Where what was left alone stands. */
  kept: string;
  reason: string;
}

export class StepApplier {
  constructor(
    private readonly tx: Transaction,
    private readonly hash: Hasher,
    /** The job's id, which parked names start with. */
    private readonly job: string,
  ) {}

  /** Says why, if it left the step out. */
  apply(step: MergeStep): Skipped | undefined {
    try {
      if (step.do === "park") this.park(step);
      else if (step.do === "unpark") return this.unpark(step);
      else if (step.do === "edit") this.edit(step);
      else if (step.do === "make") this.make(step.at, step.inode);
      else this.remove(step);
      return undefined;
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      const path = this.pathOf(step.at);
      return { path, kept: path, reason: ["EEXIST", "ENOTEMPTY"].includes(error.code) ? CHANGED : error.detail };
    }
  }

  /** All that moves is first put aside, so that no swap or nesting stands in the way. */
  private park({ at, id, number }: Step<"park">): void {
    const dir = this.directoryOf(at);
    this.expect(at, id);
    let top = dir;
    while (top.id !== WORKSPACE && top.id !== ROOT) top = this.tx.parentOf(top) ?? this.directoryOf([ROOT, ""]);
    this.tx.rename(dir, at[1], top, this.parkedName(number));
  }

  /** What cannot go to its new place must not stay hidden, so it goes beside it, or to the top. */
  private unpark({ at, id, number }: Step<"unpark">): Skipped | undefined {
    const parked = this.parkedName(number);
    const top = [WORKSPACE, ROOT].map((dir) => this.tx.inode(dir)).find((dir) => dir && this.tx.child(dir, parked));
    const live = top && this.tx.child(top, parked);
    if (!top || live?.id !== id) throw new FsError("ESTALE", CHANGED);
    let dir = this.tx.inode(at[0]) ?? top;
    for (let up: Inode | undefined = dir; up; up = this.tx.parentOf(up)) if (up === live) dir = top;
    let name = at[1];
    for (let n = 0; this.tx.child(dir, name); n++) {
      name = `${at[1].slice(0, KEPT_STEM_BYTES)}.conflict-${this.tx.rev}${n > 0 ? `-${n}` : ""}`;
    }
    this.tx.rename(top, parked, dir, name);
    if (dir.id === at[0] && name === at[1]) return undefined;
    return { path: this.pathOf(at), kept: this.tx.pathOf(dir, name), reason: CHANGED };
  }

  private remove({ at, id, was }: Step<"remove">): void {
    this.expect(at, id, was);
    this.tx.unlink(this.directoryOf(at), at[1]);
  }

  private edit({ at, id, was, inode }: Step<"edit">): void {
    const inPlace = inode.id === id;
    const live = inPlace && isDirectory(inode) ? this.tx.inode(id) : this.expect(at, id);
    // Another of its names has brought the edit already.
    if (live && inPlace && sameState(live, inode)) return;
    if (!live || !samePrint(fingerprint(live, this.hash), was)) throw new FsError("ESTALE", CHANGED);
    const mtime = sameContent(live.content, inode.content) ? live.mtime : this.tx.time;
    if (inPlace) this.tx.setState(live, { ...inode, atime: live.atime, mtime });
    else {
      // The old file goes only once nothing can refuse the new one.
      const [dir, aside] = [this.directoryOf(at), this.parkedName("new")];
      this.make([dir.id, aside], { ...inode, mtime });
      this.tx.rename(dir, aside, dir, at[1]);
    }
  }

  /** It takes the id that it has on the other side, unless a different file has that here. */
  private make(at: Slot, inode: Inode): void {
    const [dir, live] = [this.directoryOf(at), this.tx.inode(inode.id)];
    if (live && isDirectory(inode)) throw new FsError("ESTALE", CHANGED);
    if (live && inode.nlink > 1 && sameState(live, inode)) this.tx.link(dir, at[1], live);
    else
      this.tx.create(dir, at[1], { ...inode, ctime: this.tx.time }, inode.content, { id: live ? undefined : inode.id });
  }

  private expect(at: Slot, id: InodeId, was?: Fingerprint): Inode {
    const live = this.tx.child(this.directoryOf(at), at[1]);
    if (live?.id === id && (!was || samePrint(fingerprint(live, this.hash), was))) return live;
    throw new FsError("ESTALE", CHANGED);
  }

  private directoryOf([id]: Slot): Inode {
    const dir = this.tx.inode(id);
    if (!dir) throw new FsError("ESTALE", "its folder was changed while the merge ran");
    return dir;
  }

  private pathOf([id, name]: Slot): string {
    const dir = this.tx.load(id);
    return dir ? this.tx.pathOf(dir, name) : `…/${name}`;
  }

  private parkedName(number: number | "new"): Name {
    return `.${this.job}-${number}`;
  }
}
