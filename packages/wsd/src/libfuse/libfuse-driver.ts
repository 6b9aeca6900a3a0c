import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath, URL } from "node:url";
import type { Driver, DriverHost } from "../driver.ts";
import type { CommandNews } from "../exec/owners.ts";
import { Mappings } from "../fuse/mappings.ts";
import { mountAt } from "../fuse/mount-table.ts";
import { unmountByProgram } from "../fuse/unmount-by-program.ts";
import type { ReplicaSetup } from "../replica/replica.ts";
import { StartError } from "../start-error.ts";
import type { FromProcess, ToProcess } from "./messages.ts";

/** fuse-native does not say when its mount is taken away. */
const MOUNT_CHECK_MS = 1000;

/** The daemon's side of the `libfuse` driver. */
export class LibfuseDriver implements Driver {
  readonly seesFsync = true;
  private child: ChildProcess | undefined;
  private exited: Promise<unknown> = Promise.resolve();
  private mappings: Mappings | undefined;
  private mountCheck: NodeJS.Timeout | undefined;
  private mounted = false;
  private complaint = "";
  private onStart: ((refusal?: string) => void) | undefined;
  private readonly onCounts: ((counts: Record<string, number>) => void)[] = [];

  constructor(private readonly host: DriverHost) {}

  /** Fails with the reason if this machine refuses the mount. */
  static async tryMount(host: DriverHost): Promise<void> {
    const driver = new LibfuseDriver(host);
    try {
      await driver.start(undefined);
      await driver.unmount();
    } finally {
      await driver.close();
    }
  }

  async mount(replica: ReplicaSetup): Promise<void> {
    const { host } = this;
    await this.start(replica);
    const record = mountAt(host.mount);
    if (!record) throw new StartError(`${host.mount} was unmounted while the daemon started`);
    this.mappings = new Mappings(record);
    this.mountCheck = setInterval(() => mountAt(host.mount) || host.ended(), MOUNT_CHECK_MS);
  }

  post(message: ToProcess): void {
    // A send fails only once the process has gone, which its exit reports.
    this.child?.send(message, (error) => error && this.host.log.debug(`the driver has gone: ${error.message}`));
  }

  hear(news: CommandNews): void {
    this.post({ type: "command", news });
  }

  async gather(): Promise<void> {
    if (this.mounted) await this.mappings?.flushCommands();
  }

  /** The kernel keeps nothing that a new command could see, so there is nothing to wait for. */
  async settled(): Promise<void> {}

  counts(): Promise<Record<string, number>> {
    this.post({ type: "count" });
    return new Promise((resolve) => this.onCounts.push(resolve));
  }

  async unmount(): Promise<void> {
    clearInterval(this.mountCheck);
    if (!this.mounted) return;
    this.mounted = false;
    const { mount } = this.host;
    try {
      if (mountAt(mount)) await unmountByProgram(mount);
    } finally {
      this.post({ type: "freeze" });
    }
  }

  async close(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    child?.kill("SIGKILL");
    await this.exited;
  }

  private async start(replica: ReplicaSetup | undefined): Promise<void> {
    const { mount, timeoutMs } = this.host;
    const child = fork(fileURLToPath(new URL("./wsd-libfuse.js", import.meta.url)), {
      cwd: "/",
      env: { PATH: process.env.PATH },
      execArgv: [],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.child = child;
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.complaint = text.trim();
    });
    child.on("message", (message: FromProcess) => this.receive(message));
    this.exited = once(child, "exit").then(([code, signal]) => {
      const reason = `the libfuse process ended (${signal ?? code}) ${this.complaint}`.trim();
      if (this.onStart) this.onStart(reason);
      else if (this.child) this.host.ended(new StartError(reason));
    });
    this.post({ type: "mount", path: mount, replica, timeoutMs });
    const refusal = await new Promise<string | undefined>((resolve) => {
      this.onStart = resolve;
    });
    this.onStart = undefined;
    if (refusal !== undefined) {
      const reason = (this.complaint || refusal).replaceAll("\n", "; ");
      throw new StartError(`cannot mount ${mount}: ${reason}. It needs the right to mount, and an empty folder`);
    }
    this.mounted = true;
  }

  private receive(message: FromProcess): void {
    const { host } = this;
    if (message.type === "ready") this.onStart?.();
    else if (message.type === "refused") this.onStart?.(message.reason);
    else if (message.type === "counts") this.onCounts.shift()?.(message.requests);
    else if (message.type === "fault") host.log.error(message.message);
    else if (message.type === "writeFailed") host.writeFailed({ code: message.code, message: "a write failed" });
    else host.receive(message);
  }
}
