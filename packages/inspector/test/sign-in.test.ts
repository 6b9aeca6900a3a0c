import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { spawnDws } from "../../../test/harness/child.ts";
import { fetchOnce } from "../../../test/harness/fetch-once.ts";
import { startServer, type TestServer, type TestWorkspace } from "../../../test/harness/server.ts";

let server: TestServer;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server.stop());

const newCode = async (workspace: TestWorkspace) => (await workspace.json<{ code: string }>("/sign-in-codes", {})).code;
const trade = (workspace: TestWorkspace, code: string) =>
  fetchOnce(`${workspace.url}/sign-in`, { method: "POST", headers: { authorization: `Bearer ${code}` } });
const status = async (url: string, headers: Record<string, string>, method = "GET") =>
  (await fetchOnce(url, { method, headers })).status;

async function signIn(workspace: TestWorkspace) {
  const reply = await trade(workspace, await newCode(workspace));
  return { cookie: reply.headers.get("set-cookie").split(";")[0] };
}

test("without credentials the page's route is a 401: JSON for a program, and the sign-in page for a browser", async () => {
  const workspace = server.workspace();
  await workspace.write("private.txt", "private");
  const program = await fetchOnce(`${workspace.url}/`);
  expect([program.status, (await program.json()).error.code]).toEqual([401, "UNAUTHORIZED"]);
  const browser = await fetchOnce(`${workspace.url}/`, { headers: { accept: "text/html" } });
  expect([browser.status, browser.headers.get("content-type")]).toEqual([401, "text/html; charset=utf-8"]);
  for (const route of ["/sign-in", "/sign-in-codes", "/sign-out"]) {
    expect(await status(workspace.url + route, {}, "POST")).toBe(401);
  }
});

test("the page's policy allows its own script and style by hash, and nothing from outside", async () => {
  const page = await server.workspace().fetch("/");
  const policy = page.headers.get("content-security-policy");
  expect(page.status).toBe(200);
  expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^' ]+'; style-src 'sha256-[^' ]+'; /);
  expect(policy).toContain("frame-ancestors 'none'");
  expect(policy).not.toMatch(/unsafe|http|\*/);
});

test("dws open prints a link whose code signs in once, and opens nothing else", async () => {
  const workspace = server.workspace();
  const { stdout } = await workspace.dws(["open"]);
  const [url, code] = stdout.trim().split("#code=");
  expect(url).toBe(`${workspace.url}/`);
  expect(stdout).not.toContain(server.token);
  expect(await status(`${workspace.url}/status`, { authorization: `Bearer ${code}` })).toBe(401);

  const replies = await Promise.all([trade(workspace, code), trade(workspace, code)]);
  expect(replies.map((reply) => reply.status).sort()).toEqual([200, 401]);
  expect(replies.find((reply) => reply.ok).headers.get("set-cookie")).toMatch(/; HttpOnly; SameSite=Strict$/);
});

test("a cookie opens its own workspace, but not /sync, new codes or another workspace", async () => {
  const [workspace, other] = [server.workspace(), server.workspace()];
  const signedIn = await signIn(workspace);
  const otherName = (await signIn(other)).cookie.split("=")[0];
  expect(await status(`${workspace.url}/status`, signedIn)).toBe(200);
  expect(await status(`${workspace.url}/sync`, signedIn)).toBe(401);
  expect(await status(`${workspace.url}/sign-in-codes`, signedIn, "POST")).toBe(401);
  expect(await status(`${other.url}/status`, { cookie: signedIn.cookie.replace(/^[^=]+/, otherName) })).toBe(401);
  expect(await status(`${server.url}/workspaces`, signedIn)).toBe(401);
});

test.each([
  { origin: "http://127.0.0.1:1" },
  { origin: "null" },
  { referer: "http://127.0.0.1:1/page" },
  { "sec-fetch-site": "same-site" },
  { "sec-fetch-site": "cross-site" },
])("a cookie is refused with %o", async (headers) => {
  const workspace = server.workspace();
  expect(await status(`${workspace.url}/status`, { ...(await signIn(workspace)), ...headers })).toBe(403);
});

test("signing out ends that cookie on the server, and no other", async () => {
  const workspace = server.workspace();
  const [leaving, staying] = [await signIn(workspace), await signIn(workspace)];
  expect(await status(`${workspace.url}/sign-out`, leaving, "POST")).toBe(200);
  expect(await status(`${workspace.url}/status`, leaving)).toBe(401);
  expect(await status(`${workspace.url}/status`, staying)).toBe(200);
});

test("cookies and codes die when the token changes", async () => {
  const workspace = server.workspace();
  const [signedIn, code] = [await signIn(workspace), await newCode(workspace)];
  Object.assign(server, { token: "another-token" });
  await server.restart("SIGTERM");
  expect(await status(`${workspace.url}/status`, signedIn)).toBe(401);
  expect((await trade(workspace, code)).status).toBe(401);
});

test("with no server running, dws open runs one until it is stopped", async () => {
  const data = await mkdtemp(join(tmpdir(), "dws-open-"));
  const child = spawnDws(["open", "--data", data]);
  try {
    const [, url, code] = await child.printed(/(\S+)\/#code=(\w+)\n/);
    expect(await status(`${url}/sign-in`, { authorization: `Bearer ${code}` }, "POST")).toBe(200);
  } finally {
    expect(await child.end("SIGINT")).toBe(0);
    await rm(data, { recursive: true, force: true });
  }
});
