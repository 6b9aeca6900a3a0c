/** Plays Cloudflare for worker.ts: a container is the real daemon on a real mount, with a disk that is lost. */
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { TestDaemon } from "../../../../test/harness/daemon.ts";
import { startWorker } from "../../../../test/harness/workerd.ts";

const FLAGS = Object.fromEntries(["url", "mount", "cache", "backend"].map((name) => [name, { type: "string" }]));

/** `options` holds ContainerBackend's options for each workspace name. */
export async function startPlatform(options, { entry = new URL("./worker.ts", import.meta.url), ...settings } = {}) {
  const containers = [];
  const of = (name) => containers.filter((container) => container.name === name);
  const faults = new Map();

  /** An exit code of null says that there never was a container. */
  const tellEnd = (name, exitCode) =>
    worker.fetch(`/exited/${name}`, { method: "POST", body: JSON.stringify({ exitCode }) });

  function start(name, startup) {
    const fault = faults.get(name)?.shift();
    if (fault?.unavailable) return void sleep(30).then(() => tellEnd(name, null));
    const { values } = parseArgs({
      args: startup.entrypoint.slice(startup.entrypoint.indexOf("wsd") + 1),
      options: { ...FLAGS, local: { type: "string", multiple: true } },
    });
    const folder = realpathSync(mkdtempSync(`${tmpdir()}/dws-container-`));
    const url = values.url.replace("http://", `${worker.url}/egress/${name}/`);
    const args = [...(values.local ?? []).flatMap((glob) => ["--local", glob]), ...(fault?.args ?? [])];
    const workspace = { url, server: { url: worker.url } };
    const daemon = new TestDaemon(folder, workspace, { backend: values.backend, env: startup.env, args });
    mkdirSync(daemon.mount);
    const ready = daemon.start();
    const { process } = daemon.child;
    if (fault?.frozen || fault?.delayMs) process.kill("SIGSTOP");
    if (fault?.delayMs) setTimeout(() => process.kill("SIGCONT"), fault.delayMs);
    if (fault?.killAfterMs) setTimeout(() => process.kill("SIGKILL"), fault.killAfterMs);
    const exited = once(daemon.child.process, "exit").then(async ([code]) => {
      await tellEnd(name, code ?? 137);
      return code;
    });
    containers.push({ name, startup, daemon, exited, settled: Promise.allSettled([ready, exited]) });
  }

  const worker = await startWorker(entry, {
    durableObjects: { ANOTHER: "Another", PROJECT: "Project" },
    bindings: { OPTIONS: options },
    serviceBindings: {
      LOOPBACK: { network: { allow: ["127.0.0.1/32"] } },
      async PLATFORM(request) {
        const { action, name, options, signal } = await request.json();
        if (action === "start") start(name, options);
        else of(name).at(-1)?.daemon.child.process.kill(signal);
        return new Response();
      },
    },
    ...settings,
  });

  function workspace(name) {
    const call = (method, path, body) =>
      worker.fetch(`/c/${name}${path}`, {
        method,
        body,
        headers: { authorization: "Bearer secret" },
        redirect: "manual",
      });
    const post = async (path, body) => (await call("POST", path, JSON.stringify(body))).json();
    return {
      call,
      post,
      exec: (command, more) => post("/exec", { command, ...more }),
      read: async (path) => (await call("GET", `/file/workspace/${path}`)).text(),
      machine: async () => (await worker.fetch(`/machine/${name}`)).json(),
      containers: () => of(name),
      /** One for each of the next starts. */
      nextStart: (...list) => faults.set(name, list),
      clearContainers: () => clear(of(name)),
      life: async () => (await (await call("GET", "/events?kind=dws.backend")).json()).events.map(({ data }) => data),
      hibernate: () => worker.miniflare.unsafeEvictDurableObject("", "Project", { name, webSockets: "hibernate" }),
    };
  }

  async function clear(some) {
    for (const { daemon } of some) daemon.child.process.kill("SIGCONT");
    await Promise.all(some.map(({ daemon, settled }) => daemon.stop().then(() => settled)));
  }

  async function stop() {
    await clear(containers);
    await worker.stop();
  }

  return { worker, workspace, stop };
}
