import { beforeAll, describe, expect, test } from "vitest";
import { canMount, NO_COMMIT_TIMER, useServer } from "./rig.ts";

const COPY = String.raw`\.conflict-\d+`;
const withoutRevisions = (text: string) => text.replace(new RegExp(COPY, "g"), ".conflict");
const SHOW = `find . -mindepth 1 | LC_ALL=C sort | while read -r f; do if [ -f "$f" ]; then echo "$f $(cat "$f")"; else echo "$f/"; fi; done`;

describe.runIf(canMount)("changes that cross", () => {
  const rig = useServer();
  let ws, daemon, sh, proxy;
  let cases = 0;
  beforeAll(async () => {
    ({ ws, daemon, sh, proxy } = await rig.mountForAll({ args: NO_COMMIT_TIMER }));
    // Loading the shell would otherwise use up part of the time that a daemon may be away.
    await ws.exec("true");
  });

  /**
   * In a folder of its own, runs `mine` as a command on the mount while the daemon is cut off and `theirs` runs on
   * the worker backend. Returns the command's conflicts and the folder's files, which must be the same on both sides.
   */
  async function cross({ setup, mine, theirs, after = "" }) {
    const name = `case${++cases}`;
    const cwd = `/workspace/${name}`;
    const gate = `${daemon.cache}/../gate${cases}`;
    const step = (n) => `touch ${gate}.${n}; until [ -e ${gate}.${n}.go ]; do sleep 0.01; done`;
    const reached = (n) => daemon.bash(`until [ -e ${gate}.${n} ]; do sleep 0.01; done`);
    await sh(`mkdir ${name}; cd ${name}; ${setup}`);
    const running = sh(`set -e; ${step(1)}; ${mine}; touch ${gate}.2; ${after && `sync .; ${after}`}`, { cwd });
    await reached(1);
    proxy.partition();
    expect(await ws.exec(theirs, { cwd })).toMatchObject({ exitCode: 0 });
    await daemon.bash(`touch ${gate}.1.go`);
    await reached(2);
    proxy.restore();
    const { conflicts, stdout } = await running;
    const files = (await sh(SHOW, { cwd })).stdout;
    expect((await ws.exec(SHOW, { cwd })).stdout).toBe(files);
    const short = (path) => withoutRevisions(path.replace(`${cwd}/`, ""));
    return {
      conflicts: conflicts.map(({ path, kept }) => `${short(path)} > ${short(kept)}`),
      files: withoutRevisions(files).replaceAll("./", "").trim().split("\n").filter(Boolean),
      ...(stdout && { stdout }),
    };
  }

  test("of two edits the later is kept beside the file, and shows in the result, the log and the status", async () => {
    expect(await cross({ setup: "echo base > f", mine: "echo mine > f", theirs: "echo theirs > f" })).toEqual({
      conflicts: ["f > f.conflict"],
      files: ["f theirs", "f.conflict mine"],
    });
    const { events } = await ws.json("/events?kind=conflict");
    expect(events).toMatchObject([{ data: { path: "/workspace/case1/f" } }]);
    expect((await ws.dws(["status"])).stdout).toMatch(new RegExp(`case1/f${COPY}`));
  });

  const rows = {
    "equal edits are no conflict": [
      { setup: "echo base > f", mine: "echo same > f", theirs: "echo same > f" },
      [],
      ["f same"],
    ],
    "a save by temp file and rename does not replace an edit that it never saw": [
      { setup: "echo base > f", mine: "echo mine > tmp; mv tmp f", theirs: "echo theirs > f" },
      ["f > f.conflict"],
      ["f theirs", "f.conflict mine"],
    ],
    "an edit in place survives a save by rename elsewhere": [
      { setup: "echo base > f", mine: "echo mine > f", theirs: "echo theirs > tmp; mv tmp f" },
      ["f > f.conflict"],
      ["f theirs", "f.conflict mine"],
    ],
    "an edit survives an earlier delete": [
      { setup: "echo base > f", mine: "echo mine > f", theirs: "rm f" },
      ["f > f"],
      ["f mine"],
    ],
    "an edit survives a later delete": [
      { setup: "echo base > f", mine: "rm f", theirs: "echo theirs > f" },
      ["f > f"],
      ["f theirs"],
    ],
    "a new file survives an earlier delete of its directories": [
      { setup: "mkdir -p a/b", mine: "echo mine > a/b/f", theirs: "rm -r a" },
      ["a/b/f > a/b/f"],
      ["a/", "a/b/", "a/b/f mine"],
    ],
    "a new file survives a later delete of its directories": [
      { setup: "mkdir -p a/b; echo old > a/old", mine: "rm -r a", theirs: "echo theirs > a/b/f" },
      ["a/b > a/b", "a > a"],
      ["a/", "a/b/", "a/b/f theirs"],
    ],
    "one name created twice with equal content is no conflict": [
      { setup: "true", mine: "echo same > f", theirs: "echo same > f" },
      [],
      ["f same"],
    ],
    "one name created twice with other content gets a copy": [
      { setup: "true", mine: "echo mine > f", theirs: "echo theirs > f" },
      ["f > f.conflict"],
      ["f theirs", "f.conflict mine"],
    ],
    "of two moves that would form a cycle the later is refused, and its replica goes back": [
      { setup: "mkdir a b; echo x > a/x", mine: "mv a b/", theirs: "mv b a/" },
      ["a > a"],
      ["a/", "a/b/", "a/x x"],
    ],
    "an edit follows a directory that moved": [
      { setup: "mkdir a; echo base > a/f", mine: "echo mine > a/f", theirs: "mv a b" },
      [],
      ["b/", "b/f mine"],
    ],
  };
  for (const [name, [steps, conflicts, files]] of Object.entries(rows)) {
    test(name, async () => expect(await cross(steps)).toEqual({ conflicts, files }));
  }

  test("a chmod and an edit both apply, in either order", async () => {
    const after = "stat -c %a f g";
    expect(
      await cross({
        setup: "echo base | tee f > g",
        mine: "chmod 600 f; echo mine > g",
        theirs: "echo theirs > f; chmod 755 g",
        after,
      }),
    ).toMatchObject({ conflicts: [], files: ["f theirs", "g mine"] });
    expect((await sh(`cd case${cases}; ${after}`)).stdout).toBe("600\n755\n");
  });

  test("two directories of one name merge, under a process that is working inside", async () => {
    const steps = { setup: "true", mine: "mkdir d; cd d; echo 1 > mine", theirs: "mkdir d; echo 2 > d/theirs" };
    const after = "until [ -e theirs ]; do sleep 0.01; done; echo 3 > later; basename $(/bin/pwd)";
    expect(await cross({ ...steps, after })).toEqual({
      conflicts: [],
      files: ["d/", "d/later 3", "d/mine 1", "d/theirs 2"],
      stdout: "d\n",
    });
  });

  test("a descriptor on the losing side follows the copy, and never patches the winner", async () => {
    const steps = { setup: "echo base > f", mine: "exec 3<> f; printf MI >&3", theirs: "echo theirs > f" };
    expect(await cross({ ...steps, after: "printf NE >&3" })).toEqual({
      conflicts: ["f > f.conflict"],
      files: ["f theirs", "f.conflict MINE"],
    });
  });
});
