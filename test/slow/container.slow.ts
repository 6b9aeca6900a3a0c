/** What takes real time: the runtime's own hibernation, and the wait for a frozen daemon. */
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, test } from "vitest";
import { startPlatform } from "../../packages/workspace/test/container/platform.ts";
import { hasFuse, needs } from "../harness/needs.ts";

/** workerd lets an object go after ten seconds with nothing to do. Any look at it would count as something. */
const LEFT_ALONE_MS = 20_000;

describe.runIf(needs(hasFuse, "FUSE")).concurrent("a container backend", () => {
  let platform;
  beforeAll(async () => {
    platform = await startPlatform({});
  });
  afterAll(() => platform?.stop());

  test("lets its object hibernate, and the next write and the next command both work", async ({ expect }) => {
    const ws = platform.workspace("asleep");
    await ws.exec("true", { timeoutMs: 600_000 });
    await sleep(LEFT_ALONE_MS);
    await ws.containers()[0].daemon.bash("echo woke > a; sync a");
    expect([await ws.read("a"), (await ws.machine()).opened]).toEqual(["woke\n", 2]);
    await sleep(LEFT_ALONE_MS);
    expect((await ws.exec("cat a")).stdout).toBe("woke\n");
    expect([(await ws.machine()).opened, ws.containers().length]).toEqual([3, 1]);
  });

  test("ends a frozen daemon's command after its timeout, and works again once it thaws", async ({ expect }) => {
    const ws = platform.workspace("frozen");
    await ws.exec("true");
    const running = ws.exec("echo up > a; sync a; sleep 600", { timeoutMs: 10_000 });
    await expect.poll(() => ws.read("a")).toBe("up\n");
    const { process } = ws.containers()[0].daemon.child;
    process.kill("SIGSTOP");
    expect((await running).error.code).toBe("BACKEND_LOST");
    process.kill("SIGCONT");
    expect((await ws.exec("cat a")).stdout).toBe("up\n");
  });
});
