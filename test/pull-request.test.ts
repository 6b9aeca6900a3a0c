/** examples/pull-request, given a repository and a key. The reviewer's part is done over HTTP. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startGitServer } from "../examples/pull-request/local/git-server.mjs";
import { SAMPLE_JOB } from "../examples/pull-request/local/sample.mjs";
import { root } from "../script/build/root.mjs";
import { bash } from "./harness/child.ts";
import { runExample } from "./pull-request-run.ts";

const folder = mkdtempSync(join(tmpdir(), "dws-origin-"));
const git = await startGitServer(folder);
const args = ["examples/pull-request/local/start.mjs", SAMPLE_JOB.title, ...SAMPLE_JOB.tasks];
const { child, opened, stop } = runExample(process.execPath, args, {
  cwd: root,
  env: { REPO_URL: git.url, GIT_TOKEN: git.key },
});
let origin, link, pull, branch, call, cookie;
const json = async (...request) => (await call(...request)).json();
const asReviewer = (route, body) => call(`/c/${pull}${route}`, body, { cookie, origin });

beforeAll(async () => {
  ({ origin, link, pull, branch, call } = await opened());
  const signedIn = await call(`/c/${pull}/sign-in`, {}, { authorization: `Bearer ${link.split("#code=")[1]}` });
  [cookie] = signedIn.headers.get("set-cookie").split(";");
}, 180_000);
afterAll(async () => {
  await stop();
  git.stop();
  rmSync(folder, { recursive: true });
});

test("the template installs, and both agents' forks pass the tests", () => {
  expect(child.stdout).toMatch(/^open: done .*"installed":true/m);
  expect(child.stdout.match(/^check-\d: done .*"status":"done".*"passed":true/gm)).toHaveLength(2);
});

test("no agent's command can reach the repository, nor can the sandbox that tests a merge", async () => {
  const command = `git ls-remote ${git.url}`;
  for (const [workspace, backend] of [
    [`${pull}.agent-1`, "worker"],
    [`${pull}.agent-1`, "sandbox"],
    [pull, "sandbox"],
  ]) {
    const { stdout, stderr } = await json(`/c/${workspace}/exec`, { command: `env; ${command}`, backend });
    expect(stderr).toContain("network.allow");
    expect(stdout).not.toContain(git.key);
  }
  expect((await json(`/c/${pull}/exec`, { command })).stdout).toContain("refs/heads/main");
});

test("a reviewer runs and writes nothing, and a stranger makes no workspace", async () => {
  expect((await asReviewer("/exec", { command: "true" })).status).toBe(403);
  expect((await asReviewer("/mkdir", { path: "a" })).status).toBe(403);
  expect(await (await asReviewer("/forks")).json()).not.toHaveProperty("parent");
  // An object would answer this with no token.
  const statusOf = async (name) => (await call(`/c/${name}/health`, undefined, {})).status;
  expect(await Promise.all([pull, `${pull}.agent-3`, "pr-other", "x"].map(statusOf))).toEqual([200, 401, 401, 401]);
  expect((await call("/pulls", { ...SAMPLE_JOB, name: "x" }, {})).status).toBe(401);
});

test("a job can be sent again, and one that is malformed or takes its name is refused", async () => {
  const job = { ...SAMPLE_JOB, name: pull.slice("pr-".length) };
  expect((await call("/pulls", job)).status).toBe(202);
  expect((await json("/pulls", { ...job, title: "Another" })).error.code).toBe("EEXIST");
  expect((await json("/pulls", { ...job, name: "../main" })).error.message).toContain("name");
  expect((await json("/pulls/unknown")).error.code).toBe("NOT_FOUND");
});

test("each merge that passes the tests is pushed, without an agent's own commits", async () => {
  const [first, second] = [`${pull}.agent-1`, `${pull}.agent-2`];
  const merge = async (body) => (await asReviewer("/merge", body)).json();
  const command = "git add -A && git -c user.name=A -c user.email=a@example.com commit -qm Unreviewed";
  expect(await json(`/c/${first}/exec`, { command })).toMatchObject({ exitCode: 0 });
  expect(await merge({ from: first })).toMatchObject({ merged: true });
  await child.printed(/^push-\d+: .*\n/m);

  // A test without the code that it tests.
  expect(await merge({ from: second, paths: ["test"] })).toMatchObject({ merged: true });
  await child.printed(/(^push-\d+: [\s\S]*?){2}\n/m);
  expect(child.stdout).toMatch(/^push-\d+: done \{"passed":false/m);
  expect(await bash(`git rev-list --count main..${branch}`, git.repository)).toBe("1\n");

  expect(await merge({ from: second })).toMatchObject({ merged: false, conflicts: [{ path: "/workspace/README.md" }] });
  const content = "It has count, slug and initials.\n";
  expect(await merge({ from: second, resolutions: [{ path: "README.md", content }] })).toMatchObject({ merged: true });
  await child.printed(/(^push-\d+: [\s\S]*?){3}\n/m);

  const seen = await bash(
    `git fsck --strict; git log --format=%B main..${branch}; git diff --name-only main ${branch}; git show ${branch}:README.md`,
    git.repository,
  );
  const files = "README.md\nsrc/initials.js\nsrc/slug.js\ntest/initials.test.js\ntest/slug.test.js\n";
  expect(seen).toBe(`${SAMPLE_JOB.title}\n\nReviewed-by: reviewer\n\n`.repeat(2) + files + content);

  const stored = JSON.stringify(await json(`/c/${pull}/events?limit=1000`)) + child.stdout + child.stderr;
  expect(stored).toContain('"kind":"pushed"');
  for (const secret of [git.key, btoa(`x-access-token:${git.key}`)]) expect(stored).not.toContain(secret);
}, 120_000);

test("a later job starts from the repository's new head, and installs nothing", async () => {
  const head = await bash(`git update-ref refs/heads/main ${branch}; git rev-parse main`, git.repository);
  await call("/pulls", { name: "later", title: "Later", tasks: ["Nothing"] });
  await expect
    .poll(async () => (await json("/pulls/later")).steps[0], { interval: 200 })
    .toEqual({ step: "open", phase: "done", output: { base: head.trim(), installed: false } });
  const { stdout } = await json("/c/pr-later/exec", { command: "git status --short; ls src node_modules/words/" });
  expect(stdout).toMatch(/^node_modules\/words\/:\nindex.js\n.*slug.js\n$/s);
});
