/** The rules of a merge, row by row. */
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { all, BOTH, diverged, move, OURS, remove, save, THEIRS, write } from "./diverged.ts";
import { changesOf, conflictsOf, entriesOf, lines, saveByRename, TEN, treeOf, withLine } from "./world.ts";

describe.each([
  ["edits to different lines", write("d/f", OURS), write("d/f", THEIRS), { "d/f": BOTH }],
  ["the same edit", write("d/f", OURS), save("d/f", OURS), { "d/f": OURS }],
  ["a save by rename and an edit", save("d/f", OURS), write("d/f", THEIRS), { "d/f": BOTH }],
  [
    "a save that keeps a backup, and an edit",
    all(move("d/f", "d/f~"), write("d/f", OURS)),
    write("d/f", THEIRS),
    { "d/f": BOTH, "d/f~": TEN },
  ],
  ["a rename and an edit", move("d/f", "g"), save("d/f", THEIRS), { "d/": "", g: THEIRS }],
  [
    "a save, then a rename, and an edit",
    all(save("d/f", OURS), move("d/f", "d/g")),
    write("d/f", THEIRS),
    { "d/g": BOTH },
  ],
  [
    "a folder's rename, and an edit and a new file in it",
    move("d", "e"),
    all(write("d/f", THEIRS), write("d/n", "n")),
    { "e/f": THEIRS, "e/n": "n" },
  ],
  [
    "a folder made again, and an edit in it",
    all(remove("d"), write("d/f", OURS)),
    write("d/f", THEIRS),
    { "d/f": BOTH },
  ],
  ["a folder's delete, and a new file in it", remove("d"), write("d/n", "n"), { "d/n": "n" }],
  ["two deletes", remove("d"), remove("d/f"), {}],
  [
    "the same rename into a new folder",
    all(write("n/a", "a"), move("d/f", "n/f")),
    all(write("n/b", "b"), move("d/f", "n/f")),
    { "d/": "", "n/a": "a", "n/b": "b", "n/f": TEN },
  ],
  ["one new folder twice", write("n/m/a", "a"), write("n/m/b", "b"), { "d/f": TEN, "n/m/a": "a", "n/m/b": "b" }],
  ["a folder's rename onto a new folder", move("d", "n"), write("n/b", "b"), { "n/b": "b", "n/f": TEN }],
  ["one new file twice, with equal bytes", write("n", "n"), write("n", "n"), { "d/f": TEN, n: "n" }],
])("%s", (_, one, other, merged) => {
  test.each(["as written", "with the sides changed"])("merge cleanly, %s", async (order) => {
    const { ours, theirs, merge, pull } = await (order === "as written" ? diverged(one, other) : diverged(other, one));
    expect(await merge()).toMatchObject({ merged: true, conflicts: [] });
    expect(await treeOf(ours)).toEqual(merged);
    expect(await pull()).toMatchObject({ merged: true, conflicts: [] });
    expect(await treeOf(theirs)).toEqual(merged);
  });
});

test.each([
  [
    "edits to one line",
    write("d/f", OURS),
    write("d/f", withLine(TEN, "b", "2")),
    "content d/f",
    { "d/f": withLine(TEN, "b", "2") },
  ],
  ["edits to a binary file", write("d/f", "\0\x01a"), write("d/f", "\0\x01b"), "content d/f", { "d/f": "\0\x01b" }],
  ["our edit and their delete", write("d/f", OURS), remove("d"), "modify/delete d/f", {}],
  ["our delete and their edit", remove("d"), write("d/f", THEIRS), "modify/delete d/f", { "d/f": THEIRS }],
  [
    "our edit, and their delete beside a new file",
    write("d/f", OURS),
    all(remove("d/f"), write("d/g", lines(..."qrstuvwxyz"))),
    "modify/delete d/f",
    { "d/g": lines(..."qrstuvwxyz") },
  ],
  ["our rename and their delete", move("d/f", "d/g"), remove("d/f"), "rename/delete d/g", { "d/": "" }],
  ["our folder's rename and their delete", move("d", "e"), remove("d"), "rename/delete e", {}],
  ["our delete and their folder's rename", remove("d"), move("d", "e"), "rename/delete e", { "e/f": TEN }],
  ["two renames", move("d/f", "d/g"), move("d/f", "d/h"), "rename/rename d/g", { "d/h": TEN }],
  ["our file and their folder", write("n", "n"), write("n/a", "a"), "file/directory n", { "d/f": TEN, "n/a": "a" }],
  ["our folder and their file", write("n/a", "a"), write("n", "n"), "file/directory n", { "d/f": TEN, n: "n" }],
  ["one new file twice", write("n", "1"), write("n", "2"), "add/add n", { "d/f": TEN, n: "2" }],
  ["one new file twice, once empty", write("n", ""), write("n", "2"), "add/add n", { "d/f": TEN, n: "2" }],
])("%s conflict, change nothing, and can be settled either way", async (_, one, other, conflict, theirTree) => {
  const { ours, merge } = await diverged(one, all(other, write("more", "m")));
  const [tree, { rev }] = [await treeOf(ours), await ours.status()];
  const result = await merge();
  expect([result.merged, result.id, conflictsOf(result), (await ours.status()).rev]).toEqual([
    false,
    undefined,
    [conflict],
    rev,
  ]);
  const [{ path }] = result.conflicts;

  const { id } = await merge({ resolutions: [{ path, take: "ours" }] });
  expect([await treeOf(ours), await merge()]).toMatchObject([
    { ...tree, more: "m" },
    { merged: true, changeCount: 0 },
  ]);
  await ours.history.undo({ exec: id });
  await merge({ resolutions: [{ path, take: "theirs" }] });
  expect(await treeOf(ours)).toEqual({ ...theirTree, more: "m" });
});

test("a chmod and an edit both apply, and two different modes conflict", async () => {
  const { ours, theirs, merge } = await diverged((ws) => ws.fs.chmod("d/f", 0o755), save("d/f", THEIRS));
  await merge();
  expect((await entriesOf(ours))["d/f"]).toMatchObject({ mode: 0o755, text: THEIRS });
  await theirs.fs.chmod("d/f", 0o600);
  expect((await merge()).conflicts[0].reason).toMatch(/755 here and 600 there/);
});

test("two folders that were each moved into the other conflict", async () => {
  const { ours, merge } = await diverged(move("a", "b/a"), move("b", "a/b"), { "a/f": "f", "b/g": "g" });
  expect(conflictsOf(await merge())).toEqual(["rename/rename b"]);
  await expect(merge({ resolutions: [{ path: "b", take: "theirs" }] })).rejects.toThrow(/EINVAL.*take "ours"/);
  await merge({ resolutions: [{ path: "b", take: "ours" }] });
  expect(await treeOf(ours)).toEqual({ "b/a/f": "f", "b/g": "g" });
});

test("hard links come as links, an edit reaches all of them, and a save by rename only one", async () => {
  const { ours, theirs, merge } = await diverged(
    (ws) => ws.fs.link("d/f", "ours"),
    all((ws) => ws.fs.link("d/f", "theirs"), write("d/f", THEIRS)),
  );
  await merge();
  expect(await entriesOf(ours)).toMatchObject({ ours: { text: THEIRS, nlink: 3 }, theirs: { text: THEIRS, nlink: 3 } });
  await saveByRename(theirs, "theirs", THEIRS);
  await merge();
  expect(await entriesOf(ours)).toMatchObject({ ours: { nlink: 2 }, theirs: { nlink: 1 } });
});

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
test.each([
  ["CRLF", (text) => Buffer.from(text.replaceAll("\n", "\r\n"))],
  ["lone CRs", (text) => Buffer.from(text.replaceAll("\n", "\r"))],
  ["a BOM", (text) => Buffer.from(`\ufeffé\n${text}`)],
  ["UTF-16", utf16],
  ["UTF-16BE with CRLF", (text) => utf16(text.replaceAll("\n", "\r\n")).swap16()],
  ["Windows-1252", (text) => Buffer.from(`caf\xe9\n${text}`, "latin1")],
  ["a damaged byte", (text) => Buffer.concat([Buffer.from("éé"), Buffer.from([0xff]), Buffer.from(`\n${text}`)])],
  ["no last newline", (text) => Buffer.from(text.trimEnd())],
])("a file with %s merges by line and keeps its bytes", async (_, form) => {
  const { ours, theirs, merge } = await diverged(write("f", form(OURS)), write("f", form(THEIRS)), { f: form(TEN) });
  await merge();
  expect(Buffer.from(await ours.fs.readFile("f", "bytes"))).toEqual(form(BOTH));
  await theirs.fs.writeFile("f", form(withLine(THEIRS, "b", "2")));
  await merge({ resolutions: [{ path: "f", take: "markers" }] });
  const marked = withLine(BOTH, "B", "<<<<<<< ours\nB\n=======\n2\n>>>>>>> fork");
  expect(Buffer.from(await ours.fs.readFile("f", "bytes"))).toEqual(form(marked));
});

test("two encodings are not mixed in one file, and a resolution's text keeps the file's", async () => {
  const { ours, merge } = await diverged(write("f", utf16(OURS)), write("f", THEIRS), { f: TEN });
  expect((await merge()).conflicts[0].reason).toMatch(/utf-16le, and the other in utf-8/);
  await merge({ resolutions: [{ path: "f", content: BOTH }] });
  expect(Buffer.from(await ours.fs.readFile("f", "bytes"))).toEqual(utf16(BOTH));
});

test("a dry run writes no revision, gives each hunk, and a patch that git applies to the same tree", async () => {
  const files = { a: TEN, "d/f": "f\n", "d/e/g": "g\n", gone: "x\n", torn: TEN };
  const { ours, merge } = await diverged(
    all(write("a", OURS), write("torn", OURS)),
    all(
      write("a", THEIRS),
      move("d", "m"),
      write("m/f", "F\n"),
      remove("gone"),
      write("n/new", "n\n"),
      write("torn", withLine(TEN, "b", "2")),
    ),
    files,
  );
  const [tree, { rev }] = [await treeOf(ours), await ours.status()];
  const first = await merge({ dryRun: true });
  expect(first).toMatchObject({
    merged: false,
    dryRun: true,
    rev,
    conflicts: [{ hunks: [{ line: 2, base: "b\n", ours: "B\n", theirs: "2\n" }] }],
  });
  const resolutions = [{ path: "torn", content: "settled\n" }];
  const preview = await merge({ dryRun: true, resolutions });
  expect((await ours.status()).rev).toBe(rev);
  const result = await merge({ resolutions, ifRev: preview.rev, ifFromRev: preview.fromRev });
  expect(changesOf(result)).toEqual([
    "modified a",
    "deleted gone",
    "renamed d m",
    "modified m/f",
    "added n",
    "added n/new",
    "modified torn",
  ]);
  expect([preview.changes, preview.changeCount]).toEqual([result.changes, 7]);

  const folder = mkdtempSync(join(tmpdir(), "dws-patch-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, text] of Object.entries(tree)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  execFileSync("git", ["apply"], { cwd: folder, input: preview.patch });
  const found = execFileSync("find", [".", "-type", "f", "-printf", "%P\n"], { cwd: folder, encoding: "utf8" })
    .trim()
    .split("\n");
  expect(Object.fromEntries(found.map((path) => [path, readFileSync(join(folder, path), "utf8")]))).toEqual(
    await treeOf(ours),
  );
});

test("a merge is refused if either side has changed since its preview", async () => {
  const { ours, theirs, merge } = await diverged(all(), write("n", "1"));
  const { rev: ifRev, fromRev: ifFromRev } = await merge({ dryRun: true });
  await theirs.fs.writeFile("n", "unseen");
  await expect(merge({ ifRev, ifFromRev })).rejects.toThrow(/ESTALE: the source is at revision/);
  await ours.fs.writeFile("m", "");
  await expect(merge({ ifRev })).rejects.toThrow(/ESTALE: this workspace is at revision/);
});

test.each([
  [[{ path: "d/g", take: "ours" }], /no conflict there/],
  [[{ path: "d/f", take: "markers" }], /binary file; take "ours" or "theirs"/],
  [[{ path: "d", content: "" }], /a folder has no content/],
  [[{ path: "d/f" }], /one of `take` and `content`/],
  [[{ path: "d/f", take: "both" }], /take/],
  [
    [
      { path: "d/f", take: "ours" },
      { path: "/workspace/d/f", take: "theirs" },
    ],
    /given twice/,
  ],
])("the resolutions %j are refused", async (resolutions, message) => {
  const { merge } = await diverged(write("d/f", "\0\x01a"), write("d/f", "\0\x01b"));
  await expect(merge({ resolutions })).rejects.toThrow(message);
});

test("a path that neither side has is refused", async () => {
  const { merge } = await diverged(write("mine", ""), all());
  await expect(merge({ paths: ["d/nope"] })).rejects.toThrow(/ENOENT.*d\/nope/);
  expect((await merge({ paths: ["mine", "d"] })).changeCount).toBe(0);
});

test("a long file with many equal lines merges", async () => {
  const long = "0\n1\n".repeat(20_000);
  const { ours, merge } = await diverged(write("f", `1\n${long}`), write("f", `${long}0\n`), { f: long });
  await merge();
  expect(await ours.fs.readFile("f", "utf8")).toBe(`1\n${long}0\n`);
});
