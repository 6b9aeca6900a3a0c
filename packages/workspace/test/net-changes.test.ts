/** A command's `changes`, judged by listings of the tree from before and after it. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { ReplicaHub } from "../../exec/src/replicas/hub.ts";
import { Shell } from "../../exec/src/shell/shell.ts";
import { Fs } from "../../vfs/src/fs.ts";
import { localCore } from "./local-workspace.ts";

const path = fc.array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 2 }).map((names) => names.join("/"));
const step = fc.tuple(
  fc.constantFrom("write", "write", "mkdir", "mkdir", "link", "rename", "rename", "rm"),
  path,
  path,
);

let writes = 0;
async function apply(fs, steps) {
  for (const [call, first, second] of steps) {
    const calls = {
      write: () => fs.writeFile(first, `${++writes}`),
      mkdir: () => fs.mkdir(first),
      link: () => fs.link(first, second),
      rename: () => fs.rename(first, second),
      rm: () => fs.rm(first, { recursive: true }),
    };
    await calls[call]().catch((error) =>
      expect(error.code).toMatch(/^E(NOENT|EXIST|ISDIR|NOTDIR|NOTEMPTY|INVAL|PERM)$/),
    );
  }
}

async function listing(fs, dir = "/workspace", found = new Map()) {
  for (const name of await fs.readdir(dir)) {
    const at = `${dir}/${name}`;
    const text = await fs.readFile(at, "utf8").catch(({ code }) => code);
    found.set(at, text);
    if (text === "EISDIR") await listing(fs, at, found);
  }
  return found;
}

async function changesOf(setup, steps) {
  const core = localCore();
  const fs = new Fs(core);
  const backend = {
    id: "test",
    connect: async () => {},
    run: ({ origin }) => apply(new Fs(core, origin), steps).then(() => ({ exitCode: 0 })),
  };
  await apply(fs, setup);
  const before = await listing(fs);
  const { changes } = await (await new Shell(core, new ReplicaHub(core), [backend]).exec("steps")).result();
  return { before, after: await listing(fs), changes };
}

const isWithin = (path, top) => `${path}/`.startsWith(`${top}/`);

test("without moves, the changes are exactly the paths that differ; with them, they account for each", async () => {
  const START = [
    ["mkdir", "a"],
    ["write", "a/a"],
    ["mkdir", "b"],
    ["link", "a/a", "b/b"],
    ["write", "c"],
  ];
  const judge = async (setup, steps) => {
    const { before, after, changes } = await changesOf([...START, ...setup], steps);
    const moves = changes.filter(({ from }) => from);
    const listed = new Map(changes.map(({ path, type }) => [path, type]));
    for (const { path, from } of moves) expect([before.has(from), after.has(path)]).toEqual([true, true]);
    for (const path of new Set([...before.keys(), ...after.keys(), ...listed.keys()])) {
      const [was, is] = [before.get(path), after.get(path)];
      const type = was === is ? undefined : was === undefined ? "added" : is === undefined ? "deleted" : "modified";
      const moved = moves.filter((move) => isWithin(path, move.path) || isWithin(path, move.from));
      if (moved.length === 0) expect(listed.get(path), path).toBe(type);
      // What lies in a moved directory and is not listed has come along unchanged.
      const [move] = moves.filter((one) => isWithin(path, one.path)).sort((a, b) => b.path.length - a.path.length);
      if (move && is !== undefined && type && !listed.has(path)) {
        expect(before.get(move.from + path.slice(move.path.length)), path).toBe(is);
      }
    }
  };
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 4 }), fc.array(step, { size: "+1", maxLength: 12 }), judge),
    {
      numRuns: 150,
      seed: 1,
      examples: [
        // An edit shows under a hard link, also once the name that it went through is gone.
        [[], [["write", "b/b"]]],
        [
          [],
          [
            ["write", "a/a"],
            ["rm", "a/a"],
          ],
        ],
        // A file moves out of a directory whose place another one takes.
        [
          [],
          [
            ["write", "a/b"],
            ["rename", "b/b", "c"],
            ["rename", "a", "b"],
          ],
        ],
      ],
    },
  );
});
