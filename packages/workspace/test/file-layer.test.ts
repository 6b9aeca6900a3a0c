import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";

// The built entry, since only the build patches the shell.
const { Workspace } = await import(new URL("../../../dist/node.js", import.meta.url).href);

const MIB = 1024 * 1024;
const ENOSPC = { code: "ENOSPC" };

function open(maxBytes?: number) {
  const ws = new Workspace({ file: ":memory:", maxBytes });
  onTestFinished(() => ws.close());
  return ws;
}

const sizeOf = async (ws) => (await ws.status()).databaseBytes;
const run = async (ws, command) => (await ws.shell.exec(command, { encoding: "utf8" })).result();
const smallFiles = (folder: string, count: number) =>
  Array.from({ length: count }, (_, i) => ({
    op: "writeFile",
    path: `${folder}/${i % 10}/${i}`,
    data: String(i).repeat(100),
    recursive: true,
  }));

/** Repeats `change` until it is refused, which must be before the workspace is `margin` past its limit. */
async function fill(ws, margin: number, change: (i: number) => unknown): Promise<void> {
  const { maxBytes } = await ws.status();
  const repeat = async () => {
    for (let i = 0; i % 50 || (await sizeOf(ws)) < maxBytes + margin; i++) await change(i);
  };
  await expect(repeat()).rejects.toMatchObject(ENOSPC);
  expect(await sizeOf(ws)).toBeLessThan(maxBytes + margin);
}

test("the worker shell's cp -r gets ENOSPC at the quota, and rm -r makes room again", async () => {
  const ws = open(2 * MIB);
  await ws.fs.batch(smallFiles("tree", 500));
  const copies = await run(ws, "for i in $(seq 30); do cp -r tree copy$i || exit; done");
  expect(copies.exitCode).toBe(1);
  expect(copies.stderr).toMatch(/no space left/i);
  expect(await sizeOf(ws)).toBeLessThan(2.3 * MIB);
  expect(await run(ws, "rm -r copy* && cp -r tree again")).toMatchObject({ exitCode: 0, stderr: "" });
});

test("commands' output keeps to its share of a small workspace", async () => {
  const ws = open(4 * MIB);
  await ws.fs.writeFile("text", randomBytes(150_000).toString("hex"));
  for (let i = 0; i < 20; i++) expect((await run(ws, "cat text")).stdout).toHaveLength(300_000);
  expect(await sizeOf(ws)).toBeLessThan(2 * MIB);
});

test("neither cp nor mv puts a symlink in the place of its own target", async () => {
  const ws = open();
  await run(ws, "echo data > f; ln -s f link; ln -s link far; mkdir d; ln -s ../f d/f");
  for (const command of ["cp -a link f", "cp -P far f", "cp -a d/. .", "mv link f", "mv far f", "mv d/f ."]) {
    expect(await run(ws, command), command).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("same file"),
    });
  }
  await expect(ws.fs.cp("link", "f")).rejects.toMatchObject({ code: "EINVAL" });
  expect(await run(ws, "cat f; cp -a link twin; mv twin far; cat far")).toMatchObject({ stdout: "data\ndata\n" });
});

test("the provider is refused both chunks and names, and a refused write leaves nothing", async () => {
  const ws = open(MIB);
  const provider = ws.vfsProvider(class {});
  const empty = await sizeOf(ws);
  await expect(provider.writeFile("/large", randomBytes(2 * MIB))).rejects.toMatchObject(ENOSPC);
  expect(await sizeOf(ws)).toBe(empty);
  await fill(ws, MIB / 4, (i) => provider.writeFileSync(`/${"n".repeat(200)}${i}`, "x".repeat(500)));
});

test("renames fill only a margin of the log; then deleting and restoring still work", async () => {
  const ws = open(MIB);
  const path = (i) => `${`${"d".repeat(250)}/`.repeat(12)}${i}`;
  await ws.fs.writeFile(path(0), "moved", { recursive: true });
  await ws.fs.writeFile("kept", "first");
  await ws.history.snapshot("start");
  await ws.fs.writeFile("kept", "second");
  await fill(ws, 1.1 * MIB, (i) => ws.fs.rename(path(i), path(i + 1)));
  await expect(ws.fs.chmod("kept", 0o600)).rejects.toMatchObject(ENOSPC);
  await ws.fs.truncate("kept", 2);
  await ws.fs.rm("d".repeat(250), { recursive: true });
  await ws.history.restore("start");
  expect(await ws.fs.readFile(path(0), "utf8")).toBe("moved");
  expect(await ws.fs.readFile("kept", "utf8")).toBe("first");
});

test("an archive of small files is imported whole within the quota, or not at all", async () => {
  const source = open();
  await source.fs.batch(smallFiles("tree", 400));
  const tar = new Uint8Array(await new Response(await source.archive.export({ path: "tree" })).arrayBuffer());
  const ws = open(MIB);
  await fill(ws, MIB / 2, async (i) => {
    expect(await sizeOf(ws)).toBeLessThan(1.5 * MIB);
    await ws.archive.import(tar, { path: `copy${i}` });
  });
  const copies = await ws.fs.readdir(".");
  expect(copies.length).toBeGreaterThan(0);
  for (const copy of copies) expect(await ws.fs.readdir(copy, { recursive: true })).toHaveLength(410);
});

test("cp -a and mv carry a tree between /tmp and /workspace in a few commits, with its links", async () => {
  const ws = open();
  const large = randomBytes(5 * MIB);
  await ws.fs.batch(smallFiles("tree", 700));
  await ws.fs.writeFile("tree/5/large", large, { mode: 0o600 });
  await ws.fs.link("tree/0/0", "tree/9/twin");
  await ws.fs.symlink("0/0", "tree/link");
  expect(await run(ws, "cp -a tree /tmp/tree && mv /tmp/tree back && ls /tmp")).toMatchObject({
    exitCode: 0,
    stdout: "",
  });
  const describe = async (top) => {
    const names = await ws.fs.readdir(top, { recursive: true });
    const stats = await Promise.all(names.map((name) => ws.fs.lstat(`${top}/${name}`)));
    return { names, stats: stats.map(({ etag, mode, nlink, mtimeMs }) => [etag, mode, nlink, mtimeMs]) };
  };
  expect(await describe("back")).toEqual(await describe("tree"));
  const { entries } = await ws.fs.find("back");
  const revs = await Promise.all(entries.map(async ({ path }) => (await ws.fs.lstat(path)).rev));
  expect(new Set(revs).size).toBeLessThan(6);
});
