/** What a merge brings after earlier ones that were partial, undone or restored over. */
import { describe, expect, test } from "vitest";
import { all, BOTH, diverged, move, OURS, remove, THEIRS, write } from "./diverged.ts";
import { changesOf, put, saveByRename, TEN, treeOf } from "./world.ts";

test("paths take part of the work, and a later merge brings the rest", async () => {
  const { ours, theirs, merge } = await diverged(
    write("torn", "1"),
    all(write("n/a", "a"), write("n/b", "b"), move("d/f", "g"), write("torn", "2")),
  );
  expect(await merge({ paths: ["n/a", "/workspace/d/f"] })).toMatchObject({ merged: true, remaining: true });
  expect(await treeOf(ours)).toEqual({ "d/": "", g: TEN, "n/a": "a", torn: "1" });
  await ours.fs.rm("n/a");
  await theirs.fs.rm("torn");
  const rest = await merge();
  expect([changesOf(rest), rest.remaining]).toEqual([["added n/b"], undefined]);
});

test("the rest of a folder that was made again follows a part of it", async () => {
  const files = { "d/e/f/kept": "1", "d/e/f/gone": "2", "d/first": "3" };
  const again = { "d/e/f/kept": "1", "d/first": "new" };
  const { ours, merge } = await diverged(
    all(),
    all(remove("d"), (ws) => put(ws, again)),
    files,
  );
  await merge({ paths: ["d/first"] });
  expect(changesOf(await merge())).toEqual(["deleted d/e/f/gone"]);
  expect(await treeOf(ours)).toEqual(again);
});

test("an undo or a restore of one path lets the next merge bring that path again", async () => {
  const { ours, merge } = await diverged(
    (ws) => ws.history.snapshot("before"),
    (ws) => put(ws, { a: "a", b: "b", "d/f": THEIRS }),
  );
  const { id } = await merge();
  await ours.fs.rm("b");
  await ours.history.undo({ exec: id, paths: ["a"] });
  await ours.history.restore("before", { path: "d" });
  expect(changesOf(await merge())).toEqual(["added a", "modified d/f"]);
});

test("a path that was saved by rename since is brought again after its undo by line, or its restore", async () => {
  const { ours, merge } = await diverged(
    (ws) => ws.history.snapshot("before"),
    (ws) => put(ws, { "d/f": THEIRS, n: "n" }),
  );
  const { id } = await merge();
  await saveByRename(ours, "d/f", BOTH);
  await saveByRename(ours, "n", "edited");
  await ours.history.undo({ exec: id, paths: ["d/f"], merge: true });
  await ours.history.restore("before", { path: "n" });
  expect(await treeOf(ours)).toEqual({ "d/f": OURS });
  await merge();
  expect(await treeOf(ours)).toEqual({ "d/f": BOTH, n: "n" });
});

test.each(["undo", "restore"])(
  "a fork that has pulled keeps its work after the parent's %s, and brings it again",
  async (how) => {
    const { ours, theirs, merge, pull } = await diverged(write("d/f", OURS), (ws) =>
      put(ws, { "d/f": THEIRS, n: "n" }),
    );
    await ours.history.snapshot("before");
    const { id } = await merge();
    if (how === "restore") await saveByRename(ours, "n", "edited");
    await pull();
    const tree = await treeOf(theirs);
    await (how === "undo" ? ours.history.undo({ exec: id }) : ours.history.restore("before"));
    expect((await merge({ dryRun: true })).changeCount).toBe(2);
    await pull();
    expect(await treeOf(theirs)).toEqual(tree);
    await merge();
    expect(await treeOf(ours)).toEqual(tree);
  },
);

describe.each([
  ["a folder that both had", "d/n"],
  ["a folder that each made", "new/n"],
])("a merge that kept the receiver's file in %s, and changed nothing", (_where, path) => {
  async function kept() {
    const world = await diverged(write(path, "ours"), write(path, "theirs"));
    const { id, changeCount } = await world.merge({ resolutions: [{ path, take: "ours" }] });
    expect(changeCount).toBe(0);
    const clashes = async (call) => (await call({ dryRun: true })).conflicts.map(({ kind }) => kind);
    return { ...world, id, clashes };
  }

  test("is in conflict again once undone, and settled by a redo, or by a restore to before the undo", async () => {
    const { ours, merge, id, clashes } = await kept();
    await ours.history.snapshot("settled");
    const undone = await ours.history.undo({ exec: id });
    expect(await clashes(merge)).toEqual(["add/add"]);
    const redone = await ours.history.undo({ exec: undone.id });
    expect(await clashes(merge)).toEqual([]);
    await ours.history.undo({ exec: redone.id });
    expect(await clashes(merge)).toEqual(["add/add"]);
    await ours.history.restore("settled");
    expect(await clashes(merge)).toEqual([]);
  });

  test("takes the merge back that built on it when it is undone", async () => {
    const { ours, theirs, pull, id, clashes } = await kept();
    await pull();
    await ours.history.undo({ exec: id });
    await theirs.fs.writeFile(path, "theirs again");
    expect(await clashes(pull)).toEqual(["add/add"]);
  });
});

test("undoing a merge leaves a resolution alone that it had no part in", async () => {
  const { ours, theirs, merge, pull } = await diverged(write("new/n", "ours"), write("new/n", "theirs"));
  const pulled = await pull({ resolutions: [{ path: "new/n", take: "theirs" }] });
  await theirs.fs.writeFile("other", "");
  const merged = await merge();
  await theirs.history.undo({ exec: pulled.id });
  await pull({ resolutions: [{ path: "new/n", take: "ours" }] });
  await ours.history.undo({ exec: merged.id });
  expect((await merge()).conflicts).toEqual([]);
  expect(await treeOf(ours)).toEqual({ "d/f": TEN, "new/n": "theirs", other: "" });
});
