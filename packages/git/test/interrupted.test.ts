import { randomBytes } from "node:crypto";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { TestShell } from "../../bash/test/shell.ts";
import { collect } from "../../dofs/src/upkeep/collect.ts";
import { FileError } from "../../process/src/files/file-error.ts";
import { RemoteFiles } from "../../process/src/files/remote-files.ts";
import { localCore } from "../../workspace/test/local-workspace.ts";
import { ENV, hasGit, realGitIn } from "./both-sides.ts";

/** Between `main` and `next`, files change, come and go, and swap places with directories. */
const BRANCHES = `
git init -q -b main source; cd source; mkdir dir; echo > dir/in; echo > file; echo > goes; echo > mine; seq 30 > a; seq 30 > z
git add .; git commit -qm one; git checkout -qb next; rm -r dir file goes; mkdir file; echo in > file/in; echo > dir; echo new > comes
sed -i 1d a z; head -c 1100000 /dev/zero > large; git add .; git commit -qm two; git checkout -qb side main; sed -i '$d' a z; git commit -qam three; git checkout -q main`;
const WORK = "echo edit >> mine; echo untracked > notes";
const STATE = "git rev-parse HEAD; git status --porcelain -uall; git ls-files -s; cat mine; ls -A .git";
const SOUND = "git fsck --strict --no-dangling 2>&1; find .git -name '*.lock'";

const shell = new TestShell();
beforeAll(async () => void (await sh(BRANCHES, "/workspace")));

async function sh(script: string, cwd: string, on = shell): Promise<string> {
  const { exitCode, stdout, stderr } = await on.run(`set -e; ${script}`, { cwd, env: ENV, timeoutMs: 60_000 });
  expect(exitCode, `${script}\n${stderr}`).toBe(0);
  return stdout;
}

async function copyOfSource(setUp: string): Promise<string> {
  const cwd = `/workspace/${crypto.randomUUID()}`;
  await sh(`cp -r source ${cwd}; cd ${cwd}; ${setUp}`, "/workspace");
  return cwd;
}

/** After a timeout, the workspace takes no more changes from a command. Says whether this one got to its end. */
async function endsWithin(changes: number, command: string, cwd: string): Promise<boolean> {
  const send = RemoteFiles.prototype.change;
  let left = changes;
  const spy = vi.spyOn(RemoteFiles.prototype, "change").mockImplementation(async function (...given) {
    if (left-- <= 0) throw new FileError("EIO", given[0]);
    return send.apply(this, given);
  });
  await shell.run(command, { cwd, env: ENV }).finally(() => spy.mockRestore());
  return left >= 0;
}

describe("wherever a timeout stops it", () => {
  test.for([
    [WORK, "git checkout next"],
    [WORK, "git merge next"],
    [`git checkout -q side; ${WORK}`, "git merge next"],
    [`git checkout -q side; ${WORK}`, "git cherry-pick next"],
    [`echo x >> a; head -c 1100000 /dev/zero > b; echo > c; git stash -u; ${WORK}`, "git stash apply"],
    [WORK, "git add -A && git commit -m all"],
    ["rm -r .git *", "git clone -b next ../source ."],
  ])("%s; %s can be run again, and loses no work", async ([setUp = "", command = ""]) => {
    const expected = await sh(`${command} > /dev/null; ${STATE}`, await copyOfSource(setUp));
    let changes = 1;
    for (let cwd = await copyOfSource(setUp); !(await endsWithin(changes, command, cwd)); changes++) {
      expect(await sh(`${command} > /dev/null; ${STATE}`, cwd), `after ${changes}`).toBe(expected);
      cwd = await copyOfSource(setUp);
    }
    expect(changes).toBeGreaterThan(2);
  });

  test("reset --hard undoes a checkout, with the files that it had added", async () => {
    let changes = 1;
    for (let cwd = await copyOfSource(WORK); !(await endsWithin(changes, "git checkout next", cwd)); changes++) {
      const script = "git checkout -q main; git reset -q --hard; git status -s; ls .git | grep UNFINISHED || true";
      expect(await sh(script, cwd), `after ${changes}`).toBe("?? notes\n");
      cwd = await copyOfSource(WORK);
    }
    expect(changes).toBeGreaterThan(3);
  });
});

test("a file that is edited after a checkout was cut short counts as work", async () => {
  const cwd = await copyOfSource(":");
  await endsWithin(5, "git checkout next", cwd);
  const script = "echo x >> a; echo x >> comes; ! git checkout next 2>&1; git reset -q --hard; cat comes";
  expect(await sh(script, cwd)).toMatch(/checkout:\n\ta\nPlease.*checkout:\n\tcomes\nPlease.*\nnew\nx\n$/s);
});

test("a clone that was cut short is not replaced once somebody has worked in it", async () => {
  const cwd = await copyOfSource("rm -r .git *");
  const clone = "git clone ../source .";
  await endsWithin(1, clone, cwd);
  expect(await sh(`echo work > a; ! ${clone} 2>&1; cat a`, cwd)).toMatch(/would be overwritten.*\nwork\n$/s);
  expect(await sh(`git add a; ! ${clone} 2>&1`, cwd)).toContain("already exists");
});

describe.runIf(needs(hasGit, "git 2.39"))("in a workspace that fills up", () => {
  const PIECE = 100_000;

  test.for([
    ["git checkout -q next; git reset -q main", "git add -A"],
    ["git checkout -q next; sed -i 1d f*", "git commit -qam all"],
    ["git checkout -q next; sed -i 1d f*", "git stash -q"],
    [":", "git checkout -q next"],
    ["git commit -q --allow-empty -m x", "git merge -q next"],
    [":", "git clone -q -b next . ../copy"],
  ])("%s; %s says so, harms nothing, and works once there is room", async ([setUp, command = ""]) => {
    const core = localCore({ maxBytes: 3_000_000 });
    const small = new TestShell(core);
    const cwd = "/workspace/repo";
    const run = (script: string) => sh(script, cwd, small);
    await small.fs.mkdir(cwd);
    await run("git init -q -b main; echo > mine; git add .; git commit -qm one; git checkout -qb next");
    // The files are stored with LF and checked out with CRLF, so that the workspace does not have their bytes yet.
    for (const i of [1, 2, 3]) await small.fs.writeFile(`${cwd}/f${i}`, `\n${randomBytes(PIECE).toString("base64")}\n`);
    await run("echo 'f* eol=crlf' > .gitattributes; git add .; git commit -qm two; git checkout -q main");
    await run(`${setUp}; ${WORK}${command.includes("add") ? "; sed -i 1d f*" : ""}`);
    await small.fs.writeFile("ballast", randomBytes(core.store.freeBytes - 1.7 * PIECE));
    const failed = await small.run(command, { cwd, env: ENV });
    expect([failed.exitCode, failed.stderr]).toEqual([128, expect.stringMatching(/No space left on device/)]);
    expect(await run("cat mine notes; ls ..")).toBe("\nedit\nuntracked\nballast\nrepo\n");
    expect(realGitIn(await small.treeOf(cwd), SOUND)).toBe("");
    await run("rm ../ballast");
    Array.from(collect(core.store, { graceMs: 0, keepCheckpoints: 0 }));
    await run(command);
  });
});
