import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bash } from "../../../test/harness/child.ts";
import { needs } from "../../../test/harness/needs.ts";
import { fsck, S_IFCHR, S_IFDIR, S_IFLNK, S_IFREG } from "../../dofs/src/index.ts";
import { drain } from "../../dofs/test/tree-edits.ts";
import { formatTime, parseTime } from "../../formats/src/tar/pax.ts";
import { headersOf } from "../../formats/src/tar/write.ts";
import { bytesOf, DESCRIBE, MAKE_TREE, open, treeOf } from "./archive/trees.ts";
import { collectAll, coreOf } from "./archive/upkeep.ts";
import { localStorage } from "./local-workspace.ts";

const BLANK = {
  mode: S_IFREG | 0o644,
  uid: 0,
  gid: 0,
  user: "",
  group: "",
  rdev: 0,
  mtime: [1, 0],
  xattrs: [],
  link: "",
};

function tar(...entries) {
  const blocks = entries.flatMap(({ text = "", ...entry }) => [
    ...headersOf({ ...BLANK, size: text.length, regions: [{ offset: 0, length: text.length }], ...entry }),
    Buffer.from(text.padEnd(Math.ceil(text.length / 512) * 512, "\0")),
  ]);
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}
const symlink = (path, link) => ({ path, link, mode: S_IFLNK | 0o777 });
const hardLink = (path, link) => ({ path, link, mode: 0o644 });
const many = (count) =>
  Array.from({ length: count }, (_, i) => ({ path: `d${i % 7}/f${i}`, text: `${i}`.padEnd(i % 50 ? 1 : 600) }));
const stagedRows = (ws) =>
  coreOf(ws).sql.query("SELECT import FROM dws_staged UNION ALL SELECT id FROM dws_imports").length;

const has = (program) => spawnSync(program, ["--version"]).status === 0;
const hasTools = process.platform === "linux" && ["tar", "bsdtar", "setfattr", "git"].every(has);

describe.runIf(needs(hasTools, "GNU tar, bsdtar, setfattr and git"))("with real archivers", () => {
  let dir;
  let ws;
  const imported = async (script, options) => {
    await bash(script, dir);
    const target = open();
    await target.archive.import(readFileSync(join(dir, "in")), options);
    return target;
  };
  beforeAll(async () => {
    dir = mkdtempSync(join(tmpdir(), "dws-archive-"));
    await bash(MAKE_TREE, dir);
    ws = await imported("tar -C tree --format=pax --xattrs -S -cf in .");
  });
  afterAll(() => rmSync(dir, { recursive: true, force: true }));

  test.each([
    ["tar --xattrs -xpf", false],
    ["tar --xattrs -xzpf", true],
    ["LC_ALL=C.UTF-8 bsdtar -xpf", false],
  ])("`%s` unpacks an export to the original tree, and says nothing", async (command, gzip) => {
    const input = await bytesOf(await ws.archive.export({ gzip }));
    const out = mkdtempSync(join(dir, "out-"));
    // The tree's times from 1960 and 2300 are odd on purpose.
    const env = { ...process.env, TAR_OPTIONS: "--warning=no-timestamp" };
    const { status, stderr } = spawnSync("bash", ["-c", `${command} -`], { cwd: out, input, env });
    expect([status, String(stderr)]).toEqual([0, ""]);
    // bsdtar does not decode the "=" and "%" in an attribute's name.
    const comparable = (text) => (command.includes("bsdtar") ? text.replace(/^user\.a.*\n/m, "") : text);
    expect(comparable(await bash(DESCRIBE, out))).toBe(comparable(await bash(DESCRIBE, join(dir, "tree"))));
    expect(input.length).toBeLessThan(4 << 20);
  });

  test("export then import gives the same tree", async () => {
    const copy = open();
    await copy.archive.import(await ws.archive.export({ gzip: true }));
    expect(treeOf(copy)).toEqual(treeOf(ws));
    expect(treeOf(copy)).toHaveLength(28);
    expect(drain(fsck(coreOf(copy).store))).toEqual(drain(fsck(coreOf(open()).store)));
  });

  test.each([
    "tar --format=pax --xattrs -S --sparse-version=0.0 -cf in -C tree .",
    "tar --format=pax --xattrs -S --sparse-version=0.1 -czf in -C tree .",
    "LC_ALL=C.UTF-8 bsdtar --format=pax -czf - -C tree . 2>/dev/null | cat > in",
  ])("`%s` is imported whole", async (script) => {
    expect(treeOf(await imported(script))).toEqual(treeOf(ws));
  });

  test.each(["tar --format=gnu -S -cf in -C tree .", "tar --format=oldgnu -V label -g snar -czf in -C tree ."])(
    "`%s` is imported with all that the format holds",
    async (script) => {
      const coarse = treeOf(ws).map((entry) => ({ ...entry, xattrs: [], mtime: [entry.mtime[0], 0] }));
      expect(treeOf(await imported(script))).toEqual(coarse);
    },
  );

  test("ustar, v7, git archive and npm pack are imported, with leading components stripped", async () => {
    const deep = `${"d".repeat(90)}/${"f".repeat(90)}`;
    await bash(
      `mkdir -p pkg/${deep.slice(0, 90)}; cd pkg; echo 1 > ${deep}; echo '{"name":"p","version":"1.0.0"}' > package.json
       git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm t`,
      dir,
    );
    for (const script of [
      "tar --format=ustar --exclude=.git -cf in pkg",
      "git -C pkg archive --format=tgz --prefix=p/ HEAD > in",
      "cd pkg; mv $(npm pack -s --offline) ../in",
    ]) {
      const target = await imported(script, { strip: 1, path: "vendor/p" });
      expect(await target.fs.readFile(`vendor/p/${deep}`, "utf8")).toBe("1\n");
      expect(await target.fs.readdir("vendor/p")).toHaveLength(2);
    }
    expect(await (await imported("tar --format=v7 -cf in -C tree a")).fs.readFile("a/one", "utf8")).toBe("shared\n");
  });

  test("memory goes with an export, unseen by tar", async () => {
    const source = open();
    await source.fs.writeFile("a", "a");
    await source.memory.taskCreate({ id: "t", description: "naïve\n😀" });
    const input = await bytesOf(await source.archive.export());
    for (const program of ["tar", "bsdtar"]) {
      const { stdout, stderr } = spawnSync(program, ["-tf", "-"], { input, encoding: "utf8" });
      expect([[...new Set(stdout.trim().split("\n"))], stderr]).toEqual([["./", "a"], ""]);
    }
    const [copy, bare] = [open(), open()];
    await expect(copy.archive.import(input.subarray(0, -1024))).rejects.toThrow("cut short");
    await bare.archive.import(input, { state: false });
    expect(await copy.memory.introspect()).toEqual(await bare.memory.introspect());
    await copy.archive.import(input);
    expect(JSON.stringify(await copy.memory.introspect())).toContain("naïve\\n😀");
    expect(JSON.stringify(await bare.memory.introspect())).not.toContain("naïve");
  });
});

const flipped = (bytes, at) =>
  Buffer.from(bytes).fill(
    bytes.at(at) ^ 1,
    (at + bytes.length) % bytes.length,
    ((at + bytes.length) % bytes.length) + 1,
  );
const good = { path: "keep/file", text: "new".repeat(400) };

test.each([
  ["..", tar(good, { path: "a/../../x" }), /EPERM.*"\.\."/],
  ["an absolute path", tar(good, { path: "/x" }), /EPERM.*absolute/],
  ["a path through its own symlink", tar(good, symlink("s", "/"), { path: "s/x" }), /EPERM.*symlink.*'s\/x'/],
  ["a path through the tree's symlink", tar(good, { path: "out/x" }), /EPERM.*symlink/],
  ["a path through a hard link to a symlink", tar(symlink("s", "/"), hardLink("h", "s"), { path: "h/x" }), /EPERM/],
  ["a symlink in place of its own directory", tar({ path: "d/x" }, symlink("d", "/")), /EISDIR/],
  ["a hard link out", tar(good, hardLink("h", "../secret")), /EPERM/],
  ["a hard link through a symlink", tar(good, hardLink("h", "out/secret")), /EPERM/],
  ["a file over a full directory", tar({ path: "keep" }), /EISDIR/],
  ["a name that is too long", tar(good, { path: "n".repeat(256) }), /ENAMETOOLONG/],
  ["bad state", tar(good, { path: "./", comment: 'durable-workspace:1:{"name":"memory","page":1}' }), /memory/],
  ["a damaged header", flipped(tar(good, good), 2048), /checksum/],
  ["a wrong gzip checksum", flipped(gzipSync(tar(good)), -6), /gzip/],
  ["a cut in a file", tar(good).subarray(0, 900), /cut short/],
  ["a cut in a header", tar(...many(1200)).subarray(0, -1700), /cut short/],
  ["a cut in gzip's trailer", gzipSync(tar(good)).subarray(0, -1), /cut short/],
  ["no bytes", Buffer.alloc(0), /empty/],
  ["zip's signature", Buffer.from("PK\x03\x04...."), /zip/],
  ["only text", Buffer.from("hello\n".repeat(200)), /not a tar/],
])("an archive with %s is refused and changes nothing", async (_, archive, error) => {
  const ws = open();
  await ws.fs.writeFile("keep/file", "old", { recursive: true });
  await ws.fs.writeFile("/secret", "s");
  await ws.fs.symlink("/", "out");
  const { store } = coreOf(ws);
  const head = store.events.head();
  await expect(ws.archive.import(archive)).rejects.toThrow(error);
  collectAll(ws);
  expect([store.events.head(), stagedRows(ws), store.chunks.isEmpty]).toEqual([head, 0, true]);
});

test("a tar with whole entries and no end marker is imported, and the result says so", async () => {
  const ws = open();
  expect(await ws.archive.import(tar(good).subarray(0, -1024))).toMatchObject({ entries: 1, unended: true });
  expect(await ws.fs.readFile(good.path, "utf8")).toBe(good.text);
  expect(await ws.archive.import(tar(good))).not.toHaveProperty("unended");
});

test("an import replaces files and links without writing through them, and a later entry wins", async () => {
  const ws = open();
  await ws.fs.writeFile("/secret", "s");
  await ws.fs.link("/secret", "hard");
  await ws.fs.symlink("/secret", "soft");
  await ws.fs.symlink("/", "dir");
  const entries = [
    { path: "hard", text: "1" },
    hardLink("first", "hard"),
    { path: "hard", text: "2" },
    { path: "soft", text: "3" },
  ];
  const archive = tar(...entries, { path: "dir/", mode: S_IFDIR | 0o755 }, { path: "dir/secret", text: "4" });
  await ws.archive.import(Buffer.concat([gzipSync(archive.subarray(0, 700)), gzipSync(archive.subarray(700))]));
  const texts = ["/secret", "first", "hard", "soft", "dir/secret"].map((path) => ws.fs.readFile(path, "utf8"));
  expect(await Promise.all(texts)).toEqual(["s", "1", "2", "3", "4"]);
});

test("owners are kept on request and by a workspace's own export, and so are devices", async () => {
  const [plain, owned, copy] = [open(), open(), open()];
  const archive = tar({ path: "a", uid: 3_000_000, gid: 7 }, { path: "dev", mode: S_IFCHR | 0o600, rdev: 0x1230_4567 });
  await plain.archive.import(archive);
  await owned.archive.import(archive, { owners: true });
  await owned.fs.writeFile("mine", "");
  await copy.archive.import(await owned.archive.export());
  expect(treeOf(plain).map(({ uid }) => uid)).toEqual([-1, -1]);
  expect(treeOf(copy)).toMatchObject([{ uid: 3_000_000, gid: 7 }, { uid: 0, rdev: 0x1230_4567 }, { uid: -1 }]);
});

test("a fraction of a second before 1970 counts backwards", () => {
  expect([formatTime([-2, 250_000_000]), parseTime("-1.75")]).toEqual(["-1.750000000", [-2, 250_000_000]]);
});

test("collection and other writers during an import lose nothing", async () => {
  const ws = open();
  const archive = tar(...many(1200));
  async function* slowly() {
    yield archive.subarray(0, -1024);
    expect(await ws.fs.readdir(".")).toEqual([]);
    collectAll(ws);
    await ws.fs.writeFile("d0/f0/mine", "mine", { recursive: true });
    yield archive.subarray(-1024);
  }
  expect(await ws.archive.import(slowly())).toMatchObject({ entries: 1200 });
  expect(await ws.fs.readFile("d0/f0", "utf8")).toBe("0".padEnd(600));
  const [{ kept }] = (await ws.status()).conflicts;
  expect(await ws.fs.readFile(`${kept}/mine`, "utf8")).toBe("mine");
});

test("after a crash the alarm clears away an import that was arriving, and finishes one that was accepted", async () => {
  const storage = localStorage();
  const archive = tar(...many(3000));
  const first = open(storage);
  async function* dying() {
    yield archive.subarray(0, 1 << 20);
    await first.close();
    yield archive.subarray(1 << 20);
  }
  await expect(first.archive.import(dying())).rejects.toThrow("CLOSED");
  const second = open(storage);
  expect(stagedRows(second)).toBeGreaterThan(0);
  await second.alarm({ scheduledTime: storage.alarm });
  expect([stagedRows(second), treeOf(second)]).toEqual([0, []]);

  coreOf(second).store.events.subscribe(() => second.close());
  await expect(second.archive.import(archive)).rejects.toThrow("CLOSED");
  const third = open(storage);
  expect(treeOf(third).length).toBeLessThan(3007);
  collectAll(third);
  await third.alarm({ scheduledTime: storage.alarm });
  expect([stagedRows(third), treeOf(third).length]).toEqual([0, 3007]);
  expect(await third.fs.readFile("d6/f1000", "utf8")).toBe("1000".padEnd(600));
});

test("an export is one revision, whatever is written and collected while it is read", async () => {
  const [ws, copy] = [open(), open()];
  await ws.archive.import(tar(...many(1200)));
  const before = treeOf(ws);
  const stream = await ws.archive.export();
  for (const name of await ws.fs.readdir(".")) await ws.fs.rm(name, { recursive: true });
  collectAll(ws);
  await copy.archive.import(stream);
  expect(treeOf(copy)).toEqual(before);
});

test("an export takes a path and a point, and a hard link from outside it becomes a file", async () => {
  const [ws, copy] = [open(), open()];
  await ws.archive.import(tar({ path: "a", text: "old" }, hardLink("sub/b", "a"), hardLink("sub/c", "a")));
  coreOf(ws).store.history.snapshot("then");
  await ws.fs.writeFile("a", "new");
  await copy.archive.import(await ws.archive.export({ path: "sub", at: "then" }));
  await copy.archive.import(await ws.archive.export({ path: "a" }));
  expect(treeOf(copy).map(({ path, nlink, content }) => `${path} ${nlink} ${content.inline}`)).toEqual([
    "a 1 new",
    "b 2 old",
    "c 2 old",
  ]);
  await expect(ws.archive.export({ at: "never" })).rejects.toThrow('no snapshot named "never"');
  await expect(ws.archive.export({ path: "none" })).rejects.toThrow(/ENOENT.*'none'/);
});
