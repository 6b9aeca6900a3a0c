// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are bash scripts
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { connect } from "../packages/workspace/src/remote/connect.ts";
import { BACKEND, canMount, useServer } from "./mount/rig.ts";

const rig = useServer();
let names = 0;

describe.each(["worker", ...(canMount ? [BACKEND] : [])])("on backend %s", (backend) => {
  let ws;
  let shell;
  beforeAll(async () => {
    ws = backend === "worker" ? rig.server.workspace() : (await rig.mountForAll()).ws;
    await ws.exec("mkdir -p 'a b/c'");
    ({ shell } = await connect({ url: ws.url, token: rig.server.token }));
  });
  const newSession = (session = `s${++names}`) =>
    Object.assign((command, options = {}) => ws.exec(command, { backend, session, ...options }), { session });

  test("a session keeps the folder and exported variables, and another has none of them", async () => {
    const run = newSession();
    const first = await run(`cd 'a b'; export A=$'x\\n"é' EMPTY=; B=1; unset HOME`);
    expect(first).toMatchObject({ stderr: "", session: { cwd: "/workspace/a b" } });
    const show = 'ls; echo "$A|${EMPTY-unset}|${B-unset}|${HOME+set}"';
    expect((await run(show, { backend: undefined })).stdout).toBe('c\nx\n"é||unset|\n');
    expect((await ws.json("/exec", { argv: ["ls"], session: run.session })).stdout).toBe("c\n");
    expect((await newSession()(show)).stdout).toBe("a b\n|unset|unset|set\n");
    await run("unset A");
    expect((await run("echo ${A-unset}")).stdout).toBe("unset\n");
  });

  test.each([
    ["exit 3", 3, ""],
    ["set -e; false; echo no", 1, ""],
    ["set -eu; false && true", 1, ""],
    ["trap 'echo bye $?' EXIT; false", 1, "bye 1\n"],
    ["set -a; PATH=/nowhere; exec 3>&- >&-", 0, ""],
    ["(cd c; export A=no) # no line end", 0, ""],
  ])("a script that ends with `%s` keeps its exit code and its session", async (ending, exitCode, stdout) => {
    const run = newSession();
    expect(await run(`cd 'a b'; export A=1; ${ending}`)).toMatchObject({ exitCode, stdout, stderr: "" });
    expect(await run("echo $A ${__dws_done-}")).toMatchObject({ stdout: "1\n", session: { cwd: "/workspace/a b" } });
  });

  test("a killed command says that the session has nothing of it, and a late one undoes no later `cd`", async () => {
    const run = newSession();
    const { session } = run;
    const late = await shell.exec("export LATE=1; echo up; read", { backend, session, stdin: new ReadableStream() });
    const killed = await shell.exec("cd /; echo up; sleep 60", { backend, session });
    await Promise.all([late, killed].map(({ id }) => shell.waitFor(id, "up")));
    await run("cd 'a b'");
    await killed.kill("KILL");
    expect((await killed.result()).session).toEqual({ cwd: "/workspace/a b", unsaved: true });
    await late.kill();
    expect((await late.result()).session.cwd).toBe("/workspace/a b");
  });

  test("a retry runs once, a `cwd` moves the session, and a folder that is gone leads back home", async () => {
    const run = newSession();
    for (const _ of [1, 2]) await run("mkdir gone; cd gone", { id: `once ${run.session}` });
    expect((await run("true", { cwd: "missing" })).session.cwd).toBe("/workspace/gone");
    await ws.exec("rmdir gone");
    expect(await run("echo no")).toMatchObject({ exitCode: 1, stdout: "", session: { cwd: "/workspace" } });
    await run("true", { cwd: "a b" });
    expect((await run("ls")).stdout).toBe("c\n");
  });

  test("`env` is for one command, and neither it nor a copy of it is stored", async () => {
    const run = newSession();
    const secret = crypto.randomUUID();
    await run('export COPY="Bearer $KEY" KEY="$KEY!"', { env: { KEY: secret } });
    await run('export AGAIN="$COPY"');
    expect((await run("echo ${KEY-unset} ${#COPY} ${#AGAIN}")).stdout).toBe("unset 43 43\n");
    const files = (await readdir(rig.server.data, { recursive: true })).filter((name) => /\.sqlite/.test(name));
    const stored = await Promise.all(files.map((name) => readFile(join(rig.server.data, name), "latin1")));
    expect(stored.join()).toContain("AGAIN");
    expect(stored.join()).not.toContain(secret);
  });

  test("a server is started, waited for, read so far and killed", async () => {
    const command = "echo one; printf '\\033[32mon\\033[0m port 30' >&2; sleep .05; echo 00 >&2; printf '> '; sleep 60";
    const { id, status } = await ws.json("/exec", { command, backend, background: true });
    expect(status).toBe("running");
    expect(await shell.waitFor(id, /on port \d+/)).toMatchObject({ name: "stderr", line: "on port 3000" });
    expect(await ws.json(`/exec/${id}/wait`, { text: ">" })).toMatchObject({ name: "stdout", line: "> " });
    const logs = await ws.json(`/exec/${id}/logs`);
    expect(logs).toMatchObject({ status: "running", stdout: "one\n> " });
    expect(await shell.logs(id, { after: logs.seq, encoding: "utf8" })).toMatchObject({ stdout: "", stderr: "" });
    await expect(shell.waitFor(id, "never", { timeoutMs: 20 })).rejects.toThrow(/^TIMEOUT: .*last output: "one/);
    const waiting = expect(shell.waitFor(id, "never")).rejects.toThrow(/^EXEC_ENDED: .*exit code 143/);
    await ws.json(`/exec/${id}/kill`, {});
    await waiting;
    expect(await shell.logs(id, { encoding: "utf8" })).toMatchObject({ status: "exited", stdout: "one\n> " });
  });
});

test.runIf(canMount)("a session outlasts the object, and says so once when it is lost", async () => {
  const { ws, daemon } = await rig.mount();
  const run = (session, command, options = {}) => ws.exec(command, { session, ...options });
  await run("worker", "mkdir d; cd d; export A=1");
  await run("daemon", "cd d; export A=2", { backend: BACKEND });
  await run("secret", "export A=$KEY", { env: { KEY: "hunter22" } });
  await expect(run("daemon", "true", { backend: "worker" })).rejects.toThrow('stays on backend \\"box\\"');

  await rig.server.restart();
  expect(await run("worker", "echo $A")).toMatchObject({ stdout: "1\n", session: { cwd: "/workspace/d" } });
  expect(await run("daemon", "echo $A", { backend: "auto" })).toMatchObject({ stdout: "2\n", backend: BACKEND });
  await expect(run("secret", "touch no")).rejects.toThrow(/SESSION_LOST.*a secret in A/);

  await daemon.restart({ signal: "SIGTERM" });
  await expect(run("daemon", "touch no")).rejects.toThrow(/SESSION_LOST.*container or daemon/);
  expect((await run("daemon", "ls; echo ${A-unset}", { backend: BACKEND })).stdout).toBe("d\nunset\n");
});
