import { expect, test } from "vitest";
import { collect, FsError, fsck, isDirectory } from "../src/index.ts";
import { allChanges, drain, find, finish, fork, listing, openStore, pastListing } from "./store-fixture.ts";

const SEEDS = Number(process.env.HISTORY_SEEDS ?? 12);
const NAMES = ["a", "b", "c", "d"];

function randomOf(seed) {
  let state = seed * 2654435761;
  const below = (n) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * n);
  };
  return { below, pick: (items) => items[below(items.length)] };
}

const within = (path, root) => path === root || path.startsWith(`${root}/`);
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

/** The model is the listings that the live tree had, taken without the history tables. */
function world(seed) {
  const { below, pick } = randomOf(seed);
  const { store, history, edit } = openStore();
  const snapshots = new Map();
  let serial = 0;
  const fresh = (prefix) => `${prefix}${++serial}`;
  const text = () => (below(4) ? fresh("text") : `${below(5)}`.repeat(600));
  const work = () => pick([1, 5, 30, undefined]);
  const expectClean = (between) => expect(drain(fsck(store), between)).toEqual([]);

  function scribble(origin, root = "/workspace") {
    const paths = Object.keys(listing(store)).filter((path) => within(path, root));
    edit(origin, (fs) => {
      for (let n = below(5); n >= 0; n--) {
        const alive = paths.filter((path) => find(fs.tx, path));
        const old = () => pick(alive.filter((path) => path !== root));
        const spot = `${pick(alive.filter((path) => isDirectory(find(fs.tx, path))))}/${pick(NAMES)}`;
        const path = old();
        paths.push(spot);
        const creations = [() => fs.mkdir(spot), () => fs.write(spot, text())];
        const changes = [
          () => fs.write(path, text()),
          () => fs.mv(path, spot),
          () => fs.swap(path, old()),
          () => fs.ln(path, spot),
          () => fs.chmod(path, below(0o777)),
          () => fs.rm(path),
          () => [fs.rm(path), fs.mkdir(path)],
          () =>
            [...new Set(alive)]
              .filter((p) => within(p, path))
              .sort()
              .reverse()
              .map(fs.rm),
        ];
        try {
          pick(path ? [...creations, ...creations, ...changes] : creations)();
        } catch (error) {
          if (!(error instanceof FsError)) throw error;
        }
      }
    });
  }
  const anyone = () => scribble(pick([{}, { exec: `e${below(3)}` }, { exec: `e${below(3)}`, label: `l${below(2)}` }]));
  const sometimes = () => below(3) || anyone();
  const aSnapshot = () => pick([...snapshots]) ?? ["now", listing(store)];
  const gc = (between) =>
    drain(collect(store, { graceMs: 0, keepCheckpoints: pick([0, 2, 100]), chunksPerRound: 2 }), between);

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
      const [[name, tree], before] = [aSnapshot(), listing(store)];
      const id = history.startRestore(name);
      expect(finish(history, id, work(), () => below(10) || expectClean()).conflicts).toEqual([]);
      expect(listing(store)).toEqual(tree);
      if (below(2) || !store.checkpoints.get("exec", id)) return;
      expect(finish(history, history.startUndo({ exec: id }), work()).conflicts).toEqual([]);
      expect(listing(store)).toEqual(before);
    },
    restorePath() {
      const [[name, tree], before] = [aSnapshot(), listing(store)];
      const path = pick(Object.keys({ ...tree, ...before }));
      const { conflicts } = finish(history, history.startRestore(name, {}, path.slice(1).split("/")), work());
      const after = listing(store);
      const inside = (files) => states(select(files, (other) => within(other, path)));
      const outside = (files) => Object.keys(select(files, (other) => !within(other, path) && !within(path, other)));
      expect(outside(after)).toEqual(outside(before));
      if (conflicts.length === 0) expect(inside(after)).toEqual(inside(tree));
      else expect(conflicts).toMatchObject([{ reason: "is no longer a directory" }]);
    },
    undoBesideOthers() {
      const [label, before] = [fresh("turn"), listing(store)];
      for (let n = 0; n < 4; n++) {
        scribble({ label, exec: fresh("x") });
        if (below(2)) scribble(pick([{}, { exec: "server" }]), "/other");
      }
      if (!store.checkpoints.get("label", label)) return;
      const others = select(listing(store), (path) => within(path, "/other"));
      const id = history.startUndo({ label });
      expect(finish(history, id, work(), () => below(20) || gc()).conflicts).toEqual([]);
      expect(listing(store)).toEqual({ ...select(before, (path) => !within(path, "/other")), ...others });
    },
    undoAmongOthers() {
      const exec = fresh("x");
      const written = () => Object.values(listing(store)).flatMap(({ data }) => (/^text/.test(data) ? [data] : []));
      for (let n = 0; n < 3; n++) scribble(pick([{ exec }, { exec }, {}]));
      if (!store.checkpoints.get("exec", exec)) return;
      const earlier = written();
      scribble({});
      const later = written().filter((data) => !earlier.includes(data));
      finish(history, history.startUndo({ exec }), work());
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
