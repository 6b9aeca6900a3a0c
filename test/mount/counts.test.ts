/** The counts that make the speed. Unlike times, they are the same on every machine. */
import { beforeAll, describe, expect, test } from "vitest";
import { canMount, countsInOneBatch, countsOver, useServer } from "./rig.ts";

const FILES = 500;

describe.runIf(canMount)("what work costs", () => {
  const rig = useServer();
  let ws, daemon, sh;
  beforeAll(async () => {
    ({ ws, daemon, sh } = await rig.mountForAll());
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
    let files = 0;
    await sh("true");
    expect(await countsOver(daemon, () => sh("true"))).toMatchObject({ calls: 1 });
    expect(await countsInOneBatch(daemon, () => sh(`echo x > small${++files}`))).toMatchObject({ calls: 2 });
    expect(await countsOver(daemon, () => ws.write("other", "x").then(() => sh("true")))).toMatchObject({ calls: 2 });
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
