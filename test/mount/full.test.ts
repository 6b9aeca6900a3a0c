import { createHash, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, stat, writeFile } from "node:fs/promises";
import { describe, expect, test, vi } from "vitest";
import { BACKEND, canMount, countsOver, eventually, python, useServer } from "./rig.ts";

const MIB = 1024 * 1024;
const sha = (bytes) => createHash("sha256").update(bytes).digest("hex");
const namesIn = async (ws) => (await ws.exec("ls -A", { backend: "worker" })).stdout.split("\n").filter(Boolean);

/** Writes through `fs` until not even `smallest` bytes fit. */
async function fill(ws, largest: number, smallest = largest) {
  for (let [n, size] = [0, largest]; size >= smallest; n++) {
    const response = await ws.fetch(`/file/workspace/filler/${n}`, { method: "PUT", body: randomBytes(size) });
    await response.arrayBuffer();
    if (response.status === 507) size = Math.floor(size / 4);
    else expect(response.ok).toBe(true);
  }
}

/** Starts a command, and stalls the link before its script runs. Resolves once the script is over. */
async function runStalled({ ws, daemon, proxy }, script: string) {
  const [ready, go, done] = ["ready", "go", "done"].map((name) => daemon.path("..", name));
  const command = `touch ${ready}; until [ -e ${go} ]; do sleep 0.02; done; ${script}; touch ${done}`;
  const result = ws.exec(command, { backend: BACKEND }).catch(String);
  await eventually(() => expect(existsSync(ready)).toBe(true));
  proxy.stall();
  await writeFile(go, "");
  await vi.waitFor(() => expect(existsSync(done)).toBe(true), 150_000);
  return { result };
}

// A full workspace still takes 64 MiB that its mounts had accepted, so only a larger file is ever refused.
describe.runIf(canMount)("a workspace that fills up while a mount is stalled", () => {
  const rig = useServer(["--max-bytes", "200M"]);

  test("keeps the file that gzip removed, fails the command, and can then be cleaned up from the mount", {
    timeout: 180_000,
  }, async () => {
    const mounted = await rig.mount();
    const { ws, sh, proxy, daemon } = mounted;
    await sh("head -c 72M /dev/urandom > data");
    const before = sha(await readFile(daemon.path("data")));
    const { result } = await runStalled(mounted, "gzip -1 data; echo kept > note");
    await fill(ws, 16 * MIB, MIB);
    proxy.restore();
    expect(await result).toMatch(/507.*ENOSPC/);
    expect(sha(await ws.bytes("data"))).toBe(before);
    expect((await sh("sha256sum < data; cat note")).stdout).toBe(`${before}  -\nkept\n`);
    expect((await ws.json("/status")).conflicts).toContainEqual(
      expect.objectContaining({ path: "/workspace/data", error: "ENOSPC" }),
    );
    await sh("rm -r filler data*; head -c 5M /dev/urandom > after");
    expect(await namesIn(ws)).toEqual(["after", "note"]);
  });
});

describe.runIf(canMount).each(["kernel", "libfuse", "mirror"])("a full workspace under the %s driver", (driver) => {
  const rig = useServer(["--max-bytes", "6M"]);
  const mount = () => rig.mount({ args: ["--driver", driver] });

  test.each([
    ["a save by rename", "head -c 8M /dev/urandom > tmp && mv tmp data"],
    ["a move by copy and delete", "head -c 8M /dev/urandom > copy && rm data"],
    ["a move that leaves a symlink", "head -c 8M /dev/urandom > later && rm data && ln -s later data"],
    ["a move by copy and truncation", "head -c 8M /dev/urandom > later && : > data"],
  ])("keeps the old file after %s that does not fit", async (_, script) => {
    const { ws, sh } = await mount();
    const data = randomBytes(MIB);
    await ws.write("data", data);
    await sh("cat data > /dev/null");
    const result = await ws.exec(script, { backend: BACKEND }).catch(String);
    expect(result.stderr ?? result).toMatch(/No space left|ENOSPC/);
    expect(sha(await ws.bytes("data"))).toBe(sha(data));
  });

  if (driver === "mirror")
    test("fails a later command whose edit must wait too, and sends it once there is room", async () => {
      const { ws, sh } = await mount();
      await ws.write("data", "old\n");
      await expect(sh("head -c 8M /dev/urandom > later && echo first > data")).rejects.toThrow("ENOSPC");
      await expect(sh("echo second > data")).rejects.toThrow(/ENOSPC.*data/);
      expect(await ws.read("data")).toBe("old\n");
      await sh("rm later");
      expect(await ws.read("data")).toBe("second\n");
    });

  if (driver === "mirror")
    test("sends a file that fits at last in the name of whoever wrote it", async () => {
      const { ws, sh, daemon } = await mount();
      await ws.write("old", randomBytes(3 * MIB));
      await expect(sh("head -c 4M /dev/urandom > new")).rejects.toThrow("ENOSPC");
      const { ctimeMs } = await stat(daemon.path("new"));
      await ws.write("other", "");
      await sh("true");
      expect(await stat(daemon.path("new"))).toMatchObject({ ctimeMs, mtimeMs: ctimeMs });
      await ws.remove("old");
      expect(await sh("true")).toMatchObject({ changeCount: 0 });
      expect((await ws.bytes("new")).length).toBe(4 * MIB);
    });

  test("gives up old checkpoints for an edit that needs their room", async () => {
    const { ws, sh } = await mount();
    for (let n = 0; n < 3; n++) await sh("head -c 1900K /dev/urandom > f");
    await sh("head -c 2600K /dev/urandom > f");
    expect((await ws.bytes("f")).length).toBe(2600 * 1024);
  });

  if (driver !== "mirror")
    test("shows the old bytes after a write into a cached file has failed", async () => {
      const { ws, daemon, sh } = await mount();
      await ws.write("f", "a".repeat(100_000));
      await fill(ws, MIB, 1024);
      await sh("true");
      const script = python(`
      import errno, os
      fd = os.open("f", os.O_RDWR)
      for offset, length in [(0, 8192), (100, 8192), (99990, 70000), (0, 99000)]:
          os.pread(fd, 200000, 0)
          try:
              os.pwrite(fd, b"b" * max(length, 8192), offset)
          except OSError as error:
              print(errno.errorcode[error.errno], os.pread(fd, 200000, 0) == b"a" * 100000)`);
      expect(await daemon.bash(script)).toBe("ENOSPC True\n".repeat(4));
    });
});

describe.runIf(canMount)("a mount that lags", () => {
  const rig = useServer(["--max-bytes", "12M"]);

  test.each(["stall", "partition"])(
    "keeps its edit of a file that was replaced in a full workspace, after a %s",
    async (fault) => {
      const { ws, daemon, proxy, sh } = await rig.mount();
      const [old, theirs] = [randomBytes(3 * MIB), randomBytes(MIB)];
      await ws.write("f", old);
      // The append loads only the last chunk, so the mount could not send the others again.
      await sh("exec 3>> f; echo first >&3");
      await ws.json("/gc", { graceMs: 0, keepCheckpoints: 0 });
      proxy[fault]();
      await daemon.bash("echo mine >> f");
      await ws.write("f", theirs);
      await fill(ws, MIB, MIB / 4);
      proxy.restore();
      const kept = await eventually(async () => ws.bytes((await namesIn(ws)).find((name) => /conflict/.test(name))));
      expect(sha(kept)).toBe(sha(Buffer.concat([old, Buffer.from("first\nmine\n")])));
      expect(sha(await ws.bytes("f"))).toBe(sha(theirs));
    },
  );

  test("that answers lets go of a deleted file at once, for fs and for itself", async () => {
    const { ws, sh } = await rig.mount();
    for (const write of [
      (name) => ws.write(name, randomBytes(8 * MIB)),
      (name) => sh(`head -c 8M /dev/urandom > ${name}`),
    ]) {
      await ws.write("first", randomBytes(8 * MIB));
      await ws.remove("first");
      await write("second");
      await ws.remove("second");
    }
    expect(await namesIn(ws)).toEqual([]);
  });

  test("leaves no conflict copy when a file that it wrote in two commits ends with the other writer's bytes", async () => {
    const mounted = await rig.mount();
    const { ws, daemon, proxy, sh } = mounted;
    await ws.write("f", "old\n");
    await sh("cat f");
    // Both commits are made before the mount can hear of the copy.
    const journalled = (size) =>
      `until grep -q '"size":${size}' ${daemon.cache}/journal.sqlite-wal; do sleep 0.02; done`;
    const { result } = await runStalled(mounted, `(${journalled(0)}; echo new) > f; ${journalled(4)}`);
    await ws.write("f", "new\n");
    proxy.restore();
    expect(await result).toMatchObject({ exitCode: 0, conflicts: [] });
    expect(await namesIn(ws)).toEqual(["f"]);
    expect((await sh("ls; cat f")).stdout).toBe("f\nnew\n");
    expect((await ws.json("/status")).conflicts).toEqual([]);
    expect((await ws.json("/events?kind=conflict-withdrawn")).events).toHaveLength(1);
  });

  test("sends each chunk once, however often everything is collected meanwhile", async () => {
    const { ws, daemon, proxy, sh } = await rig.mount();
    proxy.upBytesPerSecond = 8 * MIB;
    const counts = await countsOver(daemon, async () => {
      let writing = true;
      const written = sh("head -c 6M /dev/urandom > f").finally(() => {
        writing = false;
      });
      while (writing) await ws.json("/gc", { graceMs: 0, keepCheckpoints: 0 });
      await written;
    });
    expect(proxy.bytes.up).toBeLessThan(7.5 * MIB);
    expect(counts.chunksSent).toBeGreaterThanOrEqual(12);
  });
});
