import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { strictObjects } from "../stand-in/strict-objects.ts";

/** A fifteenth of the platform's processor time, and a hundredth of the paid plan's subrequests. */
const LIMITS = { cpuMs: 2000, subrequests: 100 };
const MIB = 1024 * 1024;

test("no long job meets a budget, with 128 MiB of text and 40,000 files", async () => {
  const objects = strictObjects(LIMITS);
  onTestFinished(objects.stop);
  const { ws, request } = objects.get();
  const addFiles = async ({ fs }, folder) => {
    const file = (i) => ({
      op: "writeFile",
      path: `${folder}/${i}`,
      data: randomBytes(400).toString("hex"),
      recursive: true,
    });
    await fs.batch(Array.from({ length: 1000 }, (_, i) => file(i)));
  };
  for (let i = 0; i < 32; i++)
    await ws.fs.writeFile(`big/${i}`, randomBytes(2 * MIB).toString("hex"), { recursive: true });
  for (let i = 0; i < 20; i++) await addFiles(ws, `small/${i}`);
  await ws.history.fork("fork");
  for (let i = 0; i < 20; i++) await addFiles(objects.get("fork").ws, `new/${i}`);

  const jobs = {
    merge: async () => expect(await ws.history.merge({ from: "fork" })).toMatchObject({ merged: true }),
    fsck: async () => expect(await ws.history.fsck()).toEqual({ problems: [] }),
    export: async () => (await ws.archive.export({ gzip: true })).pipeTo(new WritableStream()),
    fork: () => ws.history.fork("second"),
    rm: () => ws.fs.rm("small", { recursive: true }),
    collection: () => ws.history.gc({ graceMs: 0, keepCheckpoints: 0 }),
  };
  for (const [name, job] of Object.entries(jobs)) {
    const before = process.cpuUsage();
    const mostMs = await request(job);
    const { user, system } = process.cpuUsage(before);
    console.log(
      `${name}: ${Math.round((user + system) / 1000)} ms of processor time, at most ${Math.round(mostMs)} in one event`,
    );
    expect.soft(mostMs, name).toBeLessThan(LIMITS.cpuMs);
  }
});
