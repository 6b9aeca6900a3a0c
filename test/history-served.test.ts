import { randomBytes } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { bash } from "./harness/child.ts";
import { startDaemon } from "./harness/daemon.ts";
import { hasFuse, needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";
import {
  costsFollowTheChange,
  EVERYTHING,
  forksShareChunks,
  storageComesBack,
  undoesRemoval,
} from "./history-checks.ts";

const MAX_BYTES = 8 << 20;
let server;
beforeAll(async () => {
  server = await startServer({ args: ["--r2", "--max-bytes", "8M"] });
});
afterAll(() => server?.stop());

async function mounted() {
  const ws = server.workspace();
  const daemon = await startDaemon(ws, { backend: "box" });
  onTestFinished(() => daemon.stop());
  return { ws, daemon, run: (command, options = {}) => ws.exec(command, { backend: "box", ...options }) };
}

test("a fork shares its parent's objects, outlives it, and leaves none behind", () => forksShareChunks(server, 2));
test("a snapshot, a diff and a restore cost what the change does", () => costsFollowTheChange(server, 1500));

test("an unknown snapshot, an expired checkpoint and a name in use are clear errors that change nothing", async () => {
  const [ws, other] = [server.workspace(), server.workspace()];
  const { id } = await ws.exec("echo one > a");
  await other.write("mine", "kept");
  await ws.json("/gc", EVERYTHING);
  const state = () => Promise.all([ws, other].map((each) => each.json("/events")));
  const before = await state();
  await expect(ws.json("/restore", { to: "nope" })).rejects.toThrow(/404.*no snapshot named .*nope/);
  await expect(ws.json("/fork", { name: "never", at: "nope" })).rejects.toThrow(/404.*no snapshot named/);
  await expect(ws.json("/undo", { exec: id })).rejects.toThrow(/409.*has expired/);
  await expect(ws.json("/undo", { exec: "nope" })).rejects.toThrow(/404.*nope.* is unknown/);
  await expect(ws.json("/fork", { name: ws.name })).rejects.toThrow(/409.*is in use/);
  await expect(ws.json("/fork", { name: "a/b" })).rejects.toThrow(/400.*a workspace name is/);
  expect(await ws.dws(["fork", other.name])).toMatchObject({ code: 1, stderr: expect.stringContaining("is in use") });
  expect(await ws.dws(["snapshot", "--delete", ".."])).toMatchObject({ code: 2 });
  expect(await ws.dws(["projections", "..", "--remove"])).toMatchObject({ code: 2 });
  for (const route of ["/snapshots/..", "/file/workspace/%2e%2e/..", "/"]) {
    expect((await ws.fetch(route, { method: "DELETE" })).status).toBe(400);
  }
  expect(await state()).toEqual(before);
  expect(await other.read("mine")).toBe("kept");
});

test("the commands show and take back what was done", async () => {
  const ws = server.workspace();
  const dws = async (...args) => {
    const { code, stdout, stderr } = await ws.dws(args);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return stdout;
  };
  await ws.exec("echo one > a; echo x > x.log");
  await dws("snapshot", "base");
  await ws.exec("echo two > a; mkdir d; rm x.log; exit 3", { id: "edit" });
  await ws.exec("ls", { id: "look" });
  const [log, diff, patch] = await Promise.all([
    dws("log"),
    dws("diff", "-x", "*.log", "-x", "d"),
    dws("diff", "base", "-p"),
  ]);
  expect(log).toMatch(/^exec look {2}exit 0\n.*exec edit {2}exit 3\n.*echo two.* {4}M {2}a\n.*snapshot base/s);
  expect(diff).toBe("M  a\n");
  expect(patch).toContain("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n");
  expect(await (await ws.fetch("/file/workspace/a?at=before:edit")).text()).toBe("one\n");

  expect(await ws.json("/diff?exec=look")).toEqual({ changes: [] });
  expect(await ws.json("/undo", { exec: "look" })).toMatchObject({ conflicts: [] });
  await dws("fork", "old copy", "--at", "base");
  expect(await server.workspace("old copy").read("a")).toBe("one\n");
  await dws("restore", "base", "x.log");
  expect([await ws.read("a"), await ws.read("x.log")]).toEqual(["two\n", "x\n"]);
  const [names, collected, checked] = await Promise.all([dws("workspaces"), dws("gc", "--all"), dws("fsck")]);
  expect([names, collected, checked].join("")).toMatch(/old copy.*freed .*no problems/s);
  expect((await ws.json("/checkpoints")).checkpoints).toEqual([]);
});

describe.runIf(needs(hasFuse, "FUSE"))("with a mount", () => {
  test("undo brings back a removed tree, on the live mount and after a restart", () => undoesRemoval(server, 200));
  test("collection returns to the live tree's size", () => storageComesBack(server, 400));

  test("undo takes back one command, and keeps what was written before, during and after it", async () => {
    const { ws, daemon, run } = await mounted();
    await run("echo 1 > first");
    const middle = run("echo 2 > middle; echo 2 > shared; until [ -e go ]; do sleep 0.02; done; echo 2 > late");
    await expect.poll(() => ws.read("shared")).toBe("2\n");
    await run("echo other > other");
    await ws.write("go", "fs");
    const { id } = await middle;
    await run("echo 3 > third; echo 3 >> shared");
    const { conflicts } = await ws.json("/undo", { exec: id });
    expect(conflicts).toEqual([
      { path: "/workspace/shared", kept: "/workspace/shared", reason: "changed again since" },
    ]);
    expect(await daemon.bash("echo *")).toBe("first go other shared third\n");
  });

  test("an export has what was just written on a mount, and the mount shows an import at once", async () => {
    const { ws, daemon } = await mounted();
    await writeFile(daemon.path("fresh"), "just written");
    const body = await (await ws.fetch("/export")).arrayBuffer();
    expect((await ws.fetch("/import?path=copy", { method: "POST", body })).status).toBe(200);
    expect(await readFile(daemon.path("copy/fresh"), "utf8")).toBe("just written");
  });

  test("git applies a patch of renames, modes, links, odd names and line endings", async () => {
    const { ws, daemon } = await mounted();
    const copy = await mkdtemp(join(tmpdir(), "dws-patch-"));
    onTestFinished(() => rm(copy, { recursive: true }));
    await daemon.bash(String.raw`
      mkdir -p dir/deep again folder; for f in dir/{same,edited,gone,out,deep/{a,b}} again/f folder/f; do echo $f > $f; done
      for f in moved mode kind victim killer left right grows 'with space' $'tab\t"\\\n' é $'\xff'; do echo "was $(printf %q "$f" | wc -c) $RANDOM" > "$f"; done
      printf 'a\r\nb\r\n' > crlf; printf 'a\nb' > bare; printf 'a\n' > ends; : > empty; ln -s moved link; seq 3000 > long; seq 50 > hunks
      cp -a . ${copy}/tree`);
    await ws.json("/snapshots", { name: "base" });
    await daemon.bash(String.raw`
      mv dir renamed; cd renamed; echo more >> edited; rm gone; mv out ..; echo new > deep/new; cd ..
      rm -r again; mkdir again; echo other > again/f; rm -r folder; echo file > folder; rm grows; mkdir grows; echo in > grows/f
      mv moved 'moved on'; echo more >> 'moved on'; chmod +x mode; rm kind; ln -s crlf kind; mv killer victim
      mv left tmp; mv right left; mv tmp right; echo more >> 'with space'; mv $'tab\t"\\\n' $'tab\t2'; echo ü >> é; rm $'\xff'
      printf 'a\r\nc\r\n' > crlf; printf 'a\nc' > bare; printf a > ends; rm empty; : > 'new empty'; ln -sfn mode link
      sed -i '10,2500s/$/x/' long; sed -i '5d;40s/$/x/' hunks; printf '\0\1' > binary; mkdir .git; echo x > .git/HEAD`);
    const listing = String.raw`find . \( -name binary -o -name .git \) -prune -o ! -type d -printf '%p %y %l\n' -type f -exec sha1sum {} \; -executable -print | cat -v | LC_ALL=C sort`;
    const expected = await daemon.bash(listing);
    for (const limit of [1, 1000]) {
      let [patch, cursor] = ["", ""];
      do {
        const page = await ws.json(`/diff?from=base&patch=1&limit=${limit}&cursor=${cursor}`);
        [patch, cursor] = [patch + page.patch, page.cursor];
      } while (cursor);
      expect(patch).toContain("# binary file added, not shown: binary\n");
      await writeFile(join(copy, "patch"), patch);
      const apply = `cp -a tree ${limit} && cd ${limit} && git init -q && git apply --whitespace=nowarn ../patch`;
      expect(await bash(`${apply} && ${listing}`, copy)).toBe(expected);
    }
  });

  test("a full workspace gives ENOSPC, and deleting files cures it for the mount and for fs", async () => {
    const { ws, run } = await mounted();
    // Each is small enough to stay out of the bucket, and is sent alone so that it joins no pack.
    const fill =
      "mkdir -p fill; for n in $(seq 400); do head -c 60000 /dev/urandom > fill/$n && sync . || exit 7; done";
    const full = await run(fill);
    expect(full).toMatchObject({ exitCode: 7, stderr: expect.stringContaining("No space left") });
    expect((await ws.json("/status")).databaseBytes).toBeLessThan(1.2 * MAX_BYTES);
    const writeSome = async () => {
      for (let n = 0; n < 30; n++) await ws.write(`more/${n}`, randomBytes(60_000));
    };
    await expect(writeSome()).rejects.toThrow(/507.*ENOSPC/);
    expect(await run("rm -r fill")).toMatchObject({ exitCode: 0 });
    expect(await run(fill.replace("400", "40"))).toMatchObject({ exitCode: 0, stderr: "" });
    await writeSome();
    expect(await ws.json("/fsck")).toEqual({ problems: [] });
  });
});
