import { tool } from "ai";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { Conversation, defineAgent } from "../src/index.ts";
import { crashable, scriptedAgent } from "./rig.ts";

const call = (name, input) => ({ calls: [[name, input]] });
const write = (path, content = "x") => ["write", { path, content }];
const retries = async (rig) => (await rig.logged("loop.agent")).filter(({ phase }) => phase === "retry");
const loopIsIdle = (rig) => expect.poll(async () => (await rig.ws.watchers.list())[0].due).toBeUndefined();

test("a turn calls tools and answers, records its tokens, and can be undone by its label", async () => {
  const script = [
    { text: "On it.", calls: [write("a", "1\n"), ["exec", { command: "cat a a > b" }]] },
    { text: "All done." },
  ];
  let streamed = "";
  const rig = await scriptedAgent(script, { system: "Be brief.", memory: true, onText: (text) => (streamed += text) });
  await rig.ws.memory.personaUpdate({ attributes: { tone: "dry" } });
  await rig.ws.memory.taskCreate({ id: "open-one", description: "d" });
  await rig.ws.memory.taskCreate({ id: "closed-one", description: "d", state: "done" });
  const { turn, ...result } = await rig.ask();
  const usage = { inputTokens: 20, outputTokens: 4 };
  expect(result).toEqual({ status: "done", text: "All done.", steps: 2, usage, approvals: [] });
  expect([streamed, await rig.ws.fs.readFile("b", "utf8")]).toEqual(["On it.All done.", "1\n1\n"]);
  const [{ content: system }] = rig.requests[0].messages;
  expect([/^Be brief.*dry.*open-one/s.test(system), system.includes("closed-one")]).toEqual([true, false]);
  expect(JSON.parse(rig.requests[1].results[1])).toMatchObject({ exitCode: 0, changeCount: 1 });
  await rig.ws.history.undo({ label: turn });
  expect(await rig.ws.fs.readdir(".")).toEqual([]);
  await rig.ask("again");
  expect(await rig.chat.state()).toEqual({ turns: [], usage: { inputTokens: 40, outputTokens: 8 } });
});

test("messages wait their turn, one id gives one turn, and conversations do not see each other", async () => {
  const rig = await scriptedAgent(({ prompt }) => ({ text: `re ${prompt}` }), { historyCharacters: 250 });
  const sent = await Promise.all(
    [["one", { id: "1" }], ["one", { id: "1" }], ["two"], ["three"]].map((args) => rig.chat.send(...args)),
  );
  const twice = await Promise.all([1, 2].map(() => rig.conversation("raced").send("raced", { id: "1" })));
  expect([twice[1], (await rig.conversation("raced").wait(twice[0].turn)).text]).toEqual([twice[0], "re raced"]);
  const other = rig.conversation("other");
  expect(await other.wait((await other.send("else", { id: "1" })).turn)).toMatchObject({ text: "re else" });
  await rig.chat.wait(sent[3].turn);
  expect([sent[1], await rig.chat.send("one", { id: "1" })]).toEqual([sent[0], sent[0]]);
  await expect(rig.chat.send("changed", { id: "1" })).rejects.toThrow("EEXIST");
  await expect(other.turn(sent[0].turn)).rejects.toThrow("NOT_FOUND");
  await rig.ask("four");
  expect(rig.requests.map(({ messages }) => messages.map(({ content }) => content).join()).sort()).toEqual([
    "else",
    "one",
    "one,re one,two",
    "one,re one,two,re two,three",
    "raced",
    "two,re two,three,re three,four",
  ]);
  expect(await rig.chat.messages()).toHaveLength(8);
});

test.each([
  ["a 500", { status: 500 }, /answered 500: scripted 500/],
  ["a broken connection", { text: "half an", cut: "reset" }, /the model call failed: .*\(terminated\)/],
  ["a stream that ends early", { calls: [write("half")], cut: "end" }, /ended/],
  ["a stream that stalls", { text: "half an", cut: "stall" }, /did not finish in/],
  ["a tool call with no name", call(undefined, {}), /function\.name/],
])("%s is logged and tried again", async (_, fault, error) => {
  const options = fault.cut === "stall" ? { modelTimeoutMs: 500, retry: { attempts: 100, maxMs: 5 } } : {};
  const rig = await scriptedAgent(({ attempt }) => (attempt === 1 ? fault : { text: "whole" }), options);
  expect(await rig.ask()).toMatchObject({ status: "done", text: "whole", steps: 1 });
  expect((await retries(rig))[0]).toMatchObject({ type: "model", error: expect.stringMatching(error) });
  expect(await rig.ws.fs.readdir(".")).toEqual([]);
});

test.each([
  ["seconds", () => "600"],
  ["a date", () => new Date(Date.now() + 601_000).toUTCString()],
])("a 429 is tried again when its Retry-After says, in %s", async (_, after) => {
  const rig = await scriptedAgent(({ attempt }) =>
    attempt === 1 ? { status: 429, headers: { "retry-after": after() } } : { text: "ok" },
  );
  const sent = Date.now();
  const { turn } = await rig.chat.send("go");
  await expect.poll(() => retries(rig)).toHaveLength(1);
  const [{ retryAt }] = await retries(rig);
  expect([retryAt >= sent + 600_000, retryAt <= Date.now() + 601_000]).toEqual([true, true]);
  await expect.poll(() => rig.storage.alarm).toBe(retryAt);
  expect(rig.requests).toHaveLength(1);
  vi.useFakeTimers({ toFake: ["Date"], now: retryAt, shouldAdvanceTime: true });
  try {
    rig.crash();
    expect(await rig.chat.wait(turn)).toMatchObject({ text: "ok" });
  } finally {
    vi.useRealTimers();
  }
});

test.each([
  ["a wrong key", { status: 401 }, 1, /answered 401/],
  ["a server that stays down", { status: 503 }, 8, /answered 503/],
  ["an answer that was cut at its limit", { text: "so far", finish: "length" }, 1, /limit on output/],
  ["a model that never answers", call("list", {}), 3, /after 3 steps/],
])("%s fails the turn with its reason, and the next turn runs", async (_, fault, count, reason) => {
  const rig = await scriptedAgent(({ prompt }) => (prompt === "go" ? fault : { text: "ok" }), { maxSteps: 3 });
  expect(await rig.ask()).toMatchObject({ status: "failed", reason: expect.stringMatching(reason) });
  expect(rig.requests).toHaveLength(count);
  expect(await rig.ask("next")).toMatchObject({ status: "done" });
});

test("a malformed call runs nothing, and the model is told why", async () => {
  const calls = [
    ["write", '{"path":"a","cont'],
    ["wrote", {}],
    ["write", { path: 5 }],
    ["write", "[1]"],
    ["constructor", {}],
    write("good"),
  ];
  const rig = await scriptedAgent([{ calls }, { text: "sorry" }]);
  expect(await rig.ask()).toMatchObject({ status: "done" });
  const { results, messages } = rig.requests[1];
  expect(results).toEqual(
    [/JSON/, /unavailable tool 'wrote'/, /path/, /not valid/, /Nothing was done/, /"created":true/].map((words) =>
      expect.stringMatching(words),
    ),
  );
  expect(messages[1].tool_calls.map((one) => JSON.parse(one.function.arguments).constructor)).toEqual(
    Array(6).fill(Object),
  );
  expect(await rig.ws.fs.readdir(".")).toEqual(["good"]);
});

test("a call waits for approval with no alarm and no rows written, and the first decision counts", async () => {
  const script = [{ calls: [write("a"), write("b")] }, { text: "done" }];
  const rig = await scriptedAgent(script, { needsApproval: ["write"] });
  const { turn, status, approvals } = await rig.ask();
  expect([status, approvals]).toMatchObject([
    "waiting",
    [{ tool: "write", input: { path: "a" } }, { input: { path: "b" } }],
  ]);
  expect(await rig.logged("loop.agent.ask")).toEqual(approvals);
  await loopIsIdle(rig);
  rig.crash();
  expect(await rig.chat.wait(turn)).toMatchObject({ status: "waiting" });
  await loopIsIdle(rig);
  expect([rig.storage.alarm, (await rig.ws.status()).rowsWritten, await rig.ws.fs.readdir(".")]).toEqual([null, 0, []]);

  const [a, b] = approvals.map(({ id }) => id);
  await rig.chat.deny(b, "Not that one.");
  await expect(rig.chat.approve(b)).rejects.toThrow("NOT_FOUND");
  const race = await Promise.allSettled([rig.chat.approve(a), rig.chat.deny(a)]);
  expect(race.map(({ status }) => status)).toEqual(["fulfilled", "rejected"]);
  expect(await rig.chat.wait(turn)).toMatchObject({ status: "done" });
  expect(rig.requests[1].results[1]).toMatch(/denied.*Not that one/);
  expect(await rig.ws.fs.readdir(".")).toEqual(["a"]);
});

test("a misspelt name in needsApproval fails the turn before any tool runs", async () => {
  const rig = await scriptedAgent([{ calls: [write("a")] }], { needsApproval: ["Write"] });
  expect(await rig.ask()).toMatchObject({ status: "failed", reason: expect.stringContaining('names "Write"') });
});

test("the application's own tools run, with their own approval, and a failure goes to the model", async () => {
  const inputSchema = z.object({ n: z.number() });
  const tools = ({ read }, { conversation }) => ({
    read,
    double: tool({
      inputSchema,
      needsApproval: ({ n }) => n > 5,
      execute: ({ n }, { messages }) => [conversation, 2 * n, messages.length],
    }),
    broken: tool({ inputSchema, execute: () => Promise.reject(new Error("out of order")) }),
  });
  const calls = [
    ["double", { n: 1 }],
    ["broken", { n: 1 }],
    ["double", { n: 9 }],
  ];
  const rig = await scriptedAgent([{ calls }, { text: "done" }], { tools });
  const { turn, approvals } = await rig.ask();
  expect(approvals).toMatchObject([{ input: { n: 9 } }]);
  await rig.chat.approve(approvals[0].id);
  await rig.chat.wait(turn);
  expect(rig.requests[1].results).toEqual(['["chat",2,1]', "out of order", '["chat",18,1]']);
  expect(rig.requests[0].tools.map((one) => one.function.name)).toEqual(["read", "double", "broken"]);
});

test.each([
  ["a model call", { text: "hm", cut: "stall" }, (rig) => rig.requests.length > 0],
  ["a command", call("exec", { command: "touch began; sleep 600; touch ended" }), (rig) => rig.ws.fs.exists("began")],
  [
    "a wait for approval",
    call("snapshot", { name: "s" }),
    async (rig) => (await rig.logged("loop.agent.ask")).length > 0,
  ],
])("cancelling ends %s, drops a queued message, and leaves the conversation usable", async (_, reply, hasBegun) => {
  const rig = await scriptedAgent(({ prompt }) => (prompt === "go" ? reply : { text: "ok" }), {
    needsApproval: ["snapshot"],
  });
  const [first, queued] = [await rig.chat.send("go"), await rig.chat.send("never mind")];
  await expect.poll(() => hasBegun(rig)).toBe(true);
  await rig.chat.cancel(queued.turn);
  expect(await rig.chat.turn(queued.turn)).toMatchObject({ status: "cancelled" });
  await rig.chat.cancel();
  expect(await rig.chat.wait(first.turn)).toMatchObject({ status: "cancelled" });
  expect([await rig.ws.shell.list(), await rig.ws.fs.exists("ended")]).toEqual([[], false]);
  expect(await rig.ask("next")).toMatchObject({ text: "ok" });
  expect(rig.requests.at(-1).messages.map(({ role }) => role)).toEqual(
    reply.calls ? ["user", "assistant", "tool", "user"] : ["user"],
  );
  await loopIsIdle(rig);
});

test("each conversation can have a session of its own", async () => {
  const toolOptions = ({ conversation }) => ({ session: conversation });
  const script = ({ prompt, step, results }) =>
    step === 0 ? call("exec", { command: prompt }) : { text: JSON.parse(results[0]).stdout };
  const rig = await scriptedAgent(script, { toolOptions });
  await rig.ask("export A=1");
  const other = rig.conversation("other");
  expect((await other.wait((await other.send("echo $A.")).turn)).text).toBe(".\n");
  expect((await rig.ask("echo $A.")).text).toBe("1.\n");
});

const HALF_DONE = "echo one >> log; until [ -e go ]; do sleep 0.01; done; echo two >> log";

async function cutInCommand(meanwhile) {
  const rig = await scriptedAgent([call("exec", { command: HALF_DONE }), { text: "done" }]);
  const { turn } = await rig.chat.send("go");
  await expect.poll(() => rig.ws.fs.exists("log")).toBe(true);
  await meanwhile?.(rig);
  rig.crash();
  await rig.ws.fs.writeFile("go", "");
  await rig.chat.wait(turn);
  return rig;
}

test("a command that was lost is reported, undone, and run again under a new id", async () => {
  const rig = await cutInCommand();
  const [second, first] = await rig.ws.shell.list({ all: true });
  expect([first.error.code, second.exitCode]).toEqual(["BACKEND_LOST", 0]);
  expect(await rig.logged("loop.agent.undone")).toMatchObject([{ execs: [first.id] }]);
  expect(await rig.ws.fs.readFile("log", "utf8")).toBe("one\ntwo\n");
});

test("a lost command whose file someone has changed since is not run again, and the model is told", async () => {
  const rig = await cutInCommand((rig) => rig.ws.fs.appendFile("log", "mine\n"));
  expect(rig.requests[1].results[0]).toMatch(/not run again.*\/workspace\/log/);
  expect(await rig.ws.fs.readFile("log", "utf8")).toBe("one\nmine\n");
});

test("a crash after any event, and another while recovering, leave the same files and answer", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { now } = Date;
  let skipped = 0;
  vi.spyOn(Date, "now").mockImplementation(() => now() + skipped);
  onTestFinished(() => vi.restoreAllMocks());
  const script = [
    { calls: [write("a", "1\n"), ["exec", { command: "echo x >> a; sleep 0.01; echo y >> b" }]] },
    call("edit", { path: "a", oldText: "1", newText: "11" }),
  ];
  const rig = await scriptedAgent(
    ({ step, results }) => script[step] ?? { text: results.map((one) => /error|fail|cut off/i.test(one)).join() },
  );
  const head = async () => (await rig.ws.events.latest())?.seq ?? 0;
  async function run(...offsets) {
    for (const name of ["a", "b"]) await rig.ws.fs.rm(name, { force: true });
    const scope = `crash ${offsets}`;
    const { turn } = await rig.conversation(scope).send(scope);
    const start = await head();
    rig.onEvent = (seq) => {
      if (offsets.length === 0 || seq < start + offsets[0]) return;
      offsets.shift();
      // A watcher that was cut off waits before it runs again.
      skipped += 5000;
      rig.crash();
    };
    await vi.waitFor(async () => expect(await rig.logged("loop.agent.end", scope)).toHaveLength(1), {
      interval: 5,
      timeout: 20_000,
    });
    rig.onEvent = undefined;
    const { text, steps } = await rig.conversation(scope).turn(turn);
    const files = await Promise.all(["a", "b"].map((name) => rig.ws.fs.readFile(name, "utf8")));
    expect([scope, text, steps, files]).toEqual([scope, "false,false,false", 3, ["11\nx\n", "y\n"]]);
    expect(await rig.logged("loop.agent.result", scope)).toHaveLength(3);
    return (await head()) - start;
  }
  const events = await run();
  for (let at = 1; at <= events; at++) await run(at);
  for (let at = 10; at <= 13; at++) for (let later = 2; later <= 7; later++) await run(at, at + later);
  expect((await rig.logged("loop.agent.undone")).length).toBeGreaterThan(10);
});

test("the routes send, wait, approve and cancel, and refuse bad input", async () => {
  const rig = await scriptedAgent([{ calls: [write("a")] }, { text: "done" }], { needsApproval: ["write"] });
  const fetch = (path, body) =>
    rig.ws.fetch(
      new Request(`http://host/c/w/agents/agent/my%20chat${path}`, {
        method: body ? "POST" : "GET",
        headers: { authorization: "Bearer t", "x-actor": "ada" },
        body: JSON.stringify(body),
      }),
    );
  const json = async (...args) => (await fetch(...args)).json();
  const { turn, approvals } = await json("/messages?wait=true", { text: "go" });
  expect(await json("")).toMatchObject({ turns: [{ turn, status: "waiting" }] });
  await json(`/approvals/${approvals[0].id}`, { approved: true });
  expect(await json(`/turns/${turn}?wait=true`)).toMatchObject({ status: "done", text: "done" });
  expect(await rig.ws.events.latest({ kind: "loop.agent.decision" })).toMatchObject({ actor: "ada", scope: "my chat" });
  expect([(await json("/messages")).messages.length, (await json("/cancel", {})).turns]).toEqual([4, []]);
  for (const [status, ...args] of [
    [400, "/messages", { text: " " }],
    [400, "/messages", { prompt: "go" }],
    [400, "/messages?wiat=true", { text: "go" }],
    [404, "/turns/none"],
    [404, "/cancel", { turn: "none" }],
    [404, "/approvals/none", { approved: true }],
  ]) {
    expect((await fetch(...args)).status, args[0]).toBe(status);
  }
});

test("a grant steers the agent only if it has every right that the agent uses", async () => {
  const rig = await scriptedAgent([{ calls: [write("a")] }, { text: "done" }], { needsApproval: ["write"] });
  const { turn, approvals } = await rig.ask();
  const [{ id }] = approvals;
  async function statuses(can, more) {
    const { token } = await rig.ws.grants.create({ can, ttlMs: 60_000, ...more });
    const replies = [];
    for (const [method, path, body] of [
      ["GET", "/agents/agent/chat/messages"],
      ["POST", "/agents/agent/other/messages", { text: "go" }],
      ["POST", `/agents/agent/chat/approvals/${id}`, { approved: true }],
      ["POST", "/events", { kind: "loop.agent.decision", scope: "chat", data: { id, approved: true } }],
      ["POST", "/projections/agent.conversation/reset", { baseline: false }],
      ["DELETE", "/projections/agent.conversation"],
    ]) {
      const init = { method, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) };
      replies.push((await rig.ws.fetch(new Request(`http://host/c/w${path}`, init))).status);
    }
    return replies.join(" ");
  }
  expect(await statuses(["read", "write"])).toBe("200 403 403 403 403 403");
  expect(await statuses(["read", "exec"])).toBe("200 403 403 403 403 403");
  expect(await statuses(["write", "exec"])).toBe("403 403 403 403 403 403");
  expect(await statuses(["read", "write", "exec"], { paths: ["pub"] })).toBe("403 403 403 403 403 403");
  expect(await rig.chat.turn(turn)).toMatchObject({ status: "waiting" });
  expect(await statuses(["read", "write", "exec"], { actor: "ada" })).toBe("200 200 200 200 403 403");
  expect(await rig.chat.wait(turn)).toMatchObject({ status: "done" });
  expect(await rig.ws.events.latest({ key: id })).toMatchObject({ actor: "ada" });
});

test("wrong options are refused, as is a message to a workspace that has no agent", async () => {
  expect(() => defineAgent({})).toThrow("model");
  expect(() => defineAgent({ model: "m", approve: ["exec"] })).toThrow('"approve"');
  expect(() => defineAgent({ model: "m", settings: { maxRetries: 3 } })).toThrow('"settings.maxRetries"');
  await expect(new Conversation(crashable({}).ws, "chat").send("hello")).rejects.toThrow('has no agent "agent"');
});
