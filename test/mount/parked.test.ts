import { describe, expect, test } from "vitest";
import { canMount, useServer } from "./rig.ts";

describe.runIf(canMount)("a request that waits for the object", () => {
  const rig = useServer();

  test("a file that changes remotely while a read of it waits is read whole, and holds up no command", async () => {
    const { ws, daemon, proxy, sh } = await rig.mount();
    await ws.write("f", "1".repeat(2000));
    await sh("stat f");
    proxy.delayMs = 150;
    // The read starts once the daemon has asked for the change, so its chunk arrives after the invalidation has begun.
    const { up } = proxy.bytes;
    await ws.write("f", "2".repeat(2000));
    await expect.poll(() => proxy.bytes.up, { interval: 5 }).toBeGreaterThan(up);
    expect(await daemon.bash("head -c 2000 f")).toMatch(/^(1{2000}|2{2000})$/);
    proxy.delayMs = 0;
    expect((await sh("cat f")).stdout).toBe("2".repeat(2000));
  });
});
