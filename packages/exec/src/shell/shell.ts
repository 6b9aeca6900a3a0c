/** Runs commands on the backends, and keeps track of them across sockets and restarts. */

import { type Access, OWNER } from "../../../core/src/access.ts";
import type { Core } from "../../../core/src/core.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { Secrets } from "../../../core/src/secrets.ts";
import type { Origin } from "../../../dofs/src/index.ts";
import { MAX_COMMANDS } from "../../../rpc/src/protocol.ts";
import type { Backend, Command, CommandExit, OutputSink } from "../backend.ts";
import type { NetworkPolicy } from "../network/policy.ts";
import type { ReplicaHub } from "../replicas/hub.ts";
import { Backends, demand } from "./backends.ts";
import { checkControl, heldTo, sees, seesOnlyOwn, sessionKey } from "./callers.ts";
import { AUTO } from "./choice.ts";
import { type ExecRecord, type ExecStart, ExecTable } from "./exec-table.ts";
import { Execution } from "./execution.ts";
import { createHandle } from "./handle.ts";
import { ExecJournal } from "./journal.ts";
import * as input from "./options.ts";
import { OutputLog } from "./output-log.ts";
import { elsewhere, Sessions } from "./sessions.ts";
import { type StartOptions, type TerminalHost, terminalCalls } from "./terminals.ts";
import type * as api from "./types.ts";
import { waitForLine } from "./wait-for-line.ts";

const DEFAULT_LIST_LIMIT = 100;
const DEFAULT_WAIT_MS = 60_000;

/** Each call takes its caller last. The rights were checked before; which commands and backends are its own is not. */
export class Shell {
  readonly places: Backends;
  private readonly table: ExecTable;
  private readonly journal: ExecJournal;
  private readonly sessions: Sessions;
  private readonly running = new Map<string, Execution>();

  constructor(
    private readonly core: Core,
    private readonly replicas: ReplicaHub,
    configured: readonly Backend[],
    network?: NetworkPolicy,
  ) {
    this.places = new Backends(core, replicas, configured, network);
    this.table = new ExecTable(core.store.sql);
    this.journal = new ExecJournal(core.store, this.table);
    this.sessions = new Sessions(core.store.sql, core.store.now);
    replicas.attribution.commands = this.journal;
    for (const backend of configured) backend.open?.(this.places.host);
    for (const record of this.table.running()) this.recover(record);
  }

  /** How many commands have ever started. The latest one's row is always kept. */
  get started(): number {
    return this.table.latest(1)[0]?.number ?? 0;
  }

  /** The same API, with each command and its commits marked. */
  as(origin: Origin, access: Access = OWNER): api.ShellApi {
    const caller: TerminalHost = {
      exec: (command, options) => this.exec(command, options, origin, access),
      get: (id, options) => this.get(id, options, access),
      has: (id) => this.find(access.commandId(id)) !== undefined,
      record: (id) => this.existing(id, access).record,
      homeOf: (session) => this.placeOf({ session }, access),
    };
    return {
      ...terminalCalls(caller, this.places, access),
      exec: (command, options) => this.exec(command, options, origin, access),
      choose: (command, options) => this.choose(command, options, access),
      get: (id, options) => this.get(id, options, access),
      info: (id) => this.info(id, access),
      logs: (id, options) => this.logs(id, options, access),
      waitFor: (id, line, options) => this.waitFor(id, line, options, access),
      list: (options) => this.list(options, access),
      backends: () => this.backends(access),
    };
  }

  async exec<E extends api.ExecEncoding = undefined>(
    command: string | string[],
    options: StartOptions<E> = {},
    { actor, label }: Origin = {},
    access: Access = OWNER,
  ): Promise<api.ExecHandle<api.ExecOutput<E>>> {
    const { id: shownId = crypto.randomUUID(), signal, session } = options;
    const id = access.commandId(shownId);
    const script = input.scriptOf(command, options, access);
    const digest = this.journal.digest(script, session);
    this.checkWanted(access, signal);

    let execution = this.find(id);
    if (!execution) {
      // A backend that fails to start leaves no record, so the same id can be tried again.
      const backend = await this.places.connected(this.placeOf(options, access), access, script);
      this.checkWanted(access, signal);
      const timeoutMs = options.timeoutMs && Math.ceil(options.timeoutMs);
      const request = { ...script, id, timeoutMs, origin: { actor, label, exec: id } };
      execution = this.find(id) ?? this.start(backend, request, digest, options, access);
    }
    if (execution.record.start.digest !== digest) {
      throw new WorkspaceError("EEXIST", `the id "${shownId}" belongs to a different command; give this one its own`);
    }
    const handle = this.handle(execution.named(shownId), 0, options.encoding, access);
    if (signal && execution.live) killOnAbort(handle, signal, execution.live.outcome);
    return handle;
  }

  async choose(command: string | string[], options: api.ChooseOptions = {}, access = OWNER): Promise<string> {
    const place = this.placeOf({ ...options, backend: AUTO }, access);
    return (await this.places.find(place, access, input.scriptOf(command, options, access))).id;
  }

  async get<E extends api.ExecEncoding = undefined>(
    id: string,
    options: api.AttachOptions<E> = {},
    access = OWNER,
  ): Promise<api.ExecHandle<api.ExecOutput<E>>> {
    const execution = this.existing(id, access);
    const { resume = "full" } = options;
    const after = resume === "full" ? 0 : resume === "tail" ? execution.info().seq : resume;
    return this.handle(execution, after, options.encoding, access);
  }

  async info(id: string, access = OWNER): Promise<api.ExecInfo> {
    return this.existing(id, access).info();
  }

  async logs<E extends api.ExecEncoding = undefined>(
    id: string,
    { after = 0, encoding }: api.LogsOptions<E> = {},
    access = OWNER,
  ): Promise<api.ExecLogs<api.ExecOutput<E>>> {
    return (await this.existing(id, access).logs(after, Boolean(encoding))) as api.ExecLogs<api.ExecOutput<E>>;
  }

  async waitFor(
    id: string,
    line: string | RegExp,
    options: api.WaitForOptions = {},
    access = OWNER,
  ): Promise<api.MatchedLine> {
    const { after = 0, timeoutMs = DEFAULT_WAIT_MS } = options;
    return waitForLine(id, heldTo(access, this.existing(id, access).events(after, true)), line, timeoutMs);
  }

  async list({ all, limit }: api.ListOptions = {}, access = OWNER): Promise<api.ExecInfo[]> {
    const records = all
      ? this.table.latest(limit ?? DEFAULT_LIST_LIMIT, seesOnlyOwn(access) ? access.grant?.id : undefined)
      : this.table
          .running()
          .filter((record) => sees(record, access))
          .slice(0, limit);
    return records.map((record) => {
      const execution = this.running.get(record.id) ?? new Execution(this.table, record);
      return execution.named(access.shownId(record.id)).info();
    });
  }

  async backends(access = OWNER): Promise<api.BackendInfo[]> {
    return this.places.openTo(access).map(({ id, description }) => ({ id, description }));
  }

  /** Throws unless the caller may send input and signals to the command. */
  checkControl(id: string, access: Access): void {
    checkControl(this.existing(id, access).record, access);
  }

  /** The grant that a command ran under, by the id that is stored. */
  grantOf(id: string): string | undefined {
    return this.table.find(id)?.start.grant;
  }

  /** Starts the backend if need be. With no backend at all there is nothing to wait for. */
  async ready(id?: string, access = OWNER): Promise<Backend | undefined> {
    return id !== undefined || this.places.all().length > 0 ? this.places.connected(id, access) : undefined;
  }

  async push(id?: string, access = OWNER): Promise<void> {
    await (await this.ready(id, access))?.push();
  }

  async pull(id?: string, access = OWNER): Promise<void> {
    await (await this.ready(id, access))?.pull();
  }

  async close(): Promise<void> {
    for (const { live } of this.running.values()) live?.output.hurry();
    await Promise.all(this.places.configured.map((backend) => backend.close()));
  }

  /** The backend that was asked for, or the one that the session began on. */
  private placeOf(
    { backend, session }: Pick<api.ExecOptions, "backend" | "session">,
    access: Access,
  ): string | undefined {
    const home = session === undefined ? undefined : this.sessions.backendOf(sessionKey(session, access));
    if (home === undefined) return backend;
    if (backend !== undefined && backend !== AUTO && backend !== home) throw elsewhere(session ?? "", home);
    return home;
  }

  private checkWanted(access: Access, signal?: AbortSignal): void {
    this.core.closed.throwIfAborted();
    access.check();
    if (signal?.aborted) throw new WorkspaceError("ABORT_ERR", "the command was aborted before it started");
  }

  private find(id: string): Execution | undefined {
    const running = this.running.get(id);
    const record = running ? undefined : this.table.find(id);
    return record ? new Execution(this.table, record) : running;
  }

  private existing(id: string, access: Access): Execution {
    const execution = this.find(access.commandId(String(id)));
    if (execution && sees(execution.record, access)) return execution.named(String(id));
    throw new WorkspaceError("UNKNOWN_EXEC", `no command has the id "${id}", or it ended long ago`);
  }

  private start(backend: Backend, request: Command, digest: string, options: StartOptions, access: Access): Execution {
    const { stdin, session: shown, cwd, pty, redact = [] } = options;
    const load = [...this.running.values()].filter(({ record }) => record.start.backend === backend.id).length;
    if (load >= MAX_COMMANDS) {
      const detail = `backend "${backend.id}" already holds ${MAX_COMMANDS} commands; wait for one, or kill one`;
      throw new WorkspaceError("TOO_MANY_EXECS", detail);
    }
    if (this.places.host.network) demand(backend, "network");
    if (pty) demand(backend, "terminals");
    const [grant] = access.withoutSignIn.terms;
    const command = { ...request, ...(pty && { pty }), ...(grant && { grant }) };
    let session: ExecStart["session"];
    if (shown !== undefined) {
      demand(backend, "sessions");
      const name = sessionKey(shown, access);
      const entered = this.sessions.enter(name, shown, backend);
      Object.assign(command, { session: entered.variables, cwd: cwd === undefined ? entered.cwd : request.cwd });
      session = { name, machine: backend.machine?.(), ...(cwd !== undefined && { movesThere: true }) };
    }
    if (stdin !== undefined) command.stdin = input.inputStream(stdin);
    // A command goes on after its browser has signed out, and a terminal does not.
    const { terms } = pty ? access : access.withoutSignIn;
    const holder = {
      grant: access.grant?.id,
      terms: terms.length > 0 ? terms : undefined,
      terminal: pty && (true as const),
    };
    const redacts = redact.length > 0 || undefined;
    const secrets = redacts ? new Secrets(redact, this.core.secrets) : this.core.secrets;
    const record = this.journal.begin(command, { backend: backend.id, digest, session, redacts, ...holder }, secrets);
    const run = (sink: OutputSink): Promise<CommandExit> => backend.run(command, sink);
    return this.track(record, backend, redacts ? (sink) => this.core.allowance.stayAwake(run(sink)) : run, secrets);
  }

  /** A daemon's command goes on while the object is away, unless its output could no longer be masked. */
  private recover(record: ExecRecord): void {
    const { id, start } = record;
    if (this.replicas.knows(start.backend) && !start.redacts) {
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
    secrets = this.core.secrets,
  ): Execution {
    const output = new OutputLog(this.table, record.number, secrets, record.start.terminal);
    const attempt = async (): Promise<CommandExit> => run((pieces) => output.write(pieces), output.position.seq);
    const outcome = this.core
      .inSpan("command", attempt, { backend: record.start.backend, exec: record.id })
      .catch((error: unknown) => ({ error }))
      .then((ending) => {
        // The row stays open, and the next run of the object takes the command up again.
        this.core.closed.throwIfAborted();
        // When a lost command ended is not known, and a machine of our own is metered whether it works or not.
        const isMetered = "exitCode" in ending && !this.replicas.lives.owned.has(record.start.backend);
        if (isMetered) this.core.meter.addBackendTime(this.core.store.now() - record.start.time);
        const isSecret = (value: string): boolean => secrets.mask(value) !== value;
        const session = this.sessions.leave(record.start, "error" in ending ? undefined : ending.session, isSecret);
        return this.journal.end(record, output, ending, secrets, session);
      })
      .finally(() => {
        release();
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
    const release = this.core.terms.hold(record.start.terms, () => {
      // The object may restart before a daemon that is away has had the kill.
      if (!this.core.closed.aborted) this.table.endTerms(record);
      // A kill fails only when the backend is lost, and the command with it.
      void Promise.allSettled([kill("SIGKILL")]);
    });
    const execution = new Execution(this.table, record, { output, outcome, kill });
    this.running.set(record.id, execution);
    return execution;
  }

  private handle<E extends api.ExecEncoding>(
    execution: Execution,
    after: number,
    encoding: E | undefined,
    access: Access,
  ): api.ExecHandle<api.ExecOutput<E>> {
    const asText = Boolean(encoding);
    return createHandle({
      id: execution.record.id,
      events: () => heldTo(access, execution.events(after, asText)),
      result: () => access.during(execution.result(asText)),
      kill: async (signal) => {
        checkControl(execution.record, access);
        const name = input.signalName(signal);
        await execution.live?.kill(name);
      },
    }) as api.ExecHandle<api.ExecOutput<E>>;
  }
}

function killOnAbort(handle: Pick<api.ExecHandle, "kill">, signal: AbortSignal, over: Promise<unknown>): void {
  // A kill fails only when the backend is lost, and the result says so.
  const kill = (): void => void handle.kill().catch(() => {});
  const forget = (): void => signal.removeEventListener("abort", kill);
  signal.addEventListener("abort", kill, { once: true });
  over.then(forget, forget);
}
