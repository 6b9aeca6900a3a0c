/** A real replica, link and hub, joined by a virtual network. The test file mocks `ws` and fakes the clock. */
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { ReplicaHub } from "../../../exec/src/replicas/hub.ts";
import { PROTOCOL_VERSIONS } from "../../../rpc/src/index.ts";
import { Fs } from "../../../vfs/src/fs.ts";
import { localCore } from "../../../workspace/test/local-workspace.ts";
import { HostedReplica } from "../../src/hosted-replica.ts";
import { Connection } from "../../src/sync/connection.ts";
import { Journal } from "../../src/sync/journal.ts";
import { Link } from "../../src/sync/link.ts";
import { Network } from "./virtual-socket.ts";

const GIB = 1024 ** 3;

/** Turns the clock until the work is over. */
export async function until<T>(work: Promise<T>): Promise<T> {
  let over = false;
  const end = () => (over = true);
  work.then(end, end);
  for (await vi.advanceTimersByTimeAsync(0); !over; ) await vi.advanceTimersToNextTimerAsync();
  return work;
}

/** A bucket whose every request takes `delayMs` of the test's clock. */
export function slowBucket(delayMs: number) {
  const objects = new Map();
  const later = (work) => new Promise((resolve) => setTimeout(resolve, delayMs)).then(work);
  return {
    objects,
    get: (key) => later(() => (objects.has(key) ? { arrayBuffer: async () => objects.get(key).slice().buffer } : null)),
    put: (key, value) => later(() => objects.set(key, new Uint8Array(value))),
    delete: (keys) => later(() => keys.map((key) => objects.delete(key))),
  };
}

export function workspace(options = {}) {
  const ctx = { acceptWebSocket() {}, getWebSockets: () => [], getTags: () => [] };
  const upgrade = () => ({ socket: Network.current.far });
  const core = localCore({ ctx, ...options }, { now: () => Date.now(), upgrade });
  return { core, fs: new Fs(core), hub: new ReplicaHub(core) };
}

export async function attach({ hub }, { roundTripMs = 0, protocols = PROTOCOL_VERSIONS } = {}) {
  const network = Object.assign(new Network(), { hub });
  Network.current = network;
  network.up.delayMs = roundTripMs / 2;
  network.down.delayMs = roundTripMs / 2;
  const [key, folder, errors] = [randomUUID(), mkdtempSync(join(tmpdir(), "dws-link-")), []];
  const log = { info() {}, warn() {}, error: (message) => errors.push(message) };
  let hosted: HostedReplica;
  const post = (message) => hosted?.post(message);
  const connection = new Connection({
    url: "ws://test/sync",
    log,
    daemon: {
      poke: async () => post({ type: "poke" }),
      catchUp: (rev) => link.catchUp(rev),
      flush: () => link.flush(),
    },
    hello: () => ({ protocols, replica: key, execs: [], driver: "", host: "" }),
    onlineChanged() {},
  });
  const journal = new Journal(folder);
  const link = new Link(connection, journal, { log, post, refused() {} });
  const { replica: lease } = await until(connection.open());
  const setup = { key, lease, folder: journal.segments, maxCacheBytes: GIB, maxPendingBytes: GIB };
  hosted = new HostedReplica({ ...setup, first: await until(link.fetchRoot()) }, (it) => link.receive(it), 2 ** 30);
  onTestFinished(async () => {
    hosted.close();
    await connection.close();
    journal.close();
    rmSync(folder, { recursive: true });
  });

  const { replica } = hosted;
  const find = (path) => path.split("/").reduce((dir, name) => replica.lookup(dir, name), replica.root);
  const create = (name) => {
    const time = replica.time();
    const attributes = { mode: 0o100644, uid: 0, gid: 0, rdev: 0, atime: time, mtime: time, ctime: time, xattrs: [] };
    return replica.create(replica.root, name, attributes);
  };
  return {
    ...{ network, connection, link, errors, segments: journal.segments },
    write: (name, bytes, offset = 0) => hosted.call(() => replica.write(find(name) ?? create(name), offset, bytes)),
    fsync: () => link.flush(),
    read: (path, offset = 0, length = Infinity) =>
      hosted.call(() => {
        const bytes = Buffer.alloc(Math.min(length, find(path).size));
        return bytes.subarray(0, replica.data.read(find(path), offset, bytes));
      }),
    /** What some work cost: the bytes that were put on the link, the calls, and the round trips in series. */
    async over(work: () => Promise<unknown>) {
      const [up, down, calls, start] = [network.up.bytes, network.down.bytes, network.calls.length, Date.now()];
      // `until` may turn the clock once more after the end.
      const end = await until(work().then(() => Date.now()));
      const trips = Math.round((end - start) / roundTripMs);
      return { up: network.up.bytes - up, down: network.down.bytes - down, calls: network.calls.slice(calls), trips };
    },
  };
}
