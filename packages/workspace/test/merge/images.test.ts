/** A fork is an image and its own rows. It must be as any workspace, at the cost of its changes. */
import { describe, expect, test } from "vitest";
import { collect, fsck } from "../../../dofs/src/index.ts";
import { randomOf, scribbler } from "../../../dofs/test/random-edits.ts";
import { allChanges, drain, editsOf, finish, listing, pastListing } from "../../../dofs/test/tree-edits.ts";
import { coreOf } from "../archive/upkeep.ts";
import { family } from "../local-family.ts";
import { PLACES, sampleFiles } from "../stored-files.ts";
import { EVERYTHING, put, treeOf } from "./world.ts";

const project = (count) =>
  Object.fromEntries(sampleFiles("f", count, 1500).map(([name, bytes], n) => [`p${n % 20}/${name}`, String(bytes)]));

async function written(ws, work) {
  const { rowsWritten } = await ws.status();
  await work();
  return (await ws.status()).rowsWritten - rowsWritten;
}

test.each([1, 2, 3, 4])(
  "the same edits, diffs, undos and restores give a fork and its parent the same trees (seed %i)",
  async (seed) => {
    const world = family({ bucket: undefined });
    const scribblerOn = (store, random) => {
      let count = 0;
      return scribbler({ store, edit: editsOf(store) }, random, () => `${++count}`.padEnd(random.pick([3, 600]), "x"));
    };
    const first = scribblerOn(coreOf(world.ws).store, randomOf(seed));
    for (let n = 0; n < 30; n++) first({});
    // The second fork takes the image of the first, and the rows that have changed since.
    await world.ws.history.fork("early");
    for (let n = 0; n < seed - 1; n++) first({});
    await world.ws.history.fork("fork");
    const runs = ["main", "fork"].map((name) => {
      const { store } = coreOf(world.get(name));
      const { history } = store;
      const random = randomOf(seed + 100);
      const scribble = scribblerOn(store, random);
      const seen = [];
      const summary = ({ path, type, from }) => [path, type, from];
      history.snapshot("start");
      for (let n = 0; n < 25; n++) {
        scribble({ exec: `e${n}` });
        const last = store.checkpoints.get("exec", `e${n}`) && { exec: `e${n}` };
        if (n % 5 === 1 && last) finish(history, history.startUndo(last), 9);
        if (n % 11 === 10) finish(history, history.startRestore("start", {}, n === 10 ? ["workspace"] : []), 9);
        if (n % 7 === 6) drain(collect(store, EVERYTHING));
        const changes = [{}, { scope: "/workspace/a" }].map((more) =>
          allChanges(history, { from: "start", ...more })
            .map(summary)
            .sort(),
        );
        seen.push(listing(store), changes, store.countFiles(0, 1000));
      }
      return [...seen, pastListing(history.at("start")), drain(fsck(store))];
    });
    expect(runs[1]).toEqual(runs[0]);
    expect(runs[1].at(-1)).toEqual([]);
  },
);

describe.each(PLACES)("with content in %s", (place, options) => {
  test("a fork writes few rows, reading it none, and a later one builds no image", async () => {
    const world = family(options);
    const files = project(1200);
    await put(world.ws, files);
    await world.ws.history.fork("one");
    await put(world.ws, { "p0/f0": "edited", new: "x".repeat(600) });
    await world.ws.fs.rm("p1/f1");
    expect(await written(world.ws, () => world.ws.history.fork("two"))).toBeLessThan(15);
    const empty = await world.get("empty").status();
    const two = world.get("two");
    expect((await two.status()).rowsWritten - empty.rowsWritten).toBeLessThan(place === "SQLite" ? 60 : 40);
    // The meter saves its count of rows read now and then.
    expect(await written(two, async () => expect(await treeOf(two)).toEqual(await treeOf(world.ws)))).toBeLessThan(2);
    expect(await written(two, () => two.fs.appendFile("p2/f2", "more"))).toBeLessThan(12);
    expect(await two.projections.get("usage")).toMatchObject({ value: { files: 1200 } });

    await two.history.fork("three");
    expect(coreOf(world.get("three")).store.images.list()[0].name).toBe(
      coreOf(world.get("one")).store.images.list()[0].name,
    );
    await two.fs.rm("p3", { recursive: true });
    await two.fs.rm("p4", { recursive: true });
    await two.history.fork("four");
    const expected = {
      one: files,
      three: { ...(await treeOf(world.ws)), "p2/f2": `${files["p2/f2"]}more` },
      four: await treeOf(two),
    };
    for (const name of ["main", "two"]) await world.get(name).destroy();
    for (const [name, tree] of Object.entries(expected)) {
      await world.get(name).history.gc(EVERYTHING);
      const ws = await world.restart(name);
      expect([await treeOf(ws), await ws.history.fsck()]).toEqual([tree, { problems: [] }]);
      await ws.destroy();
    }
    expect(world.objects.size).toBe(0);
  });
});

test("an image's objects go when its last fork does, though the family lives on", async () => {
  const { ws, get, objects } = family();
  await put(ws, project(600));
  await Promise.all(["a", "b"].map((name) => ws.history.fork(name)));
  expect(coreOf(ws).store.images.list()).toHaveLength(1);
  await ws.fs.batch(Array.from({ length: 20 }, (_, n) => ({ op: "rm", path: `p${n}`, recursive: true })));
  await get("a").destroy();
  await ws.history.gc(EVERYTHING);
  expect([objects.size > 0, await get("b").history.fsck()]).toEqual([true, { problems: [] }]);
  await get("b").destroy();
  await ws.history.gc(EVERYTHING);
  expect([objects.size, coreOf(ws).store.images.list()]).toEqual([0, []]);
});

test("fsck finds a damaged page of an image, and an object that it has lost", async () => {
  const world = family();
  await put(world.ws, project(600));
  await world.ws.history.fork("fork");
  world.objects.delete([...world.objects.keys()][0]);
  const { problems } = await world.get("fork").history.fsck();
  expect(problems[0]).toMatchObject({
    kind: "missing-chunk",
    message: expect.stringMatching(/workspace\/p\d+\/f\d+.*the bucket lacks/),
  });
  coreOf(world.get("fork")).sql.query("UPDATE dws_image_blocks SET data = zeroblob(length(data))");
  const fork = await world.restart("fork");
  expect((await fork.history.fsck()).problems).toMatchObject([
    { kind: "damaged-chunk", message: expect.stringMatching(/is damaged/) },
  ]);
  await expect(fork.fs.readdir(".")).rejects.toMatchObject({ code: "EIO" });
});

test("a full workspace can be forked", async () => {
  const { ws, get } = family({ bucket: undefined, maxBytes: 2 << 20 });
  const fill = async () => {
    for (let n = 0; ; n++) await put(ws, Object.fromEntries(sampleFiles(`b${n}-`, 50)));
  };
  await expect(fill()).rejects.toMatchObject({ code: "ENOSPC" });
  await ws.history.fork("fork");
  expect(await treeOf(get("fork"))).toEqual(await treeOf(ws));
});
