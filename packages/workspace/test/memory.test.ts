import { describe, expect, it } from "vitest";
import { OWNER } from "../../core/src/access.ts";
import { openMemory } from "../../memory/src/part.ts";
import { checked } from "../src/calls/checked.ts";
import { localCore } from "./local-workspace.ts";

function open(options = {}) {
  const core = localCore(options);
  const opened = openMemory({ core });
  const part = { ...opened, api: (marks) => checked("memory", opened.api(marks, OWNER), () => ({ access: OWNER })) };
  return { core, part, memory: part.api({}) };
}

const triplets = (...rows) => ({
  triplets: rows.map(([subject, relation, object]) => ({ subject, relation, object })),
});
const lines = ({ facts }) => facts.map((f) => `${f.depth} ${f.subject} ${f.relation} ${f.object}`).sort();

describe("facts", () => {
  it("adds nothing for a repeat, and keeps the first time, actor and label", async () => {
    const { part, memory } = open();
    await part.api({ actor: "bot", label: "chat-1" }).commit(triplets(["Zoé", "likes", "tea"]));
    expect(await memory.commit(triplets([" Zoe\u0301 ", "likes", "tea"]))).toEqual({ added: 0, known: 1 });
    const stamp = { time: expect.any(Number), actor: "bot", label: "chat-1" };
    expect(await memory.recall({ query: "zoe" })).toEqual({
      facts: [{ subject: "Zoé", relation: "likes", object: "tea", depth: 1, ...stamp }],
    });
  });

  it("walks breadth first in both directions, and ends on a cycle", async () => {
    const { memory } = open();
    await memory.commit(triplets(...["ab", "bc", "cd", "de", "ea", "aa"].map(([from, to]) => [from, "to", to])));
    const near = ["1 a to a", "1 a to b", "1 e to a"];
    expect(lines(await memory.recall({ query: "a", depth: 1 }))).toEqual(near);
    const all = await memory.recall({ query: "a", depth: 100 });
    expect(lines(all)).toEqual([...near, "2 b to c", "2 d to e", "3 c to d"]);
    expect(all.truncated).toBeUndefined();
  });

  it("does not let a hub crowd out another match", async () => {
    const { memory } = open();
    const spokes = Array.from({ length: 100 }, (_, i) => ["big city", "has", `street ${i}`]);
    await memory.commit(triplets(["small city", "has", "a well"], ...spokes));
    const result = await memory.recall({ query: "city", limit: 10 });
    expect(result).toMatchObject({ truncated: true, facts: { length: 10 } });
    expect(lines(result)).toContain("1 small city has a well");
  });

  it.each([
    ["猫", "我的小猫咪"],
    ["北京", "在北京大学读书"],
    ["张三喜欢什么", "张三"],
    ["react", "用React写的页面"],
    ["タワー", "東京タワー"],
    ["서울", "서울에서"],
    ["ภาษา", "ภาษาไทย"],
    ["москва", "МОСКВА-река"],
    ["हिन्दी", "हिन्दी भाषा"],
    ["محمد", "مُحَمَّد"],
    ["strasse", "Straße"],
    ["🚀", "launch🚀"],
    ["postgres", "PostgreSQL 16"],
    ["parser.ts", "/workspace/src/parser.ts"],
    ["who is Grace?", "Grace Hopper"],
    ['say "hi', 'say "hi" twice'],
    ["NOT", "do not disturb"],
    ["NEAR(x y)", "near(x y)"],
    ["words: ^a* -b", "words a b"],
    ["'; --", "'; --"],
  ])("finds by %s the entity %s and no other", async (query, name) => {
    const { memory } = open();
    await memory.commit(triplets([name, "is", "wanted"], ["南京 京北", "is", "other"]));
    expect(lines(await memory.recall({ query, depth: 1 }))).toEqual([`1 ${name} is wanted`]);
  });

  it.each(['"', "*", "AND", "(", "%", "\0", "\ud800"])("finds nothing for %j", async (query) => {
    const { memory } = open();
    await memory.commit(triplets(["a", "is", "b"]));
    expect(await memory.recall({ query })).toEqual({ facts: [] });
  });

  it("recalls and purges one conversation's facts together", async () => {
    const { part, memory } = open();
    await part.api({ label: "one" }).commit(triplets(["Ada", "likes", "tea"], ["Bob", "likes", "tea"]));
    await part.api({ label: "two" }).commit(triplets(["Ada", "likes", "chess"]));
    expect(lines(await memory.recall({ label: "one" }))).toEqual(["1 Ada likes tea", "1 Bob likes tea"]);
    expect(lines(await memory.recall({ query: "ada", label: "two" }))).toEqual(["1 Ada likes chess"]);
    expect(await memory.purge({ label: "one" })).toEqual({ removed: 2 });
    expect(await memory.introspect()).toMatchObject({ facts: 1, entities: 2 });
    expect(await memory.recall({ query: "tea" })).toEqual({ facts: [] });
  });

  it("purges only what matches every field, over several steps", async () => {
    const { memory } = open();
    const many = Array.from({ length: 1200 }, (_, i) => ["hub", "has", `n${i}`]);
    await memory.commit(triplets(...many, ["hub", "is", "big"], ["x", "has", "n1"]));
    expect((await memory.introspect()).top[0]).toEqual({ name: "hub", degree: 1201 });
    expect(await memory.purge({ subject: "nobody", relation: "has" })).toEqual({ removed: 0 });
    expect(await memory.purge({ subject: "hub", relation: "has" })).toEqual({ removed: 1200 });
    expect(await memory.introspect()).toMatchObject({ facts: 2, entities: 4 });
  });

  it.each([
    ["purge", {}, "empty filter"],
    ["purge", { subject: undefined }, "empty filter"],
    ["purge", { subject: " " }, "subject"],
    ["purge", { subjet: "a", relation: "is" }, "subjet"],
    ["commit", triplets(["c", "is", "d"], ["e", "is", 7]), "triplets.1.object"],
    ["recall", {}, "query"],
    ["recall", { query: "a", depth: 0 }, "depth"],
    ["persona_update", { attributes: { tone: { deep: {} } } }, "attributes.tone"],
    ["task_create", { id: "t" }, "description"],
    ["task_link_info", { id: "t", entities: ["a"] }, "no task has the id"],
    ["forget", {}, "action"],
  ])("refuses %s of %j, names the cause and changes nothing", async (action, params, cause) => {
    const { memory } = open();
    await memory.commit(triplets(["a", "is", "b"]));
    const before = await memory.introspect();
    await expect(memory.run(action, params)).rejects.toThrow(cause);
    expect(await memory.introspect()).toEqual(before);
  });

  it("takes no facts when the workspace is full", async () => {
    await expect(open({ maxBytes: 1 }).memory.commit(triplets(["a", "is", "b"]))).rejects.toThrow("ENOSPC");
  });
});

it("keeps the agent's and the user's traits apart, and recalls them", async () => {
  const { memory } = open();
  await memory.personaUpdate({ attributes: { tone: "chatty", name: "Robin" } });
  await memory.personaUpdate({ attributes: { user: { name: "Ada", speaks: ["en", "zh"] } } });
  await memory.run("persona_update", { attributes: [{ attribute: "tone", value: "terse" }] });
  expect(lines(await memory.recall({ query: "terse" }))).toContain("1 persona:agent tone terse");
  expect(await memory.recall({ query: "chatty" })).toEqual({ facts: [] });
  expect(await memory.personaClear({ attributes: ["name"], of: "agent" })).toEqual({
    persona: { agent: { tone: "terse" }, user: { name: "Ada", speaks: ["en", "zh"] } },
  });
  await memory.personaClear();
  expect(await memory.introspect()).toMatchObject({ entities: 0, persona: { agent: {}, user: {} } });
});

it("finds a task by its text and through its links, and logs each change", async () => {
  const { core, memory } = open();
  await memory.commit(triplets(["src/lex.ts", "owned_by", "Ada"]));
  await memory.taskCreate({ id: "t1", description: "Fix the parser" });
  await expect(memory.taskCreate({ id: "t1", description: "Another" })).rejects.toThrow("EEXIST");
  await memory.taskLinkInfo({ id: "t1", entities: ["src/lex.ts"] });
  const { task } = await memory.taskSetState({ id: "t1", state: "blocked" });
  expect(task).toMatchObject({ state: "blocked", entities: ["src/lex.ts"] });
  expect(lines(await memory.recall({ query: "parser" }))).toEqual([
    "1 task:t1 description Fix the parser",
    "1 task:t1 linked_to src/lex.ts",
    "1 task:t1 state blocked",
    "2 src/lex.ts owned_by Ada",
  ]);
  expect(lines(await memory.recall({ query: "lex.ts" }))).toContain("2 task:t1 state blocked");
  await memory.taskDelete({ id: "t1" });
  expect(await memory.introspect()).toMatchObject({ facts: 1, entities: 2, taskCount: 0 });
  const logged = core.sql.query("SELECT data ->> 'change' AS change FROM dws_events WHERE kind = 'task'");
  expect(logged.map(({ change }) => change)).toEqual(["created", "linked", "state", "deleted"]);
});

it("shows a task's links, however many other facts it has gained since", async () => {
  const { memory } = open();
  await memory.taskCreate({ id: "t", description: "Fix the parser", entities: ["a.ts", "b.ts"] });
  await memory.commit(triplets(...Array.from({ length: 30 }, (_, i) => ["task:t", "tried", `idea ${i}`])));
  expect((await memory.introspect()).tasks[0].entities).toEqual(["a.ts", "b.ts"]);
});

it("carries all of memory in bounded pages, which can be imported twice", async () => {
  const [from, to] = [open(), open()];
  expect([...from.part.carried.exportPages()]).toEqual([]);
  const memory = from.part.api({ actor: "bot", label: "one" });
  await memory.commit(triplets(...Array.from({ length: 1100 }, (_, i) => ["hub", "has", `${i} ${"é".repeat(200)}`])));
  await memory.taskCreate({ id: "t", description: "Count", entities: ["hub"] });
  await memory.personaUpdate({ attributes: { name: "Ada" }, of: "user" });
  const pages = [...from.part.carried.exportPages()];
  for (const page of [...pages, ...pages]) {
    expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(256 * 1024);
    to.part.carried.importPage(JSON.parse(JSON.stringify(page)));
  }
  expect([...to.part.carried.exportPages()]).toEqual(pages);
  expect(await to.memory.introspect()).toEqual(await memory.introspect());
  expect(() => to.part.carried.importPage({ facts: [{ subject: "a" }] })).toThrow("facts.0.relation");
});
