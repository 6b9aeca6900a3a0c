import { rm } from "node:fs/promises";
import { endJobs } from "../../../wsd/src/exec/jobs.ts";
import { CliError } from "../errors.ts";
import type { SandboxOrder } from "../worker/env.ts";
import type { DataFolder } from "./data-folder.ts";
import { discardMirror, type Sandbox, startSandbox } from "./sandbox.ts";

/** The daemons that a server runs, at most one for each workspace. */
export class Sandboxes {
  readonly #running = new Map<string, Sandbox>();
  /** Orders for one workspace share a mount point and a cache, so they take turns. */
  readonly #turns = new Map<string, Promise<unknown>>();
  /** Taken now, before miniflare's settings join it: commands inherit this. */
  readonly #env = { ...process.env };
  #closed = false;

  constructor(
    private readonly data: DataFolder,
    private readonly log: (line: string) => void,
  ) {}

  carryOut(order: SandboxOrder, serverUrl: string): Promise<void> {
    const { workspace } = order;
    const done = (this.#turns.get(workspace) ?? Promise.resolve()).then(async () => {
      const running = this.#running.get(workspace);
      // A daemon that is alive is dialling again, and may have commands running.
      if (order.action === "launch" && running?.runsWith(order.token)) return;
      await running?.stop();
      this.#running.delete(workspace);
      const cache = this.data.sandboxCache(workspace);
      if (order.action === "discard") {
        // A daemon that was killed has left them running.
        await endJobs(cache);
        await rm(cache, { recursive: true, force: true });
        await discardMirror(this.data.sandboxMount(workspace));
      }
      if (order.action !== "launch") return;
      if (this.#closed) throw new CliError("EBACKEND", "the server is stopping");
      await this.data.makeRunFolder();
      const sandbox = await startSandbox({
        url: `${serverUrl}/c/${encodeURIComponent(workspace)}`,
        token: order.token,
        backend: order.backend,
        mount: this.data.sandboxMount(workspace),
        cache,
        env: this.#env,
        log: (line) => this.log(`[${workspace}] ${line}`),
      });
      this.#running.set(workspace, sandbox);
    });
    this.#turns.set(workspace, Promise.allSettled([done]));
    return done;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(this.#turns.values());
    await Promise.all([...this.#running.values()].map((sandbox) => sandbox.stop()));
  }
}
