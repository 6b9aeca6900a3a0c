/** A `wsd` on this machine for each workspace, where Cloudflare would start a container. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const WSD = join(dirname(createRequire(import.meta.url).resolve("durable-workspace/package.json")), "dist/wsd.js");

export class Sandboxes {
  /** @type {Map<string, import("node:child_process").ChildProcess>} */
  #running = new Map();
  #isStopped = false;

  /** @param {string} folder */
  constructor(folder) {
    this.folder = folder;
  }

  /** Leaves a daemon that still runs alone. @param {string} origin @param {{ workspace: string, token: string }} order */
  launch(origin, { workspace, token }) {
    if (this.#isStopped || this.#running.has(workspace)) return;
    const home = join(this.folder, `sandbox-${encodeURIComponent(workspace)}`);
    const places = [
      "--url",
      `${origin}/c/${workspace}`,
      "--mount",
      join(home, "files"),
      "--cache",
      join(home, "cache"),
    ];
    const daemon = spawn(process.execPath, [WSD, ...places, "--backend", "sandbox", "--log-level", "error"], {
      // Commands inherit this, so it has none of the keys that this process was given.
      env: { PATH: process.env.PATH, HOME: process.env.HOME, DWS_TOKEN: token },
      stdio: ["ignore", "ignore", "inherit"],
    });
    this.#running.set(workspace, daemon);
    daemon.once("exit", () => this.#running.delete(workspace));
  }

  async stop() {
    this.#isStopped = true;
    await Promise.all([...this.#running.values()].map((daemon) => daemon.kill("SIGINT") && once(daemon, "exit")));
  }
}
