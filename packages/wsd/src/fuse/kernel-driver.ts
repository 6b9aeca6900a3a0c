import { closeSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { URL } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import type { Driver, DriverHost } from "../driver.ts";
import type { CommandNews } from "../exec/owners.ts";
import type { ReplicaSetup } from "../replica/replica.ts";
import { StartError } from "../start-error.ts";
import { answerFailedWrite } from "./failed-write.ts";
import * as libc from "./libc.ts";
import { Mappings } from "./mappings.ts";
import type { DriverSetup, FromDriver, Mapper, ToDriver } from "./messages.ts";
import { mountFuse, unmount, widenReadAhead } from "./mount.ts";
import { deviceNumber, mountAt } from "./mount-table.ts";
import { Notifier } from "./notifier.ts";

const WAKE = BigInt64Array.of(1n);
/** Requests make only short-lived garbage, so a small nursery keeps the daemon's memory down at no cost in speed. */
const YOUNG_HEAP_MB = 8;

/** The main thread's side of the `kernel` driver: it mounts, and does all that the request loop must not wait for. */
export class KernelDriver implements Driver {
  readonly seesFsync = true;
  // Started at once, so that it loads while the daemon dials.
  private readonly thread = new Worker(new URL("./wsd-fuse.js", import.meta.url), {
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
  });
  private readonly exited = new Promise((resolve) => this.thread.once("exit", resolve));
  private readonly wakeFd = libc.eventfd(0, libc.O_CLOEXEC | libc.O_NONBLOCK);
  private readonly posted = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  private attached: { fuseFd: number; notifier: Notifier; mappings: Mappings } | undefined;
  private mounted = false;
  private onReady: (() => void) | undefined;
  private onCounts: ((counts: Record<string, number>) => void)[] = [];

  constructor(private readonly host: DriverHost) {
    this.thread.on("message", (message: FromDriver) => this.receive(message));
    // This keeps the main thread's nursery from growing to 32 MB. V8 resets the flag whenever a thread starts.
    this.thread.once("online", () => setFlagsFromString("--semi-space-growth-factor=1"));
    this.thread.on("error", (error) => host.ended(error));
    // Node cannot end a thread that sleeps in `poll`, and would wait for it for ever.
    process.once("exit", () => this.post({ type: "stop" }));
  }

  async mount(replica: ReplicaSetup): Promise<void> {
    const { mount, log, timeoutMs } = this.host;
    const fuseFd = mountFuse(mount);
    this.mounted = true;
    const record = mountAt(mount);
    if (!record) throw new StartError(`${mount} was unmounted while the daemon started`);
    const notifier = new Notifier(fuseFd, mount, deviceNumber(record), log);
    this.attached = { fuseFd, notifier, mappings: new Mappings(record) };
    const problem = widenReadAhead(record);
    if (problem) log.debug(`large files are read in smaller steps: ${problem}`);
    const setup: DriverSetup = { replica, fuseFd, wakeFd: this.wakeFd, posted: this.posted, timeoutMs };
    this.thread.postMessage(setup);
    const ready = new Promise<boolean>((resolve) => {
      this.onReady = () => resolve(true);
    });
    if (!(await Promise.race([ready, this.exited.then(() => false)]))) throw new StartError("the driver did not start");
  }

  post(message: ToDriver): void {
    if (!this.attached) return;
    this.thread.postMessage(message, message.type === "chunks" ? [message.bytes.buffer as ArrayBuffer] : []);
    Atomics.add(this.posted, 0, 1);
    writeSync(this.wakeFd, WAKE);
  }

  hear(news: CommandNews): void {
    this.post({ type: "command", news });
  }

  async gather(): Promise<void> {
    if (this.mounted) await this.attached?.mappings.flushCommands();
  }

  /** An invalidation waits behind a parked request, which has a deadline of its own. */
  async settled(): Promise<void> {
    await this.attached?.notifier.settled();
  }

  counts(): Promise<Record<string, number>> {
    this.post({ type: "count" });
    return new Promise((resolve) => this.onCounts.push(resolve));
  }

  async unmount(): Promise<void> {
    if (!this.mounted) return;
    this.mounted = false;
    await Promise.race([this.settled(), sleep(this.host.timeoutMs, undefined, { ref: false })]);
    this.post({ type: "freeze" });
    if (mountAt(this.host.mount)) unmount(this.host.mount);
  }

  async close(): Promise<void> {
    const { attached } = this;
    if (attached) this.post({ type: "stop" });
    else await this.thread.terminate();
    this.attached = undefined;
    await this.exited;
    if (attached) closeSync(attached.fuseFd);
  }

  private receive(message: FromDriver): void {
    const { host, attached } = this;
    if (message.type === "ready") this.onReady?.();
    else if (message.type === "counts") this.onCounts.shift()?.(message.requests);
    else if (message.type === "fault") host.log.error(message.message);
    else if (message.type === "unmounted") {
      this.mounted = false;
      host.ended();
    } else if (message.type === "mappedWriteFailed") {
      host.writeFailed({ code: message.error, message: "a page of a memory-mapped file could not be written" });
    } else if (message.type === "failedWrite") {
      if (attached) void answerFailedWrite(attached.fuseFd, attached.notifier, message.write, host.log);
    } else if (message.type === "notices") {
      const { id } = message.notices;
      if (this.mounted) void attached?.notifier.add(message.notices).then(() => this.post({ type: "noticed", id }));
    } else if (message.type === "isMapped") {
      const answer = (mapped: boolean): void => this.post({ type: "mapped", question: message.question, mapped });
      attached?.mappings.isMapped(message.inode).then(answer, (error: Error) => {
        host.log.warn(`cannot tell which files are mapped: ${error.message}`);
        answer(true);
      });
    } else if (message.type === "findMappers") {
      const answer = (mappers: Mapper[]): void => this.post({ type: "mappers", mappers });
      attached?.mappings.mappers(message.thorough).then(answer, (error: Error) => {
        host.log.warn(`cannot tell who wrote through a mapping: ${error.message}`);
        answer([]);
      });
    } else host.receive(message);
  }
}
