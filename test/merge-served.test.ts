/** Forks and merges on real workerd, with mounts, real git and `dws`. */
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startDaemon } from "./harness/daemon.ts";
import { hasFuse, needs } from "./harness/needs.ts";
import { startServer } from "./harness/server.ts";

let server;
beforeAll(async () => {
  server = await startServer({ args: ["--r2"] });
});
afterAll(() => server?.stop());

async function forkOf(ws, suffix) {
  const fork = server.workspace(`${ws.name}-${suffix}`);
  await ws.json("/fork", { name: fork.name });
  return fork;
}

test("dws lists forks, prints a conflict as git does, and settles it", async () => {
  const ws = server.workspace();
  await ws.write("a", "1\n2\n3\n");
  const fork = await forkOf(ws, "try");
  await fork.exec("sed -i s/2/theirs/ a; echo new > b");
  await ws.write("a", "1\nours\n3\n");
  expect((await ws.dws(["forks"])).stdout).toContain(`${fork.name}  from revision 1`);
  expect((await fork.dws(["forks"])).stdout).toContain(`is a fork of ${ws.name}`);

  const failed = await ws.dws(["merge", fork.name]);
  const hunk = `<<<<<<< ours, line 2\nours\n=======\ntheirs\n>>>>>>> ${fork.name}`;
  expect(failed).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`CONFLICT (content): Merge conflict in a\n${hunk}\nAutomatic merge failed`),
  });
  expect((await ws.fetch("/file/workspace/b")).status).toBe(404);
  expect((await ws.dws(["merge", fork.name, "--theirs", "a", "--dry-run", "--patch"])).stdout).toContain(
    "-ours\n+theirs\n",
  );
  expect(await ws.dws(["merge", fork.name, "--theirs", "a"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("  M  a\n  A  b\n"),
  });
  expect(await ws.dws(["merge", "stranger"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no common base"),
  });
  expect((await ws.dws(["forks", "--detach", fork.name])).code).toBe(0);
  expect(await fork.json("/forks")).toEqual({ forks: [] });
});

describe.runIf(needs(hasFuse, "FUSE"))("with mounts", () => {
  async function mounted(ws) {
    const daemon = await startDaemon(ws, { backend: "box" });
    onTestFinished(() => daemon.stop());
    return daemon;
  }

  test("two forks commit with real git, both merge back, and the parent's mount follows", async () => {
    const ws = server.workspace();
    const commit = "git add -A && git -c user.name=t -c user.email=t@example.com commit -qm";
    const parent = await mounted(ws);
    await parent.bash(`git init -q && seq 30 > list && ${commit} first`);
    const heads = [];
    for (const line of [5, 25]) {
      const daemon = await mounted(await forkOf(ws, line));
      heads.push(
        await daemon.bash(
          `sed -i 's/^${line}$/changed/' list && mkdir new${line} && seq 999 > new${line}/f && ${commit} ${line} && git rev-parse HEAD`,
        ),
      );
    }
    expect(await ws.json("/merge", { from: `${ws.name}-5` })).toEqual(
      expect.not.objectContaining({ notes: expect.anything() }),
    );
    expect(await parent.bash("git status --porcelain; git rev-parse HEAD")).toBe(heads[0]);
    expect(await ws.json("/merge", { from: `${ws.name}-25` })).toMatchObject({
      merged: true,
      notes: [{ path: "/workspace/.git" }],
    });
    const checks = `grep -n changed list; git fsck --no-dangling; git status --porcelain; git log -1 --format=%s ${heads[1].trim()}`;
    expect(await parent.bash(checks)).toBe("5:changed\n25:changed\n M list\n?? new25/\n25\n");
  });
});
