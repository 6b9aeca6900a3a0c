/** fuse-native, and the ways around its faults. They reach into version 2.2.6, which is its last. */
import { createRequire } from "node:module";
import { type Caller, Callers } from "./callers.ts";

export type Reply = (result: number, value?: unknown) => void;
export type Callbacks = Record<string, (caller: Caller, ...args: never[]) => void>;

type NativeHandler = (locals: Buffer, opcode: number, ...args: unknown[]) => void;

interface Fuse {
  mount(done: (error: Error | null) => void): void;
  _thread: Buffer;
  _handlers: NativeHandler[];
  _fuseOptions(): string;
  _op_getattr(signal: unknown, file: string | number): void;
  _op_fgetattr(signal: unknown, path: string, descriptor: number): void;
}

const OP_UTIMENS = 12;
/** Where `fuse_thread_locals_t` holds the two times of a `utimens`, in milliseconds, on 64-bit Linux. */
const Locals = { atime: 104, mtime: 112 };
const WORD = 2 ** 32;

/** Nothing can be invalidated, so the kernel may keep no name or attribute, and pages only until the next open. */
const NO_CACHING = "entry_timeout=0,negative_timeout=0,attr_timeout=0";
const OPTIONS = `fsname=wsd,subtype=wsd,default_permissions,nosuid,nodev,noatime,use_ino,big_writes,${NO_CACHING}`;

/** `getattr` gets a descriptor in place of the path where the kernel names one. */
export function mountLibfuse(path: string, callbacks: Callbacks): Promise<void> {
  const Binding: new (path: string, callbacks: object, options: object) => Fuse = createRequire(import.meta.url)(
    "fuse-native",
  );
  const callers = new Callers(() => fuse._thread);
  let caller: Caller;
  const told = Object.entries(callbacks).map(([name, call]) => [name, (...args: never[]) => call(caller, ...args)]);
  // Its own timeout would free a buffer that a waiting call still writes to.
  const fuse: Fuse = new Binding(path, { ...Object.fromEntries(told), fgetattr: () => {} }, { timeout: false });
  // It drops an option whose value is 0, and has no name for several others.
  fuse._fuseOptions = () => `-o${OPTIONS}${process.geteuid?.() === 0 ? ",allow_other" : ""}`;
  fuse._op_fgetattr = (signal, file, descriptor) => fuse._op_getattr(signal, descriptor || file);
  repairUtimens(fuse);
  // A handler calls its callback before it returns.
  fuse._handlers = fuse._handlers.map((handler) => (locals, ...rest) => {
    caller = callers.of(locals);
    handler(locals, ...rest);
  });
  return new Promise((resolve, reject) => fuse.mount((error) => (error ? reject(error) : resolve())));
}

/** It passes the atime twice. The true mtime is in the request's own record, which it passes too. */
function repairUtimens(fuse: Fuse): void {
  const handler = fuse._handlers[OP_UTIMENS];
  fuse._handlers[OP_UTIMENS] = (locals, opcode, path) => {
    const halves = [Locals.atime, Locals.mtime].flatMap((at) => {
      const ms = Number(locals.readBigInt64LE(at));
      return [ms % WORD, Math.trunc(ms / WORD)];
    });
    handler?.(locals, opcode, path, ...halves);
  };
}
