/**
 * Finds the process behind a request. libfuse keeps it in a `fuse_context` for each of its threads, which fuse-native
 * does not pass on, and which only that thread can ask for. So this reads the process's own memory. It writes none,
 * and takes a context for one only if it and fuse-native's record of the mount point to the same `struct fuse`.
 */
import { openSync, readSync } from "node:fs";
import { listThreads, readProc, unlessOutOfReach } from "../exec/proc.ts";

/** Layouts on 64-bit Linux: `fuse_thread_locals_t` and `fuse_thread_t` of fuse-native, and two of libfuse. */
const Locals = { self: 0, fileInfo: 48, semaphore: 200 };
const MountRecord = { fuse: 368 };
const Context = { fuse: 0, pid: 16, mountRecord: 24 };
const FileInfo = { writepage: 16 };
const WORD_BYTES = 8;
/** Room for a waiting thread's few frames, and above them its thread-local storage, which points to the context. */
const STACK_TOP_BYTES = 64 * 1024;
const LOWEST_ADDRESS = 0x10000n;
const HIGHEST_ADDRESS = 1n << 47n;
/** How often, a millisecond apart, to look for a thread that has handed over its request and is not yet asleep. */
const LOOKS = 2000;

export interface Caller {
  /** The id of the calling thread, 0 if the kernel gave none, or undefined if it cannot be found out. */
  thread(): number | undefined;
  /** For a write: whether it carries pages from a mapping. Its thread then only flushed them, and may be anyone's. */
  flushesPages(): boolean;
}

export class Callers {
  private readonly memory = unlessOutOfReach(() => openSync("/proc/self/mem", "r"));
  /** Where each thread's context is, by the thread's `fuse_thread_locals_t`. */
  private readonly contexts = new WeakMap<Buffer, bigint | undefined>();
  private readonly word = Buffer.alloc(WORD_BYTES);

  constructor(private readonly mountRecord: () => Buffer) {}

  /** Good until the request is answered. */
  of(locals: Buffer): Caller {
    return {
      thread: () => this.threadOf(locals),
      flushesPages: () => Boolean(this.intAt(locals.readBigUInt64LE(Locals.fileInfo) + BigInt(FileInfo.writepage))),
    };
  }

  private threadOf(locals: Buffer): number | undefined {
    if (!this.contexts.has(locals)) this.contexts.set(locals, this.findContext(locals));
    const context = this.contexts.get(locals);
    return context === undefined ? undefined : this.intAt(context + BigInt(Context.pid));
  }

  private findContext(locals: Buffer): bigint | undefined {
    const stack = this.findStack(locals);
    if (stack === undefined) return undefined;
    const fuse = this.mountRecord().readBigUInt64LE(MountRecord.fuse);
    const top = Buffer.alloc(STACK_TOP_BYTES);
    // Downwards: past the end of this stack lies only the unused end of another, and the storage is above the frames.
    for (let at = this.read(stack, top) - WORD_BYTES; at >= 0; at -= WORD_BYTES) {
      const context = top.readBigUInt64LE(at);
      if (this.wordAt(context + BigInt(Context.fuse)) !== fuse) continue;
      const record = this.wordAt(context + BigInt(Context.mountRecord));
      if (record !== undefined && this.wordAt(record + BigInt(MountRecord.fuse)) === fuse) return context;
    }
    return undefined;
  }

  /** The stack pointer of the thread that sleeps on the semaphore in `locals`. */
  private findStack(locals: Buffer): bigint | undefined {
    const self = locals.readBigUInt64LE(Locals.self);
    for (let look = 0; look < LOOKS && this.memory !== undefined; look++) {
      // Each is the call's number, its six arguments, the stack pointer and the program counter; or "running".
      const calls = listThreads(process.pid).map((thread) => readProc(thread, "syscall").split(" "));
      for (const [, futex, , , , , , stack] of calls) {
        if (futex === undefined || stack === undefined) continue;
        if (this.wordAt(BigInt(futex) - BigInt(Locals.semaphore - Locals.self)) === self) return BigInt(stack);
      }
      // -1 is a page fault. With every other thread asleep elsewhere, looking again is no use.
      if (!calls.some(([number = ""]) => /^(running|-1)/.test(number))) break;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)), 0, 0, 1);
    }
    return undefined;
  }

  private intAt(address: bigint): number | undefined {
    return this.read(address, this.word) === WORD_BYTES ? this.word.readUInt32LE() : undefined;
  }

  private wordAt(address: bigint): bigint | undefined {
    return this.read(address, this.word) === WORD_BYTES ? this.word.readBigUInt64LE() : undefined;
  }

  private read(address: bigint, target: Buffer): number {
    if (this.memory === undefined || address < LOWEST_ADDRESS || address >= HIGHEST_ADDRESS) return 0;
    try {
      return readSync(this.memory, target, 0, target.length, address);
    } catch (error) {
      // Nothing is mapped there.
      if ((error as NodeJS.ErrnoException).code === "EIO") return 0;
      throw error;
    }
  }
}
