/** Work whose commits lie between other writers'. */
import { expect, test } from "vitest";
import { collect, fsck, timeToMs } from "../src/index.ts";
import { allChanges, drain, find, finish, listing, openStore } from "./store-fixture.ts";

const lines = (changes) => changes.map(({ type, path, from }) => `${type} ${from ? `${from} ` : ""}${path}`).sort();
const texts = (store) =>
  Object.fromEntries(Object.entries(listing(store)).flatMap(([path, { data }]) => (data ? [[path, data]] : [])));
const WORK = { exec: "work" };

/** Each edit is a line such as "mv /a /b". Those of the work are runs of their own, since a log grows between them. */
function play(base: string[], edits: string[]) {
  const world = openStore();
  const run = (origin, line) =>
    world.edit(origin, (fs) => {
      const [op, ...words] = line.split(" ");
      fs[op](...words);
    });
  for (const line of base) run({}, line);
  for (const line of edits) {
    run(line.startsWith("other: ") ? {} : WORK, line.replace("other: ", ""));
    world.edit({}, (fs) => fs.chmod("/workspace", 0o700 + (world.store.rev % 64)));
  }
  const undo = (paths?) => finish(world.history, world.history.startUndo(WORK, {}, { paths }));
  return { ...world, run, undo, own: () => lines(allChanges(world.history, { own: WORK, limit: 1 })) };
}

test.each([
  ["a temporary file", [], ["write /t 1", "mv /t /f"], ["added /f"]],
  ["a staged directory", [], ["mkdir /t", "write /t/f 1", "mv /t /d"], ["added /d", "added /d/f"]],
  ["two saves by rename", ["write /f 0"], ["write /t 1", "mv /t /f", "write /t 2", "mv /t /f"], ["modified /f"]],
  ["two renames", ["write /a 0"], ["mv /a /b", "mv /b /c"], ["renamed /a /c"]],
  ["an edit that it took back", ["write /a 0"], ["write /a 1", "write /a 0"], []],
  ["a rename of a file that another edits", ["write /a 0"], ["mv /a /b", "other: write /b 1", "mv /b /a"], []],
  ["an edit of another's new file", [], ["write /a 1", "other: write /b 1", "write /b 2"], ["added /a", "modified /b"]],
  [
    "an edit that another deletes",
    ["write /a 0"],
    ["write /a 1", "other: rm /a", "mkdir /d"],
    ["added /d", "modified /a"],
  ],
])("the diff of a work's own changes is net across its runs: %s", (_, base, edits, changes) => {
  expect(play(base, edits).own()).toEqual(changes);
});

test("two installs that take turns in the same directories are told apart, and each is undone exactly", () => {
  const { store, history, edit } = openStore();
  edit({}, (fs) => [fs.mkdir("/store"), fs.mkdir("/modules")]);
  const added = { a: [], b: [] };
  const stages = [
    (fs, name) => fs.write(`/store/${name}.tmp`, name),
    (fs, name) => [fs.mv(`/store/${name}.tmp`, `/store/${name}`), fs.chmod(`/store/${name}`, 0o444)],
    (fs, name) => [fs.mkdir(`/modules/${name}`), fs.ln(`/store/${name}`, `/modules/${name}/index`)],
    (fs, name) => fs.chmod(`/modules/${name}`, 0o555),
  ];
  for (let n = 0; n < 20; n++) {
    for (const stage of stages) for (const exec of "ab") edit({ exec }, (fs) => stage(fs, exec + n));
    // The second also links to the first one's files.
    edit({ exec: "b" }, (fs) => fs.ln(`/store/a${n}`, `/modules/shared${n}`));
    added.b.push(`/modules/shared${n}`);
    for (const exec of "ab")
      added[exec].push(`/store/${exec}${n}`, `/modules/${exec}${n}`, `/modules/${exec}${n}/index`);
  }
  for (const exec of "ab") {
    const was = Object.keys(listing(store));
    expect(lines(allChanges(history, { own: { exec }, limit: 7 }))).toEqual(
      added[exec].map((path) => `added ${path}`).sort(),
    );
    const result = finish(history, history.startUndo({ exec }), 200);
    expect(result).toMatchObject({ conflicts: [], changeCount: added[exec].length });
    expect(Object.keys(listing(store))).toEqual(was.filter((path) => !added[exec].includes(path)));
  }
  expect(drain(fsck(store))).toEqual([]);
});

test.each([
  [
    "a file that went through a temporary name",
    ["write /t 1", "mv /t /a", "write /c 1"],
    "/a",
    { "/a": "a", "/b": "b", "/c": "1" },
  ],
  ["a rename, by its old name", ["mv /a /x", "mv /x /y", "rm /b"], "/a", { "/a": "a" }],
  ["a rename, by its new name", ["mv /a /x", "mv /x /y", "rm /b"], "/y", { "/a": "a" }],
  ["a rename over a file", ["mv /a /b", "write /c 1"], "/a", { "/a": "a", "/b": "b", "/c": "1" }],
  ["one of two links", ["write /c 1", "ln /c /d"], "/c", { "/a": "a", "/b": "b", "/d": "1" }],
  [
    "one file of a new directory",
    ["mkdir /d", "write /d/1 1", "write /d/2 2", "rm /a"],
    "/d/1",
    { "/b": "b", "/d/2": "2" },
  ],
])("an undo of one path takes back %s, and a later undo the rest", (_, edits, path, left) => {
  const { store, undo } = play(["write /a a", "write /b b"], edits);
  expect([undo([path]).conflicts, texts(store)]).toEqual([[], left]);
  expect([undo().conflicts, Object.keys(listing(store))]).toEqual([[], ["/a", "/b", "/workspace"]]);
  expect(texts(store)).toEqual({ "/a": "a", "/b": "b" });
  expect(undo()).toMatchObject({ changes: [], conflicts: [] });
});

test("an undo of one path brings back its deleted parents, and leaves its renamed ones", () => {
  const base = ["mkdir /d", "write /d/1 1", "write /d/2 2", "mkdir /e", "write /e/f old"];
  const { store, undo } = play(base, ["rm /d/1", "rm /d/2", "rm /d", "mv /e /g", "write /g/f new"]);
  expect(lines(undo(["/d/1", "/e/f"]).changes)).toEqual(["added /d", "added /d/1", "modified /g/f"]);
  expect(texts(store)).toEqual({ "/d/1": "1", "/g/f": "old" });
});

test.each([
  ["in place", ["write /f 1", "other: write /f theirs", "write /f 2"]],
  ["by rename", ["write /t 1", "mv /t /f", "other: write /t theirs", "other: mv /t /f", "write /t 2", "mv /t /f"]],
  ["between two saves by rename", ["write /t 1", "mv /t /f", "other: write /f theirs", "write /t 2", "mv /t /f"]],
  ["into the work's new file", ["rm /f", "write /f 1", "other: write /f theirs", "write /f 2"]],
])("a file that another wrote %s while the work went on is a conflict, and is left untouched", (_, edits) => {
  const { store, undo } = play(["write /f 0"], edits);
  for (const paths of [undefined, ["/f"], undefined]) {
    expect(undo(paths)).toMatchObject({ changes: [], conflicts: [{ path: "/f" }] });
    expect(texts(store)).toEqual({ "/f": "2" });
  }
});

test("what another wrote into the work's file comes back, if the work then deleted it", () => {
  const { store, undo } = play([], ["write /t 1", "mv /t /f", "other: write /f theirs", "rm /f"]);
  expect([undo().conflicts, texts(store)]).toEqual([[], { "/f": "theirs" }]);
});

test("an undo of a backup's name alone says which other path is in the way", () => {
  const { undo } = play(["write /a 0"], ["mv /a /a.1", "write /a 1"]);
  const conflicts = [{ path: "/a.1", reason: expect.stringContaining("undo /a too") }];
  expect(undo(["/a.1"])).toMatchObject({ changes: [], conflicts, remaining: true });
});

test.each([
  ["moved", "mv /f /g", [{ path: "/f", kept: "/g" }]],
  ["linked to", "ln /f /g", []],
])("a file that was written over several runs stays whole for another who has %s it", (_, theirs, conflicts) => {
  const { store, undo } = play([], ["write /f half", "write /f whole", `other: ${theirs}`]);
  expect([undo().conflicts, texts(store)]).toMatchObject([conflicts, { "/g": "whole" }]);
  expect(find(store, "/f")).toBeUndefined();
});

test("another's file comes back, though the work made and deleted the directory that held it", () => {
  const { store, undo } = play([], ["mkdir /d", "other: write /d/f theirs", "rm /d/f", "rm /d"]);
  expect([undo().conflicts, texts(store)]).toEqual([[], { "/d/f": "theirs" }]);
});

test("a conflict names a file where it ends up, though its directory was moved back", () => {
  const { run, undo } = play(["mkdir /d"], ["mv /d /e", "write /e/f 1"]);
  run({}, "write /e/f theirs");
  expect(undo().conflicts).toMatchObject([{ path: "/d/f", kept: "/d/f" }]);
});

const FOLDERS = ["mkdir /d", "write /d/f d", "mkdir /e", "write /e/f e"];
test.each([
  ["an edit", ["write /a 1"], ["/a"]],
  ["a save by rename", ["write /t 1", "mv /t /a"], ["/a"]],
  ["a delete, and a new file in a later run", ["rm /a", "write /a 1"], ["/a"]],
  ["a rename over another", ["mv /a /b"], ["/b"]],
  ["a swap", ["mv /a /t", "mv /b /a", "mv /t /b"], ["/a", "/b"]],
  ["a directory put in another's place", ["mv /d /old", "mv /e /d"], ["/d/f"]],
  ["a delete", ["write /a 1", "rm /a"], []],
  ["an edit and a rename", ["write /a 1", "mv /a /c"], []],
  ["a save of the same bytes", ["write /t a", "mv /t /a"], []],
])("after %s, only the files whose path held other bytes get the present time", (_, edits, renewed) => {
  const starts = [
    (history) => history.startUndo(WORK),
    (history) => history.startUndo(WORK, {}, { paths: ["/"] }),
    (history) => history.startRestore({ before: WORK }),
  ];
  for (const start of starts) {
    const { store, history, clock } = play(["write /a a", "write /b b", ...FOLDERS], edits);
    const [before, since] = [history.at({ before: WORK }), clock.ms];
    const old = Object.fromEntries(["/a", "/b", "/d/f", "/e/f"].map((path) => [path, find(before, path).mtime]));
    finish(history, start(history), 1);
    for (const [path, mtime] of Object.entries(old)) {
      if (renewed.includes(path)) expect(timeToMs(find(store, path).mtime), path).toBeGreaterThan(since);
      else expect(find(store, path).mtime, path).toEqual(mtime);
    }
  }
});

test.each([[[]], [["a"]]])("restoring %j a second time keeps the time that the first gave", (path) => {
  const { store, history } = play(["write /a a"], ["write /a 1"]);
  const restore = () => finish(history, history.startRestore({ before: WORK }, {}, path));
  restore();
  const { mtime } = find(store, "/a");
  expect([restore().changes, find(store, "/a").mtime]).toEqual([[], mtime]);
});

test("a job reports its changes with no checkpoints kept, and without those that others made between its steps", () => {
  const { history, edit } = openStore({ retention: { keepCheckpoints: 0 } });
  history.snapshot("empty");
  edit({}, (fs) => ["/a", "/b", "/c"].map((path) => fs.write(path, "1")));
  let n = 0;
  const result = finish(history, history.startRestore("empty"), 1, () => edit({}, (fs) => fs.write(`/n${n++}`, "1")));
  expect(lines(result.changes)).toEqual(["deleted /a", "deleted /b", "deleted /c"]);
});

test("a job that the first release began is finished, and reports all of its changes", () => {
  const { store, history, edit } = play(["write /a a", "write /b b"], ["write /a 1", "rm /b", "write /c 1"]);
  const id = history.startUndo(WORK);
  const [last] = store.checkpoints.runsOf(store.checkpoints.get("exec", "work"), store.rev).slice(-1);
  const { number, state } = store.jobs.first();
  // It has taken back the last run, and has yet to go through the rest of that run's phases.
  edit(state.origin, (fs) => fs.rm("/c"));
  const task = { type: "undo", kind: "exec", name: "work", first: state.task.first, end: last.before, partial: false };
  store.jobs.update(number, { ...state, runs: undefined, task, range: { ...last, phase: 1 } });
  expect(lines(finish(history, id).changes)).toEqual(["added /b", "deleted /c", "modified /a"]);
});

test("once a label's commands have expired, collection keeps only the label's two ends", () => {
  const { store, history, edit, sql } = openStore({ retention: { keepCheckpoints: 2 } });
  edit({}, (fs) => fs.write("/f", "base"));
  for (let n = 0; n < 30; n++) edit({ label: "turn", exec: `call-${n}` }, (fs) => fs.write("/f", `${n}`));
  for (const exec of "xy") edit({ exec }, (fs) => fs.mkdir(`/${exec}`));
  drain(collect(store));
  expect(sql.query("SELECT 1 FROM dws_spans")).toHaveLength(3);
  expect(sql.query("SELECT 1 FROM dws_past_inodes WHERE id = ?", find(store, "/f").id)).toHaveLength(1);
  finish(history, history.startUndo({ label: "turn" }));
  expect(texts(store)).toEqual({ "/f": "base" });
});
