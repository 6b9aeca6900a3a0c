/** How a merge treats `.git`, which only git can merge. */
import { describe, expect, test } from "vitest";
import { all, diverged, OURS, remove, save, write } from "./diverged.ts";
import { TEN, treeOf } from "./world.ts";

describe("a .git folder", () => {
  const object = (digit) => `.git/objects/${digit.repeat(2)}/${digit.repeat(38)}`;
  const repository = { ".git/HEAD": "main", ".git/refs/heads/main": "0", [object("0")]: "0", f: TEN };
  const commit = (digit) =>
    all(write(object(digit), digit), save(".git/refs/heads/main", digit), write(`.git/refs/tags/${digit}`, digit));

  test("that one side changed is taken from that side, each time", async () => {
    const { ours, theirs, merge } = await diverged(write("f", OURS), commit("1"), repository);
    expect((await merge()).notes).toBeUndefined();
    await commit("2")(theirs);
    expect((await merge()).notes).toBeUndefined();
    expect(await treeOf(ours)).toEqual({ ...(await treeOf(theirs)), f: OURS });
  });

  test("whose index alone was rewritten here, as by git status, is taken from the other side", async () => {
    const { ours, theirs, merge } = await diverged(
      save(".git/index", "\0ours"),
      all(commit("1"), save(".git/index", "\0theirs")),
      { ...repository, ".git/index": "\0" },
    );
    expect((await merge()).notes).toBeUndefined();
    expect(await treeOf(ours)).toEqual(await treeOf(theirs));
  });

  test("that is used here while the merge is prepared counts as changed on both sides", async () => {
    const { ours, merge } = await diverged(all(), all(commit("1"), remove(".git/refs/heads/old")), {
      ...repository,
      ".git/refs/heads/old": "0",
    });
    const checkouts = ["old"];
    const { notes } = await merge({
      onProgress: () => checkouts.length > 0 && ours.fs.writeFile(".git/HEAD", checkouts.pop()),
    });
    expect([notes.length, await ours.fs.exists(".git/refs/heads/old")]).toEqual([1, true]);
  });

  test("that each side made gains the other's objects, and one that was deleted here stays so", async () => {
    const made = await diverged(write(object("1"), "1"), write(object("2"), "2"), { f: "" });
    await made.merge();
    expect(await treeOf(made.ours)).toEqual({ f: "", [object("1")]: "1", [object("2")]: "2" });
    const deleted = await diverged(remove(".git"), commit("1"), repository);
    expect((await deleted.merge()).notes[0].note).toMatch(/deleted here/);
    expect(await treeOf(deleted.ours)).toEqual({ f: TEN });
  });

  test("that both changed stays, and gains the other's objects", async () => {
    const { ours, merge } = await diverged(
      commit("1"),
      all(commit("2"), remove(object("0")), write(object("1"), "packed otherwise")),
      repository,
    );
    const tree = await treeOf(ours);
    expect(await merge()).toMatchObject({ merged: true, conflicts: [], notes: [{ path: "/workspace/.git" }] });
    expect(await treeOf(ours)).toEqual({ ...tree, [object("2")]: "2" });
    await expect(merge({ paths: [".git/HEAD"] })).rejects.toThrow(/goes whole/);
  });
});
