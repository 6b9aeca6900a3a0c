import { createHash } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";
import {
  costsFollowTheChange,
  forksShareChunks,
  makeFiles,
  storageComesBack,
  undoesRemoval,
} from "../history-checks.ts";

async function contentsOf(ws) {
  const response = await ws.fetch("/export");
  expect(response.status).toBe(200);
  return createHash("sha256")
    .update(Buffer.from(await response.arrayBuffer()))
    .digest("hex");
}

/** Kills the server once a restore has made its first revision, and again once a fork has copied its first page. */
async function finishesAfterKill(server, files: number) {
  const [ws, fork] = [server.workspace(), server.workspace()];
  await makeFiles(ws, files);
  await ws.json("/snapshots", { name: "base" });
  const before = await contentsOf(ws);
  await (await ws.fetch("/file/workspace/tree?recursive=1", { method: "DELETE" })).arrayBuffer();
  const { rev } = await ws.json("/status");

  const restoring = ws.dws(["restore", "base"]);
  await vi.waitUntil(async () => (await ws.json("/status")).rev > rev, { timeout: 60_000, interval: 1 });
  await server.restart();
  expect(await restoring).toMatchObject({ code: 1, stderr: expect.stringContaining("will finish by itself") });
  await vi.waitUntil(async () => (await ws.json("/log")).entries[0].type === "restore", 120_000);
  expect(await contentsOf(ws)).toBe(before);

  const body = JSON.stringify({ name: fork.name });
  const forking = await ws.fetch("/fork", { method: "POST", headers: { accept: "text/event-stream" }, body });
  await forking.body.getReader().read();
  await server.restart();
  await expect(fork.read("tree/0/0")).rejects.toThrow(/409.*not fully copied/);
  await ws.json("/fork", { name: fork.name });
  expect(await contentsOf(fork)).toBe(before);
  for (const each of [ws, fork]) expect(await each.json("/fsck")).toEqual({ problems: [] });
  return { files };
}

const CHECKS = [
  ["undo brings back 10,000 removed files", undoesRemoval, 10_000],
  ["a restore and a fork of 10,000 files outlast a kill", finishesAfterKill, 10_000],
  ["collection returns to the live tree's size", storageComesBack, 2000],
  ["costs follow the change at 100,000 files", costsFollowTheChange, 100_000],
  ["a fork of 1 GiB copies no object", forksShareChunks, 1024],
] as const;

describe.runIf(needs(hasFuse, "FUSE")).concurrent("at full size", { timeout: 900_000 }, () => {
  for (const [name, check, size] of CHECKS) {
    test(name, async () => {
      const server = await startServer({ args: ["--r2"] });
      try {
        console.log(name, JSON.stringify(await check(server, size)));
      } finally {
        await server.stop();
      }
    });
  }
});
