/** Runs the suite in the object and through a stub, and restarts the object under a stub. */

import { DurableObject } from "cloudflare:workers";
import assert from "node:assert/strict";
import { WorkerBackend } from "../../../bash/src/worker/index.ts";
import { getWorkspace, withWorkspace } from "../../src/index.ts";
import { SUITE } from "./suite.ts";

const echo = async (_port, request) =>
  new Response(await request.text(), { status: 201, headers: { "x-method": request.method } });

export class Project extends withWorkspace(DurableObject, (_ctx, env) => ({
  token: "secret",
  namespace: env.PROJECT,
  backends: [Object.assign(new WorkerBackend({ loader: env.LOADER, isolate: "shared" }), { fetchPort: echo })],
})) {
  run(name) {
    return SUITE[name](this.workspace);
  }

  async use(workspace) {
    using handle = await workspace.as({ actor: "ann" }).shell.exec("echo hi | tee f", { encoding: "utf8" });
    return [(await handle.next()).value.value, (await handle.result()).exitCode, (await workspace.fs.stat("f")).size];
  }

  async crash() {
    await this.ctx.storage.sync();
    this.ctx.abort("restarted");
  }
}

const RESTARTS = {
  async "the next call works, whether it reads or writes"({ fs }, restart) {
    await fs.writeFile("f", "a");
    await restart();
    await fs.appendFile("f", "b");
    await restart();
    assert.equal(await fs.readFile("f", "utf8"), "ab");
  },

  async "a watcher goes on from where it was"({ fs }, restart) {
    using watcher = await fs.watch();
    const first = watcher.next();
    await restart();
    await fs.writeFile("a", "");
    assert.equal((await first).value.changes[0].path, "/workspace/a");
    await fs.writeFile("b", "");
    await restart();
    assert.equal((await watcher.next()).value.changes[0].path, "/workspace/b");
  },

  async "a handle hears what became of its command"({ shell }, restart) {
    using handle = await shell.exec("echo up; sleep 600", { encoding: "utf8" });
    assert.equal((await handle.next()).value.value, "up\n");
    const ends = [handle.next(), handle.result()].map((end) => assert.rejects(end, { code: "BACKEND_LOST" }));
    await restart();
    await Promise.all(ends);
  },

  async "a write that was on its way says that its outcome is unknown"({ fs }, restart) {
    async function* source() {
      yield "part";
      await restart();
      yield "more";
    }
    await assert.rejects(fs.appendFile("f", source()), { code: "OUTCOME_UNKNOWN" });
    assert.equal(await fs.exists("f"), false);
  },
};

const WAYS = {
  local: (object, name) => object().run(name),
  async stub(object, name) {
    using workspace = await getWorkspace(object());
    await SUITE[name](workspace);
  },
  async handed(object) {
    using workspace = await getWorkspace(object());
    assert.deepEqual([...(await object().use(workspace))], ["hi\n", 0, 3]);
  },
  async restart(object, name) {
    for (const given of [object(), object]) {
      using workspace = await getWorkspace(given);
      await RESTARTS[name](workspace, () => assert.rejects(object().crash()));
      await workspace.destroy();
    }
  },
};

export default {
  async fetch(request, env) {
    const [, way, name] = new URL(request.url).pathname.split("/").map(decodeURIComponent);
    if (way === "c") return env.PROJECT.getByName(name).fetch(request);
    return WAYS[way](() => env.PROJECT.getByName(`${way} ${name}`), name).then(
      () => new Response("passed"),
      (error) => new Response(error.stack),
    );
  },
};
