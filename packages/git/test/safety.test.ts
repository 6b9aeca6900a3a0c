import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";
import { RemoteFiles } from "../../process/src/files/remote-files.ts";
import { copyToDisk, ENV, hasGit, realBash, realGitIn } from "./both-sides.ts";

const STARTED =
  "git init -q -b main; mkdir d; seq 50 > d/a; echo b > b; git add .; git commit -qm one; git branch old;";
const HOOK = (name: string): string => `echo 'exit 1' > .git/hooks/${name}; chmod +x .git/hooks/${name}`;
/** Lists every file with its content, in `.git` too. */
const SNAPSHOT = "find . -type f | sort | xargs sha1sum";

const shell = new TestShell();

describe("what cannot be done as git does it is refused, and nothing changes", () => {
  test.for([
    ["", "git rebase old", "rebase"],
    ["", "git commit --gpg-sign -m x", "--gpg-sign"],
    ["", "git log --first", "--first"],
    ["echo x >> b", "git commit -a", "an editor"],
    ["", "git clone git@example.com:a/app.git", "SSH"],
    ["", "GIT_DIR=d git status", "GIT_DIR"],
    [`echo x >> b; ${HOOK("pre-commit")}`, "git commit -am x", "pre-commit"],
    ["git config commit.gpgsign true", "git commit --allow-empty -m x", "commit.gpgsign"],
    ["git config core.sparseCheckout true", "git checkout old", "core.sparsecheckout"],
    ["git config extensions.objectFormat sha256", "git status", "extensions.objectformat"],
    ["echo 'z filter=lfs' > .gitattributes; echo z > z", "git add .", "filter"],
    ["git init -q inner", "git add .", "a repository within another"],
    ["mkdir .git/rebase-merge", "git commit --allow-empty -m x", "rebase-merge"],
    ["echo 1 > b; git commit -qam 1; echo 2 > b; git commit -qam 2", "git revert HEAD~", "a conflict"],
    ["git mv b c; git commit -qm c; git checkout -q old; git mv b e; git commit -qm e", "git merge main", "renamed"],
    [
      "git mv d e; git commit -qm e; git checkout -q old; echo n > d/n; git add .; git commit -qm n",
      "git merge main",
      "directory",
    ],
  ])("%s; %s", async ([setUp, command, named]) => {
    const cwd = `/workspace/${crypto.randomUUID()}`;
    await shell.fs.mkdir(cwd);
    const before = await shell.run(`${STARTED} ${setUp}\n${SNAPSHOT}`, { cwd, env: ENV });
    const outcome = await shell.run(command, { cwd, env: ENV });
    expect([wasRefused(outcome), outcome.stderr]).toEqual([true, expect.stringContaining(named)]);
    expect((await shell.run(SNAPSHOT, { cwd })).stdout).toBe(before.stdout);
  });
});

test.for([
  ["index", "git add b"],
  ["index", "git checkout b"],
  ["refs/heads/main", "git commit -am x"],
  ["HEAD", "git checkout -f old"],
  ["config", "git config a.b c"],
])("another git's lock on %s stops %s before it changes a file or a ref", async ([name, command]) => {
  const state = `${SNAPSHOT} | grep -v .git/objects`;
  const script = `${STARTED} echo x >> b; touch .git/${name}.lock; before=$(${state}); ${command}; echo $?; [ "$before" = "$(${state})" ]`;
  const outcome = await shell.play({ command: script, env: ENV });
  expect(outcome).toMatchObject({
    stdout: "128\n",
    exitCode: 0,
    stderr: expect.stringContaining(`${name}.lock': File exists`),
  });
});

test("of two commits at once, none is lost in silence", async () => {
  const commit = (name: string): string =>
    `(git commit -q --allow-empty -m ${name} 2>/dev/null && echo ${name} > ../${name}.done)`;
  const script = `mkdir r; cd r; ${STARTED} ${commit("x")} & ${commit("y")}; wait; git log --format=%s old.. | sort; echo; cat ../*.done`;
  const [committed, reported] = (await shell.play({ command: script, env: ENV })).stdout.split("\n\n");
  expect(`${committed}\n`).toBe(reported);
});

test("a change of the same size, in the tick in which the file was staged, is seen", async () => {
  const script = `${STARTED} echo 1 > b; touch -d 2100-01-01 b; git add b; echo 2 > b; touch -d 2100-01-01 b; git add d; git status -s`;
  expect((await shell.play({ command: script, env: ENV })).stdout).toBe("MM b\n");
});

describe.runIf(needs(hasGit, "git 2.39"))("with real git", () => {
  test("packs with deltas, packed refs and an index of version 4 with its extensions are read", async () => {
    const source = copyToDisk({});
    onTestFinished(() => rmSync(source, { recursive: true }));
    realBash(
      `${STARTED} for i in 1 2 3; do echo $i >> d/a; git commit -qam $i; git tag -m $i v$i; done; git gc -q
      echo 4 >> d/a; git commit -qam 4; git -c repack.useDeltaBaseOffset=false repack -adfq; echo 5 >> d/a; git commit -qam 5
      touch new; git add -N new; git update-index --index-version 4 --untracked-cache --assume-unchanged b; echo x >> b`,
      source,
    );
    const names = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((name) =>
      statSync(join(source, name)).isFile(),
    );
    const files = Object.fromEntries(names.map((name) => [name, readFileSync(join(source, name))]));
    const command =
      "git status -s; git log -p --decorate; git tag -d v2; git branch -D old; git commit -am 6; git tag -n; git ls-files -s";
    const [ours, real] = [await shell.play({ command, files, env: ENV }), playOnDisk({ command, files, env: ENV })];
    expect(ours.stdout).toBe(real.stdout);
    expect(ours.tree[".git/packed-refs"]).toBe(real.tree[".git/packed-refs"]);
  });

  test("the repository is sound and has no lock after each commit of the workspace, where a kill would leave it", async () => {
    const own = new TestShell();
    await own.run(`${STARTED} for i in $(seq 30); do echo $i > d/$i; done`, { env: ENV });
    const states: Record<string, string>[] = [];
    const send = RemoteFiles.prototype.change;
    const spy = vi.spyOn(RemoteFiles.prototype, "change").mockImplementation(async function (...given) {
      const result = await send.apply(this, given);
      states.push(await own.treeOf("/workspace"));
      return result;
    });
    const { exitCode } = await own.run("git add -A && git commit -m two && git checkout old && git merge main", {
      env: ENV,
    });
    spy.mockRestore();
    expect([exitCode, states.length > 5]).toEqual([0, true]);
    for (const state of states) {
      expect(realGitIn(state, "git fsck --strict --no-dangling 2>&1; find .git -name '*.lock'")).toBe("");
    }
  });
});
