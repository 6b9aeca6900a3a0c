/**
 * Runs a C program that Emscripten compiled and script/build/wasm/instrument.mjs prepared. The program can wait for a
 * promise, as Binaryen's Asyncify does it: every function saves its locals and returns, and when the promise has
 * settled, the same call is made again and the functions skip to where they were.
 */
import { Buffer } from "node:buffer";
import process from "node:process";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { MIB } from "../../../process/src/protocol.ts";
import { decodeText, encodeText } from "../../../process/src/text.ts";

export const MAX_MEMORY_BYTES = 64 * MIB;
/** For all the programs that are running in this isolate. */
const MAX_SHARED_BYTES = 96 * MIB;
const PAGE = 65_536;
/** What the module asks for. */
const INITIAL_PAGES = 8;
const GROWTH = 2 * MIB;
/** Turns of loops between two looks at the pace, and what they cost in its units. */
const STEPS = 100_000;
const UNITS = 150_000;
const UNITS_TO_START = 300_000;
const UNITS_TO_DESCEND = 3000;
/** V8 before version 12 gives a very large function very large frames. workerd has a later one. */
const MAX_FRAMES = Number.parseInt(process.versions.v8 ?? "", 10) < 12 ? 14 : 200;
/** A C function may use this much below the stack pointer. */
const RED_ZONE = 256;
/** Asyncify's buffer starts with two pointers: to its free space, and to its end. */
const BUFFER_HEADER = 8;

type Answer = number | bigint | undefined;
/** One that returns a promise pauses the program. After its first `await` it may call into the program again. */
export type HostFunction = (...args: number[]) => number | bigint | undefined | Promise<Answer>;

export interface Program {
  module: WebAssembly.Module;
  /** The size of C's stack, which lies between the static data and the heap. */
  stackBytes: number;
  /** Emscripten shortens the names of imports. This gives each short name by the full one. */
  imports: Record<string, string>;
  /** The short name of the memory, which is either imported or exported. */
  memory: string;
}

/** The memory of an instance that is not running, but for the stack. */
export interface Snapshot {
  data: Uint8Array;
  heap: Uint8Array;
}

let sharedBytes = 0;

const someFrames = (): number => Math.ceil((MAX_FRAMES / 2) * (1 + Math.random()));

/** A host function awaits this before it calls `run`, because the program must have paused first. */
export const paused = (): Promise<void> => Promise.resolve();

export class Instance {
  /** The program's imports, by their full names. */
  host: Record<string, HostFunction> = {};
  /** All of the memory. Growing replaces it, so it must not be kept across a call. */
  bytes: Buffer;
  readonly exports: Record<string, unknown>;
  private readonly memory: WebAssembly.Memory;
  private readonly stackTop: number;
  private readonly stackBottom: number;
  private waitingFor: Promise<Answer> | undefined;
  private resumeWith: { answer: Answer } | undefined;
  /** A pause cannot unwind JavaScript's frames, so only the outermost call has one. */
  private canPause = false;
  private counted = 0;
  /** After this the memory cannot be trusted, so nothing runs any more. */
  private overflow: Refusal | undefined;
  /** How many frames of the recursive function the current `run` may stack up. */
  private frames = 0;

  constructor(
    program: Program,
    private readonly call: Call,
  ) {
    const own: Record<string, HostFunction> = {
      resizeHeap: (size = 0) => this.grow(size >>> 0),
      tick: () => this.tick(),
    };
    const bridge = (name: string) => this.bridge((...args) => (own[name] ?? this.host[name] ?? lacking(name))(...args));
    const imports: WebAssembly.ModuleImports = {};
    for (const [name, short] of Object.entries(program.imports)) imports[short] = bridge(name);
    if (WebAssembly.Module.imports(program.module).some(({ kind }) => kind === "memory")) {
      imports[program.memory] = new WebAssembly.Memory({
        initial: INITIAL_PAGES,
        maximum: MAX_MEMORY_BYTES / PAGE,
      });
    }
    const host = {
      tick: bridge("tick"),
      rejected: bridge("rejected"),
      descend: this.bridge((...args) => this.descend(args), 0n),
    };
    this.exports = new WebAssembly.Instance(program.module, { a: imports, host }).exports;
    const given = imports[program.memory];
    this.memory = given instanceof WebAssembly.Memory ? given : (this.exports[program.memory] as WebAssembly.Memory);
    this.bytes = Buffer.from(this.memory.buffer);
    this.stackTop = this.global("stackPointer").value as number;
    this.stackBottom = this.stackTop - program.stackBytes;
    this.global("stackLimit").value = this.stackBottom + RED_ZONE;
    this.grow(this.stackTop);
    call.due(UNITS_TO_START);
  }

  /** Ends the count of this instance's memory. The garbage collector frees it. */
  release(): void {
    this.count(0);
  }

  /** Calls an export that does little, or that the host needs while the program is calling it. It cannot pause. */
  callNow(name: string, ...args: number[]): number {
    const { canPause } = this;
    this.canPause = false;
    try {
      return this.enter(name, args);
    } finally {
      this.canPause = canPause;
    }
  }

  async run(name: string, ...args: number[]): Promise<number> {
    const room = this.global("room");
    const outer = { room: room.value, frames: this.frames };
    this.frames = someFrames();
    room.value = this.frames;
    try {
      return await this.runToEnd(name, args);
    } finally {
      room.value = outer.room;
      this.frames = outer.frames;
    }
  }

  private async runToEnd(name: string, args: number[]): Promise<number> {
    for (;;) {
      this.canPause = true;
      const result = this.enter(name, args);
      this.canPause = false;
      const { waitingFor } = this;
      if (!waitingFor) return result;
      this.enter("asyncify_stop_unwind", []);
      this.waitingFor = undefined;
      // Another call may pause meanwhile, and save its locals in the same place.
      const locals = new Uint8Array(this.bytes.subarray(this.stackBottom, this.word(this.stackBottom)));
      this.resumeWith = { answer: await waitingFor };
      this.call.process.signal.throwIfAborted();
      this.bytes.set(locals, this.stackBottom);
      this.enter("asyncify_start_rewind", [this.stackBottom]);
    }
  }

  word(address: number): number {
    return this.bytes.readUInt32LE(address);
  }

  setWord(address: number, value: number): void {
    this.bytes.writeInt32LE(value | 0, address);
  }

  /** The C string at an address. */
  text(address: number): string {
    return decodeText(this.bytes.subarray(address, this.bytes.indexOf(0, address)));
  }

  /** Writes a C string, and returns the address after it. */
  setText(address: number, text: string): number {
    const bytes = encodeText(`${text}\0`);
    this.bytes.set(bytes, address);
    return address + bytes.length;
  }

  /** Takes bytes from C's stack for good, and returns their address. */
  reserve(size: number): number {
    const pointer = this.global("stackPointer");
    const address = ((pointer.value as number) - size) & ~15;
    if (address < (this.stackTop + this.stackBottom) / 2)
      throw new Refusal("the arguments are too long for this shell");
    pointer.value = address;
    return address;
  }

  snapshot(): Snapshot {
    const copy = (start: number, end: number) => new Uint8Array(this.bytes.subarray(start, end));
    return { data: copy(0, this.stackBottom), heap: copy(this.stackTop, this.bytes.length) };
  }

  restore({ data, heap }: Snapshot): void {
    this.grow(this.stackTop + heap.length);
    this.bytes.set(data);
    this.bytes.set(heap, this.stackTop);
  }

  private global(name: string): WebAssembly.Global {
    return this.exports[name] as WebAssembly.Global;
  }

  private enter(name: string, args: number[]): number {
    if (this.overflow) throw this.overflow;
    try {
      return (this.exports[name] as (...args: number[]) => number)(...args);
    } catch (error) {
      // Either C's stack or the engine's own has run out.
      const trapped = error instanceof WebAssembly.RuntimeError && error.message.includes("unreachable");
      if (!trapped && !(error instanceof RangeError && error.message.includes("call stack"))) throw error;
      // The promise's own failure no longer matters.
      void Promise.allSettled([this.waitingFor]);
      this.overflow = new Refusal("the calls or the data are nested too deeply for this shell");
      throw this.overflow;
    }
  }

  private bridge(work: HostFunction, placeholder: Answer = 0): (...args: number[]) => number | bigint | undefined {
    return (...args) => {
      if (this.resumeWith) {
        const { answer } = this.resumeWith;
        this.resumeWith = undefined;
        this.enter("asyncify_stop_rewind", []);
        return answer;
      }
      const result = work(...args);
      if (!(result instanceof Promise)) return result;
      if (!this.canPause) throw new Error("the program called the host where it cannot wait");
      // The locals are saved in the part of C's stack that is not in use.
      this.setWord(this.stackBottom, this.stackBottom + BUFFER_HEADER);
      this.setWord(this.stackBottom + 4, (this.global("stackPointer").value as number) - RED_ZONE);
      this.waitingFor = result;
      this.enter("asyncify_start_unwind", [this.stackBottom]);
      return placeholder;
    };
  }

  /** Makes a call of the recursive function on an empty stack: see script/build/wasm/instrument.mjs. */
  private async descend(args: number[]): Promise<Answer> {
    await paused();
    const result = await this.run("recursive", ...args);
    // A busy loop right at the limit would come here for each of its calls, so the limit moves.
    const frames = someFrames();
    this.global("room").value = (this.global("room").value as number) + frames - this.frames;
    this.frames = frames;
    if (this.call.due(UNITS_TO_DESCEND)) await this.call.rest();
    return result;
  }

  private tick(): undefined | Promise<undefined> {
    const fuel = this.global("fuel");
    const spent = 1 - (fuel.value as number) / STEPS;
    fuel.value = STEPS;
    return this.call.due(spent * UNITS) && this.canPause ? this.rest() : undefined;
  }

  /** What was printed goes out first, so that it is not lost if the program never ends. */
  private async rest(): Promise<undefined> {
    await this.call.flush();
    await this.call.rest();
  }

  /** A failure is not left to the program, where a script could catch it and go on to a wrong answer. */
  private grow(wanted: number): number {
    if (wanted > MAX_MEMORY_BYTES) {
      throw new Refusal(
        `this needs more than the ${MAX_MEMORY_BYTES / MIB} MiB of memory that this shell gives a program`,
      );
    }
    const size = Math.ceil(wanted / GROWTH) * GROWTH;
    this.count(size);
    this.memory.grow((size - this.bytes.length) / PAGE);
    this.bytes = Buffer.from(this.memory.buffer);
    return 1;
  }

  private count(counted: number): void {
    if (counted > this.counted && sharedBytes + counted - this.counted > MAX_SHARED_BYTES) {
      throw new Refusal("the programs that are running now have used up this shell's memory");
    }
    sharedBytes += counted - this.counted;
    this.counted = counted;
  }
}

function lacking(name: string): never {
  throw new Refusal(`the program stopped in a way that this shell cannot follow (${name})`);
}
