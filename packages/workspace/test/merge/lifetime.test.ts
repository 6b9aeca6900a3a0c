/** A merge among other things: the log, other writers, restarts, the size limit, and who may merge with whom. */
import { describe, expect, test } from "vitest";
import { noise } from "../../../dofs/test/sample-bytes.ts";
import { coreOf } from "../archive/upkeep.ts";
import { family } from "../local-family.ts";
import { conflictsOf, EVERYTHING, forked, lines, put, saveByRename, TEN, treeOf, withLine } from "./world.ts";

const many = (count, text) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`many/${n % 7}/${n}`, `${text} ${n}`]));
const count = (ws, table) => coreOf(ws).sql.query(`SELECT count(*) AS n FROM ${table}`)[0].n;

test("a merge is one entry in the log, with its actor and source, and the last thing to undo", async () => {
  const { ours, theirs } = await forked({ a: "a" });
  await theirs.fs.writeFile("a", "b");
  const { id } = await ours.as({ actor: "ann" }).history.merge({ from: "fork" });
  expect(await ours.history.log()).toMatchObject([
    { type: "merge", id, actor: "ann", summary: "merge fork", changeCount: 1 },
  ]);
  expect(await theirs.history.log()).toMatchObject([{ type: "fork", summary: "forked from main" }]);
  expect(await ours.history.merge({ from: "fork" })).toEqual(expect.not.objectContaining({ id: expect.anything() }));
  expect((await ours.history.undo()).undone).toEqual({ exec: id });
  expect(await treeOf(ours)).toEqual({ a: "a" });
});

describe("a write to the receiver during a merge", () => {
  test("that comes before the job is merged too", async () => {
    const world = await forked({ a: TEN });
    await put(world.theirs, { a: withLine(TEN, "h", "H"), n: "theirs" });
    const writes = [{ a: withLine(TEN, "b", "B") }];
    world.onCall = (method) => method === "keepMerged" && writes.length > 0 && put(world.ours, writes.pop());
    expect(await world.merge()).toMatchObject({ merged: true, conflicts: [] });
    expect(await treeOf(world.ours)).toEqual({ a: withLine(withLine(TEN, "b", "B"), "h", "H"), n: "theirs" });
  });

  test("that comes before a long job, at a name that its last step wants, stops all of it", async () => {
    const { ours, theirs, merge } = await forked({}, { bucket: undefined });
    await put(theirs, { ...many(2000, "new"), z: "theirs" });
    const writes = ["mine"];
    const result = await merge({ onProgress: () => writes.length > 0 && ours.fs.writeFile("z", writes.pop()) });
    expect([result.merged, conflictsOf(result), await treeOf(ours)]).toEqual([false, ["add/add z"], { z: "mine" }]);
  });

  test("that comes between its steps stays, is reported, and meets the next merge", async () => {
    const world = await forked(many(4000, "old"), { bucket: undefined });
    const { ours, theirs, merge } = world;
    await put(theirs, many(4000, "new"));
    const merging = merge();
    while (!coreOf(ours).store.history.busy) await new Promise(setImmediate);
    const [path] = Object.entries(await treeOf(ours)).findLast(([, text]) => text.startsWith("old"));
    await ours.fs.writeFile(path, "mine");
    const result = await merging;
    expect([result.merged, conflictsOf(result), result.changeCount]).toEqual([true, [`overtaken ${path}`], 3999]);
    expect(await treeOf(ours)).toEqual({ ...many(4000, "new"), [path]: "mine" });
    expect(conflictsOf(await merge())).toEqual([`content ${path}`]);
  });
});

test("a merge that a restart cut short finishes, with its content, though its source is gone", async () => {
  const world = await forked();
  const files = { ...many(3000, "x".repeat(600)), zz: noise(1, 700).toString("hex") };
  await put(world.theirs, files);
  const merging = world.merge().catch(({ code }) => code);
  while (!coreOf(world.ours).store.history.busy) await new Promise(setImmediate);
  const ours = await world.restart();
  expect([await merging, coreOf(ours).store.history.busy]).toEqual(["CLOSED", true]);
  await world.theirs.destroy();
  await ours.history.gc(EVERYTHING);
  await world.fireAlarm();
  expect(await treeOf(ours)).toEqual(files);
  expect([await ours.history.log(), await ours.history.fsck(), count(ours, "dws_stages")]).toMatchObject([
    [{ type: "merge" }],
    { problems: [] },
    0,
  ]);
});

test("merges in both directions at once come one after the other", async () => {
  const { ours, theirs, merge, pull } = await forked({ a: TEN });
  await put(ours, { a: withLine(TEN, "b", "B") });
  await put(theirs, { a: withLine(TEN, "h", "H") });
  await Promise.all([merge(), pull()]);
  await put(theirs, { a: withLine(TEN, "h", "H") });
  await merge();
  expect(await treeOf(ours)).toEqual({ a: withLine(TEN, "h", "H") });
});

test("a merge that does not fit is refused whole", async () => {
  const { ours, theirs, merge } = await forked({}, { bucket: undefined, maxBytes: 3 << 20 });
  await ours.fs.writeFile("mine", noise(1, 2 << 20));
  await put(theirs, { a: "a", big: noise(2, 2 << 20) });
  await expect(merge()).rejects.toMatchObject({ code: "ENOSPC" });
  expect([await ours.fs.readdir("."), count(ours, "dws_stages")]).toEqual([["mine"], 0]);
  await ours.fs.rm("mine");
  expect((await merge()).changeCount).toBe(2);
});

test("the source keeps one revision for merges that can no longer be undone", async () => {
  const { ours, theirs, merge } = await forked({ a: TEN });
  for (let n = 0; n < 6; n++) {
    await put(theirs, { [`n${n}`]: "n", a: TEN + n });
    await merge();
    await ours.history.gc(EVERYTHING);
  }
  expect([count(ours, "dws_merges"), count(theirs, "dws_kept")]).toEqual([2, 3]);
  await ours.fs.rm("n0");
  await theirs.history.gc(EVERYTHING);
  await theirs.fs.writeFile("n1", "changed");
  expect(await merge()).toMatchObject({ conflicts: [], changes: [{ path: "/workspace/n1", type: "modified" }] });
});

test("work comes up from a fork of a fork, and across from a sibling, with ids that each gave out", async () => {
  const { ours, theirs, get, merge } = await forked({ a: "a" });
  await ours.history.fork("sibling");
  await theirs.history.fork("grandchild");
  for (const name of ["main", "fork", "sibling", "grandchild"]) await put(get(name), { [`${name}/f`]: name });
  await theirs.history.merge({ from: "grandchild" });
  await merge();
  await ours.history.merge({ from: "sibling" });
  await get("sibling").history.merge({ from: "main" });
  await get("sibling").fs.rename("grandchild", "moved");
  await get("grandchild").fs.writeFile("grandchild/f", "edited");
  await theirs.history.merge({ from: "grandchild" });
  await ours.history.merge({ from: "sibling" });
  await merge();
  expect(await treeOf(ours)).toEqual({
    a: "a",
    "main/f": "main",
    "fork/f": "fork",
    "sibling/f": "sibling",
    "moved/f": "edited",
  });
});

describe("who may merge", () => {
  test("only a fork and its own parent, and asking makes no workspace", async () => {
    const world = await forked({ a: "a" });
    await world.ours.history.fork("sibling");
    await world.theirs.history.fork("grandchild");
    for (const [to, from] of [
      ["fork", "sibling"],
      ["main", "grandchild"],
      ["grandchild", "main"],
      ["main", "main"],
      ["main", "stranger"],
    ]) {
      await expect(world.get(to).history.merge({ from })).rejects.toThrow(
        /EINVAL.*not this workspace's parent or one of its forks/,
      );
    }
    expect(world.storages.has("stranger")).toBe(false);
    expect(await world.theirs.history.forks()).toMatchObject({
      parent: "main",
      forks: [{ name: "grandchild", rev: 0 }],
    });
    const page = await world.ours.history.forks({ limit: 1 });
    expect([page, await world.ours.history.forks({ after: page.next })]).toMatchObject([
      { forks: [{ name: "fork" }] },
      { forks: [{ name: "sibling" }] },
    ]);
  });

  test("not a fork that a release without merges made", async () => {
    const world = family();
    world.onAnswer = (method, answer) => (method === "begin" ? undefined : answer);
    await world.ws.history.fork("fork");
    await expect(world.ws.history.merge({ from: "fork" })).rejects.toThrow(/no common base.*release without merges/);
    await expect(world.get("fork").history.merge({ from: "main" })).rejects.toThrow(/no common base/);
  });

  test("not a new workspace that has a lost fork's name", async () => {
    const world = await forked({ a: "a" });
    world.onCall = (method) => method === "forget" && Promise.reject(new Error("the network failed"));
    await world.theirs.destroy();
    await world.theirs.fs.writeFile("secret", "another tenant's");
    await expect(world.merge()).rejects.toThrow(/ENOENT.*destroyed or detached/);
    expect(await world.ours.history.forks()).toEqual({ forks: [] });
  });

  test("a parent that does not know its name is asked who it is", async () => {
    const { ours, theirs, pull } = await forked({}, { name: undefined });
    await ours.fs.writeFile("a", "a");
    await expect(theirs.history.merge({ from: "other" })).rejects.toThrow(/EINVAL/);
    expect((await pull()).changeCount).toBe(1);
  });

  test.each([
    ["a detach by the parent", ({ ours }) => ours.history.detach("fork")],
    ["a detach by the fork", ({ theirs }) => theirs.history.detach("main")],
    ["the fork's end", ({ theirs }) => theirs.destroy()],
  ])("%s lets the base go", async (_, part) => {
    const world = await forked({ big: noise(1, 1 << 20) }, { bucket: undefined });
    const { ours, theirs, merge } = world;
    await ours.fs.rm("big");
    expect((await ours.history.gc(EVERYTHING)).freedBytes).toBeLessThan(100_000);
    await part(world);
    expect((await ours.history.gc(EVERYTHING)).freedBytes).toBeGreaterThan(1_000_000);
    expect([await ours.history.forks(), await theirs.history.forks()]).toEqual([{ forks: [] }, { forks: [] }]);
    await expect(merge()).rejects.toThrow(/detached/);
  });
});

describe("an undo with merge", () => {
  async function edited(later) {
    const { ws } = family();
    await ws.fs.writeFile("a", TEN);
    const turn = ws.as({ label: "turn" });
    await saveByRename(turn, "a", withLine(TEN, "b", "B"));
    await turn.fs.writeFile("new", "n\n");
    await ws.fs.writeFile("a", later(withLine(TEN, "b", "B")));
    return { ws, turn, undo: (options) => ws.history.undo({ label: "turn", ...options }) };
  }

  test("takes back the work's lines and keeps another's, as one step that can be undone", async () => {
    const { ws, undo } = await edited((text) => withLine(text, "h", "H"));
    const tree = await treeOf(ws);
    expect((await undo({ dryRun: true })).conflicts).toHaveLength(1);
    const preview = await undo({ dryRun: true, merge: true });
    expect([preview.conflicts, preview.changeCount, await treeOf(ws)]).toEqual([[], 2, tree]);
    const { id, conflicts, changes } = await undo({ merge: true });
    expect([conflicts, changes, await treeOf(ws)]).toEqual([[], preview.changes, { a: withLine(TEN, "h", "H") }]);
    expect(await undo({ merge: true })).toMatchObject({ conflicts: [], changeCount: 0 });
    await ws.history.undo({ exec: id });
    expect(await treeOf(ws)).toEqual(tree);
  });

  test("keeps an edit that came between two of the work's", async () => {
    const { ws, turn, undo } = await edited((text) => withLine(text, "e", "E"));
    await turn.fs.writeFile("a", lines(..."aBcdEfgHij"));
    expect((await undo({ merge: true })).conflicts).toEqual([]);
    expect(await treeOf(ws)).toEqual({ a: withLine(TEN, "e", "E") });
  });

  test("of more files than an undo lists is refused whole", async () => {
    const { ws } = family({ bucket: undefined });
    await put(ws, many(1001, TEN));
    await put(ws.as({ label: "turn" }), many(1001, withLine(TEN, "b", "B")));
    await put(ws, many(1001, lines(..."aBcdefgHij")));
    await expect(ws.history.undo({ label: "turn", merge: true })).rejects.toThrow(/E2BIG.*`paths`/);
  });

  test("leaves a file whose same lines have changed, and one that the work made", async () => {
    const { ws, undo } = await edited((text) => withLine(text, "B", "2"));
    await ws.fs.appendFile("new", "more\n");
    const tree = await treeOf(ws);
    expect((await undo({ merge: true })).conflicts).toHaveLength(2);
    expect(await treeOf(ws)).toEqual(tree);
  });
});
