/** The counts that make the speed. Unlike times, they are the same on every machine. */
import { randomBytes } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { canMount, countsOver, NO_COMMIT_TIMER, useServer } from "./rig.ts";

const FILES = 500;

describe.runIf(canMount)("what work costs", () => {
  const rig = useServer();
  let ws, daemon, sh;
  beforeAll(async () => {
    ({ ws, daemon, sh } = await rig.mountForAll({ args: NO_COMMIT_TIMER }));
  });
  const rowsOver = async (work) => {
    const before = (await ws.json("/status")).rowsWritten;
    await work();
    return (await ws.json("/status")).rowsWritten - before;
  };

  test("a new file takes five kernel requests and under four rows, and sync does not wait for each", async () => {
    let rows;
    const create = () => sh(`mkdir tree; cd tree; for i in $(seq ${FILES}); do printf '%2000s' $i > f$i; done`);
    const { answered, calls } = await countsOver(daemon, async () => {
      rows = await rowsOver(create);
    });
    expect(answered).toBeLessThanOrEqual(5 * FILES + 20);
    expect(rows).toBeLessThanOrEqual(4 * FILES);
    expect(calls).toBeLessThan(FILES / 4);
  });

  test("a warm read takes no kernel request", async () => {
    const read = () => daemon.bash("grep -rc 1 tree");
    for (let pass = 0; pass < 3; pass++) await read();
    // grep asks once what type of filesystem it is on, which the kernel never caches.
    const { answered, requests, calls } = await countsOver(daemon, read);
    expect({ others: answered - requests.statfs, calls }).toEqual({ others: 0, calls: 0 });
  });

  test("a command takes one call to the object, and one more if it writes or has changes to hear of", async () => {
    await sh("true");
    expect(await countsOver(daemon, () => sh("true"))).toMatchObject({ calls: 1 });
    expect(await countsOver(daemon, () => sh("echo x > small"))).toMatchObject({ calls: 2 });
    expect(await countsOver(daemon, () => ws.write("other", "x").then(() => sh("true")))).toMatchObject({ calls: 2 });
  });

  test("--commit-delay keeps changes for longer than the usual timer does, until an fsync", async () => {
    const usual = await rig.mount();
    await daemon.bash("echo x > gathering");
    await usual.daemon.bash("echo x > later");
    await expect.poll(() => usual.ws.read("later")).toBe("x\n");
    await expect(ws.read("gathering")).rejects.toThrow("404");
    await daemon.bash("sync gathering");
    expect(await ws.read("gathering")).toBe("x\n");
  });

  test("small writes gather into whole chunks", async () => {
    const write = () => sh("dd if=/dev/urandom of=pieces bs=4k count=1024");
    expect(await countsOver(daemon, write)).toMatchObject({ chunksSent: 8 });
  });

  test("a copy of a large file sends no chunk, also one through a pipe", async () => {
    await ws.write("big", randomBytes(9 * 1024 * 1024 + 123));
    const copy = () => sh("cp big copy; cat big > direct; cat big | cat > piped");
    expect(await countsOver(daemon, copy)).toMatchObject({ chunksSent: 0 });
    const big = await ws.bytes("big");
    for (const name of ["copy", "direct", "piped"]) expect((await ws.bytes(name)).equals(big), name).toBe(true);
    await sh("rm big copy direct piped pieces");
  });

  test("renaming a tree, or making and deleting a file, writes a handful of rows", async () => {
    expect(await rowsOver(() => sh("mv tree moved"))).toBeLessThanOrEqual(25);
    const { chunksSent } = await countsOver(daemon, () =>
      daemon.bash("exec 3> brief; rm brief; printf '%9000s' x >&3; sync ."),
    );
    expect(chunksSent).toBe(0);
  });

  test("a new daemon reads a tree in a few calls, and fetches little to read one file", async () => {
    await daemon.restart({ signal: "SIGTERM" });
    expect((await countsOver(daemon, () => daemon.bash("cat moved/f1"))).chunksReceived).toBeLessThan(FILES / 4);
    expect((await countsOver(daemon, () => daemon.bash("grep -rc 1 moved"))).calls).toBeLessThan(25);
  });

  test("a new daemon fetches each chunk of a large file once", async () => {
    await sh("rm -r ./*; head -c 32M /dev/urandom > large");
    await daemon.restart({ signal: "SIGTERM" });
    expect(await countsOver(daemon, () => daemon.bash("cat large >/dev/null"))).toMatchObject({ chunksReceived: 64 });
  });
});
