import { expect, test, vi } from "vitest";
import { defineLoop, EffectError } from "../src/index.ts";
import { crashable, QUICK } from "./rig.ts";

const orders = { name: "orders", kinds: ["order"], initial: [], fold: (all, { data }) => [...all, data] };
const shipEach = ({ orders }) => orders.map((item) => ({ type: "ship", key: item, input: { item } }));
const never = () => new Promise(() => {});

function shop(ship, more = {}, options = {}) {
  const projections = { orders: { ...orders, per: more.per } };
  const loop = defineLoop({ name: "shop", projections, rules: [shipEach], effects: { ship }, retry: QUICK, ...more });
  const rig = crashable({ ...loop, ...options });
  const phases = async (scope) =>
    (await rig.logged("loop.shop", scope)).map(({ phase, key }) => `${phase} ${key ?? ""}`.trim());
  return Object.assign(rig, {
    order: (data, scope) => rig.ws.events.append({ kind: "order", data, scope }),
    phases,
    reaches: (expected, scope) => expect.poll(() => phases(scope)).toEqual(expected),
    idle: () => expect.poll(async () => (await rig.ws.watchers.list())[0].due ?? rig.storage.alarm).toBeNull(),
  });
}

test("rules compose in order, and each effect is logged, run once, and logged again", async () => {
  const seen = [];
  const thank = (_, { earlier }) => [
    { type: "ship", key: `thanks for ${earlier.length}`, input: { item: "card" }, label: "l" },
  ];
  const ship = async ({ item }, { workspace, emit }) => {
    seen.push((await workspace.events.latest()).data.phase);
    emit({ kind: "shipped", data: item });
    return item.length;
  };
  const rig = shop(ship, { rules: [shipEach, thank] });
  await rig.ws.events.appendBatch(["a", "b", "a"].map((data) => ({ kind: "order", data })));
  await rig.reaches(["start a", "done a", "start b", "done b", "start thanks for 3", "done thanks for 3"]);
  expect([seen, await rig.logged("shipped")]).toEqual([Array(3).fill("start"), ["a", "b", "card"]]);
  expect(await rig.ws.events.latest()).toMatchObject({ actor: "shop", label: "l", data: { output: 4 } });
  rig.crash();
  await rig.order("c");
  await expect.poll(() => rig.logged("shipped")).toEqual(["a", "b", "card", "c", "card"]);
});

test("an idle loop sets no alarm and writes no rows, also after a restart and beside other events", async () => {
  const rig = shop(() => {});
  await rig.order("a");
  await rig.reaches(["start a", "done a"]);
  await rig.idle();
  rig.crash();
  await rig.idle();
  expect((await rig.ws.status()).rowsWritten).toBe(0);
  await rig.ws.events.append({ kind: "other" });
  await rig.idle();
  expect((await rig.ws.status()).rowsWritten).toBe(1);
});

test("an effect that a crash cuts off runs again with its logged input, and its emitted events come once", async () => {
  const calls = [];
  const rig = shop((input, { attempt, emit }) => {
    calls.push([input, attempt]);
    emit({ kind: "shipped" });
    if (attempt < 3) return never();
  });
  await rig.order("a");
  for (const count of [1, 2]) {
    await expect.poll(() => calls.length).toBe(count);
    await rig.ws.watchers.list();
    rig.crash();
  }
  await rig.reaches(["start a", "retry a", "start a", "retry a", "start a", "done a"]);
  expect(calls).toEqual([1, 2, 3].map((attempt) => [{ item: "a" }, attempt]));
  expect(await rig.logged("shipped")).toHaveLength(1);
});

test("retries back off and end, and the next effect then runs", async () => {
  const ship = ({ item }) => {
    if (item === "bad") throw new Error("no stock");
    if (item === "hopeless") throw new EffectError("unknown item", { retry: false });
    if (item === "slow") throw new EffectError("later", { retryAfterMs: 2 * 3_600_000 });
    if (item === "odd") return 1n;
  };
  const rig = shop(ship, { retry: { attempts: 4, firstMs: 10, maxMs: 30 } });
  vi.useFakeTimers();
  try {
    await rig.order("bad");
    await vi.advanceTimersByTimeAsync(1000);
  } finally {
    vi.useRealTimers();
  }
  const { events } = await rig.ws.events.query({ kind: "loop.shop" });
  const waits = events.flatMap(({ time, data }) =>
    data.phase === "retry" ? [Math.floor((data.retryAt - time) / 10)] : [],
  );
  expect([waits, events.at(-1).data]).toEqual([
    [1, 2, 3],
    { phase: "failed", type: "ship", key: "bad", attempt: 4, error: "no stock" },
  ]);
  for (const item of ["hopeless", "slow", "odd", "fine"]) await rig.order(item);
  const outcomes = async () => (await rig.logged("loop.shop")).slice(8).filter(({ phase }) => phase !== "start");
  await expect
    .poll(outcomes)
    .toMatchObject([
      { phase: "failed", error: "unknown item" },
      { phase: "failed", error: expect.stringContaining("120 minutes") },
      { phase: "failed", error: expect.stringContaining("cannot be logged") },
      { phase: "done" },
    ]);
});

test("a wait for a retry is only an alarm, which outlasts a restart, and an interrupting effect ends it", async () => {
  const rules = [
    ({ orders }) => shipEach({ orders }).map((effect) => ({ ...effect, interrupts: effect.key === "stop" })),
  ];
  const rig = shop(({ item }) => item === "a" && Promise.reject(new EffectError("busy", { retryAfterMs: 600_000 })), {
    rules,
  });
  await rig.order("a");
  await rig.reaches(["start a", "retry a"]);
  const { retryAt } = (await rig.logged("loop.shop")).at(-1);
  await expect.poll(() => rig.storage.alarm).toBe(retryAt);
  rig.crash();
  expect(await rig.ws.watchers.list()).toMatchObject([{ due: retryAt }]);
  await rig.order("stop");
  await rig.reaches(["start a", "retry a", "cancelled a", "start stop", "done stop"]);
  await rig.idle();
});

test("an attempt that runs out of time is aborted and tried again", async () => {
  const signals = [];
  const rules = [() => [{ type: "ship", key: "a", timeoutMs: 20 }]];
  const rig = shop((_, { signal }) => signals.push(signal) === 1 && never(), { rules });
  await rig.order("a");
  await rig.reaches(["start a", "retry a", "start a", "done a"]);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
});

test("a runaway loop stops at its budget and says why, until someone else adds an event", async () => {
  const rig = shop(({ item }, { workspace }) => workspace.events.append({ kind: "order", data: `${item}+` }), {
    budget: 3,
  });
  await rig.order("a");
  const stops = async () => (await rig.logged("loop.shop")).filter(({ phase }) => phase === "stopped");
  await expect
    .poll(stops)
    .toEqual([{ phase: "stopped", reason: expect.stringMatching(/budget of 3 effects.*"a\+\+\+"/) }]);
  await rig.idle();
  expect(await rig.logged("order")).toHaveLength(4);
  await rig.order("a");
  await expect.poll(stops).toHaveLength(2);
  expect(await rig.logged("order")).toHaveLength(8);
});

test.each([
  [() => JSON.parse("{"), /rule 1 failed: .*JSON/],
  [async () => [], /cannot be async/],
  [() => [{ type: "sheep", key: "k" }], /no effect "sheep"/],
  [() => [{ type: "ship", id: "k" }], /unknown option "id"/],
  [() => [{ type: "ship", key: "k", input: 1n }], /cannot be logged/],
])("a faulty rule stops its loop with an event: %#", async (rule, reason) => {
  const rig = shop(() => {}, { rules: [rule] });
  await rig.order("a");
  await expect
    .poll(() => rig.logged("loop.shop"))
    .toEqual([{ phase: "stopped", reason: expect.stringMatching(reason) }]);
  await rig.idle();
});

test("scopes run side by side up to the limit, and those that wait get their turn across a crash", async () => {
  const gate = { isOpen: false, running: new Set(), most: 0 };
  const ship = async (_, { scope, emit }) => {
    gate.most = Math.max(gate.most, gate.running.add(scope).size);
    await (gate.isOpen ? new Promise(setImmediate) : never());
    gate.running.delete(scope);
    emit({ kind: "shipped", data: scope });
  };
  const rig = shop(ship, { per: "scope", concurrency: 3 });
  const scopes = ["__proto__", ...Array.from({ length: 39 }, (_, i) => `s${i}`)];
  await rig.ws.events.appendBatch([
    { kind: "order", data: "x" },
    ...scopes.map((scope) => ({ kind: "order", scope, data: "a" })),
  ]);
  await expect.poll(() => rig.logged("loop.shop.queued")).toHaveLength(37);
  gate.isOpen = true;
  rig.crash();
  await expect.poll(async () => (await rig.logged("shipped")).sort()).toEqual(scopes.toSorted());
  await rig.idle();
  expect(gate.most).toBe(3);
});

test("a slow effect holds up no other watcher, and keeps the alarm set", async () => {
  const seen = [];
  const rig = shop(never);
  rig.ws.watchers.register({ name: "other", kinds: ["note"], handle: ({ events }) => seen.push(...events) });
  await rig.order("a");
  await rig.reaches(["start a"]);
  await rig.ws.events.append({ kind: "note" });
  await expect.poll(() => seen).toHaveLength(1);
  await expect.poll(() => rig.storage.alarm).not.toBeNull();
  expect(await rig.phases()).toEqual(["start a"]);
});

test("an outcome that a full workspace cannot log is kept, and its effect is not run again", async () => {
  const errors = vi.spyOn(console, "error").mockImplementation(() => {});
  let runs = 0;
  const rig = shop(() => `${runs++}${"x".repeat(60_000)}`, {}, { maxBytes: 1_000_000 });
  while ((await rig.ws.status()).databaseBytes < 950_000)
    await rig.ws.events.append({ kind: "pad", data: "p".repeat(10_000) });
  await rig.order("a");
  await expect.poll(async () => (await rig.ws.watchers.list())[0].error).toMatch(/ENOSPC/);
  await rig.ws.events.archive({ kind: "pad", keepLast: 0 });
  await rig.reaches(["start a", "done a"]);
  expect(runs).toBe(1);
  errors.mockRestore();
});

test("an effect that outlasts destroy() cannot bring the workspace back", async () => {
  let context;
  const rig = shop((_, given) => {
    context = given;
    return never();
  });
  await rig.order("a");
  await expect.poll(() => context).toBeDefined();
  await rig.ws.destroy();
  expect(context.signal.aborted).toBe(true);
  expect(() => context.workspace.fs.writeFile("late", "")).toThrow("CLOSED");
  await new Promise(setImmediate);
  expect(rig.storage.sql.exec("SELECT name FROM sqlite_master").toArray()).toEqual([]);
});

test("events of the loop's kinds with other data are passed over", async () => {
  const rig = shop(() => {});
  await rig.ws.events.appendBatch([null, 5, { phase: "start" }].map((data) => ({ kind: "loop.shop", data })));
  await rig.order("a");
  await expect.poll(async () => (await rig.ws.events.latest()).data.phase).toBe("done");
});

test("a wrong definition is refused at once", () => {
  const good = { name: "shop", projections: { orders }, rules: [shipEach], effects: {} };
  for (const [change, words] of [
    [{ budgets: 1 }, '"budgets"'],
    [{ retry: { attempts: 0 } }, "retry.attempts"],
    [{ name: "a.b" }, "name"],
    [{ projections: { orders: { ...orders, kinds: undefined } } }, "needs `kinds`"],
    [{ projections: { orders: { ...orders, per: "scope" } } }, "for each scope"],
    [{ projections: { tasks: "tasks" } }, "nothing would wake"],
  ]) {
    expect(() => defineLoop({ ...good, ...change })).toThrow(words);
  }
});
