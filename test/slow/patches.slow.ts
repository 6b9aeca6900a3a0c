/** `apply_patch` beside `git apply`, on real history: this checkout's, or that of the repository that DWS_TEST_REPO names. */
import { execFileSync, spawnSync } from "node:child_process";
import { lstatSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withTools } from "../../packages/agent/test/fixtures/tools.ts";
import { treeIn, treeOnDisk } from "../../packages/agent/test/fixtures/trees.ts";
import { root } from "../../script/build/root.mjs";

const COMMITS = 500;
const git = (...args) =>
  execFileSync("git", ["-C", process.env.DWS_TEST_REPO ?? root, ...args], { maxBuffer: 2 ** 30 });

test("each commit gives git's bytes, and a second time it is refused as git refuses it, with nothing changed", async () => {
  const folder = mkdtempSync(join(tmpdir(), "dws-history-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const gitApply = (input, ...flags) =>
    spawnSync("git", ["apply", "--whitespace=nowarn", ...flags], { cwd: folder, input }).status;
  const { ws, call, bytesOf } = await withTools();
  const commits = String(git("rev-list", "--first-parent", "-n", `${COMMITS + 1}`, "HEAD"))
    .trim()
    .split("\n")
    .reverse();
  const base = git("archive", commits[0]);
  execFileSync("tar", ["-x"], { cwd: folder, input: base });
  await ws.archive.import(base);

  const counts = { applied: 0, files: 0, refusedTwice: 0 };
  for (const [i, commit] of commits.slice(1).entries()) {
    const range = [commits[i], commit];
    const bytes = git("diff", "--binary", "-M", "-C", ...range);
    if (bytes.length === 0) continue;
    expect(gitApply(bytes), commit).toBe(0);
    await call("apply_patch", { patch: String(bytes) }).catch((error) => expect.fail(`${commit}: ${error.message}`));
    counts.applied++;
    for (const path of String(git("diff", "--name-only", "--no-renames", "-z", ...range))
      .split("\0")
      .filter(Boolean)) {
      const stat = lstatSync(join(folder, path), { throwIfNoEntry: false });
      if (stat?.isFile())
        expect((await bytesOf(path)).equals(readFileSync(join(folder, path))), `${commit} ${path}`).toBe(true);
      else if (!stat) expect(await ws.fs.exists(path), `${commit} ${path}`).toBe(false);
      counts.files++;
    }
    if (gitApply(bytes, "--check") === 0) continue;
    const { rev } = await ws.status();
    await expect(call("apply_patch", { patch: String(bytes) }), commit).rejects.toThrow(/^(NO_MATCH|EEXIST|ENOENT)/);
    expect((await ws.status()).rev).toBe(rev);
    counts.refusedTwice++;
  }
  expect(await treeIn(ws)).toEqual(treeOnDisk(folder));
  expect(counts.applied).toBeGreaterThan(0);
  console.log(counts);
});
