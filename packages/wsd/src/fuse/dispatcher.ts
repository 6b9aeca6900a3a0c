import { type Errno, FsError } from "../../../dofs/src/index.ts";
import { threadStatus } from "../exec/proc.ts";
import { Wait } from "../replica/wait.ts";
import * as attributes from "./handlers/attributes.ts";
import * as data from "./handlers/data.ts";
import * as mount from "./handlers/mount.ts";
import * as names from "./handlers/names.ts";
import type { Message } from "./message.ts";
import { InHeader, InterruptIn, Opcode, OutHeader, WriteFlag, WriteIn } from "./protocol.ts";
import { failure, type Handler, type Memo, NO_REPLY, type Session } from "./session.ts";

const HANDLERS: Record<Exclude<keyof typeof Opcode, "interrupt">, Handler> = {
  lookup: names.lookup,
  mknod: names.mknod,
  mkdir: names.mkdir,
  symlink: names.symlink,
  tmpfile: names.tmpfile,
  link: names.link,
  unlink: names.remove,
  rmdir: names.remove,
  rename: names.rename,
  rename2: names.rename,
  readdir: names.readdir,
  readdirplus: names.readdir,
  getattr: attributes.getattr,
  setattr: attributes.setattr,
  getxattr: attributes.getxattr,
  listxattr: attributes.listxattr,
  setxattr: attributes.setxattr,
  removexattr: attributes.removexattr,
  readlink: data.readlink,
  read: data.read,
  write: data.write,
  fallocate: data.fallocate,
  copyFileRange: data.copyFileRange,
  lseek: data.lseek,
  fsync: data.fsync,
  fsyncdir: data.fsync,
  init: mount.init,
  open: mount.open,
  opendir: mount.open,
  release: mount.acknowledge,
  releasedir: mount.acknowledge,
  destroy: mount.acknowledge,
  forget: mount.forget,
  batchForget: mount.batchForget,
  statfs: mount.statfs,
};

const BY_OPCODE: (Handler | undefined)[] = [];
for (const [name, handler] of Object.entries(HANDLERS)) BY_OPCODE[Opcode[name as keyof typeof HANDLERS]] = handler;

/** How often parked requests are checked for their deadline and for a killed caller. */
const PARKED_CHECK_MS = 100;
/** The kernel repeats a failed read-ahead as a plain read, which should not wait all over again. */
const REPEAT_MS = 500;
/** A write that fails in another way is not to a file, or lies far past its end. */
const LEAVES_PAGES: readonly Errno[] = ["ENOSPC", "EIO", "ESTALE"];
const PENDING_SIGNALS = /^SigPnd:\s*([0-9a-f]+)/m;
const SIGKILL_BIT = 1n << 8n;

interface Parked {
  request: Message;
  memo: Memo;
  error: Errno;
  since: number;
  interrupted: boolean;
}

/** Runs each request's handler, and parks the requests that need the authority while others go on. */
export class Dispatcher {
  /** How many requests of each kind have come, by opcode. */
  readonly counts = new Float64Array(BY_OPCODE.length + 1);
  private parked: Parked[] = [];
  private readonly memo: Memo = { value: undefined, look: undefined };
  private progressAt = 0;
  private checkedAt = 0;
  private expired = { nodeid: 0, at: 0 };

  constructor(
    private readonly session: Session,
    /** Sends the first `length` bytes of the session's reply. */
    private readonly sendReply: (length: number) => void,
    private readonly timeoutMs: number,
    private readonly now: () => number = Date.now,
  ) {}

  /** When `check` must next be called, or Infinity. */
  get dueAt(): number {
    return this.parked.length > 0 ? this.checkedAt + PARKED_CHECK_MS : Infinity;
  }

  dispatch(request: Message): void {
    const opcode = request.u32(InHeader.opcode);
    const counted = Math.min(opcode, BY_OPCODE.length);
    this.counts[counted] = (this.counts[counted] ?? 0) + 1;
    if (opcode === Opcode.interrupt) {
      const unique = request.u64(InterruptIn.unique);
      for (const parked of this.parked) parked.interrupted ||= parked.request.u64(InHeader.unique) === unique;
      return;
    }
    this.memo.value = undefined;
    this.memo.look = undefined;
    const wait = this.attempt(request, this.memo);
    if (!wait) return;
    const now = this.now();
    const repeats = request.u64(InHeader.nodeid) === this.expired.nodeid && now - this.expired.at < REPEAT_MS;
    if (repeats && opcode === Opcode.read && !this.session.replica.online) this.fail(request, wait.error);
    else
      this.parked.push({
        request: request.keep(),
        memo: { ...this.memo },
        error: wait.error,
        since: now,
        interrupted: false,
      });
  }

  /** The authority is answering, so parked requests get their time anew. */
  noteProgress(): void {
    this.progressAt = this.now();
  }

  /** Tries the parked requests again. Each reply is built now, so no invalidation can have overtaken it. */
  retry(): void {
    if (this.parked.length > 0) this.parked = this.parked.filter(({ request, memo }) => this.attempt(request, memo));
  }

  check(): void {
    const now = this.now();
    this.checkedAt = now;
    this.parked = this.parked.filter(({ request, error, since, interrupted }) => {
      // Programs expect no EINTR from a disk, so only a caller that is being killed gets one.
      if (interrupted && isBeingKilled(request.u32(InHeader.pid))) this.answer(request, failure("EINTR"));
      else if (now - Math.max(since, this.progressAt) < this.timeoutMs) return true;
      else {
        this.expired = { nodeid: request.u64(InHeader.nodeid), at: now };
        this.fail(request, error);
      }
      return false;
    });
  }

  private attempt(request: Message, memo: Memo): Wait | undefined {
    const handler = BY_OPCODE[request.u32(InHeader.opcode)];
    let result: number;
    try {
      result = handler ? handler(this.session, request, memo) : failure("ENOSYS");
    } catch (error) {
      if (error instanceof Wait) return error;
      if (!(error instanceof FsError) || error.code === "EIO") {
        const reason = error instanceof FsError ? error.message : ((error as Error).stack ?? String(error));
        this.session.send({ type: "fault", message: `request ${request.u32(InHeader.opcode)} failed: ${reason}` });
      }
      this.fail(request, error instanceof FsError ? error.code : "EIO");
      return undefined;
    }
    if (result !== NO_REPLY) this.answer(request, result);
    return undefined;
  }

  private fail(request: Message, error: Errno): void {
    const isWrite = request.u32(InHeader.opcode) === Opcode.write && request.u32(InHeader.len) >= WriteIn.end;
    const isMapped = isWrite && (request.u32(WriteIn.writeFlags) & WriteFlag.fromCache) !== 0;
    if (isMapped) this.session.send({ type: "mappedWriteFailed", error });
    const node = isWrite ? this.session.handles.find(request.u64(InHeader.nodeid)) : undefined;
    if (!node || !LEAVES_PAGES.includes(error)) {
      this.answer(request, failure(error));
      return;
    }
    const [offset, length] = [request.u64(WriteIn.offset), request.u32(WriteIn.size)];
    const reply = Uint8Array.from(this.session.reply.bytes.subarray(0, this.complete(request, failure(error))));
    // A mapped page cannot be dropped before its write is over.
    const overwrites = offset < node.size && !isMapped;
    this.session.send({ type: "failedWrite", write: { handle: node.handle, offset, length, overwrites, reply } });
  }

  private answer(request: Message, result: number): void {
    this.sendReply(this.complete(request, result));
  }

  /** Fills in the reply's header, and returns the reply's length. */
  private complete(request: Message, result: number): number {
    const { reply } = this.session;
    const length = result < 0 ? OutHeader.end : result;
    reply.set32(OutHeader.len, length);
    reply.set32(OutHeader.error, Math.min(0, result));
    reply.copy64(OutHeader.unique, request, InHeader.unique);
    return length;
  }
}

/** The kernel turns any fatal signal into a pending SIGKILL on each thread. */
function isBeingKilled(pid: number): boolean {
  const pending = PENDING_SIGNALS.exec(threadStatus(pid))?.[1];
  return pending === undefined || (BigInt(`0x${pending}`) & SIGKILL_BIT) !== 0n;
}
