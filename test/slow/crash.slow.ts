/** Kills the daemon or the server at random moments under load. `CRASHES` sets how often. */
import { createHash, randomBytes } from "node:crypto";
import { open, readFile, rename, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { seeded } from "../../packages/wsd/test/simulator/random.ts";
import { canMount, useServer } from "../mount/rig.ts";

const CRASHES = Number(process.env.CRASHES ?? 200);
const SIZES = [10, 3000, 70_000, 700_000];
const SLOTS = 8;

/** Content that says which version it is, so that a torn or mixed file cannot pass for a whole one. */
function contentOf(path: string, version: number) {
  const body = createHash("shake256", { outputLength: SIZES[version % SIZES.length] }).update(`${path} ${version}`);
  return Buffer.concat([Buffer.from(`${version}\n`), body.digest()]);
}

const rig = useServer();

test.runIf(canMount)(`nothing that was acknowledged is lost in ${CRASHES} kills`, async () => {
  const random = seeded(7);
  const { ws, daemon, sh } = await rig.mount();
  await sh("mkdir saved exec api packed; touch log");
  /** The last version of each file that an fsync, a result or a reply acknowledged. */
  const acknowledged = new Map<string, number>();
  const logged: string[] = [];
  const counts = { saves: 0, lines: 0, execs: 0, puts: 0, packs: 0, collections: 0, daemonKills: 0, serverKills: 0 };
  let version = 0;
  const withSync = async (path, flags, data) => {
    const file = await open(daemon.path(path), flags);
    try {
      if (data) await file.writeFile(data);
      await file.sync();
    } finally {
      await file.close();
    }
  };
  const versioned = (folder, counter, write) => async () => {
    const [path, mine] = [`${folder}/${random.below(SLOTS)}`, ++version];
    await write(path, contentOf(path, mine), mine);
    acknowledged.set(path, mine);
    counts[counter]++;
  };
  const writers = [
    versioned("saved", "saves", async (path, content) => {
      await withSync(`${path}.tmp`, "w", content);
      await rename(daemon.path(`${path}.tmp`), daemon.path(path));
      await withSync("saved", "r");
    }),
    versioned("exec", "execs", (path, content, mine) =>
      sh(`base64 -d > ${path}.${mine} && mv ${path}.${mine} ${path}`, { stdin: content.toString("base64") }),
    ),
    versioned("api", "puts", async (path, content) => {
      await ws.write(path, content);
      await readFile(daemon.path(path)).catch(String);
    }),
    // The file shares a pack with others that soon change, so collections rewrite packs as they fold the log's patches.
    versioned("packed", "packs", async (path, content) => {
      const others = [1, 2, 3, 4, 5, 6].map((n) => daemon.path(`packed/other${n}`));
      await Promise.all(others.map((other) => writeFile(other, randomBytes(3000))));
      await writeFile(daemon.path(`${path}.tmp`), content);
      await rename(daemon.path(`${path}.tmp`), daemon.path(path));
      await withSync("packed", "r");
    }),
    async () => {
      await ws.json("/gc", { graceMs: 0, keepCheckpoints: 0 });
      counts.collections++;
    },
    async () => {
      const line = `line ${++version}\n`;
      await withSync("log", "a", line);
      logged.push(line);
      counts.lines++;
    },
  ];

  for (let crash = 1; crash <= CRASHES; crash++) {
    let running = true;
    const load = writers.map(async (write) => {
      // A write that fails acknowledges nothing, and the kill is why it failed.
      while (running) await write().catch(() => sleep(10));
    });
    await sleep(50 + random.below(450));
    running = false;
    expect(daemon.child.process.exitCode, daemon.child.stderr).toBeNull();
    const [killsDaemon, killsServer] = random.pick([
      [true, false],
      [true, false],
      [false, true],
      [true, true],
    ]);
    await Promise.all([killsDaemon && daemon.kill(), killsServer && rig.server.restart()]);
    if (killsDaemon) await daemon.restart({ keepCache: random.chance(0.5) });
    counts.daemonKills += Number(killsDaemon);
    counts.serverKills += Number(killsServer);
    await Promise.all(load);

    for (const [path, least] of acknowledged) {
      const bytes = await ws.bytes(path);
      const stored = Number.parseInt(bytes.toString("latin1", 0, 16), 10);
      expect(stored, `${path} after crash ${crash}`).toBeGreaterThanOrEqual(least);
      expect(bytes.equals(contentOf(path, stored)), `${path} is whole after crash ${crash}`).toBe(true);
    }
    const log = new Set((await ws.read("log")).split(/(?<=\n)/));
    expect(logged.filter((line) => !log.has(line))).toEqual([]);
    expect(await ws.json("/fsck")).toMatchObject({ problems: [] });
  }
  console.log(counts);
  for (const count of Object.values(counts)) expect(count).toBeGreaterThan(CRASHES / 10);
});
