import { describe, expect, test } from "vitest";
import { createTools } from "../../agent/src/index.ts";
import { mcpRoutes } from "../../agent/src/mcp.ts";
import { RIGHTS } from "../../core/src/rights.ts";
import { CALLS } from "../../workspace/src/calls/table.ts";
import { invoke } from "../../workspace/src/calls/traits.ts";
import { connect } from "../../workspace/src/remote/connect.ts";
import { HOUR, open, run } from "./workspace.ts";

/** Each right alone, all the others without it, and every right with a path. */
const HOLDERS = [
  ...RIGHTS.flatMap((right) => [{ can: [right] }, { can: RIGHTS.filter((other) => other !== right) }]),
  { can: [...RIGHTS], paths: ["pub"] },
];

function isOpen({ right, narrows }, { can, paths = undefined }): boolean {
  const held = can.includes("admin") ? [...can, "merge"] : can;
  return [right].flat().some((one) => held.includes(one)) && (!paths || narrows === true);
}
const REFUSED = /^FORBIDDEN: .*(needs the right|cannot be kept to paths|names no right)/;

describe("rights", () => {
  test("every call and route declares one, and only those that keep to paths say so", () => {
    const routes = open().ws.lifetime.parts.routes.map((route) => [`${route.method} ${route.path}`, route]);
    const declared = [...Object.entries(CALLS), ...routes];
    const isSound = ({ right = [] }) => [right].flat().length > 0 && [right].flat().every((r) => RIGHTS.includes(r));
    expect(declared.filter(([, need]) => !isSound(need)).map(([name]) => name)).toEqual([]);
    const narrowing =
      /^((fs|git|shell|archive|grants)\.|history\.(diff|restore|undo)$|ready|push|pull|\w+ \/(file|stat|mkdir|symlink|rename|batch|exec|backends|calls|diff|restore|undo|import|export|watch|grants|page|sign-|$))/;
    expect(declared.filter(([name, { narrows }]) => narrows && !narrowing.test(name))).toEqual([]);
    const changing = routes.filter(([name, { right }]) => !/^GET |POST \/live/.test(name) && right === "read");
    expect(changing).toEqual([]);
  });

  test.each(HOLDERS)("each call and route is refused to %j exactly if it lacks the right", async (holder) => {
    const { ws, grant } = open();
    const { view, request } = await grant(holder.can, { paths: holder.paths });
    const wrong = [];
    // An argument too many stops an allowed call before it does anything.
    const surplus = [...Array(4), { bogus: true }];
    for (const [name, call] of Object.entries(CALLS)) {
      const { message } = await (async () => invoke(view, name, surplus))().catch((error) => error);
      if (!(isOpen(call, holder) ? /^EINVAL/ : REFUSED).test(message)) wrong.push(`${name}: ${message}`);
      if (call.only || isOpen(call, holder)) continue;
      const { status } = await request("POST", "/calls", `${JSON.stringify({ name, args: [] })}\n`);
      if (status !== 403) wrong.push(`${name} over a connection: ${status}`);
    }
    for (const route of ws.lifetime.parts.routes) {
      const response = await request(route.method, `${route.path.replace(/:\w+|\*/, "x")}?bogus=1`);
      const isRefused = response.status === 403 && REFUSED.test((await response.json()).error.message);
      if (isRefused === isOpen(route, holder)) wrong.push(`${route.method} ${route.path}: ${response.status}`);
    }
    expect(wrong).toEqual([]);
  });

  test.each([
    ["read", "GET /file/workspace", "GET /events", "GET /diff", "GET /export", "GET /status", "POST /live"],
    ["write", "PUT /file/f", "POST /events", "POST /snapshots", "POST /undo", "POST /restore", "POST /import"],
    ["exec", "POST /exec", "POST /exec/x/kill"],
    ["admin", "GET /sync", "POST /fork", "POST /gc", "POST /grants", "GET /grants", "DELETE /grants/x", "DELETE "],
  ])("%s is what these routes need", async (right, ...routes) => {
    const { request } = await open().grant(RIGHTS.filter((other) => other !== right));
    for (const route of routes) expect((await request(...route.split(" "))).status, route).toBe(403);
  });

  test("an extension's route is the owner's alone until it names a right", async () => {
    const write = (workspace) => async (call) => Response.json(await workspace({}, call).fs.writeFile("f", ""));
    const extension = (workspace) => [
      { method: "GET", path: "/old", handle: write(workspace) },
      { method: "GET", path: "/new", right: "read", handle: write(workspace) },
    ];
    const { grant, request } = open({ extensions: [extension] });
    const [all, reader] = [await grant([...RIGHTS]), await grant(["read"])];
    const statuses = [request("owner", "GET", "/old"), all.request("GET", "/old")];
    statuses.push(all.request("GET", "/new"), reader.request("GET", "/new"));
    expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([200, 403, 200, 403]);
  });

  test("a command does only what its grant could, and steers no other", async () => {
    const { ws, grant } = open();
    await run(ws, "echo old > f; echo mine > /tmp/t; export A=1", { session: "s" });
    const theirs = await ws.shell.exec("read line", { stdin: new ReadableStream() });
    const reader = await grant(["read", "exec"]);
    const script = "cat f /tmp/t; echo new > f; rm f; touch g; chmod 0 f; echo $A > /tmp/t; cat /tmp/t";
    const { stdout, stderr, changeCount } = await run(reader.view, script, { session: "s" });
    expect([stdout, changeCount, stderr.match(/cannot write/g).length]).toEqual(["old\n\n", 0, 4]);
    expect((await run((await grant(["exec"])).view, "ls -A; cat f")).stdout).toBe("");
    expect((await run(ws, "cat f /tmp/t")).stdout).toBe("old\nmine\n");
    for (const route of ["kill", "stdin"]) {
      expect((await reader.request("POST", `/exec/${theirs.id}/${route}`)).status).toBe(403);
    }
    await expect((await grant(["exec"])).view.shell.get(theirs.id)).rejects.toMatchObject({ code: "UNKNOWN_EXEC" });
  });

  test("a backend that cannot confine a command is closed to a grant with less than all files", async () => {
    const backend = { id: "box", connect: async () => {}, run: async () => ({ exitCode: 0 }), close: async () => {} };
    const { grant } = open({ backends: [backend] });
    for (const [can, paths] of [[["read", "exec"]], [["write", "exec"]], [["read", "write", "exec"], ["pub"]]]) {
      const { view } = await grant(can, { paths });
      expect(await view.shell.backends()).toEqual([]);
      for (const backend of [undefined, "auto", "box"])
        await expect(run(view, "true", { backend })).rejects.toThrow(/^FORB/);
    }
    expect((await run((await grant(["read", "write", "exec"])).view, "true")).exitCode).toBe(0);
  });

  test("reading the memory takes `read`, and changing it `write`", async () => {
    const { grant } = open();
    const [reader, writer] = [await grant(["read"]), await grant(["write"])];
    const [look, change] = [{ action: "introspect" }, { action: "persona_clear" }];
    const replies = [reader, writer].flatMap(({ request }) => [look, change].map((b) => request("POST", "/memory", b)));
    expect((await Promise.all(replies)).map(({ status }) => status)).toEqual([200, 403, 403, 200]);
  });

  test("tools show only what the grant allows, also over MCP", async () => {
    const { ws, grant } = open({ extensions: [mcpRoutes()] });
    await run(ws, "mkdir pub; echo hush > secret");
    const names = async ({ view }) => (await createTools(view)).map(({ name }) => name).sort();
    expect(await names(await grant(["read"]))).toEqual(["diff", "find", "grep", "list", "memory", "read"]);
    const narrow = await grant(["read", "write", "exec"], { paths: ["pub"], actor: "ann" });
    expect(await names(narrow)).toEqual(expect.arrayContaining(["write", "exec", "undo"]));
    for (const closed of ["memory", "snapshot"]) expect(await names(narrow)).not.toContain(closed);

    const headers = { accept: "application/json, text/event-stream", "content-type": "application/json" };
    const mcp = async (name, input) => {
      const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input } };
      const text = await (await narrow.request("POST", "/mcp", body, headers)).text();
      return JSON.parse(/\{.*\}/.exec(text)[0]).result;
    };
    expect((await mcp("read", { path: "secret" })).content[0].text).toMatch(/^FORBIDDEN/);
    const { structuredContent } = await mcp("write", { path: "pub/a", content: "hush" });
    expect(JSON.stringify(await mcp("grep", { pattern: "hush" }))).toMatch(/^(?!.*secret).*pub\/a/);
    expect(await ws.events.latest({ kind: "commit" })).toMatchObject({ actor: "ann" });
    await mcp("undo", structuredContent.undo);
    expect(await ws.fs.readdir("pub")).toEqual([]);
  });
});

describe("a grant", () => {
  test("is made, listed without its token, and revoked with those that it made", async () => {
    const { ws, request, storage } = open();
    const made = await request("owner", "POST", "/grants", {
      can: ["admin", "read"],
      paths: ["./a/../pub/"],
      ttlMs: HOUR,
    });
    const { id, token, expiresAt } = await made.json();
    const child = await ws.as({ grant: token }).grants.create({ can: ["read"], paths: ["pub/x"], ttlMs: HOUR });
    const other = await ws.grants.create({ can: ["read"], ttlMs: HOUR });
    expect(child.expiresAt).toBe(expiresAt);
    const { grants } = await (await request("owner", "GET", "/grants")).json();
    expect(grants).toContainEqual({
      id,
      can: ["read", "admin"],
      paths: ["/workspace/pub"],
      expiresAt,
      createdAt: expiresAt - HOUR,
    });
    expect(JSON.stringify(storage.sql.exec("SELECT * FROM dws_grants").toArray())).not.toContain(token.slice(-64));
    expect((await (await request(token, "GET", "/grants")).json()).grants.map((one) => one.id)).toEqual([child.id]);
    expect((await request(token, "DELETE", `/grants/${other.id}`)).status).toBe(404);

    expect((await request("owner", "DELETE", `/grants/${id}`)).status).toBe(200);
    const forged = other.token.replace(/.$/, (last) => (last === "0" ? "1" : "0"));
    for (const dead of [token, child.token, forged])
      expect((await request(dead, "GET", "/grants/self")).status).toBe(401);
    expect((await open().request(other.token, "GET", "/status")).status).toBe(401);
    expect(await ws.grants.list()).toMatchObject([{ id: other.id }]);
  });

  test.each([
    [{ can: ["write"] }, 'the right "write"'],
    [{ paths: undefined }, "the path /"],
    [{ paths: ["pub/../public"] }, "the path /workspace/public"],
    [{ actor: "bob" }, "an actor other than"],
    [{ ttlMs: 2 * HOUR }, "a longer time"],
  ])("cannot make a wider one, as with %o", async (more, words) => {
    const { view } = await open().grant(["admin", "read"], { paths: ["pub"], actor: "ann" });
    await expect(view.grants.create({ can: ["read"], paths: ["pub"], ttlMs: 1000, ...more })).rejects.toThrow(words);
  });

  test.each([
    { can: [] },
    { can: ["all"] },
    { paths: [] },
    { paths: [""] },
    { ttlMs: undefined },
    { ttlMs: 0 },
    { path: "a" },
  ])("is not made with %o", async (more) => {
    expect((await open().request("owner", "POST", "/grants", { can: ["read"], ttlMs: 1, ...more })).status).toBe(400);
  });

  test("marks all with its actor, whatever the caller says", async () => {
    const { ws, grant } = open();
    const { view, request } = await grant(["read", "write", "exec"], { actor: "ann" });
    await view.as({ actor: "bob" }).fs.writeFile("a", "");
    await request("PUT", "/file/workspace/b", "", { "x-actor": "bob" });
    await request("POST", "/events", { kind: "note" }, { "x-actor": "bob" });
    await run(view.as({ actor: "bob" }), "touch c");
    expect(new Set((await ws.events.query({})).events.map(({ actor }) => actor))).toEqual(new Set(["ann"]));
  });

  test("holds a view of a connection too, and an undefined token is no view at all", async () => {
    const { ws, grant } = open();
    const { token } = await grant(["read", "exec"], { paths: ["pub"] });
    const remote = await connect({
      url: "https://host/c/w",
      token: "owner",
      fetch: (...to) => ws.fetch(new Request(...to)),
    });
    await run(remote, "echo owner", { id: "build" });
    const view = remote.as({ grant: token }).as({ label: "turn" });
    expect(await run(view, "echo grant", { id: "build" })).toMatchObject({ id: "build", stdout: "grant\n" });
    for (const call of [() => view.destroy(), () => view.fs.mkdir("pub")])
      await expect(call).rejects.toThrow(/^FORBIDDEN/);
    for (const api of [ws, remote]) expect(() => api.as({ grant: undefined })).toThrow(/^EINVAL/);
  });

  test("is checked with no row written, and after the first time none read", async () => {
    const { ws, grant, request } = open();
    await ws.fs.writeFile("pub/f", "x", { recursive: true });
    const { token } = await grant(["read"], { paths: ["pub"] });
    const rowsOf = async (bearer) => {
      const { sql } = ws.lifetime.parts.core;
      const before = [sql.rowsRead, sql.rowsWritten];
      expect(await (await request(bearer, "GET", "/file/workspace/pub/f")).text()).toBe("x");
      return [sql.rowsRead - before[0], sql.rowsWritten - before[1]];
    };
    const whole = await grant(["read"]);
    const [owners] = await rowsOf("owner");
    expect(await rowsOf(whole.token)).toEqual([owners, 0]);
    // It is shown nothing of /workspace, so it skips that directory's entry and inode.
    expect(await rowsOf(token)).toEqual([owners - 2, 0]);
  });
});

describe("the end of a grant", () => {
  const ENDS = {
    revocation: ({ ws }, { id }) => ws.grants.revoke(id),
    expiry({ ws, clock }) {
      clock.aheadMs = HOUR;
      return ws.alarm();
    },
  };

  test.each(Object.entries(ENDS))("by %s ends its view, streams, waits, uploads and commands", async (_, end) => {
    const rig = open();
    await rig.ws.fs.writeFile("big", new Uint8Array(3_000_000).fill(1));
    const holder = await rig.grant([...RIGHTS]);
    const { view, request } = holder;
    const command = await view.shell.exec("echo up; sleep 600; touch late");
    await view.shell.waitFor(command.id, "up");
    const watched = (await request("GET", "/watch")).text();
    const downloads = [await view.fs.readFile("big"), (await request("GET", "/file/workspace/big")).body];
    const { identity, seq: after, tick } = await (await request("POST", "/live", {})).json();
    const [upload, late] = [new TransformStream(), new TransformStream()];
    const replies = [
      request("POST", "/live", { identity, after, tick }),
      request("PUT", "/file/workspace/late", upload.readable),
      request("POST", "/grants", late.readable),
    ];
    const waits = Promise.allSettled([
      view.fs.watch().next(),
      command.result(),
      view.shell.waitFor(command.id, "never"),
    ]);
    expect(rig.storage.alarm).toBeLessThanOrEqual(holder.expiresAt);

    await end(rig, holder);
    for (const { writable } of [upload, late])
      void new Response('{"can":["read"],"ttlMs":9}').body.pipeTo(writable).catch(() => {});
    expect((await waits).map(({ reason }) => reason?.code)).toEqual(Array(3).fill("UNAUTHORIZED"));
    expect((await Promise.all(replies)).map(({ status }) => status)).toEqual([401, 401, 401]);
    expect(await watched).toMatch(/event: error\ndata: \{"code":"UNAUTHORIZED"/);
    for (const body of downloads) await expect(new Response(body).arrayBuffer()).rejects.toThrow("UNAUTHORIZED");
    await expect(view.fs.stat("big")).rejects.toMatchObject({ code: "UNAUTHORIZED" });
    expect((await (await rig.ws.shell.get(command.id)).result()).exitCode).toBe(137);
    expect([await rig.ws.fs.readdir("."), await rig.ws.grants.list()]).toEqual([["big"], []]);
  });
});

describe("a browser", () => {
  async function signIn({ request }, token) {
    const { code } = await (await request(token, "POST", "/sign-in-codes")).json();
    const cookie = (await request(code, "POST", "/sign-in")).headers.get("set-cookie").split(";")[0];
    return (method, route, body?, more = {}) => request(undefined, method, route, body, { cookie, ...more });
  }

  test("that signs in with a grant's code has that grant, for as long as it holds", async () => {
    const rig = open();
    const { id, token } = await rig.grant(["read"]);
    const browser = await signIn(rig, token);
    expect(await (await browser("GET", "/grants/self")).json()).toMatchObject({ id, can: ["read"] });
    expect((await browser("PUT", "/file/workspace/f", "")).status).toBe(403);
    await rig.ws.grants.revoke(id);
    expect((await browser("GET", "/status")).status).toBe(401);
  });

  test("makes no grant, and forks only onto a name that the application allows", async () => {
    const asked = [];
    const beforeFork = (name) => {
      asked.push(name);
      throw new Error("far enough");
    };
    for (const cookieMayFork of [undefined, (name) => name === "mine"]) {
      const browser = await signIn(open({ beforeFork, cookieMayFork }), "owner");
      const call = (name, ...args) => browser("POST", "/calls", `${JSON.stringify({ name, args })}\n`);
      expect((await browser("POST", "/grants", { can: ["read"], ttlMs: 1 })).status).toBe(401);
      expect((await call("grants.create", { can: ["read"], ttlMs: 1 })).status).toBe(403);
      expect((await browser("POST", "/fork", { name: "theirs" })).status).toBe(403);
      expect(await (await call("history.fork", "theirs")).text()).toContain("FORBIDDEN");
      await (await call("history.fork", "mine")).text();
    }
    expect(asked).toEqual(["mine"]);
  });

  test("on a listed origin may call with a token, and never with a cookie", async () => {
    const rig = open({ cors: ["https://app.example"] });
    const allowed = ({ headers }) => headers.get("access-control-allow-origin");
    const asking = { "access-control-request-method": "PUT", "access-control-request-headers": "authorization" };
    const [app, other] = [{ origin: "https://app.example" }, { origin: "https://app.example.evil" }];
    const preflight = await rig.request(undefined, "OPTIONS", "/file/f", undefined, { ...app, ...asking });
    expect([preflight.status, allowed(preflight)]).toEqual([204, app.origin]);
    expect(preflight.headers.has("access-control-allow-credentials")).toBe(false);
    expect(allowed(await rig.request(undefined, "OPTIONS", "/file/f", undefined, { ...other, ...asking }))).toBe(null);
    expect(allowed(await rig.request("wrong", "GET", "/status", undefined, app))).toBe(app.origin);
    expect(allowed(await rig.request("owner", "GET", "/status", undefined, other))).toBe(null);
    expect((await (await signIn(rig, "owner"))("GET", "/status", undefined, app)).status).toBe(403);
    for (const bad of ["app.example", "https://app.example/", "https://*.example"]) {
      expect(() => open({ cors: [bad] })).toThrow("expected an origin");
    }
  });
});
