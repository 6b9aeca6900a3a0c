/** The tour's processes and folders, all of which are gone when it ends. */
import { spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { root } from "../build/root.mjs";

/** @typedef {import("node:child_process").ChildProcess} ChildProcess */

/**
 * @param {ChildProcess | undefined} child
 * @param {NodeJS.Signals} signal
 */
async function end(child, signal) {
  if (child?.kill(signal)) await once(child, "exit");
}

export class Stage {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "dws-tour-")));
  mount = join(this.folder, "mount");
  cache = join(this.folder, "cache");
  /**
   * Without what `npm start` exports, which would steer the npm that runs on the mount.
   * @type {NodeJS.ProcessEnv}
   */
  #env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|DWS_|GIT_)/.test(name))),
    DWS_TOKEN: randomUUID(),
  };
  /** @type {ChildProcess | undefined} */
  #server;
  /** @type {ChildProcess | undefined} */
  #daemon;
  #driver = "";

  async startServer() {
    this.#server = this.#spawn("dws", ["serve", "--data", "data", "--port", "0"]);
    this.#env.DWS_URL = await this.#printed(this.#server, /listening on (\S+)/);
    return this.#env.DWS_URL;
  }

  async startDaemon() {
    mkdirSync(this.cache);
    const place = ["--mount", this.mount, "--cache", this.cache];
    this.#daemon = this.#spawn("wsd", ["--url", `${this.#env.DWS_URL}/c/default`, ...place, "--backend", "sandbox"]);
    this.#driver = await this.#printed(this.#daemon, /^ready.*\(driver (\w+)/);
    return this.#driver;
  }

  async destroyDaemon() {
    await end(this.#daemon, "SIGKILL");
    rmSync(this.cache, { recursive: true });
    if (this.#driver === "mirror") rmSync(this.mount, { recursive: true });
  }

  /** @param {string[]} args */
  async dws(args) {
    const child = this.#spawn("dws", args);
    const [stdout, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
    return { stdout, code: /** @type {number | null} */ (code) };
  }

  async clear() {
    await end(this.#daemon, "SIGTERM");
    await end(this.#server, "SIGTERM");
    if (this.#daemon && this.#daemon.exitCode !== 0) {
      spawnSync("sh", ["-c", 'fusermount3 -uz "$0" || umount -l "$0"', this.mount], { stdio: "ignore" });
    }
    rmSync(this.folder, { recursive: true, force: true });
  }

  /**
   * @param {"dws" | "wsd"} program
   * @param {string[]} args
   */
  #spawn(program, args) {
    const script = join(root, `dist/${program}.js`);
    return spawn(process.execPath, [script, ...args], {
      cwd: this.folder,
      env: this.#env,
      stdio: ["ignore", "pipe", "inherit"],
    });
  }

  /**
   * @param {ChildProcess} child
   * @param {RegExp} pattern
   * @returns {Promise<string>} the pattern's first group
   */
  #printed(child, pattern) {
    return new Promise((resolve, reject) => {
      createInterface(/** @type {import("node:stream").Readable} */ (child.stdout)).on("line", (line) => {
        const found = pattern.exec(line)?.[1];
        if (found !== undefined) resolve(found);
      });
      child.once("close", () => reject(new Error(`${child.spawnargs[1]} stopped before it was ready`)));
    });
  }
}
