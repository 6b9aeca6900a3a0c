import { hostname } from "node:os";
import { describe, expect, test } from "vitest";
import { BACKEND, canMount, goOffline, useServer } from "./rig.ts";

const MIB = 1024 * 1024;

// These mostly wait, so they run side by side, and their daemons last to the file's end.
describe.runIf(canMount).concurrent("history and mounts", () => {
  const rig = useServer();

  test("a snapshot waits for an upload that outlasts the patience for a silent mount, and holds the edit behind it", async () => {
    const { ws, daemon, proxy, sh } = await rig.mountForAll();
    await sh("echo old > src");
    proxy.upBytesPerSecond = MIB;
    await daemon.bash("head -c 7M /dev/urandom > large; echo new > src");
    expect(await ws.json("/snapshots", { name: "s" })).toEqual({ name: "s", rev: expect.any(Number) });
    await daemon.bash("echo newer > src");
    expect(await ws.json("/restore", { to: "s" })).not.toHaveProperty("behind");
    expect(await daemon.bash("cat src; wc -c < large")).toBe(`new\n${7 * MIB}\n`);
  });

  test("each call names a mount that has stalled, and dws warns of it", async () => {
    const { ws, proxy, sh } = await rig.mountForAll();
    const { id } = await sh("echo one > f");
    await ws.json("/snapshots", { name: "before" });
    const archive = await (await ws.fetch("/export")).bytes();
    proxy.stall();
    const [exported, warned, warnedOfExport, ...replies] = await Promise.all([
      ws.fetch("/export"),
      ws.dws(["snapshot", "warned"]),
      ws.dws(["export"]),
      ws.json("/snapshots", { name: "during" }),
      ws.json("/restore", { to: "before" }),
      ws.json("/undo", { exec: id }),
      ws.json("/fork", { name: `${ws.name}-fork` }),
      ws.fetch("/import?path=in", { method: "POST", body: archive }).then((response) => response.json()),
    ]);
    await exported.arrayBuffer();
    const behind = [{ replica: 1, backend: BACKEND, driver: "kernel", host: hostname() }];
    for (const reply of replies) expect(reply).toMatchObject({ behind });
    expect(JSON.parse(exported.headers.get("x-behind"))).toEqual(behind);
    for (const outcome of [warned, warnedOfExport]) {
      expect(outcome).toMatchObject({ code: 0, stderr: expect.stringMatching(`warning: .*"${BACKEND}"`) });
    }
    proxy.restore();
    expect(await ws.json("/snapshots", { name: "after" })).not.toHaveProperty("behind");
  });

  test("a mount that is cut off is named, one that dials again is waited for, and one that has stopped is neither", async () => {
    const mounted = await rig.mountForAll();
    const { ws, daemon, proxy } = mounted;
    await daemon.bash("ls");
    proxy.cut();
    await daemon.bash("echo written > f");
    expect(await ws.json("/snapshots", { name: "redialled" })).not.toHaveProperty("behind");
    expect(await ws.json("/diff?from=redialled")).toEqual({ changes: [] });
    expect(await ws.read("f")).toBe("written\n");
    await goOffline(mounted);
    expect(await ws.json("/snapshots", { name: "away" })).toMatchObject({ behind: [{ backend: BACKEND }] });
    proxy.restore();
    await daemon.bash("touch g; sync .");
    expect(await daemon.kill("SIGTERM")).toBe(0);
    expect(await ws.json("/snapshots", { name: "stopped" })).not.toHaveProperty("behind");
  });
});
