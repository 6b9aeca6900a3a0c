/** A diff that leaves paths out, against the whole diff with those paths taken out afterwards. */
import { expect, test, vi } from "vitest";
import { collect, isDirectory } from "../src/index.ts";
import { NAMES, randomOf, scribbler, within } from "./random-edits.ts";
import { allChanges, drain, openStore } from "./store-fixture.ts";

const SEEDS = Number(process.env.HISTORY_SEEDS ?? 12);
const NOISE = "/noise";

const line = ({ type, path, from, before, after, carried }) =>
  JSON.stringify([type, path, from, before?.id, after?.id, carried]);

function filtered(changes, { scope, exclude }) {
  const shows = (path, directory) =>
    path === "" ||
    (shows(path.slice(0, path.lastIndexOf("/")), true) &&
      (scope === "/" || within(path, scope) || within(scope, path)) &&
      !exclude(path, directory));
  return changes.flatMap((change) => {
    const { type, path, from = path, before, after, carried } = change;
    const directory = isDirectory(after ?? before);
    const [was, is] = [shows(from, directory), shows(path, directory)];
    if (was === is || (directory && type === "renamed")) return was || is ? [change] : [];
    if (was) return [{ type: "deleted", path: from, before, carried: carried || type === "modified" || undefined }];
    return [type === "modified" ? { type, path, after } : { type: "added", path, after, carried }];
  });
}

function play(seed) {
  const random = randomOf(seed);
  const { below, pick } = random;
  const world = openStore();
  const { store, history, edit } = world;
  let serial = 0;
  const scribble = scribbler(world, random, () => `text${++serial}`);
  const work = { exec: "work" };
  edit({}, (fs) => fs.mkdir(NOISE));
  for (let i = 0; i < 25; i++) scribble({});
  const points = ["now"];
  for (let round = 0; round < 3; round++) {
    points.push(history.snapshot(`s${round}`).name);
    const noisy = below(4);
    for (let i = 0; i < 8; i++) {
      // Enough that is left out for a survey to take over, somewhere among the other commits.
      if (i === noisy) edit(work, (fs) => Array.from({ length: 500 }, () => fs.write(`${NOISE}/${++serial}`, "")));
      scribble(pick([{}, work, work]));
    }
  }
  if (below(2)) drain(collect(store, { graceMs: 0 }));
  return { ...world, ...random, points, work };
}

test("a filter gives the whole diff's changes that it leaves in, at any points and in pages of any size", () => {
  let surveyed = 0;
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { store, history, edit, below, pick, points, work } = play(seed);
    const listed = vi.spyOn(store.past, "summaries");
    for (const subject of [{ own: work }, { from: pick(points), to: pick(points) }, { from: "s0" }]) {
      const expand = "from" in subject && below(2) === 0;
      const whole = allChanges(history, { ...subject, expand });
      for (let i = 0; i < 6; i++) {
        const scope = pick(["/", "/", `/workspace/${pick(NAMES)}`, `/workspace/${pick(NAMES)}/${pick(NAMES)}`]);
        const [ending, kinds] = [pick(["none", ...NAMES, "a/b"]), pick([[true], [false], [true, false]])];
        const exclude = (path, directory) =>
          path === NOISE || (path.endsWith(`/${ending}`) && kinds.includes(directory));
        const options = { ...subject, expand, scope, exclude, limit: pick([1, 3, undefined]) };
        const later = () => below(4) || edit({}, (fs) => fs.write(`${NOISE}/later`, `${store.rev}`));
        listed.mockClear();
        const changes = allChanges(history, options, later);
        expect(changes.map(line).sort(), `seed ${seed}`).toEqual(filtered(whole, options).map(line).sort());
        if (listed.mock.calls.length > 0) surveyed++;
      }
    }
  }
  expect(surveyed).toBeGreaterThan(6 * SEEDS);
});

test("where too much is left in for a survey, only the first page tries one", () => {
  const { store, history, edit } = openStore();
  const fill = (dir, count) => {
    edit({}, (fs) => fs.mkdir(dir));
    for (let at = 0; at < count; at += 2000) {
      edit({}, (fs) => Array.from({ length: 2000 }, (_, i) => fs.write(`${dir}/${at + i}`, "")));
    }
  };
  fill("/wide", 12_000);
  history.snapshot("base");
  fill(NOISE, 14_000);
  edit({}, (fs) => fs.mv("/wide/1", `${NOISE}/moved`));
  const options = { from: "base", exclude: (path) => path === NOISE };
  const { cursor } = history.diff(options);
  const listed = vi.spyOn(store.past, "summaries");
  expect(history.diff({ ...options, cursor })).toMatchObject({
    changes: [{ type: "deleted", path: "/wide/1" }],
    done: true,
  });
  expect(listed).not.toHaveBeenCalled();
});
