/** What a daemon runs for a grant or a sign-in ends with it, whatever has become of the object meanwhile. */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { connect } from "../packages/workspace/src/remote/connect.ts";
import { startDaemon } from "./harness/daemon.ts";
import { fetchOnce } from "./harness/fetch-once.ts";
import { startProxy } from "./harness/proxy.ts";
import { startWorker } from "./harness/workerd.ts";
import { canMount, eventually, goOffline } from "./mount/rig.ts";

const TOKEN = "secret";
/** The machine's ~/.bashrc may be slow, and a kill in the middle of it may leave a lock behind. */
const BASH = encodeURIComponent("HISTFILE= exec bash --norc");
/** It leaves the command's session and ignores what asks it to stop. */
const JOB = `setsid nohup bash -c 'trap "" TERM; exec sleep 600' > /dev/null 2>&1 & echo "job $!."`;

describe.runIf(canMount)("on a daemon", () => {
  let worker;
  let proxy;
  let daemon;
  let url;
  let ws;
  beforeAll(async () => {
    worker = await startWorker(new URL("./ends-worker.ts", import.meta.url), {
      durableObjects: { PROJECT: "Project" },
    });
    url = `${worker.url}/c/w`;
    const server = { url: worker.url, token: TOKEN };
    proxy = await startProxy({ port: Number(new URL(worker.url).port) });
    daemon = await startDaemon({ url, server }, { backend: "box", via: proxy.url });
    ws = await connect({ url, token: TOKEN });
  });
  afterAll(async () => {
    proxy?.restore();
    await daemon?.stop();
    await proxy?.stop();
    await worker?.stop();
  });

  const hibernate = () =>
    worker.miniflare.unsafeEvictDurableObject("", "Project", { name: "w", webSockets: "hibernate" });
  const control = async (action) => (await fetchOnce(`${worker.url}/${action}`)).text();
  const post = (route, headers) => fetchOnce(url + route, { method: "POST", headers });
  const runs = async (pid) => /^State:\s*[^Z\s]/m.test(await readFile(`/proc/${pid}/status`, "utf8").catch(() => ""));
  const ended = (pid) => eventually(async () => expect(await runs(pid)).toBe(false));
  const jobOf = async (id) => Number(/job (\d+)\./.exec((await ws.shell.waitFor(id, /job \d+\./)).line)[1]);

  async function signIn() {
    const { code } = await (await post("/sign-in-codes", { authorization: `Bearer ${TOKEN}` })).json();
    const cookie = (await post("/sign-in", { authorization: `Bearer ${code}` })).headers
      .get("set-cookie")
      .split(";")[0];
    async function terminal(id) {
      const socket = new WebSocket(`${url}/terminal?backend=box&id=${id}&command=${BASH}`, { headers: { cookie } });
      onTestFinished(() => socket.terminate());
      const closed = once(socket, "close").then(([closeCode]) => closeCode);
      await once(socket, "message");
      socket.send(Buffer.from(`${JOB.replace("setsid ", "")}\r`));
      return { socket, closed, job: await jobOf(id) };
    }
    return { terminal, signOut: async () => expect((await post("/sign-out", { cookie })).status).toBe(200) };
  }

  async function grant(ttlMs = 600_000) {
    const { id, token } = await ws.grants.create({ can: ["read", "write", "exec"], ttlMs });
    return { id, holder: await connect({ url, token }) };
  }

  async function leaveJob({ shell }, how = "exec") {
    const options = { backend: "box", encoding: "utf8" };
    // A terminal hangs up on a job that has not left its session yet.
    const command = `trap "" HUP; ${JOB}`;
    const handle = await (how === "exec" ? shell.exec(JOB, options) : shell.terminal({ ...options, command }));
    expect((await handle.result()).exitCode).toBe(0);
    const job = await jobOf(handle.id);
    expect(await runs(job)).toBe(true);
    return job;
  }

  test("signing out ends that browser's terminal and closes its socket, and no other's", async () => {
    const [ann, bob] = [await signIn(), await signIn()];
    const [hers, his] = [await ann.terminal("ann"), await bob.terminal("bob")];
    await ann.signOut();
    expect(await hers.closed).toBe(1008);
    expect((await (await ws.shell.get("ann")).result()).exitCode).toBe(137);
    expect([await runs(hers.job), await runs(his.job)]).toEqual([false, true]);
    his.socket.send(Buffer.from("exit 3\r"));
    expect((await (await ws.shell.get("bob")).result()).exitCode).toBe(3);
  });

  test("signing out ends a terminal though the object has hibernated and restarted since the sign-in", async () => {
    const browser = await signIn();
    const objects = [await control("run")];
    // It cannot hibernate later, since it has a timer for the terminal's timeout.
    await hibernate();
    const { job } = await browser.terminal("left");
    objects.push(await control("run"));
    await control("crash");
    await browser.signOut();
    await ended(job);
    expect(new Set([...objects, await control("run")]).size).toBe(3);
    expect((await (await ws.shell.get("left")).result()).exitCode).toBe(137);
  });

  test("revoking kills the jobs that the grant's commands and terminals left, and no other's", async () => {
    const [ann, bob] = [await grant(), await grant()];
    const hers = [await leaveJob(ann.holder), await leaveJob(ann.holder, "terminal")];
    const [his, owners] = [await leaveJob(bob.holder), await leaveJob(ws)];
    await ws.grants.revoke(ann.id);
    for (const job of hers) await ended(job);
    expect([await runs(his), await runs(owners)]).toEqual([true, true]);

    await hibernate();
    await ws.grants.revoke(bob.id);
    await ended(his);
    expect(await runs(owners)).toBe(true);
  });

  test("an end that the daemon was not there to hear of reaches it, though the object has crashed since", async () => {
    const [browser, { id, holder }] = [await signIn(), await grant()];
    const jobs = [(await browser.terminal("cut-off")).job, await leaveJob(holder)];
    await goOffline({ proxy, daemon });
    await browser.signOut();
    await ws.grants.revoke(id);
    await control("crash");
    proxy.restore();
    for (const job of jobs) await ended(job);
  });
});
