import fc from "fast-check";
import { beforeAll, expect, test, vi } from "vitest";
import { liveWorkspace } from "./live-workspace.ts";

beforeAll(() => void vi.spyOn(console, "error").mockImplementation(() => {}));

/** It depends on order, so an event that is folded twice, skipped or moved shows. */
const mix = (value, number) => (value * 31 + number) % 1_000_003;
const mixed = { name: "mixed", kinds: ["note"], initial: 7, fold: (value, { data }) => mix(value, data) };
const mixedExpression = { name: "written", kinds: ["note"], initial: 7, fold: "($value * 31 + data) % 1000003" };
const sum = { name: "sum", kinds: ["note"], initial: 0, fold: (value, { data }) => value + data };

test("for any log, restarts, resets, versions and archiving, the stored projection equals a fold from the start", async () => {
  const step = fc.oneof(
    { weight: 4, arbitrary: fc.array(fc.nat(1000), { minLength: 1, maxLength: 5 }) },
    {
      weight: 6,
      arbitrary: fc.constantFrom("restart", "read", "list", "reset", "version", "archive", "other", "burst"),
    },
  );
  const property = fc.asyncProperty(fc.array(step, { maxLength: 25, size: "max" }), async (steps) => {
    let version = 1;
    const options = () => ({ projections: [{ ...mixed, version }] });
    const rig = liveWorkspace(options());
    await rig.ws.projections.register(mixedExpression);
    const numbers = [];
    const check = async () => {
      for (const name of ["mixed", "written"]) expect(await rig.value(name)).toBe(numbers.reduce(mix, 7));
    };
    for (const given of steps) {
      const step = given === "burst" ? Array.from({ length: 300 }, (_, i) => i) : given;
      if (Array.isArray(step)) {
        numbers.push(...step);
        await rig.ws.events.appendBatch(step.map((data) => ({ kind: "note", data })));
      }
      if (step === "version") version++;
      if (step === "restart" || step === "version") rig.restart(options());
      if (step === "read") await check();
      if (step === "list") await rig.ws.projections.list();
      if (step === "reset") await rig.ws.projections.reset("mixed");
      if (step === "archive") await rig.ws.events.archive({ kind: "note", keepLast: 2 });
      if (step === "other") await rig.ws.fs.writeFile("a", String(numbers.length));
    }
    await check();
    rig.restart(options());
    await check();
  });
  await fc.assert(property, { seed: 8, numRuns: 20 });
});

test("a restart folds only new events, and a new version folds again", async () => {
  const fold = vi.fn(sum.fold);
  const rig = liveWorkspace({ projections: [{ ...sum, fold }] });
  for (const number of [1, 2, 3]) await rig.note(number);
  expect(fold).not.toHaveBeenCalled();
  expect(await rig.ws.projections.get(sum)).toEqual({ seq: 3, value: 6 });
  rig.restart();
  await rig.note(4);
  expect(await rig.value("sum")).toBe(10);
  expect(fold).toHaveBeenCalledTimes(4);
  rig.restart({ projections: [{ ...sum, version: 2, fold: (value, { data }) => value + 2 * data }] });
  expect(await rig.value("sum")).toBe(20);
});

test("a new version upgrades the baseline, and one that came after the archiving says that it is partial", async () => {
  const rig = liveWorkspace({ projections: [sum] });
  for (const number of [1, 2, 3]) await rig.note(number);
  await rig.ws.events.archive({ kind: "note", keepLast: 1 });
  const fold = ({ total }, { data }) => ({ total: total + data });
  const second = { ...sum, version: 2, initial: { total: 0 }, fold, upgrade: (total) => ({ total }) };
  rig.restart({ projections: [second, { ...sum, name: "late" }] });
  expect([await rig.value("sum"), await rig.value("late")]).toEqual([{ total: 6 }, 3]);
  const partial = (await rig.ws.projections.list()).filter((info) => info.partial);
  expect(partial.map(({ name }) => name)).toEqual(["late"]);
  expect((await rig.ws.projections.reset("sum", { baseline: false })).value).toEqual({ total: 3 });
});

test.each([
  ["expression", {}],
  ["version", { version: 2 }],
])("a new %s owes nothing to the old one while none of its events is archived", async (_, change) => {
  const rig = liveWorkspace();
  const { events, projections } = rig.ws;
  await projections.register({ ...sum, fold: "$value + data" });
  for (const number of [1, 2, 3]) await rig.note(number);
  await events.append({ kind: "metric", key: "cpu" });
  await events.archive({ key: "cpu", keepLast: 0 });
  await projections.register({ ...sum, ...change, fold: "$value + 10 * data" });
  expect(await rig.value("sum")).toBe(60);
  for (const keepLast of [2, 1]) await events.archive({ kind: "note", keepLast });
  expect((await projections.reset("sum")).value).toBe(60);
});

test("a fold gets large data whole", async () => {
  const rig = liveWorkspace({ projections: [{ ...sum, fold: (value, { data }) => value + data.length }] });
  for (const length of [5, 100_000, 7]) await rig.note("x".repeat(length));
  expect(await rig.value("sum")).toBe(100_012);
});

test("a fold that throws is stopped at its last good value, and harms nothing else", async () => {
  const fold = (value, { data }) => {
    value.push(data);
    if (data === 2) throw new Error("no twos");
    return value;
  };
  const rig = liveWorkspace({ projections: [sum, { name: "picky", kinds: ["note"], initial: [], fold }] });
  for (const number of [1, 2, 3]) await rig.note(number);
  const error = "event 2 failed: no twos";
  expect(await rig.ws.projections.get("picky")).toEqual({ seq: 1, value: [1], error });
  await rig.ws.fs.writeFile("a", "1");
  expect(await rig.value("sum")).toBe(6);
  expect((await rig.ws.projections.list()).filter((info) => info.error)).toMatchObject([{ name: "picky", error }]);
});

test.each([
  ["NaN", 0, (total, { data }) => total + data.n, 1, "the value is NaN"],
  ["Infinity", {}, '{"share": 1 / (data.n ? 1 : 0)}', { share: 1 }, '"share" in the value is Infinity'],
  ["a Set", {}, (_, { data }) => ({ seen: data.n ?? new Set([1]) }), { seen: 1 }, '"seen" in the value is a Set'],
])("a fold that gives %s is stopped, since JSON would change it", async (_, initial, fold, value, cause) => {
  const rig = liveWorkspace({ projections: [{ name: "lossy", initial, fold }] });
  for (const data of [{ n: 1 }, {}, { n: 2 }]) await rig.note(data);
  expect(await rig.ws.projections.get("lossy")).toEqual({ seq: 1, value, error: expect.stringContaining(cause) });
});

const doubled = (seed, twice) => `$reduce([1..60], function($a, $i) { ${twice} }, ${seed})`;

test.each([
  ["endless recursion", "($f := function($n) { $f($n + 1) }; $f(0))", /budget/],
  ["recursion that would fill the memory", "($f := function($n) { 1 + $f($n + 1) }; $f(0))", /nested calls/],
  ["recursion in an argument", "($f := function() { $count($f()) }; $f())", /nested calls/],
  ["a huge range", "$count([1..9000000])", /sequence/i],
  ["many ranges", "$count([1..40000].$count([1..40000]))", /budget/],
  ["a string that doubles", doubled('"x"', "$a & $a"), /budget/],
  ["an object that doubles", `$string(${doubled("1", '{"l": $a, "r": $a}')})`, /budget/],
  ["wide padding", '$map([9000000], function($n) { $pad("", $n) })', /budget/],
  ["a long separator", '$join([1..9000].$string(), $pad("", 100000))', /budget/],
  ["a regex over a long text", '$contains($pad("", 1000000, "a"), /(a|aa){200}b/)', /budget/],
  ["a wide date", '$fromMillis(0, "[Y,900000000]")', /budget/],
  ["a division by zero in letters", '$formatInteger(1 / 0, "A")', /budget/],
  ["a value too large", '$pad("", 200000)', /over 131072/],
  ["a function as the value", '{"f": function($x) { $x }}', /function/],
])("an expression with %s is stopped", async (_, fold, error) => {
  const rig = liveWorkspace();
  await rig.ws.projections.register({ name: "wild", initial: 0, fold });
  await rig.note(1);
  expect(await rig.ws.projections.get("wild")).toEqual({ seq: 0, value: 0, error: expect.stringMatching(error) });
});

test("a wide grouping and a long run of calls are within the budget", async () => {
  const rig = liveWorkspace();
  const fold = "[$count($keys([1..8000]{$string($): $ + 1})), $sum($map([1..3000], function($n) { 0 + $abs(-1) }))]";
  await rig.ws.projections.register({ name: "wide", initial: null, fold });
  await rig.note(1);
  expect(await rig.ws.projections.get("wide")).toEqual({ seq: 1, value: [8000, 3000] });
});

test("regexes work, and one that would backtrack for ever does not", async () => {
  const rig = liveWorkspace();
  const fold =
    '[$contains(data, /^(a+)+$/), $replace("Ab ab", /(a)(b)/i, "$2$1"), $split("1, 2", /,\\s*/), $pad("x", 2)]';
  await rig.ws.projections.register({ name: "text", initial: null, fold });
  await rig.note(`${"a".repeat(200)}!`);
  expect(await rig.value("text")).toEqual([false, "bA ba", "1", "2", "x "]);
});

test.each([
  [{ fold: "$value +" }, /EINVAL.*not valid at character/],
  [{ fold: "$now()" }, /cannot use \$now/],
  [{ fold: '$contains("a", /(?=a)/)' }, /EINVAL/],
  [{ name: "usage" }, /EEXIST/],
  [{ name: "a/b" }, /name/],
  [{ initial: undefined }, /initial/],
  [{ kind: "note" }, /kind/],
])("registering %j is refused", async (change, error) => {
  const { ws } = liveWorkspace();
  await expect(ws.projections.register({ ...mixedExpression, ...change })).rejects.toThrow(error);
  await expect(ws.projections.get("written")).rejects.toThrow(/NOT_FOUND/);
});

test("usage counts a linked file once, and follows renames, truncation and archiving", async () => {
  const rig = liveWorkspace();
  const { fs } = rig.ws;
  await fs.writeFile("a", "12345");
  await fs.link("a", "b");
  await fs.symlink("a", "c");
  await fs.mkdir("d");
  await fs.writeFile("d/e", "123");
  expect(await rig.value("usage")).toEqual({ files: 2, bytes: 8 });
  await fs.rm("a");
  await fs.truncate("b", 100);
  await rig.ws.events.archive({ kind: "commit", keepLast: 0 });
  rig.restart();
  expect(await rig.value("usage")).toEqual({ files: 2, bytes: 103 });
  await rig.ws.fs.rename("d/e", "b");
  expect(await rig.value("usage")).toEqual({ files: 1, bytes: 3 });
  expect((await rig.ws.projections.reset("usage", { baseline: false })).value).toEqual({ files: 1, bytes: 3 });
});

test("counting the tree in steps takes in the commits that land meanwhile", async () => {
  const rig = liveWorkspace();
  const { fs } = rig.ws;
  for (let dir = 0; dir < 11; dir++) {
    await fs.batch(Array.from({ length: 500 }, (_, i) => ({ op: "writeFile", path: `f${dir * 500 + i}`, data: "x" })));
  }
  await rig.ws.events.archive({ kind: "commit", keepLast: 0 });
  const counting = rig.ws.projections.reset("usage", { baseline: false });
  await new Promise((resolve) => setTimeout(resolve));
  await Promise.all([fs.rm("f0"), fs.rm("f5499"), fs.writeFile("new", "123")]);
  await counting;
  expect(await rig.value("usage")).toEqual({ files: 5499, bytes: 5501 });
});

test("reading the built-in projections after each commit writes no more rows", async () => {
  const rowsFor = async (look) => {
    const { ws } = liveWorkspace();
    const before = (await ws.status()).rowsWritten;
    for (let i = 0; i < 50; i++) {
      await ws.fs.writeFile(`f${i}`, "x");
      if (look) for (const name of ["usage", "storage", "execs"]) await ws.projections.get(name);
    }
    return (await ws.status()).rowsWritten - before;
  };
  expect(await rowsFor(true)).toBe(await rowsFor(false));
});

test("tasks follows the memory's task events", async () => {
  const rig = liveWorkspace();
  const change = (data) => rig.ws.lifetime.parts.core.store.events.append({ kind: "task", data });
  change({ change: "created", id: "a", description: "Plan", state: "pending" });
  change({ change: "created", id: "b", description: "Build", state: "pending" });
  change({ change: "state", id: "a", description: "Plan", state: "done" });
  change({ change: "deleted", id: "b", description: "Build", state: "pending" });
  expect(await rig.value("tasks")).toEqual([{ id: "a", description: "Plan", state: "done", time: rig.time }]);
});

test.each(["done", "completed", "cancelled"])("a full list of tasks drops one that is %s first", async (state) => {
  const rig = liveWorkspace();
  for (let i = 0; i <= 200; i++) {
    await rig.ws.memory.taskCreate({ id: `t${i}`, description: "Plan", state: i === 7 ? state : "pending" });
  }
  expect((await rig.value("tasks")).filter((task) => task.state === "pending")).toHaveLength(200);
});

test("the storage series stays bounded, spans all of its time and ends on the usage", async () => {
  const rig = liveWorkspace();
  const start = rig.time;
  for (let i = 0; i < 300; i++, rig.time += 1000) await rig.ws.fs.appendFile("a", "x");
  const { points, stepMs } = await rig.value("storage");
  expect(points.length).toBeLessThanOrEqual(120);
  expect(points[0].time).toBeLessThan(start + stepMs);
  expect(points.at(-1)).toMatchObject({ files: 1, bytes: 300 });
});
