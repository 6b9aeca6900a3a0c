import { describe, expect, onTestFinished, test } from "vitest";
import { ENV, hasGit } from "../../packages/git/test/both-sides.ts";
import { startDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";

describe.runIf(needs(hasFuse && hasGit, "FUSE and git 2.39"))("the worker's git beside real git on a mount", () => {
  test("commits alternate between the two, and a hook sends a script to the mount", async () => {
    const server = await startServer();
    onTestFinished(() => server.stop());
    const workspace = server.workspace("git");
    const daemon = await startDaemon(workspace, { backend: "box" });
    onTestFinished(() => daemon.stop());
    const run = async (backend: string, script: string): Promise<string> => {
      const { exitCode, stdout, stderr } = await workspace.exec(`set -e; ${script}`, { backend, env: ENV });
      expect(exitCode, stderr).toBe(0);
      return stdout;
    };

    await run("worker", "git init -q -b main; for i in $(seq 30); do echo $i > f$i; done; chmod +x f1; ln -s f1 link");
    for (const [i, backend] of ["worker", "box", "worker", "box", "worker"].entries()) {
      const repack = backend === "box" ? "git gc -q" : "";
      await run(backend, `echo ${i} > f2; git add -A; git commit -qm ${backend}; ${repack}`);
      expect(await run(backend === "box" ? "worker" : "box", "git status --porcelain; git show HEAD:f2")).toBe(
        `${i}\n`,
      );
    }
    expect(await run("box", "git fsck --strict --no-dangling 2>&1")).toBe("");
    const history = "git log --stat; git reflog; git ls-files --stage";
    expect(await run("worker", history)).toBe(await run("box", history));

    await run("worker", "printf '#!/bin/sh\\ntouch hooked\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    expect(await run("auto", "git commit -q --allow-empty -m hook; ls hooked")).toBe("hooked\n");
  });
});
