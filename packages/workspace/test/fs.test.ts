import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CHUNK_SIZE, COMMIT_EVENT_BYTES } from "../../dofs/src/index.ts";
import { Fs } from "../../vfs/src/fs.ts";
import { localFs } from "./local-workspace.ts";

const codeOf = (promise) => promise.then(() => "ok").catch((error) => error.code);
const same = (a, b) => expect(Buffer.compare(a, b)).toBe(0);
const chunkCount = (core) => core.sql.query("SELECT count(*) AS n FROM dws_chunks")[0].n;

async function* inPieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

describe("paths", () => {
  test("an error has node's code, message and fields", async () => {
    await expect(localFs().fs.readFile("nope", "utf8")).rejects.toMatchObject({
      code: "ENOENT",
      message: "ENOENT: no such file or directory, open 'nope'",
      syscall: "open",
      path: "nope",
    });
  });

  test("`..` goes up from where a symlink leads, and stops at the root", async () => {
    const { fs } = localFs();
    expect(await fs.mkdir("a/b/c", { recursive: true })).toBe("/workspace/a");
    await fs.symlink("a/b/c", "link");
    expect(await fs.realpath("link/..")).toBe("/workspace/a/b");
    expect(await fs.realpath("../../../workspace//./a/")).toBe("/workspace/a");
    expect((await fs.lstat("link")).isSymbolicLink()).toBe(true);
    expect((await fs.lstat("link/")).isDirectory()).toBe(true);
  });

  test("each misuse gets its errno and changes nothing", async () => {
    const { fs, core } = localFs();
    await fs.writeFile("d/f", "x", { recursive: true });
    await fs.symlink("loop", "loop");
    await fs.symlink("gone", "dangling");
    const { rev } = core.store;
    const cases = [
      ["ELOOP", fs.stat("loop")],
      ["ENOTDIR", fs.stat("d/f/")],
      ["ENOTDIR", fs.stat("d/f/..")],
      ["ENOENT", fs.stat("")],
      ["EINVAL", fs.stat("a\0")],
      ["EINVAL", fs.stat(undefined)],
      ["ENAMETOOLONG", fs.stat("é".repeat(128))],
      ["EISDIR", fs.writeFile("d", "")],
      ["EISDIR", fs.writeFile("new/", "")],
      ["ENOENT", fs.writeFile("no/parent", "")],
      ["EEXIST", fs.writeFile("dangling", "", { flag: "wx" })],
      ["EINVAL", fs.writeFile("x", 42)],
      ["EINVAL", fs.writeFile("x", "", { flag: "r" })],
      ["ENOENT", fs.mkdir("dangling/x", { recursive: true })],
      ["EEXIST", fs.mkdir("d/f", { recursive: true })],
      ["EISDIR", fs.rm("d")],
      ["EINVAL", fs.rm("d/.", { recursive: true })],
      ["EBUSY", fs.rm(".", { recursive: true })],
      ["ENOTEMPTY", fs.rmdir("d")],
      ["EINVAL", fs.rename("d", "d/inner")],
      ["EINVAL", fs.cp("d", "d/deep/inner", { recursive: true })],
      ["EPERM", fs.link("d", "e")],
      ["EINVAL", fs.chmod("d", "rwx")],
      ["EINVAL", fs.truncate("d/f", -1)],
    ];
    expect(await Promise.all(cases.map(([, call]) => codeOf(call)))).toEqual(cases.map(([code]) => code));
    expect(core.store.rev).toBe(rev);
  });

  test("names that are not UTF-8 stay apart", async () => {
    const { fs } = localFs();
    for (const name of ["a\udcff", "a\udcfe", "日本"]) await fs.writeFile(name, "");
    expect(await fs.readdir(".")).toEqual(["a\udcfe", "a\udcff", "日本"]);
  });
});

describe("content", () => {
  test("writes, appends, truncates and ranges agree with a plain buffer", async () => {
    const length = fc.oneof(
      fc.nat(1100),
      fc.tuple(fc.nat(2), fc.integer({ min: -2, max: 2 })).map(([n, by]) => Math.max(0, n * CHUNK_SIZE + by)),
    );
    const step = fc.tuple(fc.constantFrom("writeFile", "appendFile", "truncate"), length, fc.boolean(), fc.boolean());
    const property = fc.asyncProperty(fc.array(step, { maxLength: 6 }), length, length, async (steps, start, span) => {
      const { fs } = localFs();
      let model = Buffer.alloc(0);
      await fs.writeFile("f", "");
      for (const [op, size, zeros, streamed] of steps) {
        const data = zeros ? Buffer.alloc(size) : Buffer.alloc(size, `${op} ${size}\0`);
        await fs[op]("f", op === "truncate" ? size : streamed ? inPieces(data, 70_001) : data);
        if (op === "truncate") model = Buffer.concat([model], size);
        else model = op === "writeFile" ? data : Buffer.concat([model, data]);
      }
      same(await fs.readFile("f", "bytes"), model);
      const range = await new Response(await fs.readFile("f", { start, end: start + span })).arrayBuffer();
      same(Buffer.from(range), model.subarray(start, start + span + 1));
      expect((await fs.writeFile("fresh", model)).etag).toBe((await fs.stat("f")).etag);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test("concurrent appends lose nothing, with a slow stream among them", async () => {
    const { fs } = localFs();
    const gate = {};
    gate.promise = new Promise((resolve) => Object.assign(gate, { resolve }));
    const big = randomBytes(CHUNK_SIZE + 5);
    const slow = fs.appendFile(
      "log",
      (async function* () {
        yield big;
        await gate.promise;
        yield "end";
      })(),
    );
    const lines = Array.from({ length: 200 }, (_, i) => `line ${i}\n`);
    await Promise.all(lines.map((line) => fs.appendFile("log", line)));
    gate.resolve();
    await slow;
    same(await fs.readFile("log", "bytes"), Buffer.concat([Buffer.from(lines.join("")), big, Buffer.from("end")]));
  });

  test("of two writers with one etag, exactly one wins", async () => {
    const { fs } = localFs();
    const { etag } = await fs.writeFile("f", "base");
    const codes = await Promise.all(["a", "b"].map((text) => codeOf(fs.writeFile("f", text, { ifMatch: etag }))));
    expect(codes).toEqual(["ok", "ETAG_MISMATCH"]);
    expect(await fs.readFile("f", "utf8")).toBe("a");
  });

  test("a stream that fails leaves the old file and no pin", async () => {
    const { fs, core } = localFs();
    const data = Buffer.alloc(CHUNK_SIZE, 1);
    const hash = core.store.codec.hash(data);
    await fs.writeFile("f", "old");
    async function* broken() {
      yield data;
      expect(core.chunks.isPinned(hash)).toBe(true);
      throw new Error("cut");
    }
    await expect(fs.writeFile("f", broken())).rejects.toThrow("cut");
    expect(await fs.readFile("f", "utf8")).toBe("old");
    expect(core.chunks.isPinned(hash)).toBe(false);
  });

  test("a read stream keeps the content that it opened, and pins it until the end", async () => {
    const { fs, core } = localFs();
    const data = Buffer.concat([1, 2, 3, 4, 5, 6].map((byte) => Buffer.alloc(CHUNK_SIZE, byte)));
    const last = core.store.codec.hash(data.subarray(-CHUNK_SIZE));
    await fs.writeFile("f", data);
    const stream = await fs.readFile("f");
    await fs.writeFile("f", "new");
    expect(core.chunks.isPinned(last)).toBe(true);
    same(Buffer.from(await new Response(stream).arrayBuffer()), data);
    expect(core.chunks.isPinned(last)).toBe(false);
  });

  test("a full workspace refuses content, and still deletes and shortens", async () => {
    const { fs } = localFs({ maxBytes: 1_500_000 });
    await fs.writeFile("a", randomBytes(1_000_000));
    expect(await codeOf(fs.writeFile("b", randomBytes(1_000_000)))).toBe("ENOSPC");
    await fs.truncate("a", 500_000);
    await fs.rm("a");
    expect(await fs.readdir(".")).toEqual([]);
  });
});

describe("trees", () => {
  test("a large cp and rm are cut into bounded commits, and the copy stores no chunk", async () => {
    const { fs, core } = localFs();
    const name = (i) => `src/${i % 3}/${"n".repeat(200)}${i}`;
    await fs.batch(
      Array.from({ length: 1500 }, (_, i) => ({ op: "writeFile", path: name(i), data: "", recursive: true })),
    );
    await fs.writeFile("src/big", randomBytes(2000), { mode: 0o755 });
    await fs.symlink("big", "src/link");
    const { rev } = core.store;
    await fs.cp("src", "to/copy", { recursive: true });
    expect(await fs.readdir("to/copy", { recursive: true })).toEqual(await fs.readdir("src", { recursive: true }));
    expect((await fs.stat("to/copy/link")).mode).toBe(0o100755);
    expect(chunkCount(core)).toBe(1);
    await fs.rm("to", { recursive: true });
    expect(await fs.readdir(".")).toEqual(["src"]);
    const sizes = core.sql.query("SELECT length(data) AS n FROM dws_events WHERE seq > ?", rev).map(({ n }) => n);
    expect(sizes.length).toBeGreaterThan(3);
    expect(Math.max(...sizes)).toBeLessThan(COMMIT_EVENT_BYTES);
  });

  test("a copy that follows a link to its own ancestor ends with ELOOP", async () => {
    const { fs } = localFs();
    await fs.mkdir("a");
    await fs.symlink(".", "a/self");
    expect(await codeOf(fs.cp("a", "b", { recursive: true, dereference: true }))).toBe("ELOOP");
  });

  test("readdir pages by name", async () => {
    const { fs } = localFs();
    for (const path of ["a/x", "a/y", "a-b", "c"]) await fs.writeFile(path, "", { recursive: true });
    expect(await fs.readdir(".", { after: "a", limit: 1 })).toEqual(["a-b"]);
    expect(await fs.readdir(".", { after: "a/x", recursive: true })).toEqual(["a/y", "a-b", "c"]);
    const [entry] = await fs.readdir("a", { withFileTypes: true });
    expect(entry).toMatchObject({ name: "x", parentPath: "/workspace/a", type: "file", size: 0 });
  });

  test("a batch is one revision whose steps see each other", async () => {
    const { fs, core } = localFs();
    const { rev } = await fs.writeFile("log", "0");
    await fs.batch([
      { op: "appendFile", path: "log", data: "1" },
      { op: "appendFile", path: "log", data: "23" },
      { op: "truncate", path: "log", length: 3 },
      { op: "mkdir", path: "d" },
      { op: "rename", from: "log", to: "d/log" },
      { op: "cp", from: "d", to: "e", recursive: true },
      { op: "appendFile", path: "e/log", data: "!" },
      { op: "rm", path: "d", recursive: true },
    ]);
    expect(await fs.readdir(".", { recursive: true })).toEqual(["e", "e/log"]);
    expect(await fs.readFile("e/log", "utf8")).toBe("012!");
    expect(core.store.rev).toBe(rev + 1);
  });

  test("a batch that fails changes nothing, and names the step", async () => {
    const { fs } = localFs();
    const write = { op: "appendFile", path: "a", data: "x" };
    await expect(fs.batch([write, { op: "rm", path: "nope" }])).rejects.toThrow(/^ENOENT: .*, rm 'nope'$/);
    await expect(fs.batch([write, { op: "chmod", path: "a" }])).rejects.toThrow(/^EINVAL: operations.1.mode/);
    expect(await fs.exists("a")).toBe(false);
  });
});

describe("watch", () => {
  test("it reports each commit under its path, and resumes with no gap", async () => {
    const { fs, core } = localFs();
    await fs.mkdir("src");
    const live = fs.watch("src");
    const waiting = live.next();
    await fs.writeFile("elsewhere", "");
    await new Fs(core, { actor: "ann" }).writeFile("src/a", "1");
    const { value: first } = await waiting;
    expect(first).toMatchObject({ actor: "ann", changes: [{ path: "/workspace/src/a", type: "added" }] });
    const pending = live.next();
    live.close();
    expect((await pending).done).toBe(true);

    await fs.writeFile("src/a", "2");
    await fs.rename("src/a", "src/b");
    await fs.rm("src", { recursive: true });
    const seen = [];
    for await (const { changes } of fs.watch("src", { after: first.seq })) if (seen.push(changes) === 3) break;
    expect(seen).toEqual([
      [{ path: "/workspace/src/a", type: "modified" }],
      [{ path: "/workspace/src/b", type: "renamed", from: "/workspace/src/a" }],
      [
        { path: "/workspace/src", type: "deleted" },
        { path: "/workspace/src/b", type: "deleted" },
      ],
    ]);
  });
});
