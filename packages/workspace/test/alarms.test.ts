import { expect, test, vi } from "vitest";
import { localCore } from "./local-workspace.ts";

function setUp() {
  let now = 1000;
  const core = localCore({}, { now: () => now });
  const { storage } = core.options;
  const ran = [];
  core.alarms.on("gc", () => void ran.push(`gc ${now}`));
  async function fire(own = () => void ran.push(`user ${now}`)) {
    now = storage.alarm;
    storage.alarm = null;
    await core.alarms.fire(now, own);
  }
  async function drain() {
    while (storage.alarm !== null) await fire();
    return ran;
  }
  return { alarms: core.alarms, storage, fire, drain };
}

test.each([
  [2000, ["user 2000", "gc 3000"]],
  [4000, ["gc 3000", "user 4000"]],
  [3000, ["gc 3000", "user 3000"]],
])("the user's alarm at %i keeps its time beside ours", async (time, expected) => {
  const { alarms, storage, drain } = setUp();
  await storage.setAlarm(time);
  await alarms.set("gc", 3000);
  expect(await alarms.user.getAlarm()).toBe(time);
  expect(await drain()).toEqual(expected);
});

test("an alarm that the user writes over ours runs, and so does our work", async () => {
  const { alarms, storage, drain } = setUp();
  await alarms.set("gc", 3000);
  await storage.setAlarm(5000);
  expect(await drain()).toEqual(["gc 5000", "user 5000"]);
});

test("through userAlarm, neither side delays or deletes the other", async () => {
  const { alarms, drain } = setUp();
  await alarms.set("gc", 3000);
  await alarms.user.setAlarm(2000);
  await alarms.user.deleteAlarm();
  await alarms.user.setAlarm(5000);
  expect(await drain()).toEqual(["gc 3000", "user 5000"]);
});

test("an alarm that the user's handler sets again is kept", async () => {
  const { alarms, storage, fire, drain } = setUp();
  await storage.setAlarm(2000);
  await alarms.set("gc", 3000);
  await fire(() => storage.setAlarm(6000));
  expect(await drain()).toEqual(["gc 3000", "user 6000"]);
});

test("the next alarm never has the time of the one that is ringing, which the platform would ignore", async () => {
  const { alarms, storage, fire, drain } = setUp();
  alarms.on("first", () => alarms.set("gc", 2000));
  await alarms.set("first", 2000);
  await fire();
  expect(storage.alarm).toBe(2001);
  expect(await drain()).toEqual(["gc 2001"]);
});

test("an alarm that was set to that time just as it began to ring is set again", async () => {
  const { alarms, storage, drain } = setUp();
  alarms.on("first", async () => {
    storage.alarm = 2000;
    await alarms.set("gc", 2000);
  });
  await alarms.set("first", 2000);
  expect(await drain()).toEqual(["gc 2001"]);
});

test("an alarm that is long overdue is set again, since the platform has lost it", async () => {
  let now = 1000;
  const { alarms, options } = localCore({}, { now: () => now });
  await alarms.set("gc", 2000);
  const setAlarm = vi.spyOn(options.storage, "setAlarm");
  now += 60_000;
  await alarms.set("other", now);
  expect(setAlarm).not.toHaveBeenCalled();
  now += 600_000;
  await alarms.set("other", now);
  expect(setAlarm).toHaveBeenCalledOnce();
});

test.each([
  ["set again since it is late", 600_000, (alarms) => alarms.user.getAlarm()],
  ["put off at the last moment", 1990, (alarms) => alarms.set("gc", 9000)],
  ["no longer needed at the last moment", 2000, (alarms) => alarms.clear("gc")],
  ["moved twice", 600_000, (alarms) => alarms.user.getAlarm().then(() => alarms.clear("gc"))],
])("an alarm of ours that rings though it was %s leaves the user's time alone", async (_how, moment, move) => {
  let now = 1000;
  const { alarms, options } = localCore({}, { now: () => now });
  const { storage } = options;
  const own = vi.fn();
  storage.setAlarm = async (time) => void Object.assign(storage, { alarm: Math.max(time, now) });
  await alarms.user.setAlarm(86_400_000);
  await alarms.set("gc", 2000);
  now = moment;
  await move(alarms);
  await alarms.fire(2000, own);
  expect(own).not.toHaveBeenCalled();
  expect(await alarms.user.getAlarm()).toBe(86_400_000);
});

test("an alarm that the user sets just after ours was moved is still theirs", async () => {
  const { alarms, storage, drain } = setUp();
  await alarms.set("gc", 1040);
  await alarms.set("gc", 3000);
  await storage.setAlarm(1000);
  expect(await drain()).toEqual(["user 1000", "gc 3000"]);
});

test("opening sets an alarm that the platform has given up", async () => {
  const { alarms, storage } = setUp();
  await alarms.set("gc", 3000);
  storage.alarm = null;
  localCore({ storage }, { now: () => 600_000 });
  await expect.poll(() => storage.alarm).toBe(3000);
});

test("no alarm is set when nothing is due", async () => {
  const { alarms, storage } = setUp();
  await alarms.set("gc", 3000);
  await alarms.clear("gc");
  expect(storage.alarm).toBe(null);
});

test("a handler that throws is reported and runs again", async () => {
  const { alarms, drain } = setUp();
  const report = vi.spyOn(console, "error").mockImplementation(() => {});
  const handler = vi.fn().mockRejectedValueOnce(new Error("once"));
  alarms.on("flaky", handler);
  await alarms.set("flaky", 2000);
  await drain();
  expect(handler).toHaveBeenCalledTimes(2);
  expect(report).toHaveBeenCalledOnce();
  report.mockRestore();
});
