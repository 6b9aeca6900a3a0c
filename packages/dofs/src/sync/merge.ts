import { checkContent, sameContent } from "../content.ts";
import { type Errno, FsError } from "../errors.ts";
import {
  type ContentTag,
  fileType,
  type Hash,
  type Inode,
  isDirectory,
  isFile,
  type Name,
  type Time,
} from "../model.ts";
import type { Store } from "../store.ts";
import { MissingChunksError, type Transaction } from "../transaction.ts";
import { type Holding, onlyAppends } from "./hold.ts";
import { type InodeFinder, isCopyName, originalName } from "./inode-finder.ts";
import type {
  Applied,
  AttributesOperation,
  Conflict,
  CreateOperation,
  LinkOperation,
  Operation,
  RenameOperation,
  UnlinkOperation,
  WithdrawnConflict,
  WriteOperation,
} from "./messages.ts";

/** A path can be a megabyte long, and two of those would not fit in an event. */
const MAX_REPORTED_PATH = 4096;

const shortened = (path: string): string =>
  path.length <= MAX_REPORTED_PATH ? path : ["…", ...path.slice(-MAX_REPORTED_PATH).split("/").slice(1)].join("/");

const equalFiles = (a: Pick<Inode, "mode" | "rdev" | "content">, b: Inode): boolean =>
  !isDirectory(a) && fileType(a) === fileType(b) && a.rdev === b.rdev && sameContent(a.content, b.content);

/** Refuses an operation for the sake of an earlier write that was refused. */
class HeldError extends FsError {
  constructor(code: Errno, verb: string) {
    super(code, `not ${verb}, since an earlier write on its mount was refused`);
  }
}

/**
 * Applies a replica's operations to a tree that others may have changed meanwhile. Every operation is applied,
 * kept beside the winner, or refused, and the last two are reported. docs/reference/durability.md has the rules.
 */
export class Merge {
  readonly events: ({ kind: "conflict"; data: Conflict } | { kind: "conflict-withdrawn"; data: WithdrawnConflict })[] =
    [];

  constructor(
    private readonly store: Store,
    private readonly tx: Transaction,
    private readonly finder: InodeFinder,
    private readonly holding: Holding,
    private readonly outcome: Applied,
  ) {}

  /** Returns the chunks that must be uploaded first, unless `giveUp` says to refuse the operation for them. */
  apply(operation: Operation, giveUp?: Errno): Hash[] {
    this.finder.revived.length = 0;
    try {
      const late = operation.op === "write" && operation.late;
      const error = this.holding.error ?? (late ? giveUp : undefined);
      if (error) this.checkHarmless(operation, error);
      this.dispatch(operation, error);
    } catch (error) {
      if (!(error instanceof FsError)) throw error;
      if (!(error instanceof MissingChunksError)) this.refuse(operation, error);
      // Under a hold, what is missing is most likely the refused write's bytes, which a copy of it names too.
      else if (giveUp) this.refuse(operation, new FsError(this.holding.error ?? giveUp));
      else return error.hashes;
    }
    return [];
  }

  /** Under a hold. A rename can destroy nothing and still move the good copy to where the next step deletes it. */
  private checkHarmless(operation: Operation, error: Errno): void {
    const inode = this.finder.find(operation.id);
    if (operation.op === "rename") throw new HeldError(error, "moved");
    if (operation.op === "unlink" && inode && inode.content.size > 0) throw new HeldError(error, "deleted");
    if (operation.op === "write" && this.holding.lacksContentOf(operation.id)) throw new HeldError(error, "written");
  }

  private dispatch(operation: Operation, held: Errno | undefined): void {
    if (operation.op === "create") this.create(operation);
    else if (operation.op === "link") this.link(operation);
    else if (operation.op === "unlink") this.unlink(operation);
    else if (operation.op === "rename") this.rename(operation);
    else if (operation.op === "write") this.write(operation, held);
    else this.setAttributes(operation);
  }

  private create({ id, parent, name, attributes, content, time }: CreateOperation): void {
    this.finder.claim(id);
    checkContent(attributes, content);
    const dir = this.finder.directory(parent, time);
    // A directory that was brought back may have taken this very id.
    if (this.finder.revived.length > 0) this.finder.claim(id);
    const existing = this.tx.child(dir, name);
    const bothDirectories = existing && isDirectory(existing) && isDirectory(attributes);
    if (existing && (bothDirectories || equalFiles({ ...attributes, content }, existing))) {
      this.finder.setAlias(id, existing);
      return;
    }
    const inode = this.tx.create(dir, this.finder.freeName(dir, name), attributes, content, { id, time });
    this.reportPlacement(dir, name, inode.name);
  }

  private link({ id, parent, name, time }: LinkOperation): void {
    const inode = this.finder.find(id);
    if (!inode) throw new FsError("ENOENT", "the file to link to was deleted");
    const dir = this.finder.directory(parent, time);
    const existing = this.tx.child(dir, name);
    if (existing && equalFiles(inode, existing)) {
      this.outcome.exact = false;
      return;
    }
    const free = this.finder.freeName(dir, name);
    this.tx.link(dir, free, inode, time);
    this.reportPlacement(dir, name, free);
  }

  private unlink(operation: UnlinkOperation): void {
    const { id, parent, name, tag, time } = operation;
    const inode = this.finder.find(id);
    const dir = this.finder.find(parent);
    const source = inode && this.source(inode, dir, name);
    if (inode && source && !source.movedByOthers) {
      const keepsAnotherName = !isDirectory(inode) && inode.nlink > 1;
      if (keepsAnotherName || this.isAsSeen(inode, tag)) this.tx.unlink(source.dir, source.name, time);
      else this.report(this.tx.pathOf(source.dir, source.name), undefined, "changed by someone else, so not deleted");
      return;
    }
    this.outcome.exact = false;
    const successor = dir && this.tx.child(dir, name);
    const kept = source ? this.tx.pathOf(source.dir, source.name) : successor && this.tx.pathOf(dir, name);
    if (kept) this.report(this.pathNamedBy(operation), kept, "moved or replaced by someone else, so not deleted");
  }

  private rename(operation: RenameOperation): void {
    const { id, parent, name, toParent, toName, displaced, exchange, time } = operation;
    const inode = this.finder.find(id);
    const source = inode && this.source(inode, this.finder.find(parent), name);
    if (!inode || !source) throw new FsError("ENOENT", "deleted or replaced by someone else, so not moved");
    const toDir = this.finder.directory(toParent, time);
    const existing = this.tx.child(toDir, toName);
    const expected = displaced && this.finder.find(displaced.id);
    if (existing?.id !== displaced?.id || existing === inode) this.outcome.exact = false;

    if (exchange) {
      if (!existing || existing !== expected) throw new FsError("ESTALE", "the other name changed, so not swapped");
      this.tx.exchange(source.dir, source.name, toDir, toName, time);
    } else if (existing === inode) {
      // The two names became one file, and rename(2) would leave both.
      const another = source.dir !== toDir || source.name !== toName;
      if (another) this.tx.unlink(source.dir, source.name, time);
    } else {
      const replaceable =
        !existing ||
        equalFiles(inode, existing) ||
        (displaced && isDirectory(inode) === isDirectory(existing) && this.isAsSeen(existing, displaced.tag));
      const finalName = replaceable ? toName : this.finder.freeName(toDir, toName);
      const from = source.movedByOthers && this.tx.pathOf(source.dir, source.name);
      this.tx.rename(source.dir, source.name, toDir, finalName, time);
      if (from) this.report(from, this.tx.pathOf(toDir, finalName), "moved twice; the later move stands");
      this.reportPlacement(toDir, toName, finalName);
    }
  }

  private write({ id, base, content, mtime, time }: WriteOperation, held: Errno | undefined): void {
    const own = this.finder.visible(id);
    const startsFrom = (inode?: Inode): boolean =>
      inode !== undefined && isFile(inode) && this.store.tagOf(inode) === base;
    let target = own;
    if (!startsFrom(own)) {
      // An edit that lost goes on in its conflict copy.
      const copy = this.finder.aliasOf(id);
      target = startsFrom(copy) ? copy : (own ?? copy);
    }

    if (target && (startsFrom(target) || sameContent(target.content, content))) {
      const destroys = held && !onlyAppends(this.store, target.content, content);
      if (destroys && !sameContent(target.content, content)) throw new HeldError(held, "written");
      this.tx.setContent(target, content, time);
      if (this.withdrawCopy(target, this.finder.nameOnReplica(id), time)) return;
    } else if (target) {
      const [dir, name] = this.finder.placeOf(target, time);
      target = this.tx.create(dir, this.finder.freeName(dir, name), target, content, { time });
      this.finder.setAlias(id, target);
      this.report(this.tx.pathOf(dir, name), this.tx.pathOf(target), "edited in two places");
    } else {
      const { inode, dir, name } = this.finder.reviveFile(id, content, time);
      target = inode;
      this.report(this.tx.pathOf(dir, name), this.tx.pathOf(inode), "edited here and deleted or replaced elsewhere");
    }
    this.tx.setAttributes(target, { mtime }, time);
  }

  /**
   * A file that is written in several commits can lose with its first, and end with the bytes of the winner. Then
   * the two never disagreed, and the copy goes. Once the replica knows it by its own name, it is a file like any other.
   */
  private withdrawCopy(copy: Inode, nameOnReplica: Name | undefined, time: Time): boolean {
    const name = originalName(copy.name);
    if (name === undefined || copy.nlink > 1 || nameOnReplica !== name) return false;
    const dir = this.tx.parentOf(copy);
    const winner = dir && this.tx.child(dir, name);
    if (!dir || !winner || !equalFiles(copy, winner)) return false;
    const data = { path: shortened(this.tx.pathOf(dir, name)), kept: shortened(this.tx.pathOf(copy)) };
    this.tx.unlink(dir, copy.name, time);
    this.finder.setAlias(copy.id, winner);
    this.events.push({ kind: "conflict-withdrawn", data });
    return true;
  }

  private setAttributes({ id, change, time }: AttributesOperation): void {
    const inode = this.finder.find(id);
    // The time of the refused bytes would make the old ones pass for them.
    const misleads = change.mtime !== undefined && this.holding.lacksContentOf(id);
    if (inode && !misleads) this.tx.setAttributes(inode, change, time);
    else this.outcome.exact = false;
  }

  /** The entry that now stands for the one that the replica named, if there is no doubt about it. */
  private source(
    inode: Inode,
    dir: Inode | undefined,
    name: Name,
  ): { dir: Inode; name: Name; movedByOthers: boolean } | undefined {
    if (dir && this.tx.child(dir, name) === inode) return { dir, name, movedByOthers: false };
    this.outcome.exact = false;
    const home = this.finder.visible(inode.parent);
    if (!home || this.tx.child(home, inode.name) !== inode) return undefined;
    const isCopy = home === dir && isCopyName(inode.name, name);
    if (!isCopy && !isDirectory(inode) && inode.nlink > 1) return undefined;
    return { dir: home, name: inode.name, movedByOthers: !isCopy };
  }

  /** Whether removing the inode destroys only what the replica saw. */
  private isAsSeen(inode: Inode, tag: ContentTag): boolean {
    return isDirectory(inode) ? this.tx.isEmpty(inode) : this.store.tagOf(inode) === tag;
  }

  private reportPlacement(dir: Inode, wanted: Name, given: Name): void {
    const revived = this.finder.revived.length > 0;
    if (wanted === given && !revived) return;
    const reason = wanted === given ? "its directory was deleted elsewhere" : "the name was taken or changed elsewhere";
    this.report(this.tx.pathOf(dir, wanted), this.tx.pathOf(dir, given), reason);
  }

  private refuse(operation: Operation, error: FsError): void {
    const inode = this.finder.find(operation.id);
    const path = this.pathNamedBy(operation);
    const losesContent = operation.op === "create" || operation.op === "write";
    // A link that found no room may be the first half of a move, like a copy.
    const fails = losesContent || error instanceof HeldError || (operation.op === "link" && error.code === "ENOSPC");
    if (fails) {
      this.outcome.refused.push([operation.id, error.code]);
      // No program was told that a malformed operation had worked.
      if (error.code !== "EINVAL") this.holding.refused(error.code, losesContent ? operation.id : undefined);
    }
    this.report(path, inode && this.tx.pathOf(inode), error.detail, fails ? error.code : undefined);
  }

  private pathNamedBy(operation: Operation): string {
    const [id, name] = "parent" in operation ? [operation.parent, operation.name] : [operation.id];
    return this.finder.pathOnReplica(this.finder.find(id)?.id ?? id, name);
  }

  private report(path: string, kept: string | undefined, reason: string, error?: Errno): void {
    this.outcome.exact = false;
    const data = { path: shortened(path), kept: shortened(kept ?? path), reason, error };
    this.events.push({ kind: "conflict", data });
  }
}
