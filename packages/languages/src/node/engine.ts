/** QuickJS, through the C functions of quickjs-emscripten. A value is a handle: the address of a copy on the heap. */
import guestSource from "virtual:node-guest";
import module from "virtual:wasm/quickjs";
import type { Call } from "../../../process/src/call.ts";
import { encodeText } from "../../../process/src/text.ts";
import { clock } from "../wasm/clock.ts";
import { Instance, type Program, paused, type Snapshot } from "../wasm/instance.ts";

/** The short names are those of @jitl/quickjs-wasmfile-release-sync 0.32.0, which is why its version is pinned. */
const QUICKJS: Program = {
  module,
  stackBytes: 5 << 20,
  memory: "a",
  imports: {
    assertionFailed: "b",
    write: "c",
    close: "d",
    environment: "e",
    environmentSize: "f",
    resolveModule: "g",
    loadModule: "h",
    shouldInterrupt: "i",
    setTimer: "j",
    resizeHeap: "k",
    clearKeepAlive: "l",
    localtime: "m",
    tzset: "n",
    seek: "o",
    now: "p",
    abort: "q",
    exit: "r",
    callHost: "s",
    freeHostFunction: "t",
  },
};
const C = {
  constructors: "u",
  malloc: "v",
  setMaxStackSize: "D",
  undefined: "E",
  newRuntime: "K",
  free: "M",
  newContext: "N",
  freeValue: "P",
  freeString: "S",
  duplicate: "T",
  newArrayBuffer: "X",
  newString: "_",
  getString: "$",
  getArrayBuffer: "aa",
  getArrayBufferLength: "ba",
  runJobs: "ga",
  call: "ma",
  takeException: "na",
  eval: "pa",
  promiseState: "wa",
  promiseResult: "xa",
  newFunction: "Da",
  enableInterrupts: "Fa",
  disableInterrupts: "Ga",
  enableModules: "Ha",
};
const VALUE_BYTES = 8;
/** The upper half of a value that says "an exception is pending". */
const EXCEPTION_TAG = 6;
/** In `JSRuntime`, the tracker of rejected promises follows the interrupt handler and its argument. */
const TRACKER_AFTER_HANDLER = 8;
const RUNTIME_BYTES = 256;

/** The addresses in an engine whose library has loaded. */
interface Booted {
  runtime: number;
  context: number;
  /** The function by which the host calls the library: see guest/main.ts. */
  guest: number;
  /** The place in the table of functions that the tracker has. */
  trackerSlot: number;
}

/** Loading the library takes far longer than copying the memory that it leaves. */
let image: { booted: Booted; snapshot: Snapshot } | undefined;

export class Engine {
  /** Answers the library's calls with a handle. */
  onCall: (args: number[]) => number | Promise<number> = () => 0;
  /** Rejected promises that have no handler yet, each with its reason. The handles are this map's. */
  readonly rejections = new Map<number, { promise: number; reason: number }>();
  private readonly instance: Instance;
  private at: Booted = { runtime: 0, context: 0, guest: 0, trackerSlot: 0 };
  private readonly scratch: number;
  private loadedModule = false;

  constructor(call: Call) {
    const instance = new Instance(QUICKJS, call);
    this.instance = instance;
    this.scratch = instance.reserve(4 * VALUE_BYTES);
    instance.host = {
      ...clock(instance, call.process.env.get("TZ")),
      environment: () => 0,
      environmentSize: (...addresses) => void addresses.map((address) => instance.setWord(address, 0)),
      callHost: (_context, _this, count = 0, values = 0) =>
        this.onCall(Array.from({ length: count }, (_, i) => values + i * VALUE_BYTES)),
      resolveModule: (_runtime, _context, from = 0, name = 0) => this.askForText("resolve", name, from),
      loadModule: (_runtime, _context, name = 0) => {
        this.loadedModule = true;
        return this.askForText("load", name);
      },
      rejected: (_context, promise = 0, reason = 0, handled) =>
        void this.track(BigInt(promise), BigInt(reason), Boolean(handled)),
    };
  }

  async boot(): Promise<void> {
    if (image) {
      this.instance.restore(image.snapshot);
      this.at = image.booted;
    } else {
      await this.loadLibrary();
      image = { booted: this.at, snapshot: this.instance.snapshot() };
    }
    const { table, rejected } = this.instance.exports;
    (table as WebAssembly.Table).set(this.at.trackerSlot, rejected);
  }

  release(): void {
    this.instance.release();
  }

  /** Calls a function of the library, which catches what scripts throw. It takes over the handles. */
  async tell(name: string, ...handles: number[]): Promise<void> {
    this.drop(this.expect(await this.callGuest(name, handles)));
  }

  async runMicrotasks(): Promise<void> {
    this.drop(await this.instance.run(C.runJobs, this.at.runtime, -1, this.scratch));
    this.loadedModule = false;
  }

  /** The handle may say that an exception is pending. Given to the library as an answer, it throws there. */
  async evaluate(source: string, file: string, flags = 0): Promise<number> {
    const bytes = encodeText(`${source}\0`);
    const [code, name] = [this.allocate(bytes), this.allocate(encodeText(`${file}\0`))];
    const result = await this.instance.run(C.eval, this.at.context, code, bytes.length - 1, name, 0, flags);
    for (const address of [code, name]) this.instance.callNow(C.free, address);
    return result;
  }

  string(text: string): number {
    const address = this.allocate(encodeText(`${text}\0`));
    const handle = this.inContext(C.newString, address);
    this.instance.callNow(C.free, address);
    return handle;
  }

  arrayBuffer(bytes: Uint8Array): number {
    return this.inContext(C.newArrayBuffer, this.allocate(bytes), bytes.length);
  }

  textOf(handle: number): string {
    const address = this.inContext(C.getString, handle);
    const text = this.instance.text(address);
    this.inContext(C.freeString, address);
    return text;
  }

  bytesOf(handle: number): Uint8Array {
    const address = this.inContext(C.getArrayBuffer, handle);
    const length = this.inContext(C.getArrayBufferLength, handle);
    const bytes = new Uint8Array(this.instance.bytes.subarray(address, address + length));
    this.instance.callNow(C.free, address);
    return bytes;
  }

  /** Pending is 0, fulfilled 1 and rejected 2. */
  promiseState(handle: number): number {
    return this.inContext(C.promiseState, handle);
  }

  promiseResult(handle: number): number {
    return this.inContext(C.promiseResult, handle);
  }

  private async loadLibrary(): Promise<void> {
    const { instance } = this;
    instance.callNow(C.constructors);
    const runtime = instance.callNow(C.newRuntime);
    // A script could catch QuickJS's own "stack overflow" at a depth where Node has none.
    instance.callNow(C.setMaxStackSize, runtime, 0);
    instance.callNow(C.enableModules, runtime, 1);
    // The build has no function that sets the tracker. It takes the unused interrupt handler's place in the table.
    const before = instance.bytes.subarray(runtime, runtime + RUNTIME_BYTES).map((byte) => byte);
    instance.callNow(C.enableInterrupts, runtime);
    const handler = runtime + (before.findIndex((byte, i) => byte !== instance.bytes[runtime + i]) & ~3);
    const trackerSlot = instance.word(handler);
    instance.callNow(C.disableInterrupts, runtime);
    this.at = { runtime, context: instance.callNow(C.newContext, runtime, 0), guest: 0, trackerSlot };

    const host = this.inContext(C.newFunction, 0, 0, 0, 1);
    const load = `(function (callHost) { let guest; const serve = (g) => { guest = g; }; ${guestSource}\n; return guest; })`;
    this.at.guest = this.expect(await this.evaluate(load, "node:internal"));
    this.at.guest = this.expect(await this.callFunction(this.at.guest, [host]));
    instance.setWord(handler + TRACKER_AFTER_HANDLER, trackerSlot);
  }

  private callGuest(name: string, handles: number[]): Promise<number> {
    return this.callFunction(this.at.guest, [this.string(name), ...handles]);
  }

  private async callFunction(callee: number, handles: number[]): Promise<number> {
    const list = this.allocate(new Uint8Array(Uint32Array.from(handles).buffer));
    const self = this.instance.callNow(C.undefined);
    const result = await this.instance.run(C.call, this.at.context, callee, self, handles.length, list);
    this.instance.callNow(C.free, list);
    for (const handle of handles) this.drop(handle);
    return result;
  }

  /** Gives QuickJS a C string to own, or null with the library's exception pending. */
  private async askForText(name: string, ...addresses: number[]): Promise<number> {
    await paused();
    const result = await this.callGuest(
      name,
      addresses.map((address) => this.string(this.instance.text(address))),
    );
    const address = this.threw(result) ? 0 : this.allocate(encodeText(`${this.textOf(result)}\0`));
    this.drop(result);
    return address;
  }

  private track(promise: bigint, reason: bigint, handled: boolean): void {
    const keep = (value: bigint): number => {
      this.instance.bytes.writeBigInt64LE(value, this.scratch);
      return this.inContext(C.duplicate, this.scratch);
    };
    const id = Number(BigInt.asUintN(32, promise));
    if (!handled) {
      this.rejections.set(id, { promise: keep(promise), reason: keep(reason) });
      return;
    }
    this.forget(id);
    if (!this.loadedModule) return;
    // When a module throws, QuickJS rejects a promise that only it can see, just before the one that the importer gets.
    const [hidden, last] = [...this.rejections].at(-1) ?? [];
    if (hidden && last && this.instance.bytes.readBigInt64LE(last.reason) === reason) this.forget(hidden);
  }

  private forget(id: number): void {
    for (const handle of Object.values(this.rejections.get(id) ?? {})) this.drop(handle);
    this.rejections.delete(id);
  }

  private threw(handle: number): boolean {
    return this.instance.word(handle + VALUE_BYTES / 2) === EXCEPTION_TAG;
  }

  private expect(handle: number): number {
    if (!this.threw(handle)) return handle;
    throw new Error(`node's library failed: ${this.textOf(this.inContext(C.takeException, handle))}`);
  }

  private drop(handle: number): void {
    this.inContext(C.freeValue, handle);
  }

  private allocate(bytes: Uint8Array): number {
    const address = this.instance.callNow(C.malloc, bytes.length + 1);
    this.instance.bytes.set(bytes, address);
    return address;
  }

  private inContext(name: string, ...args: number[]): number {
    return this.instance.callNow(name, this.at.context, ...args);
  }
}
