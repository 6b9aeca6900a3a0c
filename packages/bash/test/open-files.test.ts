import { randomBytes } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import { FileError } from "../../process/src/files/file-error.ts";
import { Files } from "../../process/src/files/files.ts";
import { MIB, type Write } from "../../process/src/protocol.ts";
import { newScratchVolume } from "../../vfs/src/namespace.ts";
import { localCore } from "../../workspace/test/local-workspace.ts";
import { fileHost } from "../src/host/files.ts";
import { TestShell } from "./shell.ts";

const OPENER = { umask: 0o022, descriptors: new Map() };
const { signal } = new AbortController();
const bytesOf = (text: string): Uint8Array => new TextEncoder().encode(text);

/** A command's files, with the operations that it asks of the host. */
function start(options = {}) {
  const shell = new TestShell(localCore(options));
  const host = fileHost(shell.core, newScratchVolume(), {}, shell.core.closed);
  const asked: string[] = [];
  const files = new Files(
    {
      files(operation, ...rest) {
        if (operation !== "check") asked.push(operation);
        return host.files(operation, ...rest);
      },
    },
    [],
  );
  return { shell, files, asked };
}

async function commitsOf(shell: TestShell, script: string): Promise<number> {
  const { rev } = shell.core.store;
  expect(await shell.run(script)).toMatchObject({ exitCode: 0, stderr: "" });
  return shell.core.store.rev - rev;
}

async function withClockStopped(work: () => Promise<void>): Promise<void> {
  vi.useFakeTimers({ toFake: ["Date", "setTimeout", "clearTimeout"] });
  try {
    await work();
  } finally {
    vi.useRealTimers();
  }
}

const manyFiles = (count: number, directory = (_: number) => "d"): Write[] =>
  Array.from({ length: count }, (_, i) => ({
    type: "file",
    path: `/workspace/${directory(i)}/${i}`,
    bytes: bytesOf(`${i}\n`),
  }));

describe("writes to an open file", () => {
  test("cost one commit, and one more to make the file", () =>
    withClockStopped(async () => {
      const shell = new TestShell();
      expect(await commitsOf(shell, "umask 077; echo x > f")).toBe(2);
      expect(await commitsOf(shell, "for i in 1 2 3; do echo $i; done > f")).toBe(1);
      expect(await commitsOf(shell, "echo x >> f")).toBe(1);
    }));

  test("are not sent, and keep the cache, while other files are read", () =>
    withClockStopped(async () => {
      const { shell, files, asked } = start();
      await files.writeMany(manyFiles(300));
      const out = await files.open("/workspace/out", "write", OPENER);
      asked.length = 0;
      for (const [i, { name }] of (await files.list("/workspace/d")).entries()) {
        const file = await files.open(`/workspace/d/${name}`, "read", OPENER);
        await out.write(await file.read(signal), signal);
        await file.release();
        if (i === 100) await out.flush();
      }
      await out.release();
      expect(asked).toEqual(["list", "open", "readMany", "readMany", "alter", "alter"]);
      expect((await shell.fs.readFile("out", "utf8")).split("\n")).toHaveLength(301);
    }));

  test("are seen by others after a short while", () =>
    withClockStopped(async () => {
      const { shell, files } = start();
      await (await files.open("/workspace/log", "write", OPENER)).write(bytesOf("begun"), signal);
      expect(await shell.fs.readFile("log", "utf8")).toBe("");
      await vi.advanceTimersByTimeAsync(1000);
      expect(await shell.fs.readFile("log", "utf8")).toBe("begun");
    }));

  test("lose no append of another command", async () => {
    const shell = new TestShell();
    await Promise.all(
      [..."abcd"].map((id) => shell.run(`exec 3>>log; for i in {1..20}; do echo ${id} >&3; sync; done`)),
    );
    expect((await shell.run("sort log | uniq -c | tr -d ' \n'")).stdout).toBe("20a20b20c20d");
  });

  test("fail at once where there is no room, so the source is kept", async () => {
    const { shell } = start({ maxBytes: 3 * MIB });
    const { stdout, stderr } = await shell.run(
      "head -c 1600000 /dev/urandom > a; exec 3>b; { echo x; cat a; } >&3 && rm a; echo $?; wc -c < a; rm a b",
    );
    expect(stdout).toBe("1\n1600000\n");
    expect(stderr).toMatch(/^cat: write error: No space left on device[^\n]*\n$/);
  });

  test("that are lost after all stop every change, until the file is closed", () =>
    withClockStopped(async () => {
      const { shell, files } = start({ maxBytes: 4 * MIB });
      await files.write("/workspace/good", bytesOf("good"));
      const copy = await files.open("/workspace/copy", "write", OPENER);
      await shell.fs.writeFile("filler", randomBytes(3_500_000));
      await copy.write(randomBytes(1_000_000), signal);
      const lost = { reason: expect.stringMatching(/earlier write to \/workspace\/copy failed: No space/) };
      await expect(files.remove("/workspace/good", "file")).rejects.toMatchObject(lost);
      await expect(files.rename("/workspace/copy", "/workspace/good")).rejects.toMatchObject(lost);
      await expect(files.open("/workspace/good", "write", OPENER)).rejects.toMatchObject(lost);
      await expect(copy.release()).rejects.toMatchObject({ code: "ENOSPC" });
      expect(await shell.fs.readFile("good", "utf8")).toBe("good");
      await files.remove("/workspace/filler", "file");
    }));
});

describe("a file that is being read", () => {
  test("may be larger than memory", async () => {
    const shell = new TestShell();
    const script =
      "echo first > f; truncate -s 500G f; echo last >> f; head -n 1 f; dd if=f bs=1M skip=512000 status=none; truncate -s 40M f; cat f | wc -c";
    expect(await shell.run(script)).toEqual({ stdout: `first\nlast\n${40 * MIB}\n`, stderr: "", exitCode: 0 });
  });

  test("shows what another writer adds", async () => {
    const { shell, files } = start();
    await shell.fs.writeFile("log", "a");
    const log = await files.open("/workspace/log", "read", OPENER);
    expect(await log.read(signal)).toEqual(bytesOf("a"));
    await shell.fs.appendFile("log", "b");
    files.remote.distrust();
    expect(await log.read(signal)).toEqual(bytesOf("b"));
  });
});

describe("many writes at once", () => {
  test("take a commit for each thousand", async () => {
    const { shell, files } = start();
    const { rev } = shell.core.store;
    await files.writeMany(manyFiles(2000, (i) => `t/${i % 100}`));
    expect(shell.core.store.rev - rev).toBe(2);
    expect(await commitsOf(shell, "chmod -R go= t/1*")).toBe(1);
    expect(await commitsOf(shell, "rm t/2*/*")).toBe(1);
    expect(await commitsOf(shell, "find t -type f -delete")).toBe(2);
  });

  test("set modes and times, replace a symlink, reach both volumes, and fail one by one", async () => {
    const { shell, files } = start();
    const results = await files.writeMany([
      { type: "file", path: "/workspace/a/f", bytes: bytesOf("f"), mode: 0o700, mtime: { seconds: 1, nanoseconds: 7 } },
      { type: "symlink", path: "/workspace/l", target: "a/f" },
      { type: "file", path: "/workspace/l", bytes: new Uint8Array(5 * MIB).fill(1) },
      { type: "file", path: "/workspace/a/f/below", bytes: bytesOf("x") },
      { type: "file", path: "/tmp/t", bytes: bytesOf("t") },
      { type: "link", path: "/workspace/h", from: "/workspace/a/f" },
      { type: "directory", path: "/workspace/a", mode: 0o750, mtimeMs: 2000 },
    ]);
    expect(results.map((result) => (result instanceof FileError ? result.code : result?.size))).toEqual([
      1,
      3,
      5 * MIB,
      "ENOTDIR",
      1,
      1,
      4096,
    ]);
    expect((await shell.run("stat -c '%a %.9Y' h a")).stdout).toBe("700 1.000000007\n750 2.000000000\n");
    expect(await files.read("/tmp/t")).toEqual(bytesOf("t"));
  });
});

test("a tree is copied, moved and removed in one commit each, and a copy fails at the quota", async () => {
  const { shell, files } = start({ maxBytes: MIB });
  await files.writeMany(manyFiles(300));
  for (const script of ["cp -r d e", "mv e f", "rm -r f"]) expect(await commitsOf(shell, script)).toBe(1);
  const { stderr, exitCode } = await shell.run("for i in {1..99}; do cp -r d $i || exit; done");
  expect({ stderr, exitCode }).toEqual({ stderr: expect.stringMatching(/^cp: .*No space left/), exitCode: 1 });
});
