/** How many round trips in series a new daemon needs for its first work. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { exchange, newAttributes, S_IFLNK, symlinkContent, WORKSPACE } from "../../dofs/src/index.ts";
import { find, openStore } from "../../dofs/test/store-fixture.ts";
import { Machine } from "./simulator/machine.ts";

const PACKAGES = 300;
/** The first package needs 60 others, which lie all over the listing. */
const NEEDED = 61;
const nameOf = (n) => `${n % 4 ? "" : "@scope/"}p${(n * 113) % PACKAGES}`;
const needsOf = (n) => [3 * n + 1, 3 * n + 2, 3 * n + 3].filter((other) => other < NEEDED);
const LOADED = ["package.json", "index.js", "lib/deep/util.js"];
const textOf = (path) => `// ${path}\n`.padEnd(3000, "x");

/** With `linked`, the packages lie in a folder of their own, behind symlinks. */
function project({ linked = false, manifest = JSON.stringify, lockfile, needs = needsOf, ...options } = {}) {
  const { store, edit, sql } = openStore(options);
  edit({}, ({ tx, mkdir, write }) => {
    const put = (path, text = textOf(path)) => {
      for (let at = path.indexOf("/"); at > 0; at = path.indexOf("/", at + 1)) {
        if (!find(tx, `/workspace/${path.slice(0, at)}`)) mkdir(`/workspace/${path.slice(0, at)}`);
      }
      write(`/workspace/${path}`, text);
    };
    put("node_modules/@scope/README");
    if (lockfile) put("node_modules/.package-lock.json", lockfile);
    for (let n = 0; n < PACKAGES; n++) {
      const root = linked ? `node_modules/.store/${n}/node_modules/${nameOf(n)}` : `node_modules/${nameOf(n)}`;
      const dependencies = Object.fromEntries(needs(n).map((other) => [nameOf(other), "1"]));
      put(`${root}/package.json`, manifest({ dependencies, about: textOf(root) }));
      for (const file of [...LOADED.slice(1), "README.md", "lib/index.js.map"]) put(`${root}/${file}`);
      if (!linked) continue;
      const [name, scope] = nameOf(n).split("/").reverse();
      const target = symlinkContent(root.replace("node_modules/", scope ? "../" : ""));
      const dir = find(tx, `/workspace/node_modules/${scope ?? ""}`);
      tx.create(dir, name, newAttributes(S_IFLNK | 0o777, tx.time), target);
    }
  });
  const machine = new Machine("box", store, mkdtempSync(join(tmpdir(), "dws-wake-")), () => 0, 64);
  onTestFinished(() => machine.stop());

  /** Reads what the first package needs, as Node would. In one round trip, all that has been asked for is answered. */
  const load = () => {
    const cost = { roundTrips: 0, chunks: 0 };
    const roundTrip = () => {
      cost.roundTrips++;
      const fetches = machine.fetches.length;
      cost.chunks += machine.fetches.flat().length;
      expect(machine.serve() || fetches > 0).toBe(true);
      machine.deliver();
      for (let i = 0; i < fetches; i++) machine.fetch();
      return true;
    };
    const waiting = (call) => machine.blocking(call, roundTrip);
    const require = (n) => {
      const root = linked ? `node_modules/.store/${n}/node_modules/${nameOf(n)}` : `node_modules/${nameOf(n)}`;
      for (const path of LOADED.map((file) => `${root}/${file}`)) {
        const { replica } = machine;
        const node = path.split("/").reduce((dir, name) => waiting(() => replica.lookup(dir, name)), replica.root);
        const bytes = Buffer.alloc(node.size);
        waiting(() => replica.data.read(node, 0, bytes));
        if (path.endsWith(".js")) expect(bytes.toString()).toContain(textOf(path));
      }
      needs(n).forEach(require);
    };
    require(0);
    return cost;
  };
  const restart = () => {
    machine.flush();
    while (machine.step());
    machine.restart(false);
  };
  return { store, sql, edit, machine, load, restart };
}

test.for([false, true])("with nothing remembered, a package brings those that it needs (symlinks: %s)", (linked) => {
  const { roundTrips, chunks } = project({ linked }).load();
  expect(roundTrips).toBeLessThanOrEqual(linked ? 20 : 15);
  expect(chunks).toBeLessThan(2 * PACKAGES);
});

test.for(["{", "null", '{"dependencies":{"../..":1,"":1,"/":1}}'])("a manifest of %s costs only time", (text) => {
  expect(project({ manifest: () => text }).load().roundTrips).toBeGreaterThan(0);
});

test("npm's lockfile brings a long chain of packages at once, and a bad one costs only time", () => {
  const needs = (n) => (n < 30 ? [n + 1] : []);
  const entries = Array.from({ length: 30 }, (_, n) => [
    `node_modules/${nameOf(n)}`,
    { dependencies: { [nameOf(n + 1)]: "1" } },
  ]);
  const tripsWith = (lockfile) => project({ needs, lockfile }).load().roundTrips;
  expect(tripsWith(JSON.stringify({ packages: Object.fromEntries(entries) }))).toBeLessThan(tripsWith(undefined) / 2);
  for (const bad of ["{", '{"packages":{"node_modules/@scope/p0":null}}', '{"packages":7}']) {
    expect(tripsWith(bad)).toBeGreaterThan(0);
  }
});

test("the next daemon fetches what the last one read and no more, as those files are now", () => {
  const { edit, load, restart } = project();
  load();
  restart();
  const changed = `node_modules/${nameOf(7)}/index.js`;
  edit({}, ({ write, rm }) => {
    write(`/workspace/${changed}`, `${textOf(changed)} changed`);
    rm(`/workspace/node_modules/${nameOf(8)}/README.md`);
  });
  const { roundTrips, chunks } = load();
  expect(roundTrips).toBeLessThanOrEqual(3);
  expect(chunks).toBe(NEEDED * LOADED.length);
});

test("only the last three daemons are remembered, in a row each, and using a file again writes nothing", () => {
  const { store, sql, machine, load, restart } = project();
  const request = { want: { inodes: [WORKSPACE], entries: [] }, list: [], rows: 0, held: [], recall: true };
  const recalled = () => exchange(store, { replica: machine.lease, originOf: () => ({}) }, request).recalled.windows;
  const rowsOver = (work) => {
    const before = sql.counts.rowsWritten;
    work();
    machine.flush();
    while (machine.step());
    return sql.counts.rowsWritten - before;
  };
  expect([rowsOver(load), rowsOver(load)]).toEqual([2, 0]);
  const sizes = [1, 2, 3].map(() => {
    restart();
    rowsOver(() => machine.read(machine.find("node_modules/@scope/README")));
    return recalled().length;
  });
  expect(sizes).toEqual([NEEDED * LOADED.length + 1, NEEDED * LOADED.length + 1, 1]);
});
