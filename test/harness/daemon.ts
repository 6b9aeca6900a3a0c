import { mkdir, mkdtemp, readFile, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bash, Child, run, wsdPath } from "./child.ts";
import type { TestWorkspace } from "./server.ts";

export interface DaemonOptions {
  backend?: string;
  /** Dials this origin, such as a proxy's, in place of the server's. */
  via?: string;
  args?: string[];
  env?: Record<string, string>;
}

/** For a daemon that opens `bash -i`. The machine's ~/.bashrc may be slow, and a kill in the middle of it may leave a lock. */
export const NO_HOME = { HOME: "/nonexistent" };

export async function isMounted(folder: string): Promise<boolean> {
  return (await readFile("/proc/self/mounts", "utf8")).includes(` ${folder} `);
}

async function unmount(folder: string): Promise<void> {
  while (await isMounted(folder)) {
    const { code, stderr } = await (process.getuid?.() === 0
      ? run("umount", ["-l", folder])
      : run("fusermount3", ["-uz", folder]));
    if (code !== 0 && (await isMounted(folder))) throw new Error(`cannot unmount ${folder}: ${stderr}`);
  }
}

/**
 * The built `wsd`. A test that also hosts a proxy must reach the mount only through `bash` or node:fs/promises:
 * a synchronous call would wait for a reply that its own thread has to forward.
 */
export class TestDaemon {
  readonly mount: string;
  readonly cache: string;
  child!: Child;

  constructor(
    private readonly folder: string,
    private readonly workspace: TestWorkspace,
    private readonly options: DaemonOptions,
  ) {
    this.mount = join(folder, "mount");
    this.cache = join(folder, "cache");
  }

  path(...names: string[]): string {
    return join(this.mount, ...names);
  }

  /** Runs a script in the mount and returns its stdout. */
  bash(script: string): Promise<string> {
    return bash(script, this.mount);
  }

  async start(): Promise<void> {
    const { backend, via, args = [], env } = this.options;
    const { server } = this.workspace;
    const url = this.workspace.url.replace(server.url, via ?? server.url);
    const flags = ["--url", url, "--mount", this.mount, "--cache", this.cache];
    if (backend !== undefined) flags.push("--backend", backend);
    this.child = new Child(process.execPath, [wsdPath, ...flags, ...args], {
      env: { DWS_TOKEN: server.token, ...env },
    });
    await this.child.printed(/^ready/m);
  }

  /** Resolves with the exit code. After SIGKILL the dead mount stays, as it does for a user. */
  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    return this.child.end(signal);
  }

  async restart({ signal = "SIGKILL", keepCache = false }: { signal?: NodeJS.Signals; keepCache?: boolean } = {}) {
    await this.kill(signal);
    if (!keepCache) await rm(this.cache, { recursive: true, force: true });
    await this.start();
  }

  /** Ends the daemon, unmounts whatever it left, and deletes its folders. */
  async stop(): Promise<void> {
    await this.kill("SIGINT");
    await unmount(this.mount);
    await rm(this.folder, { recursive: true, force: true });
  }
}

export async function startDaemon(workspace: TestWorkspace, options: DaemonOptions = {}): Promise<TestDaemon> {
  const daemon = new TestDaemon(await realpath(await mkdtemp(join(tmpdir(), "dws-daemon-"))), workspace, options);
  await mkdir(daemon.mount);
  await daemon.start().catch(async (error: unknown) => {
    await daemon.stop();
    throw error;
  });
  return daemon;
}
