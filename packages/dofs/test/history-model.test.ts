import { expect, test } from "vitest";
import { collect, fsck, isDirectory, timeToMs } from "../src/index.ts";
import { randomOf, scribbler, within } from "./random-edits.ts";
import { allChanges, drain, finish, fork, listing, openStore, pastListing } from "./store-fixture.ts";

const SEEDS = Number(process.env.HISTORY_SEEDS ?? 12);

const select = (tree, keep) => Object.fromEntries(Object.entries(tree).filter(([path]) => keep(path)));
const states = (tree) => Object.fromEntries(Object.entries(tree).map(([path, f]) => [path, `${f.mode} ${f.data}`]));
const stateOf = ({ mode, content }) => `${mode} ${content.inline}${content.chunks.join()}`;

/** What a reader of the diff would make of the earlier tree. */
function applyChanges(tree, changes) {
  const renames = changes.filter(({ type }) => type === "renamed").sort((a, b) => b.from.length - a.from.length);
  const result = {};
  for (const [path, state] of Object.entries(tree)) {
    if (changes.some((change) => change.type === "deleted" && change.path === path)) continue;
    const rename = renames.find(({ from }) => within(path, from));
    const moved = rename ? rename.path + path.slice(rename.from.length) : path;
    expect(result[moved]).toBeUndefined();
    result[moved] = state;
  }
  for (const { type, path, after } of changes) {
    if (type === "deleted") continue;
    if (type === "added") expect(result[path]).toBeUndefined();
    if (type === "modified") expect([undefined, stateOf(after)]).not.toContain(result[path]);
    result[path] = stateOf(after);
  }
  return result;
}

const timeless = (tree) => Object.fromEntries(Object.entries(tree).map(([path, f]) => [path, { ...f, mtime: 0 }]));
const lines = (changes) => changes.map(({ type, from, path }) => `${type} ${from ?? ""} ${path}`).sort();

/** The files, by id, that stand at a path which held other bytes, or a directory. */
const replacedIn = (was, now) =>
  Object.entries(now).flatMap(([path, f]) => (!isDirectory(f) && was[path] && was[path].data !== f.data ? [f.id] : []));

/** `now` must be `wanted`, but for the times of the files that replaced other bytes since `was`. */
function expectBack(was, now, wanted, sinceMs) {
  expect(timeless(now)).toEqual(timeless(wanted));
  const replaced = replacedIn(was, now);
  for (const [path, { id, mtime }] of Object.entries(now)) {
    const earlier = Object.values(was).find((f) => f.id === id)?.mtime;
    const isRenewed = earlier?.[1] % 1e6 === 1;
    if (replaced.includes(id)) expect(timeToMs(mtime), path).toBeGreaterThan(sinceMs);
    else expect([wanted[path].mtime, ...(isRenewed ? [earlier] : [])], path).toContainEqual(mtime);
  }
}

/** The model is the listings that the live tree had, taken without the history tables. */
function world(seed) {
  const { below, pick } = randomOf(seed);
  const { store, history, edit, clock } = openStore();
  const snapshots = new Map();
  let serial = 0;
  const fresh = (prefix) => `${prefix}${++serial}`;
  const text = () => (below(4) ? fresh("text") : `${below(5)}`.repeat(600));
  const work = () => pick([1, 5, 30, undefined]);
  const expectClean = (between) => expect(drain(fsck(store), between)).toEqual([]);

  const scribble = scribbler({ store, edit }, { below, pick }, text);
  const anyone = () => scribble(pick([{}, { exec: `e${below(3)}` }, { exec: `e${below(3)}`, label: `l${below(2)}` }]));
  const sometimes = () => below(3) || anyone();
  const aSnapshot = () => pick([...snapshots]) ?? ["now", listing(store)];
  const gc = (between) =>
    drain(collect(store, { graceMs: 0, keepCheckpoints: pick([0, 2, 100]), chunksPerRound: 2 }), between);

  /** Previews the job, runs it, and checks both reports against a diff of the whole tree. */
  function runJob(start, between?) {
    const [pin, was, head] = [history.snapshot(fresh("job")).name, listing(store), store.events.head()];
    const size = work();
    const preview = history.preview(start);
    expect([listing(store), store.events.head(), history.busy]).toEqual([was, head, false]);
    const result = finish(history, start(), size, between);
    expect(lines(result.changes)).toEqual(lines(allChanges(history, { from: pin })));
    // Which of a file's hard links counts as renamed can depend on where the steps end.
    if (size === undefined) expect([preview.changes, preview.conflicts]).toEqual([result.changes, result.conflicts]);
    history.deleteSnapshot(pin);
    return result;
  }

  /** Work in many runs, since others commit in between, though elsewhere. */
  function turn() {
    const [label, before] = [fresh("turn"), listing(store)];
    for (let n = 0; n < 4; n++) {
      scribble({ label, exec: fresh("x") });
      if (below(2)) scribble(pick([{}, { exec: "server" }]), "/other");
    }
    const [after, isOthers] = [listing(store), (path) => within(path, "/other")];
    const without = { ...select(before, (path) => !isOthers(path)), ...select(after, isOthers) };
    return store.checkpoints.get("label", label) && { label, after, without };
  }

  const actions = {
    edit: () => [anyone(), anyone(), anyone()],
    snapshot() {
      snapshots.set(history.snapshot(fresh("s")).name, listing(store));
      if (snapshots.size < 4) return;
      const [name] = aSnapshot();
      history.deleteSnapshot(name);
      snapshots.delete(name);
    },
    read() {
      for (const [name, tree] of snapshots) expect(pastListing(history.at(name))).toEqual(tree);
    },
    diff() {
      const now = ["now", listing(store)];
      const [[from, before], [to, after]] = [pick([aSnapshot(), aSnapshot(), now]), pick([aSnapshot(), now])];
      const disturb = () => (below(8) ? sometimes() : drain(collect(store, { graceMs: 1, archiveCommits: true })));
      const changes = allChanges(history, { from, to, limit: pick([1, 100]) }, disturb);
      expect(applyChanges(states(before), changes)).toEqual(states(after));
    },
    restore() {
      const [[name, tree], before, since] = [aSnapshot(), listing(store), clock.ms];
      const { id, conflicts } = runJob(
        () => history.startRestore(name),
        () => below(10) || expectClean(),
      );
      const restored = listing(store);
      expect(conflicts).toEqual([]);
      expectBack(before, restored, tree, since);
      if (below(2) || !store.checkpoints.get("exec", id)) return;
      const again = clock.ms;
      expect(finish(history, history.startUndo({ exec: id }), work()).conflicts).toEqual([]);
      expectBack(restored, listing(store), before, again);
    },
    restorePath() {
      const [[name, tree], before, since] = [aSnapshot(), listing(store), clock.ms];
      const path = pick(Object.keys({ ...tree, ...before }));
      const { conflicts } = runJob(() => history.startRestore(name, {}, path.slice(1).split("/")));
      const after = listing(store);
      const replaced = Object.values(after).filter(({ id }) => replacedIn(before, after).includes(id));
      for (const { mtime } of replaced) expect(timeToMs(mtime)).toBeGreaterThan(since);
      const inside = (files) => states(select(files, (other) => within(other, path)));
      const outside = (files) => Object.keys(select(files, (other) => !within(other, path) && !within(path, other)));
      expect(outside(after)).toEqual(outside(before));
      if (conflicts.length === 0) expect(inside(after)).toEqual(inside(tree));
      else expect(conflicts).toMatchObject([{ reason: "is no longer a directory" }]);
    },
    undoBesideOthers() {
      const { label, after, without } = turn() ?? {};
      if (!label) return;
      const since = clock.ms;
      expect(
        runJob(
          () => history.startUndo({ label }),
          () => below(20) || gc(),
        ).conflicts,
      ).toEqual([]);
      expectBack(after, listing(store), without, since);
      if (store.checkpoints.get("label", label))
        expect(runJob(() => history.startUndo({ label }))).toMatchObject({ changes: [], conflicts: [] });
    },
    ownDiff() {
      const { label, after, without } = turn() ?? {};
      if (!label) return;
      const options = { own: { label }, limit: pick([1, 100]) };
      const changes = allChanges(history, options, () => below(8) || drain(collect(store, { graceMs: 1 })));
      expect(applyChanges(states(without), changes)).toEqual(states(after));
    },
    undoPaths() {
      const { label, after, without } = turn() ?? {};
      const own = label ? allChanges(history, { own: { label } }) : [];
      if (own.length === 0) return;
      const all = below(4) === 0;
      const paths = (all ? own : [pick(own), pick(own)]).map(({ path, from }) => pick([path, from ?? path]));
      const { conflicts, remaining } = runJob(() => history.startUndo({ label }, {}, { paths }));
      const now = states(listing(store));
      if (!remaining && conflicts.length === 0) expect(now).toEqual(states(without));
      if (all) expect([conflicts, now]).toEqual([[], states(without)]);
      // With no rename and no hard link, a path is all that ties one change to another.
      const isPlain = Object.values({ ...after, ...without }).every((f) => isDirectory(f) || f.nlink === 1);
      if (isPlain && conflicts.length === 0 && own.every(({ type }) => type !== "renamed")) {
        const isChosen = (path) => paths.some((root) => within(path, root));
        const isApart = (path) => !isChosen(path) && !paths.some((chosen) => within(chosen, path));
        expect(select(now, isChosen)).toEqual(select(states(without), isChosen));
        expect(select(now, isApart)).toEqual(select(states(after), isApart));
      }
      const rest = runJob(() => history.startUndo({ label }));
      if (conflicts.length === 0) expect([rest.conflicts, states(listing(store))]).toEqual([[], states(without)]);
    },
    undoAmongOthers() {
      const exec = fresh("x");
      const written = () => Object.values(listing(store)).flatMap(({ data }) => (/^text/.test(data) ? [data] : []));
      for (let n = 0; n < 3; n++) scribble(pick([{ exec }, { exec }, {}]));
      if (!store.checkpoints.get("exec", exec)) return;
      const earlier = written();
      scribble({});
      const later = written().filter((data) => !earlier.includes(data));
      const own = allChanges(history, { own: { exec }, expand: true, limit: pick([1, 100]) });
      expect(own.filter(({ path }) => !path.startsWith("/workspace/"))).toEqual([]);
      const paths = own.length > 0 && below(2) ? [pick(own).path] : undefined;
      runJob(() => history.startUndo({ exec }, {}, { paths }));
      expect(written()).toEqual(expect.arrayContaining(later));
    },
    restoreAmongOthers: () => finish(history, history.startRestore(aSnapshot()[0]), 30, () => below(4) || anyone()),
    fork() {
      const [name, tree] = aSnapshot();
      const child = fork(store, name, pick([7, 1000]), () => (below(10) ? sometimes() : gc()));
      expect(listing(child.store)).toEqual(tree);
      expect(drain(fsck(child.store))).toEqual([]);
    },
    gc: () => gc(() => below(4) || anyone()),
    fsck: () => expectClean(sometimes),
  };

  edit({}, (fs) => fs.mkdir("/other"));
  for (let round = 0; round < 30; round++) {
    anyone();
    const name = pick(Object.keys(actions));
    actions[name]();
    expectClean();
    if (name !== "restoreAmongOthers") continue;
    // What others moved while it was parked keeps the name they gave it, but nothing stays under its own parked name.
    for (const [path, { id }] of Object.entries(listing(store)))
      expect(path).not.toMatch(new RegExp(`\\.restore-.*-${id}$`));
  }
  actions.read();
  expect(Object.keys(listing(store)).filter((path) => path.includes("/.undo-"))).toEqual([]);
}

test.each(Array.from({ length: SEEDS }, (_, i) => i + 1))("history agrees with the model for seed %i", world);
