/** The agent loop of examples/agent, on a workerd that is killed in the middle of a turn. */
import { expect, onTestFinished, test } from "vitest";
import { startExample } from "../../packages/loop/test/example.ts";
import { startDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startProxy } from "../harness/proxy.ts";
import { TestWorkspace } from "../harness/server.ts";

const STEPS = Array.from({ length: 30 }, (_, step) => step);
const CHAT = "/agents/agent/chat";
const FILES = ["log", "count", "notes"];
const isCommand = (step) => step % 3 === 2;

/** None of these may run twice. A command stops halfway until the test opens its gate. */
function callAt(step) {
  if (step === 0) return ["write", { path: "count", content: "count: x\n" }];
  if (step % 3 === 0) return ["edit", { path: "count", oldText: "count: ", newText: "count: x" }];
  if (step % 3 === 1) return ["exec", { command: `echo ${step} >> notes` }];
  const gate = `touch began-${step}; while [ -e gate-${step} ]; do sleep 0.02; done`;
  return ["exec", { command: `echo ${step}a >> log; ${gate}; echo ${step}b >> log; cat log count notes | wc -c` }];
}

const exists = async (ws, name) => (await ws.fetch(`/file/workspace/${name}`)).status === 200;
const logged = async (ws, kind) => (await ws.json(`/events?kind=${kind}&limit=1000`)).events.map(({ data }) => data);

test("a 30-step turn that is killed at each step, and at all of them, ends with the same files and answer", async () => {
  const stalls = new Set();
  const {
    ws: first,
    worker,
    requests,
  } = await startExample(({ prompt, step, results }) => {
    if (stalls.delete(`${prompt} ${step}`)) return { text: "Let me", cut: "stall" };
    if (step < STEPS.length) return { calls: [callAt(step)] };
    return { text: results.map((result) => JSON.parse(result).stdout?.trim() ?? "-").join() };
  });

  /** Kills in the model call of the steps `inModel`, and in the command of those `inCommand`. */
  async function run(name, inModel, inCommand) {
    const ws = new TestWorkspace(first.server, name);
    for (const step of inModel) stalls.add(`${name} ${step}`);
    for (const step of inCommand) await ws.write(`gate-${step}`, "");
    const { turn } = await ws.json(`${CHAT}/messages`, { text: name });
    for (const step of [...STEPS, STEPS.length]) {
      if (inModel.includes(step)) {
        await expect.poll(() => stalls.has(`${name} ${step}`)).toBe(false);
        await worker.restart();
        // Any request wakes the object. Without one, its alarm would, some seconds later.
        await ws.json("/status");
      }
      if (!inCommand.includes(step)) continue;
      await expect.poll(() => exists(ws, `began-${step}`)).toBe(true);
      await worker.restart();
      await ws.remove(`gate-${step}`);
    }
    const { status, text, usage } = await ws.json(`${CHAT}/turns/${turn}?wait=true`);
    const repeated = requests.filter(({ prompt, attempt }) => prompt === name && attempt > 1);
    expect(repeated.map(({ step }) => step)).toEqual(inModel);
    const lost = inCommand.map((step) => `${turn}.${step + 1}.1.1`);
    const { events } = await ws.json("/events?kind=exec&limit=1000");
    const exits = events.filter(({ data }) => data.phase === "exit");
    expect(exits.filter(({ data }) => data.error?.code === "BACKEND_LOST").map(({ exec }) => exec)).toEqual(lost);
    expect((await logged(ws, "loop.agent.undone")).flatMap(({ execs }) => execs)).toEqual(lost);
    expect(new Set(exits.map(({ exec }) => exec)).size).toBe(20 + lost.length);
    return { status, text, usage, files: await Promise.all(FILES.map((file) => ws.read(file))) };
  }

  const expected = await run("calm", [], []);
  expect(expected).toMatchObject({
    status: "done",
    files: [expect.stringMatching(/^2a\n2b\n5a.*29b\n$/s), `count: ${"x".repeat(10)}\n`, expect.any(String)],
  });
  expect((await new TestWorkspace(first.server, "calm").json("/status")).rowsWritten).toBeLessThan(2500);
  for (const step of STEPS) {
    expect(await (isCommand(step) ? run(`at-${step}`, [], [step]) : run(`at-${step}`, [step], []))).toEqual(expected);
  }
  expect(await run("all", [...STEPS, STEPS.length], STEPS.filter(isCommand))).toEqual(expected);
}, 900_000);

test("a turn resumes from the alarm alone, with no request to wake the object", async () => {
  const { ws, worker, requests } = await startExample(({ attempt }) => ({
    text: "ok",
    cut: attempt === 1 ? "stall" : undefined,
  }));
  await ws.json(`${CHAT}/messages`, { text: "go" });
  await expect.poll(() => requests).toHaveLength(1);
  await worker.restart();
  await expect.poll(() => requests, { timeout: 60_000 }).toHaveLength(2);
}, 120_000);

test.runIf(needs(hasFuse, "FUSE")).each(["is killed", "loses its link"])(
  "a command whose daemon %s is undone, with its late writes, and run again",
  async (fault) => {
    const command =
      "echo one >> log; sync log; echo late >> log; until [ -e go ]; do echo . >> dots; sleep 0.2; done; echo two >> log";
    const script = [{ calls: [["exec", { command, backend: "sandbox" }]] }, { text: "done" }];
    const { ws } = await startExample(({ step }) => script[step]);
    const proxy = await startProxy({ port: Number(new URL(ws.url).port) });
    onTestFinished(() => proxy.stop());
    const daemon = await startDaemon(ws, { backend: "sandbox", via: proxy.url });
    onTestFinished(() => daemon.stop());
    const { turn } = await ws.json(`${CHAT}/messages`, { text: "go" });
    await expect.poll(() => exists(ws, "log")).toBe(true);
    if (fault === "is killed") await daemon.restart({ keepCache: true });
    else proxy.partition();
    const retries = async () => (await logged(ws, "loop.agent")).filter(({ phase }) => phase === "retry");
    await expect.poll(retries, { timeout: 60_000 }).toMatchObject([{ error: expect.stringContaining("BACKEND_LOST") }]);
    if (fault !== "is killed") proxy.restore();
    await expect.poll(() => logged(ws, "loop.agent.undone"), { timeout: 60_000 }).toHaveLength(1);
    await ws.write("go", "");
    expect(await ws.json(`${CHAT}/turns/${turn}?wait=true`)).toMatchObject({ status: "done" });
    expect(await daemon.bash("cat log; sleep 1; cat log")).toBe("one\nlate\ntwo\n".repeat(2));
  },
  180_000,
);
