import { afterAll, afterEach, beforeAll, expect, vi } from "vitest";
import { type DaemonOptions, startDaemon, type TestDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startProxy } from "../harness/proxy.ts";
import { startServer, type TestServer, type TestWorkspace } from "../harness/server.ts";

export const canMount = needs(hasFuse, "Linux with /dev/fuse");

/** Not "sandbox": while that one is away, `dws serve` starts a daemon of its own, which would take its place. */
export const BACKEND = "box";

/** Flags for a daemon whose timer never cuts work into two commits. It commits at `fsync` and at a command's end. */
export const NO_COMMIT_TIMER = ["--commit-delay", "86400"];

/** Type, mode, owner, size, mtime, link count and target of everything, then each file's hash. */
export const LISTING = `
  find . -mindepth 1 -printf '%p %y %m %U:%G %s %T@ %n %l\\n' | LC_ALL=C sort
  find . -type f -print0 | LC_ALL=C sort -z | xargs -0r sha256sum`;

/** In place of `expect.poll`, which loses track of its test when several run at once. */
export const eventually = (check: () => unknown, interval = 20) => vi.waitFor(check, { timeout: 20_000, interval });

/** One server for a test file. Daemons from `mount` end with the test, and those from `mountForAll` with the file. */
export function useServer(args: string[] = []) {
  const afterTest: (() => Promise<unknown>)[] = [];
  const afterFile: (() => Promise<unknown>)[] = [];
  const runAll = async (steps) => {
    for (const step of steps.splice(0).reverse()) await step();
  };
  const mounting =
    (cleanups) =>
    async (options: DaemonOptions & { workspace?: TestWorkspace } = {}) => {
      const ws = options.workspace ?? rig.server.workspace();
      const proxy = await startProxy(rig.server);
      cleanups.push(() => proxy.stop());
      const args = ["--driver", "kernel", ...(options.args ?? [])];
      const daemon = await startDaemon(ws, {
        backend: options.workspace ? undefined : BACKEND,
        via: proxy.url,
        ...options,
        args,
      });
      cleanups.push(() => {
        proxy.restore();
        return daemon.stop();
      });
      /** Runs a command on this daemon, which must succeed. */
      const sh = async (command: string, more = {}) => {
        const result = await ws.exec(command, { backend: options.backend ?? BACKEND, ...more });
        expect(result, result.stderr).toMatchObject({ exitCode: 0 });
        return result;
      };
      return { ws, proxy, daemon, sh };
    };
  const rig = { server: undefined as TestServer, mount: mounting(afterTest), mountForAll: mounting(afterFile) };
  beforeAll(async () => {
    rig.server = await startServer({ args });
    afterFile.push(() => rig.server.stop());
  });
  afterEach(() => runAll(afterTest));
  afterAll(() => runAll(afterFile));
  return rig;
}

/** The daemon's counters: calls to the object, chunks moved, and kernel requests by kind. */
export async function countsOf({ child }: TestDaemon) {
  const logged = () => [...child.stderr.matchAll(/ counts (\{.*\})\n/g)];
  const before = logged().length;
  child.process.kill("SIGUSR2");
  await eventually(() => expect(logged().length).toBeGreaterThan(before));
  const counts = JSON.parse(logged()[before][1]);
  const { forget, batchForget, ...answered } = counts.requests;
  return { ...counts, answered: Object.values(answered).reduce((sum, count) => sum + count, 0) };
}

/** How the counters changed over `work`. */
export async function countsOver(daemon: TestDaemon, work: () => Promise<unknown>) {
  const before = await countsOf(daemon);
  await work();
  const after = await countsOf(daemon);
  const change = (from, to) => Object.fromEntries(Object.keys(to).map((key) => [key, to[key] - from[key]]));
  return { ...change(before, after), requests: change(before.requests, after.requests) };
}

/** Cuts the daemon off, and waits until it knows. */
export async function goOffline({ proxy, daemon }) {
  const noticed = () => daemon.child.stderr.split("cannot reach").length;
  const before = noticed();
  proxy.partition();
  await eventually(() => expect(noticed()).toBeGreaterThan(before));
}

export const python = (script: string) => `python3 - <<'PYTHON'\n${script.replace(/^ {6}/gm, "")}\nPYTHON\n`;
