/** Runs commands on the backends, and keeps track of them across sockets and restarts. */

import type { Core } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { Origin } from "../../../dofs/src/index.ts";
import { MAX_COMMANDS } from "../../../rpc/src/protocol.ts";
import type { Backend, BackendHost, Command, CommandExit, Feature, OutputSink, Script } from "../backend.ts";
import { DaemonBackend } from "../daemon-backend.ts";
import type { ReplicaHub } from "../replicas/hub.ts";
import { AUTO, chooseBackend } from "./choice.ts";
import { type ExecRecord, type ExecStart, ExecTable } from "./exec-table.ts";
import { Execution } from "./execution.ts";
import { createHandle } from "./handle.ts";
import { ExecJournal } from "./journal.ts";
import * as input from "./options.ts";
import { OutputLog } from "./output-log.ts";
import { elsewhere, Sessions } from "./sessions.ts";
import type * as api from "./types.ts";
import { waitForLine } from "./wait-for-line.ts";

const DEFAULT_LIST_LIMIT = 100;
const DEFAULT_WAIT_MS = 60_000;

export class Shell implements api.ShellApi {
  private readonly table: ExecTable;
  private readonly journal: ExecJournal;
  private readonly sessions: Sessions;
  private readonly running = new Map<string, Execution>();

  constructor(
    private readonly core: Core,
    private readonly replicas: ReplicaHub,
    private readonly configured: readonly Backend[],
  ) {
    const repeated = configured.find(({ id }, i) => configured.findIndex((other) => other.id === id) !== i);
    if (repeated) throw new WorkspaceError("EINVAL", `two backends have the id "${repeated.id}"`);
    this.table = new ExecTable(core.store.sql);
    this.journal = new ExecJournal(core.store, this.table);
    this.sessions = new Sessions(core.store.sql, core.store.now);
    replicas.attribution.commands = this.journal;
    for (const backend of configured) backend.open?.(this.host);
    for (const record of this.table.running()) this.recover(record);
  }

  /** How many commands have ever started. The latest one's row is always kept. */
  get started(): number {
    return this.table.latest(1)[0]?.number ?? 0;
  }

  /** The same API, with each command and its commits marked. */
  as(origin: Origin): api.ShellApi {
    return {
      exec: (command, options) => this.exec(command, options, origin),
      choose: (command, options) => this.choose(command, options),
      get: (id, options) => this.get(id, options),
      info: (id) => this.info(id),
      logs: (id, options) => this.logs(id, options),
      waitFor: (id, line, options) => this.waitFor(id, line, options),
      list: (options) => this.list(options),
      backends: () => this.backends(),
    };
  }

  async exec<E extends api.ExecEncoding = undefined>(
    command: string | string[],
    options: api.ExecOptions<E> = {},
    { actor, label }: Origin = {},
  ): Promise<api.ExecHandle<api.ExecOutput<E>>> {
    const { id = crypto.randomUUID(), signal, session } = options;
    const script = input.scriptOf(command, options);
    const digest = this.journal.digest(script, session);
    this.checkWanted(signal);

    let execution = this.find(id);
    if (!execution) {
      // A backend that fails to start leaves no record, so the same id can be tried again.
      const backend = await this.connected(this.placeOf(options), script);
      this.checkWanted(signal);
      const timeoutMs = options.timeoutMs && Math.ceil(options.timeoutMs);
      const request = { ...script, id, timeoutMs, origin: { actor, label, exec: id } };
      execution = this.find(id) ?? this.start(backend, request, digest, options);
    }
    if (execution.record.start.digest !== digest) {
      throw new WorkspaceError("EEXIST", `the id "${id}" belongs to a different command; give this one its own`);
    }
    const handle = this.handle(execution, 0, options.encoding);
    if (signal && execution.live) killOnAbort(handle, signal, execution.live.outcome);
    return handle;
  }

  async choose(command: string | string[], options: api.ChooseOptions = {}): Promise<string> {
    return (await this.backendFor(this.placeOf({ ...options, backend: AUTO }), input.scriptOf(command, options))).id;
  }

  async get<E extends api.ExecEncoding = undefined>(
    id: string,
    options: api.AttachOptions<E> = {},
  ): Promise<api.ExecHandle<api.ExecOutput<E>>> {
    const execution = this.existing(id);
    const { resume = "full" } = options;
    const after = resume === "full" ? 0 : resume === "tail" ? execution.info().seq : resume;
    return this.handle(execution, after, options.encoding);
  }

  async info(id: string): Promise<api.ExecInfo> {
    return this.existing(id).info();
  }

  async logs<E extends api.ExecEncoding = undefined>(
    id: string,
    { after = 0, encoding }: api.LogsOptions<E> = {},
  ): Promise<api.ExecLogs<api.ExecOutput<E>>> {
    return (await this.existing(id).logs(after, Boolean(encoding))) as api.ExecLogs<api.ExecOutput<E>>;
  }

  async waitFor(id: string, line: string | RegExp, options: api.WaitForOptions = {}): Promise<api.MatchedLine> {
    const { after = 0, timeoutMs = DEFAULT_WAIT_MS } = options;
    return waitForLine(id, this.existing(id).events(after, true), line, timeoutMs);
  }

  async list(options: api.ListOptions = {}): Promise<api.ExecInfo[]> {
    const { all, limit } = options;
    const records = all ? this.table.latest(limit ?? DEFAULT_LIST_LIMIT) : this.table.running().slice(0, limit);
    return records.map((record) => (this.running.get(record.id) ?? new Execution(this.table, record)).info());
  }

  async backends(): Promise<api.BackendInfo[]> {
    return this.available().map(({ id, description }) => ({ id, description }));
  }

  /** Starts the backend if need be. With no backend at all there is nothing to wait for. */
  async ready(id?: string): Promise<void> {
    if (id !== undefined || this.available().length > 0) await this.connected(id);
  }

  async push(id?: string): Promise<void> {
    if (id !== undefined || this.available().length > 0) await (await this.connected(id)).push();
  }

  async pull(id?: string): Promise<void> {
    if (id !== undefined || this.available().length > 0) await (await this.connected(id)).pull();
  }

  async close(): Promise<void> {
    for (const { live } of this.running.values()) live?.output.hurry();
    await Promise.all(this.configured.map((backend) => backend.close()));
  }

  private get host(): BackendHost {
    return { core: this.core, replicas: this.replicas, backendIds: () => this.available().map((one) => one.id) };
  }

  private available(): Backend[] {
    const attached = this.replicas.backends().filter((id) => !this.configured.some((backend) => backend.id === id));
    return [...this.configured, ...attached.map((id) => new DaemonBackend({ id }))];
  }

  /** The backend that was asked for, or the one that the session began on. */
  private placeOf({ backend, session }: Pick<api.ExecOptions, "backend" | "session">): string | undefined {
    const home = session === undefined ? undefined : this.sessions.backendOf(session);
    if (home === undefined) return backend;
    if (backend !== undefined && backend !== AUTO && backend !== home) throw elsewhere(session ?? "", home);
    return home;
  }

  private async connected(id: string | undefined, script?: Script): Promise<Backend> {
    const backend = await this.backendFor(id, script);
    await backend.connect(this.host);
    return backend;
  }

  private async backendFor(id: string | undefined, script: Script | undefined): Promise<Backend> {
    const available = this.available();
    let backend = id === undefined ? available[0] : available.find((one) => one.id === id);
    if (!backend && id !== undefined && this.replicas.knows(id)) backend = new DaemonBackend({ id });
    if (!backend && id === AUTO) backend = script ? await chooseBackend(available, script, this.host) : available[0];
    if (!backend && available.length === 0) {
      const fix = "pass one in the `backends` option, or attach wsd with --backend";
      throw new WorkspaceError("NO_BACKEND", `this workspace has no backend to run commands on; ${fix}`);
    }
    if (!backend) {
      const ids = available.map((one) => one.id).join(", ");
      throw new WorkspaceError("UNKNOWN_BACKEND", `unknown backend "${id}"; this workspace has ${ids}`);
    }
    return backend;
  }

  private checkWanted(signal?: AbortSignal): void {
    this.core.closed.throwIfAborted();
    if (signal?.aborted) throw new WorkspaceError("ABORT_ERR", "the command was aborted before it started");
  }

  private find(id: string): Execution | undefined {
    const running = this.running.get(id);
    const record = running ? undefined : this.table.find(id);
    return record ? new Execution(this.table, record) : running;
  }

  private existing(id: string): Execution {
    const execution = this.find(String(id));
    if (!execution) throw new WorkspaceError("UNKNOWN_EXEC", `no command has the id "${id}", or it ended long ago`);
    return execution;
  }

  private start(backend: Backend, request: Command, digest: string, options: api.ExecOptions): Execution {
    const { stdin, session: name, cwd } = options;
    const load = [...this.running.values()].filter(({ record }) => record.start.backend === backend.id).length;
    if (load >= MAX_COMMANDS) {
      const detail = `backend "${backend.id}" already holds ${MAX_COMMANDS} commands; wait for one, or kill one`;
      throw new WorkspaceError("TOO_MANY_EXECS", detail);
    }
    const command = { ...request };
    let session: ExecStart["session"];
    if (name !== undefined) {
      demand(backend, "sessions");
      const entered = this.sessions.enter(name, name, backend);
      Object.assign(command, { session: entered.variables, cwd: cwd === undefined ? entered.cwd : request.cwd });
      session = { name, machine: backend.machine?.(), ...(cwd !== undefined && { movesThere: true }) };
    }
    if (stdin !== undefined) command.stdin = input.inputStream(stdin);
    const record = this.journal.begin(command, { backend: backend.id, digest, session });
    return this.track(record, backend, (sink) => backend.run(command, sink));
  }

  /** A daemon's command goes on while the object is away. Any other ended with it. */
  private recover(record: ExecRecord): void {
    const { id, start } = record;
    if (this.replicas.knows(start.backend)) {
      const channel = this.replicas.channel(start.backend);
      this.track(record, channel, (sink, seq) => channel.resume(id, seq, sink, start.timeoutMs));
      return;
    }
    const detail = `command ${id} was lost when the workspace restarted. It may have done part of its work`;
    this.track(record, undefined, () => Promise.reject(new WorkspaceError("BACKEND_LOST", detail)));
  }

  private track(
    record: ExecRecord,
    backend: Pick<Backend, "kill"> | undefined,
    run: (sink: OutputSink, seq: number) => Promise<CommandExit>,
  ): Execution {
    const output = new OutputLog(this.table, record.number);
    const attempt = async (): Promise<CommandExit> => run((pieces) => output.write(pieces), output.position.seq);
    const outcome = attempt()
      .catch((error: unknown) => ({ error }))
      .then((ending) => {
        // The row stays open, and the next run of the object takes the command up again.
        this.core.closed.throwIfAborted();
        // When a lost command ended is not known, and a machine of our own is metered whether it works or not.
        const isMetered = "exitCode" in ending && !this.replicas.lives.owned.has(record.start.backend);
        if (isMetered) this.core.meter.addBackendTime(this.core.store.now() - record.start.time);
        const session = this.sessions.leave(record.start, "error" in ending ? undefined : ending.session, () => false);
        return this.journal.end(record, output, ending, session);
      })
      .finally(() => {
        this.running.delete(record.id);
        output.end();
      });
    // Whoever asks for the result gets this failure, but nobody need ask.
    outcome.catch(() => {});
    const kill = async (signal: string): Promise<void> => {
      if (output.ended) return;
      if (signal === "SIGTERM" || signal === "SIGKILL" || signal === "SIGINT") output.hurry();
      await backend?.kill(record.id, signal);
    };
    const execution = new Execution(this.table, record, { output, outcome, kill });
    this.running.set(record.id, execution);
    return execution;
  }

  private handle<E extends api.ExecEncoding>(
    execution: Execution,
    after: number,
    encoding: E | undefined,
  ): api.ExecHandle<api.ExecOutput<E>> {
    const asText = Boolean(encoding);
    return createHandle({
      id: execution.record.id,
      events: () => execution.events(after, asText),
      result: () => execution.result(asText),
      kill: async (signal) => {
        const name = input.signalName(signal);
        await execution.live?.kill(name);
      },
    }) as api.ExecHandle<api.ExecOutput<E>>;
  }
}

function demand(backend: Backend, feature: Feature): void {
  if (backend.offers?.(feature)) return;
  throw new WorkspaceError("ENOTSUP", `backend "${backend.id}" has no ${feature}; if it is a daemon, upgrade its wsd`);
}

function killOnAbort(handle: Pick<api.ExecHandle, "kill">, signal: AbortSignal, over: Promise<unknown>): void {
  // A kill fails only when the backend is lost, and the result says so.
  const kill = (): void => void handle.kill().catch(() => {});
  const forget = (): void => signal.removeEventListener("abort", kill);
  signal.addEventListener("abort", kill, { once: true });
  over.then(forget, forget);
}
