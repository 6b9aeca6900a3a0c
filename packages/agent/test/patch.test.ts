import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bash } from "../../../test/harness/child.ts";
import { callerOf, withTools } from "./fixtures/tools.ts";
import { treeIn, treeOnDisk } from "./fixtures/trees.ts";

const envelope = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
const update = (...lines) => envelope("*** Update File: f", ...lines);
const unified = (...lines) => ["--- a/f", "+++ b/f", ...lines, ""].join("\n");

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "dws-patch-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Commits what `before` makes, runs `after`, and has git describe the difference. */
async function madeByGit(folder, before, after, flags) {
  const commit = "git add -A; git -c user.name=a -c user.email=a@a.test commit -qm base";
  await bash(`mkdir repo; cd repo; git init -q; ${before}; ${commit}; tar cf ../base.tar --exclude .git .`, folder);
  const { ws, call } = await withTools();
  await ws.archive.import(Buffer.from(await bash("base64 base.tar", folder), "base64"));
  return { ws, call, patch: await bash(`${after}; git add -A; git diff --cached ${flags}`, join(folder, "repo")) };
}

describe("a patch that git made", () => {
  const BEFORE = String.raw`mkdir -p dir/deep folder; for f in dir/deep/only folder/f grows kind gone mode; do seq 9 | sed "s|^|$f|" > $f; done
    seq 100 > left; seq 200 300 > right; seq 400 500 > moved; seq 600 700 > source; : > empty; ln -s moved link; ln -s dir door
    printf 'a\r\nb\r\n' > crlf; printf 'a\r\nb\r\n' > unix; printf 'a\rb\r' > cr; printf '\357\273\277a\nb\n' > bom; echo a > marks
    printf 'a\nb' > bare; echo a > ends; printf -- '-- a\n++ b\n' > sql; echo a > 'é "q"'; echo a > 'with space'
    (printf '\0'; seq 3000) > binary; printf '\0\1' > small`;
  const AFTER = String.raw`rm -r dir folder grows kind gone empty door; echo file > folder; mkdir grows door; echo in > grows/f; echo in > door/f
    ln -s crlf kind; chmod +x mode; mv left tmp; mv right left; mv tmp right; mkdir to; mv moved 'to/moved on'; echo more >> 'to/moved on'
    cp source copy; echo 1 >> copy; echo 2 >> source; : > 'new empty'; ln -sfn mode link; printf '#!/bin/sh\n' > run; chmod +x run
    printf 'a\r\nc\r\nd\n' > crlf; printf 'a\nb\n' > unix; printf 'a\rc\r' > cr; printf 'a\nb\n' > bom; printf '\357\273\277a\n' > marks
    printf 'a\nc' > bare; printf a > ends; printf -- '++ b\n++ c\n' > sql; echo b >> 'é "q"'; echo b >> 'with space'
    echo more >> binary; rm small; printf '\0\2\3' > fresh`;

  test.each(["-B -M -C", "--no-renames --no-prefix -U1"])(
    "with %s gives git's tree, as one step to undo",
    async (flags) => {
      const folder = scratch();
      const { ws, call, patch } = await madeByGit(folder, BEFORE, AFTER, `--binary ${flags}`);
      const before = await treeIn(ws);
      const { rev } = await ws.status();
      const { undo } = await call("apply_patch", { patch });
      expect(await treeIn(ws)).toEqual(treeOnDisk(join(folder, "repo")));
      expect((await ws.events.query({ kind: "commit", after: rev })).events).toHaveLength(1);
      await call("undo", undo);
      expect(await treeIn(ws)).toEqual(before);
    },
  );

  test("gives the same bytes for random edits of random lines", async () => {
    const text = fc.array(fc.constantFrom("a\n", "b\n", "\n", "a\r\n", "-- \n", "@@\n", "\\ x\n", " ", "\r"), {
      maxLength: 25,
    });
    const pairs = fc.sample(fc.tuple(text, text, text, text), { seed: 18, numRuns: 300 });
    const script = (pick) => pairs.map((parts, i) => `printf %s '${pick(parts).flat().join("")}' > f${i}`).join("\n");
    const folder = scratch();
    const [before, after] = [script(([a, b, c]) => [a, b, c]), script(([a, , c, d]) => [a, d.slice(0, 3), c])];
    const { ws, call, patch } = await madeByGit(folder, before, after, "--no-renames");
    await call("apply_patch", { patch });
    expect(await treeIn(ws)).toEqual(treeOnDisk(join(folder, "repo")));
  });

  test.each([
    ["adds at the end", "echo 10 >> f"],
    ["adds at the start", "sed -i '1i0' f"],
    ["changes a binary file", String.raw`printf '\0\2' > bin`],
  ])("and that %s does not apply twice", async (_, change) => {
    const { call, patch } = await madeByGit(scratch(), String.raw`seq 9 > f; printf '\0\1' > bin`, change, "--binary");
    await call("apply_patch", { patch });
    await expect(call("apply_patch", { patch })).rejects.toThrow(/^NO_MATCH/);
  });
});

const CODE = "class A:\n  def run():\n    go()\n\nclass B:\n  def run():\n    go()\n";

test.each([
  [
    "anchors",
    CODE,
    update("@@ class B:", "@@   def run():", "-    go()", "+    stop()"),
    CODE.replace(/go\(\)\n$/, "stop()\n"),
  ],
  ["an anchor and no context", "a\nb\n", update("@@ a", "+new"), "a\nnew\nb\n"],
  ["the end of the file", "x\ny\nx\n", update("@@", "-x", "+z", "*** End of File"), "x\ny\nz\n"],
  ["equal hunks in order", "x\ny\nx\n", update("@@", "-x", "+1", "@@", "-x", "+2"), "1\ny\n2\n"],
  ["hunks out of order", "a\nb\nc\n", update("@@", "-c", "+C", "", "@@", "-a", "+A"), "A\nb\nC\n"],
  ["no @@, and blank context with no space", "a\n\nb\n", update(" a", "", "-b", "+c"), "a\n\nc\n"],
  ["spaces at the end of context", "a  \nb\n", update("@@", " a", "-b", "+c"), "a  \nc\n"],
  ["a file with no last newline", "a\nb", update("@@", " b", "+c"), "a\nb\nc"],
  [
    "a shell's wrapper, and CRLF",
    "a\n",
    `apply_patch <<'EOF'\n${update("-a", "+b")}\nEOF`.replaceAll("\n", "\r\n"),
    "b\n",
  ],
  [
    "wrong counts and line numbers",
    "a\nb\nc\n",
    unified("@@ -40,1 +40,1 @@", " a", "-b", "+x", "+y", " c"),
    "a\nx\ny\nc\n",
  ],
  ["no numbers, in a fence", "a\nb\n", `\`\`\`diff\n${unified("@@ ... @@", "-a", "+x")}\`\`\`\nDone.`, "x\nb\n"],
  ["the nearest of two places", "x\na\nx\na\nb\n", unified("@@ -4 +4 @@", "-x", "+y"), "x\na\ny\na\nb\n"],
  ["no context at all", "a\r\nb\r\n", unified("@@ -1,0 +2 @@", "+x"), "a\r\nx\r\nb\r\n"],
  ["the names of diff -u", "a\n", "--- f.orig\t2026-01-01\n+++ f\t2026-01-02\n@@ -1 +1 @@\n-a\n+b\n", "b\n"],
  ["one file twice", "a\n", unified("@@ -1 +1 @@", "-a", "+b") + unified("@@ -1 +1 @@", "-b", "+c"), "c\n"],
  ["a delete and an add", "a\n", envelope("*** Delete File: f", "*** Add File: /workspace/f", "+b"), "b\n"],
])("a model's patch with %s applies", async (_, before, patch, after) => {
  const { ws, call } = await withTools({ f: before });
  await call("apply_patch", { patch });
  expect(await treeIn(ws)).toEqual({ f: `- ${after}` });
});

test("a moved file keeps its identity and mode, and an edit goes through a symlink", async () => {
  const { ws, call } = await withTools({ "old/f": "a\n", real: "a\n" });
  await ws.fs.chmod("old/f", 0o750);
  await ws.fs.symlink("real", "link");
  const { ino, mode } = await ws.fs.stat("old/f");
  const patch = envelope(
    "*** Update File: old/f",
    "*** Move to: new/f",
    "-a",
    "+b",
    "*** Update File: link",
    "-a",
    "+c",
  );
  expect((await call("apply_patch", { patch })).changes).toEqual([
    { path: "/workspace/new/f", type: "renamed", from: "/workspace/old/f" },
    { path: "/workspace/real", type: "modified" },
  ]);
  expect(await ws.fs.stat("new/f")).toMatchObject({ ino, mode });
  expect(await treeIn(ws)).toEqual({ link: "-> real", new: "/", "new/f": "x b\n", real: "- c\n" });
});

const GOOD = ["*** Add File: added", "+a"];
const LINK = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+/tmp\n\\ No newline\n";

test.each([
  [
    envelope(...GOOD, "*** Update File: f", " class B:", "-  def walk():"),
    /hunk 1 of 1.*line 6 is not " {2}def walk\(\):":\n4: \n5: class B:\n6: {3}def run/,
  ],
  [envelope(...GOOD, "*** Update File: f", "-    go()"), /^SEVERAL_MATCHES.*line 3 and at line 7/],
  [update("@@ class C:", "-    go()"), /No line has "class C:"/],
  [update(" class A:", "-def run():"), /^NO_MATCH/],
  [envelope(...GOOD, "*** Add File: f", "+a"), /^EEXIST/],
  [envelope(...GOOD, "*** Update File: f", "*** Move to: dir/x"), /^EEXIST/],
  [envelope(...GOOD, "*** Delete File: dir"), /^EISDIR/],
  [envelope(...GOOD, "*** Add File: dir", "+a"), /^EISDIR/],
  [envelope(...GOOD, "*** Add File: f/below", "+a"), /^ENOTDIR/],
  [`*** Begin Patch\n${GOOD.join("\n")}`, /cut short/],
  [update(" class A:", "def run():", "+x"), /line 4 of the patch/],
  [unified("@@ -1,9 +1,9 @@", "-class A:", "lost its space", "+x"), /line 5 of the patch/],
  [`diff --git a/f b/f\nindex 1..2 100644\n${unified("@@ -1,2 +1,2 @@", "-class A:")}`, /cut short/],
  ["--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-class A:\n", /has more in it/],
  ["diff --git a/f b/f\nindex 1..2 100644\nBinary files a/f and b/f differ\n", /--binary/],
  [`${LINK}--- /dev/null\n+++ b/l/x\n@@ -0,0 +1 @@\n+a\n`, /below l/],
  ["Please change A to B.", /changes no file/],
])("the patch %j is refused with its cause, and changes nothing", async (patch, cause) => {
  const { ws, call } = await withTools({ f: CODE, "dir/x": "" });
  const { rev } = await ws.status();
  await expect(call("apply_patch", { patch })).rejects.toThrow(cause);
  expect((await ws.status()).rev).toBe(rev);
});

test("a write that lands between a patch's read and its commit is kept", async () => {
  const { ws } = await withTools({ f: "a\nb\n" });
  const batch = vi.fn((...given) => ws.fs.batch(...given));
  batch.mockImplementationOnce(async (...given) => {
    await ws.fs.appendFile("f", "theirs\n");
    return ws.fs.batch(...given);
  });
  const fs = new Proxy({}, { get: (_, name) => (name === "batch" ? batch : (...given) => ws.fs[name](...given)) });
  const call = await callerOf(new Proxy(ws, { get: (target, name) => (name === "fs" ? fs : target[name]) }));
  await call("apply_patch", { patch: update("-a", "+mine") });
  expect(await ws.fs.readFile("f", "utf8")).toBe("mine\nb\ntheirs\n");
});

test.each([
  ["a file of blank lines", "\n".repeat(4_000_000), update("-a"), /^E2BIG.*lines/],
  ["a path of spaces", "", envelope(`*** Delete File: a${" ".repeat(1_000_000)}b`), /^ENAMETOOLONG/],
  ["one line over and over", "a\n".repeat(200_000), update(`${" a\n".repeat(50_000)}-b`), /^E2BIG.*too long/],
])("a patch with %s is refused at its limit", async (_, f, patch, cause) => {
  await expect((await withTools({ f })).call("apply_patch", { patch })).rejects.toThrow(cause);
});
