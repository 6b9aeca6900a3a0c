/**
 * Plays a seeded life of a family: edits, forks, whole and partial merges either way, undos, restores, collections, and
 * restarts in the middle of a call between two objects.
 */
import { deepStrictEqual, ok } from "node:assert/strict";
import { randomOf } from "../../../dofs/test/random-edits.ts";
import { noise } from "../../../dofs/test/sample-bytes.ts";
import { family } from "../local-family.ts";
import { MAKING, worker } from "./random-work.ts";
import { EVERYTHING, entriesOf, saveByRename, short, treeOf } from "./world.ts";

const PATHS = ["a", "b", "c", "d/a", "d/b", "d/e/a"];

/** Restarts an object at one of the next calls between objects, before or after it has its effect. */
function killSoon(world, random, names) {
  let calls = random.below(24);
  const hook = random.pick(["onCall", "onAnswer"]);
  const original = world[hook];
  world[hook] = async (_method, answer) => {
    if (calls-- !== 0) return answer;
    await world.restart(random.pick(names));
    throw new Error("killed");
  };
  return () => Object.assign(world, { [hook]: original });
}

const unlessKilled = (call) =>
  call.catch((error) => {
    if (!/killed|CLOSED/.test(error.message)) throw error;
    return undefined;
  });

async function checkWhole(world, names) {
  for (const name of names) {
    const before = await entriesOf(world.get(name));
    await world.get(name).history.gc(EVERYTHING);
    const ws = await world.restart(name);
    deepStrictEqual([await entriesOf(ws), await ws.history.fsck()], [before, { problems: [] }]);
  }
  for (const name of names) await world.get(name).destroy();
  deepStrictEqual([...world.objects.keys()], []);
}

/**
 * Files stay at their paths here, so a model can tell every outcome. A path's base is what the source had there in the
 * latest merge that took it, unless that merge was undone or the source has undone one that it built on; or else at the fork.
 */
export async function playAgainstModel(seed, steps = 40) {
  const random = randomOf(seed);
  const { below, pick } = random;
  const world = family(seed % 2 ? { bucket: undefined } : {});
  const log = [];
  const members = [{ name: "main", files: {}, standing: new Set(), snapshots: [], jobs: [] }];
  const edges = [];
  const filesOf = async (name) =>
    Object.fromEntries(Object.entries(await treeOf(world.get(name))).filter(([path]) => !path.endsWith("/")));
  const stateOf = ({ files, standing }) => ({ files: { ...files }, standing: new Set(standing) });
  let count = 0;

  async function edit(member) {
    const [path, ws] = [pick(PATHS), world.get(member.name)];
    // Binary, so that two edits always conflict. Some are large enough for the bucket.
    const text = `\0\x01${++count}:${noise(count, pick([4, 4, 700, 70_000])).toString("latin1")}.`;
    member.jobs = [];
    if (path in member.files && below(4) === 0) {
      delete member.files[path];
      return ws.fs.rm(path);
    }
    const bytes = Buffer.from(text, "latin1");
    await (path in member.files && below(2)
      ? saveByRename(ws, path, bytes)
      : ws.fs.writeFile(path, bytes, { recursive: true }));
    member.files[path] = text;
  }

  async function fork(parent) {
    if (members.length > 3) return;
    const name = `fork${members.length}`;
    const snapshot = below(3) === 0 ? pick(parent.snapshots) : undefined;
    const make = () => world.get(parent.name).history.fork(name, { at: snapshot?.name });
    const calm = below(2) ? killSoon(world, random, [parent.name, name]) : () => {};
    const made = await unlessKilled(
      make().catch((error) => (/restarted/.test(error.message) ? undefined : Promise.reject(error))),
    ).finally(calm);
    const isListed = async () => (await world.get(parent.name).history.forks()).forks.some((it) => it.name === name);
    if (!made && !(await isListed())) await make();
    ok(await isListed());
    const { files } = stateOf(snapshot ?? parent);
    const child = { name, files, standing: new Set(), snapshots: [], jobs: [] };
    members.push(child);
    edges.push({ ends: [parent, child], first: { ...files }, taken: [] });
  }

  async function merge() {
    const edge = pick(edges);
    if (!edge) return;
    const [receiver, source] = below(2) ? edge.ends : edge.ends.toReversed();
    const known = PATHS.filter((path) => path in receiver.files || path in source.files);
    const paths = below(3) === 0 && known.length > 0 ? [pick(known), pick(known)] : undefined;
    const baseOf = (path) =>
      (
        edge.taken.findLast(
          (it) =>
            it.path === path &&
            it.receiver.standing.has(it) &&
            it.builtOn.every((earlier) => earlier.receiver.standing.has(earlier)),
        ) ?? { text: edge.first[path] }
      ).text;
    const changed = (paths ? [...new Set(paths)] : PATHS).filter((path) => source.files[path] !== baseOf(path));
    const clashing = changed.filter((path) => ![baseOf(path), source.files[path]].includes(receiver.files[path]));
    log.push(`${receiver.name} merges ${source.name} ${paths ?? ""}: ${changed}, clashing ${clashing}`);
    const call = (options) => world.get(receiver.name).history.merge({ from: source.name, paths, ...options });
    const first = await call({ dryRun: clashing.length === 0 });
    deepStrictEqual([first.merged, first.conflicts.map(({ path }) => short(path))], [false, clashing.toSorted()]);

    const resolutions = clashing.map((path) => ({ path, take: pick(["ours", "theirs"]) }));
    const before = stateOf(receiver);
    const logged = async () => (await world.get(receiver.name).history.log({ limit: 1 }))[0];
    const last = await logged();
    const calm = below(4) === 0 ? killSoon(world, random, [receiver.name, source.name]) : () => {};
    let result = await unlessKilled(call({ resolutions })).finally(calm);
    if (!result && (await logged())?.seq !== last?.seq) result = await logged();
    if (!result) return;
    for (const path of changed) {
      const builtOn = edge.taken.filter((it) => it.path === path && source.standing.has(it));
      const record = { receiver, path, text: source.files[path], builtOn };
      edge.taken.push(record);
      receiver.standing.add(record);
      if (resolutions.some((it) => it.path === path && it.take === "ours")) continue;
      if (record.text === undefined) delete receiver.files[path];
      else receiver.files[path] = record.text;
    }
    if (result.id) receiver.jobs.push({ id: result.id, before });
  }

  /** Only the latest job is undone, so that no edit stands in the way. Undoing that undo is a redo. */
  async function undo(member) {
    const job = member.jobs.pop();
    if (!job) return;
    const before = stateOf(member);
    const { id, conflicts } = await world.get(member.name).history.undo({ exec: job.id });
    deepStrictEqual(conflicts, []);
    Object.assign(member, stateOf(job.before));
    member.jobs = [{ id, before }];
  }

  async function snapshot(member) {
    const name = `snapshot${++count}`;
    await world.get(member.name).history.snapshot(name);
    member.snapshots.push({ name, ...stateOf(member) });
  }

  async function restore(member) {
    const point = pick(member.snapshots);
    if (!point) return;
    const before = stateOf(member);
    const { id, changeCount } = await world.get(member.name).history.restore(point.name);
    Object.assign(member, stateOf(point));
    member.jobs = changeCount > 0 ? [{ id, before }] : [];
  }

  async function collect(member) {
    if (below(2))
      for (const { name } of member.snapshots.splice(0, 1)) await world.get(member.name).history.delete(name);
    await world.get(member.name).history.gc(EVERYTHING);
    member.jobs = [];
  }

  try {
    for (let n = 0; n < 4; n++) await edit(members[0]);
    await fork(members[0]);
    for (let n = 0; n < steps; n++) {
      const [member, step] = [
        pick(members),
        pick([edit, edit, edit, edit, merge, merge, merge, fork, undo, undo, snapshot, restore, collect]),
      ];
      log.push(`${step.name} ${member.name}`);
      await step(member);
      for (const { name, files } of members)
        ok(
          JSON.stringify(Object.entries(await filesOf(name)).sort()) === JSON.stringify(Object.entries(files).sort()),
          `the files of ${name}`,
        );
    }
    await checkWhole(
      world,
      members.map(({ name }) => name),
    );
  } catch (error) {
    throw new Error(`seed ${seed}, after:\n${log.join("\n")}\n${error.message.split("\n")[0]}`, { cause: error });
  }
}

const withoutLinkCounts = (entries) =>
  Object.entries(entries)
    .map(([path, { nlink, ...rest }]) => [path, rest])
    .sort();

/** Work of every kind, hard links and rearranged folders included, judged by what must hold of any merge. */
export async function playWild(seed, rounds = 4) {
  const random = randomOf(seed);
  const { below, pick } = random;
  const work = worker(random, { names: ["a", "b", "c", "d"], wild: true });
  const world = family({ bucket: undefined });
  const log = [];
  const shapeOf = async (ws) => withoutLinkCounts(await entriesOf(ws));

  /** Settles every conflict by one side, as far as that can be done. */
  async function settled(ws, from, take) {
    const { conflicts } = await ws.history.merge({ from, dryRun: true });
    const options = { from, resolutions: conflicts.length > 0 ? [{ path: "/workspace", take }] : [] };
    const preview = await ws.history.merge({ ...options, dryRun: true });
    const result = await ws.history.merge(options);
    log.push(`merged ${from}, taking ${take} for ${conflicts.map(({ path, kind }) => `${kind} ${path}`)}`);
    deepStrictEqual([result.merged, result.conflicts, preview.conflicts], [true, [], []]);
    if (preview.changeCount === 0) deepStrictEqual(result.changes, []);
    return result;
  }

  try {
    await work(world.ws, 8, MAKING);
    await world.ws.history.fork("fork");
    for (let round = 0; round < rounds; round++) {
      const [to, from] = below(2) ? ["main", "fork"] : ["fork", "main"];
      const [ours, theirs] = [world.get(to), world.get(from)];
      const isOneSided = below(3) === 0;
      log.push(`${from}: ${JSON.stringify(await work(theirs, 1 + below(5)))}`);
      if (!isOneSided) log.push(`${to}: ${JSON.stringify(await work(ours, 1 + below(4)))}`);
      const [before, take] = [await shapeOf(ours), pick(["ours", "theirs"])];
      if (isOneSided && below(2)) {
        const paths = [pick(Object.keys(await entriesOf(pick([ours, theirs])))) ?? "."];
        log.push(`${to} takes ${paths}: ${(await ours.history.merge({ from, paths })).merged}`);
      } else if (below(2)) {
        const { id } = await settled(ours, from, take);
        const after = await shapeOf(ours);
        if (id) await ours.history.undo({ exec: id });
        deepStrictEqual(await shapeOf(ours), before, "an undo takes a merge back");
        await settled(ours, from, take);
        deepStrictEqual(await shapeOf(ours), after, "a merge that was undone comes again");
      }
      await settled(ours, from, isOneSided ? "theirs" : take);
      if (isOneSided) deepStrictEqual(await shapeOf(ours), await shapeOf(theirs), "one side's work is taken as it is");
      deepStrictEqual((await ours.history.merge({ from })).changes, [], "a second merge brings nothing");
      const merged = await shapeOf(ours);
      deepStrictEqual((await theirs.history.merge({ from: to })).conflicts, [], "what was settled stays settled");
      deepStrictEqual(await shapeOf(theirs), merged, "a merge back makes the two equal");
      if (below(3) === 0) await pick([ours, theirs]).history.gc(EVERYTHING);
    }
  } catch (error) {
    // Two folders that were each moved into the other, and the like, cannot be settled by taking a side.
    if (!/the resolution for .* cannot be used: .*(move it first|move that folder out first)/.test(error.message)) {
      throw new Error(`seed ${seed}, after:\n${log.join("\n")}\n${error.message.split("\n")[0]}`, { cause: error });
    }
  }
  await checkWhole(world, ["main", "fork"]);
}
