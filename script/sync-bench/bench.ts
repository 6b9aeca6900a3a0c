import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../packages/workspace/src/remote/connect.ts";
import { bash } from "../../test/harness/child.ts";
import { type DaemonOptions, startDaemon, type TestDaemon } from "../../test/harness/daemon.ts";
import { startProxy, type TestProxy } from "../../test/harness/proxy.ts";
import type { ExecResult, TestServer, TestWorkspace } from "../../test/harness/server.ts";

export const MIB = 1024 * 1024;
export const REPS = Number(process.env.REPS ?? 3);

export interface Figure {
  what: string;
  value: number;
  unit: string;
  /** The raw numbers behind it. */
  detail: string;
}

export interface Status {
  databaseBytes: number;
  rowsRead: number;
  rowsWritten: number;
}

export type Measurement = (bench: Bench) => Promise<Figure[]> | AsyncIterable<Figure>;

/** What one measurement sets up. All of it ends when the measurement does. */
export class Bench {
  private readonly cleanups: (() => Promise<unknown>)[] = [];

  constructor(readonly server: TestServer) {}

  defer(cleanup: () => Promise<unknown>): void {
    this.cleanups.push(cleanup);
  }

  async mount(ws: TestWorkspace, options: DaemonOptions = {}): Promise<TestDaemon> {
    const daemon = await startDaemon(ws, { backend: "sandbox", args: ["--driver", "kernel"], ...options });
    this.defer(() => daemon.stop());
    return daemon;
  }

  async proxy(server: TestServer = this.server): Promise<TestProxy> {
    const proxy = await startProxy(server);
    this.defer(() => proxy.stop());
    return proxy;
  }

  /** A folder on the local disk. */
  async folder(): Promise<string> {
    const folder = await mkdtemp(join(tmpdir(), "dws-bench-"));
    this.defer(() => rm(folder, { recursive: true, force: true }));
    return folder;
  }

  /** A local folder of `count` text files of about 2 KB, all different, a hundred to a directory. */
  async tree(count: number): Promise<string> {
    const folder = await this.folder();
    const fill = `{ file = int(NR / 100.001) "/f" NR; for (i = 0; i < 40; i++) print "const value" i " = compute(" $1 ", " rand() "); // step" > file; close(file) }`;
    await bash(`mkdir $(seq 0 ${Math.ceil(count / 100) - 1}); seq ${count} | awk '${fill}'`, folder);
    return folder;
  }

  async end(): Promise<void> {
    for (const cleanup of this.cleanups.splice(0).reverse()) await cleanup();
  }
}

export async function sandbox(ws: TestWorkspace, command: string): Promise<ExecResult> {
  const result = await ws.exec(command, { backend: "sandbox" });
  if (result.exitCode !== 0) throw new Error(`${command} exited ${result.exitCode}: ${result.stderr}`);
  return result;
}

export const clientOf = ({ url, server }: TestWorkspace): ReturnType<typeof connect> =>
  connect({ url, token: server.token });

/** What `work` adds to the workspace's counters. */
export async function costOf(ws: TestWorkspace, work: () => Promise<unknown>): Promise<Status> {
  const before = await ws.json<Status>("/status");
  const running = work().then(() => true);
  // The counters start again when the object hibernates.
  while (!(await Promise.race([running, sleep(2000, false)]))) await ws.json("/status");
  const after = await ws.json<Status>("/status");
  const change = (key: keyof Status): number => after[key] - before[key];
  return { databaseBytes: change("databaseBytes"), rowsRead: change("rowsRead"), rowsWritten: change("rowsWritten") };
}

export async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) + (sorted[sorted.length >> 1] ?? Number.NaN)) / 2;
}

export async function medianOf(sample: () => Promise<number>, reps: number = REPS): Promise<number> {
  const values: number[] = [];
  for (let rep = 0; rep < reps; rep++) values.push(await sample());
  return median(values);
}

export function ratio(what: string, ms: number, baseMs: number): Figure {
  return { what, value: ms / baseMs, unit: "x", detail: `${ms.toFixed(1)} ms against ${baseMs.toFixed(1)} ms` };
}

export function perByte(what: string, bytes: number, written: number): Figure {
  return { what, value: bytes / written, unit: "x", detail: `${bytes} bytes for ${written}` };
}

/** A line of `/proc/PID/status`, in MiB. */
export async function memoryOf({ child }: TestDaemon, field: "VmRSS" | "VmHWM"): Promise<number> {
  const status = await readFile(`/proc/${child.process.pid}/status`, "utf8");
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1]) / 1024;
}
