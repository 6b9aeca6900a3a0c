import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startWorker } from "../../../test/harness/workerd.ts";
import { nestedText } from "./options/calls.ts";

let worker: Awaited<ReturnType<typeof startWorker>>;
beforeAll(async () => {
  worker = await startWorker(new URL("./options/worker.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project" },
  });
});
afterAll(() => worker?.stop());

const scenario = async (name, which) => (await worker.fetch(`/scenario/${name}/${which}`)).json();

async function call(name, line, body = undefined, headers = {}) {
  const [method, path] = line.split(" ");
  const response = await worker.fetch(`/c/${name}${path}`, {
    method,
    headers: { Authorization: "Bearer secret", ...headers },
    body: typeof body === "object" ? JSON.stringify(body) : body,
  });
  const isJson = response.headers.get("content-type")?.includes("json");
  return { status: response.status, ...(isJson ? await response.json() : { text: await response.text() }) };
}
const refused = (words) => ({ status: 400, error: { message: expect.stringContaining(words) } });

test("each method of a stub refuses an unknown option by name, and changes nothing", async () => {
  expect(await scenario("stub", "stub")).toEqual([]);
});

test("the constructors that need workerd refuse what they would ignore", async () => {
  const words = ['"maxbytes"', '"tokn"', "not promise", "takes a function", '"network.deny"', "start.enableInternet"];
  expect(await scenario("made", "constructors")).toEqual(words.map((some) => expect.stringContaining(some)));
});

describe("over HTTP", () => {
  const ANY_QUERY = ["GET /", "GET /sync", "POST /outbound", "GET /echo"];
  const RAW_BODY = ["PUT /file/*", "POST /import", "POST /exec/:id/stdin", "POST /outbound"];
  const filled = (route) => route.replace("*", "workspace/f").replace(/:\w+/, "x").replace(/ \/$/, " ");
  let routes: string[];
  beforeAll(async () => {
    routes = await scenario("http", "routes");
    await call("http", "PUT /file/workspace/f", "old");
  });
  const untouched = async () => expect(await call("http", "GET /file/workspace/f")).toMatchObject({ text: "old" });

  test("each route refuses an unknown parameter by name, even an empty one", async () => {
    expect(routes.length).toBeGreaterThan(40);
    for (const route of routes.filter((one) => !ANY_QUERY.includes(one))) {
      for (const query of ["bogus=1", "bogus"]) {
        expect(await call("http", `${filled(route)}?${query}`), route).toMatchObject(refused('"bogus"'));
      }
    }
    await untouched();
  });

  test("each route refuses an unknown field of its body by name", async () => {
    const needed = { "PUT /projections/:name": { fold: "1" } };
    for (const route of routes.filter((one) => !one.startsWith("GET") && !RAW_BODY.includes(one))) {
      expect(await call("http", filled(route), { ...needed[route], bogus: 1 }), route).toMatchObject(refused("bogus"));
    }
    await untouched();
  });

  test.each([
    ["DELETE /file/workspace/f?force=true&force=false", "force is given 2 times"],
    ["GET /stat/workspace/f?at=a&at=b", "at is given 2 times"],
    ["GET /events?kind=a&kind=b", "kind is given 2 times"],
    ["PUT /file/workspace/f?append", "append needs a value"],
    ["GET /file/workspace/f?limit=1", '"limit"'],
    ["GET /log?exclude=a", '"exclude"'],
    ["GET /export?path=f&state=true", "`state`"],
    ["POST /events", '"kind"', { events: [], kind: "note" }],
    ["PUT /projections/a", "name", { name: "b", initial: 0, fold: "1" }],
    ["PUT /file/workspace/f", "If-None-Match", "new", { "If-None-Match": '"tag"' }],
    ["PUT /file/workspace/f", "Content-Range", "n", { "Content-Range": "bytes 0-0/3" }],
    ["PATCH /file/workspace/f", "If-Match", { mode: 0 }, { "If-Match": '"tag"' }],
    ["DELETE /file/workspace/f", "If-None-Match", undefined, { "If-None-Match": "*" }],
  ])("%s is refused: %s", async (line, words, body = undefined, headers = {}) => {
    expect(await call("http", line, body, headers)).toMatchObject(refused(words));
    await untouched();
  });

  test("lists, empty values, the page and an extension's own parameters are taken", async () => {
    await call("lists", "POST /snapshots", { name: "base" });
    for (const name of ["a", "b", "c"]) await call("lists", `PUT /file/workspace/${name}?mode=`, name);
    const { changes } = await call("lists", "GET /diff?from=base&exclude=a&exclude=b");
    expect(changes).toMatchObject([{ path: "/workspace/c" }]);
    expect(await call("lists", "GET /echo?x=1&x=2")).toEqual({ status: 200, search: "?x=1&x=2" });
    expect(await call("lists", "GET /?from=mail")).toMatchObject({ status: 200 });
  });
});

describe("nested JSON", () => {
  const event = (depth) => `{"kind":"deep","data":${nestedText(depth)}}`;

  test("is stored and read back up to the limit, and refused past it", async () => {
    expect(await call("deep", "POST /events", event(512))).toMatchObject({ status: 200 });
    for (const depth of [513, 8000, 1_000_000]) {
      expect(await call("deep", "POST /events", event(depth))).toMatchObject(refused("nested more than 512 deep"));
    }
    const batch = `{"events":[${event(1)},${event(8000)}]}`;
    expect(await call("deep", "POST /events", batch)).toMatchObject(refused("nested more than 512 deep"));
    const projection = `{"fold":"1","initial":${nestedText(8000)}}`;
    expect(await call("deep", "PUT /projections/p", projection)).toMatchObject(refused("nested more than 512 deep"));
    const trait = `{"action":"persona_update","params":{"attributes":{"a":${nestedText(100_000)}}}}`;
    expect(await call("deep", "POST /memory", trait)).toMatchObject(refused("attributes.a"));

    const { events } = await call("deep", "GET /events");
    expect(events.map(({ data }) => JSON.stringify(data))).toEqual([nestedText(512)]);
    expect(JSON.stringify(await scenario("deep", "deepEvents"))).toBe(nestedText(513));
  });

  test("that was stored before the limit is given as its text", async () => {
    await scenario("old", "storeDeep");
    const texts = [{ $json: nestedText(8000) }, { $json: nestedText(40_000) }];
    expect((await call("old", "GET /events")).events.map(({ data }) => data)).toEqual(texts);
    expect(await scenario("old", "deepEvents")).toEqual(texts);
    expect((await call("old", "POST /live", { capacity: 10 })).events[0].data).toEqual(texts[0]);
    const counting = { initial: 0, fold: "$value + 1" };
    expect(await call("old", "PUT /projections/count", counting)).toMatchObject({ status: 200, value: 2 });
  });
});

test("doubling a tree on the worker backend ends in ENOSPC, and deleting makes room again", async () => {
  const sh = (command) => call("small", "POST /exec", { command });
  const doubled = await sh("mkdir t; echo x > t/f; for i in $(seq 16); do cp -r t u && mv u t/$i || exit 9; done");
  expect(doubled).toMatchObject({ exitCode: 9, stderr: expect.stringMatching(/ENOSPC|No space/) });
  const { databaseBytes, maxBytes } = await call("small", "GET /status");
  expect(databaseBytes).toBeLessThan(1.2 * maxBytes);
  // The last `cp` may have been refused before it made `u`.
  expect(await sh("rm -rf t u && mkdir t && echo back > t/f && cat t/f")).toMatchObject({ stdout: "back\n" });
});
