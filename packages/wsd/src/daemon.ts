import { randomUUID } from "node:crypto";
import { mkdirSync, realpathSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Revision } from "../../dofs/src/index.ts";
import { type DaemonApi, type ExecFailure, type Feature, PROTOCOL_VERSIONS } from "../../rpc/src/index.ts";
import type { Driver } from "./driver.ts";
import { chooseDriver } from "./drivers.ts";
import { Commands } from "./exec/commands.ts";
import { endJobs, killJobsOf } from "./exec/jobs.ts";
import { MarkFile } from "./exec/mark-file.ts";
import { mountAt } from "./fuse/mount-table.ts";
import type { Log } from "./log.ts";
import { prepareMountPoint } from "./mount-point.ts";
import type { Options } from "./options.ts";
import { Ports } from "./ports.ts";
import { localPaths } from "./replica/local-paths.ts";
import { measureMachine, sizesFor } from "./sizing.ts";
import { StartError } from "./start-error.ts";
import { Connection } from "./sync/connection.ts";
import { Journal } from "./sync/journal.ts";
import { Link } from "./sync/link.ts";
import { Watchdog } from "./watchdog.ts";

const PROGRESS_CHECK_MS = 100;
const REPORT_WAIT_MS = 500;
const FEATURES: Feature[] = ["sessions", "network", "ports"];
if (process.platform === "linux") FEATURES.push("terminals", "jobs");

/** Starts the daemon's parts, joins them up, and stops them in order. */
export async function runDaemon(options: Options, log: Log): Promise<void> {
  const mount = await prepareMountPoint(options.mount, log);
  if (`${options.cache}/`.startsWith(`${options.mount}/`))
    throw new StartError("the cache folder cannot be in the mount");
  mkdirSync(options.cache, { recursive: true, mode: 0o700 });
  if (`${realpathSync(options.cache)}/`.startsWith(`${mount}/`))
    throw new StartError("the cache folder cannot be in the mount");
  // A working directory in the mount would keep it busy, and make this thread wait on its own filesystem.
  process.chdir("/");
  const daemon = new Daemon({ ...options, mount }, log);
  await daemon.run();
}

class Daemon {
  private readonly key = randomUUID();
  private readonly journal: Journal;
  private readonly marks: MarkFile;
  private readonly connection: Connection;
  private readonly link: Link;
  private readonly commands: Commands;
  private readonly ports = new Ports();
  /** The commands that have started and are not over, each with its shell, its mark and the first write of it that failed. */
  private readonly running = new Map<string, { pid: number; mark: number; failure?: ExecFailure }>();
  private readonly mounted = deferred<Driver>();
  /** Resolves when the daemon should stop: with an error if sending what is pending is out of the question. */
  private readonly ending = deferred<Error | undefined>();
  private driver: Driver | undefined;
  private driverName = "";
  private proxy: Promise<Record<string, string>> | undefined;
  private backend: string | undefined;
  private watchdog: Watchdog | undefined;
  private draining = false;
  private destroyed = false;

  constructor(
    private readonly options: Options,
    private readonly log: Log,
  ) {
    this.backend = options.backend;
    this.journal = new Journal(options.cache);
    this.marks = new MarkFile(options.cache, log);
    this.commands = this.createCommands();
    this.connection = this.createConnection();
    this.link = new Link(this.connection, this.journal, {
      log,
      post: (message) => this.driver?.post(message),
      refused: (exec, code) => {
        log.error(`the workspace refused a file's content (${code}); see \`dws status\``);
        if (exec !== undefined) this.failWrites([exec], { code, message: "the workspace refused a file's content" });
      },
    });
  }

  async run(): Promise<void> {
    for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => this.ending.resolve(undefined));
    process.on("SIGTERM", () => void this.drain().then(() => this.ending.resolve(undefined)));
    // A daemon that was killed together with its watchdog has left them. The journal's lock shows that it is gone.
    await endJobs(this.options.cache);
    const { mount, timeoutMs } = this.options;
    const { name, driver } = await chooseDriver(this.options.driver, {
      mount,
      timeoutMs,
      log: this.log,
      isLocal: localPaths(this.options.local),
      receive: (message) => this.link.receive(message),
      ended: (error) => this.ending.resolve(error),
      writeFailed: (failure) => this.failWrites(this.running.keys(), failure),
    });
    this.driverName = name;
    try {
      const started = await Promise.race([this.start(driver).then(() => true), this.ending.promise.then(() => false)]);
      const error = await this.ending.promise;
      await this.commands.stop(this.destroyed ? 0 : undefined);
      await endJobs(this.options.cache);
      if (error) throw error;
      if (this.destroyed) return;
      await driver.gather();
      await driver.unmount();
      if (started) await this.sendPending();
    } finally {
      await driver.unmount();
      await Promise.all([driver.close(), this.connection.close()]);
      if (!this.journal.oldest()) this.journal.clearSegments();
      this.journal.close();
      await this.watchdog?.stop();
    }
  }

  /**
   * Waits for a moment when no command runs. It takes new ones meanwhile, or one server would shut out all other work.
   * A second SIGTERM does not wait.
   */
  private async drain(): Promise<void> {
    if (this.draining || this.commands.idle) return;
    this.draining = true;
    const { drainMs } = this.options;
    this.log.info(`stopping once the commands have ended, or in ${drainMs / 1000} s`);
    await Promise.race([this.commands.whenIdle(), sleep(drainMs)]);
  }

  private async start(driver: Driver): Promise<void> {
    const { options, log } = this;
    const welcome = await this.connection.open(options.dialTimeoutMs).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EFOREIGN") throw error;
      throw new StartError(
        `the cache folder ${options.cache} belongs to another workspace; pick another, or delete it`,
      );
    });
    this.journal.bind(welcome.workspace);
    const replayed = await this.link.replayJournal();
    if (replayed > 0) log.info(`sent ${replayed} commits that an earlier run had left`);
    const fitting = sizesFor(measureMachine(options.cache));
    const { maxCacheBytes = fitting.cache, maxPendingBytes = fitting.pending, commitDelayMs, local } = options;
    log.debug(`the cache may take ${maxCacheBytes} bytes, and pending data ${maxPendingBytes}`);
    const first = await this.link.fetchRoot();
    this.driver = driver;
    await driver.mount({
      key: this.key,
      lease: welcome.replica,
      first,
      folder: this.journal.segments,
      maxCacheBytes,
      maxPendingBytes,
      commitDelayMs,
      local,
    });
    const { survivors, descriptor } = this.marks.renew();
    // Jobs that could not be ended, such as those that have become another user's.
    for (const survivor of survivors) driver.hear({ step: "expected", ...survivor });
    const fuse = process.platform === "linux" ? mountAt(options.mount) : undefined;
    const connection = fuse?.type.startsWith("fuse") ? fuse.minor : undefined;
    this.watchdog = new Watchdog(options.mount, connection, descriptor, log);
    process.on("SIGUSR2", () => void this.logCounts(driver));
    this.mounted.resolve(driver);
    const role = options.backend === undefined ? "" : `, backend ${options.backend}`;
    process.stdout.write(`ready: ${options.mount} (driver ${this.driverName}${role})\n`);
  }

  private createConnection(): Connection {
    const daemon: DaemonApi = {
      poke: async () => (await this.mounted.promise).post({ type: "poke" }),
      catchUp: (rev) => this.catchUp(rev),
      flush: () => this.flush(),
      start: async (request) => {
        if (this.backend === undefined) throw new Error("this daemon runs no commands; start it with --backend");
        await this.commands.start(request);
      },
      writeStdin: (exec, offset, data) => this.commands.writeStdin(exec, offset, data),
      kill: (exec, signal) => this.commands.kill(exec, signal),
      killJobs: (grant) => killJobsOf(this.options.cache, grant),
      type: async (exec, ...input) => this.commands.keyboardOf(exec)?.type(...input),
      resize: async (exec, size) => this.commands.keyboardOf(exec)?.resize(size),
      openPort: async (link, request) => {
        if (this.backend === undefined) throw new Error("this daemon opens no ports; start it with --backend");
        return this.ports.open(link, request);
      },
      readPort: (link) => this.ports.read(link),
      writePort: (link, message) => this.ports.write(link, message),
      closePort: (link) => this.ports.close(link),
    };
    return new Connection({
      url: this.options.url,
      token: this.options.token,
      log: this.log,
      daemon,
      hello: () => ({
        protocols: PROTOCOL_VERSIONS,
        replica: this.key,
        workspace: this.journal.workspace,
        backend: this.backend,
        execs: this.commands.ids(),
        reportsDoubts: true,
        features: FEATURES,
        driver: this.driverName,
        host: hostname(),
      }),
      onlineChanged: (online) => {
        this.driver?.post({ type: "online", online });
        if (!online) return this.ports.closeAll();
        this.driver?.post({ type: "poke" });
        this.commands.resend();
      },
      dismissed: () => {
        this.log.info("stopping: a newer daemon has this backend id");
        // It dials again as a plain mount, only to send what is pending.
        this.backend = undefined;
        this.ending.resolve(undefined);
      },
      destroyed: () => {
        this.log.info("stopping: the workspace was destroyed");
        this.destroyed = true;
        this.ending.resolve(undefined);
      },
      refused: (error) => this.ending.resolve(error),
    });
  }

  private createCommands(): Commands {
    return new Commands({
      mount: this.options.mount,
      env: process.env,
      proxy: () => {
        this.proxy ??= import("./proxy/proxy.ts").then(({ startProxy }) => startProxy(this.options));
        return this.proxy;
      },
      before: async ({ id, rev }, mark) => {
        (await this.mounted.promise).hear({ step: "expected", exec: id, mark });
        await this.catchUp(rev);
      },
      started: (exec, pid, mark, grant) => {
        this.running.set(exec, { pid, mark });
        this.driver?.hear({ step: "started", exec, shell: pid });
        this.watchdog?.watch(pid, mark);
        this.marks.add(exec, mark, grant);
      },
      after: async (exec) => {
        const run = this.running.get(exec);
        if (run) this.watchdog?.release(run.pid, run.mark);
        await this.flush(exec).finally(() => this.running.delete(exec));
        return run?.failure;
      },
      report: (exec, reports) => this.connection.callOnce((authority) => authority.report(exec, reports)),
    });
  }

  private async catchUp(rev: Revision): Promise<void> {
    const driver = await this.mounted.promise;
    await this.link.catchUp(rev);
    await driver.settled();
  }

  /** @param ended The command whose shell has just exited. */
  private async flush(ended?: string): Promise<void> {
    const driver = await this.mounted.promise;
    await driver.gather().finally(() => ended !== undefined && driver.hear({ step: "ended", exec: ended }));
    await this.link.flush(driver.seesFsync ? ended : undefined);
    await driver.settled();
  }

  private failWrites(execs: Iterable<string>, failure: ExecFailure): void {
    for (const exec of execs) {
      const run = this.running.get(exec);
      if (run) run.failure ??= failure;
    }
  }

  /** Waits for as long as the authority keeps taking what is sent. */
  private async sendPending(): Promise<void> {
    const since = Date.now();
    const flushed = this.link.flush().then(() => true);
    while (!(await Promise.race([flushed, sleep(PROGRESS_CHECK_MS, false)]))) {
      if (this.destroyed) return;
      if (Date.now() - Math.max(since, this.link.progressAt) < this.options.timeoutMs) continue;
      throw new StartError(
        `the workspace did not answer; start wsd on ${this.options.cache} again to send what is pending`,
      );
    }
    // It is only a hint, so it gets a moment and no more.
    await Promise.race([this.link.reportUses(), sleep(REPORT_WAIT_MS)]);
  }

  private async logCounts(driver: Driver): Promise<void> {
    const { chunksSent, patchesSent } = this.link.uploader;
    const { chunksReceived } = this.link.downloader;
    const requests = await driver.counts();
    const counts = { ...this.connection.counts, chunksSent, patchesSent, chunksReceived, requests };
    this.log.info(`counts ${JSON.stringify(counts)}`);
  }
}

function deferred<T>(): { promise: Promise<T>; resolve: (value: T) => void } {
  let resolve: (value: T) => void = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
