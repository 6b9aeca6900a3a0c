/** The caller's side of Workers RPC. A restart or a deploy breaks every stub of an object for good, so this makes new ones. */
import { env } from "cloudflare:workers";
import { errorCode, fromRemote } from "../../../core/src/errors.ts";
import { streamOf } from "../../../exec/src/shell/handle.ts";
import { toBytes } from "../../../vfs/src/arguments.ts";
import type { TextEncoding } from "../../../vfs/src/types.ts";
import type { RemoteExecHandle, RemoteWorkspace, WorkspaceStub } from "../api.ts";
import { invoke, withInput } from "../calls/traits.ts";
import type { Input } from "../remote/input.ts";
import { canRepeat, DEFAULT_RETRY_MS, deliver, type Link, Lost, type Outgoing, type Sequence } from "../remote/link.ts";
import { byteStream, remoteWorkspace } from "../remote/workspace.ts";
import { STUB_CALLS } from "../stub.ts";

interface WorkspaceObject {
  stub(): unknown;
}
type Session = WorkspaceStub & Partial<Disposable>;
/** A command's handle or a watcher, as it crosses. */
type Held = RemoteExecHandle<unknown> & Partial<Disposable> & { cursor?: number };
/** What the runtime adds to an error of its own. */
type Flags = { retryable?: boolean; overloaded?: boolean; durableObjectReset?: boolean };

function issued(namespace: DurableObjectNamespace, id: DurableObjectId): boolean {
  try {
    return namespace.idFromString(String(id)).equals(id);
  } catch {
    return false;
  }
}

/** A stub does not know its namespace, but of this Worker's bindings only that namespace accepts its id. */
function renewed(object: WorkspaceObject): WorkspaceObject {
  const { id } = object as Partial<DurableObjectStub>;
  const namespaces = Object.values(env).filter((binding) => String(binding) === "[object DurableObjectNamespace]");
  const own = id && (namespaces as DurableObjectNamespace[]).find((namespace) => issued(namespace, id));
  return own ? (own.get(id) as unknown as WorkspaceObject) : object;
}

const release = (held: unknown): void => (held as Partial<Disposable> | undefined)?.[Symbol.dispose]?.();

const encodingOf = ({ args }: Outgoing): unknown => (args[1] as { encoding?: unknown } | undefined)?.encoding;

async function* bytesOf(input: Input): AsyncGenerator<Uint8Array> {
  for (let piece = await input.read(); piece !== undefined; piece = await input.read()) {
    yield toBytes(piece, input.encoding as TextEncoding);
  }
}

class RpcLink implements Link {
  readonly retryMs = DEFAULT_RETRY_MS;
  private session: Promise<Session> | undefined;
  /** Calls leave in the order that they were made, though some wait for a probe first. */
  private turn: Promise<unknown> = Promise.resolve();
  /** The handle of the last command that was started. Its result is usually asked for next, and needs no other. */
  private started: { held: Held; encoding: unknown; grant?: string } | undefined;
  private calls = 0;
  private disposed = false;

  constructor(
    private object: WorkspaceObject,
    private readonly renew: (broken: WorkspaceObject) => WorkspaceObject,
  ) {}

  open(): Promise<Session> {
    this.session ??= this.dial().catch((error: unknown) => {
      this.session = undefined;
      const { retryable, durableObjectReset, overloaded } = Object(error) as Flags;
      throw (retryable || durableObjectReset) && !overloaded ? new Lost(error, false) : error;
    });
    return this.session;
  }

  async send(call: Outgoing): Promise<unknown> {
    this.calls++;
    const opened = this.open();
    const ready = Promise.all([this.viewFor(call, opened), this.turn]);
    this.turn = Promise.all([this.turn, Promise.allSettled([ready])]).then(() => {});
    try {
      const [{ view, marked }] = await ready;
      try {
        return await this.guard(opened, () => this.make(call, view, opened));
      } finally {
        if (marked) release(view);
      }
    } finally {
      if (--this.calls === 0 && this.disposed) this.drop(this.session);
    }
  }

  /** A Worker may pass a handle on over RPC, which would take a real stream for one of bytes. */
  adapt(handle: ReadableStream): object {
    const passable = Object.defineProperty({ ...handle }, "locked", { get: () => handle.locked });
    for (const key of [
      "cancel",
      "getReader",
      "pipeThrough",
      "pipeTo",
      "tee",
      "values",
      Symbol.asyncIterator,
    ] as const) {
      Object.defineProperty(passable, key, { value: handle[key].bind(handle) });
    }
    return passable;
  }

  /** Views and handles outlive it, and each of their later calls has a session of its own. */
  dispose(): void {
    this.disposed = true;
    if (this.calls === 0) this.drop(this.session);
  }

  private async dial(): Promise<Session> {
    try {
      return (await this.object.stub()) as Session;
    } catch (error) {
      if (errorCode(error) || (Object(error) as Flags).overloaded) throw error;
      this.object = this.renew(this.object);
      return (await this.object.stub()) as Session;
    }
  }

  /**
   * A session that broke while it was idle fails just like one that breaks during a call. So before a call that cannot
   * be repeated, `as` is awaited as a probe: if that fails, the call was never sent.
   */
  private async viewFor(call: Outgoing, opened: Promise<Session>): Promise<{ view: Session; marked: boolean }> {
    const session = await opened;
    const marked = Object.keys(call.origin).length > 0;
    if (canRepeat(call)) return { view: marked ? session.as(call.origin) : session, marked };
    return { view: await this.guard(opened, async () => session.as(call.origin), false), marked: true };
  }

  private async make(call: Outgoing, view: Session, opened: Promise<Session>): Promise<unknown> {
    const { name, traits, input, use } = call;
    const stream = input && streamOf(() => bytesOf(input));
    const args = stream && traits.input ? withInput(call.args, traits.input, stream) : call.args;
    const result = this.takeStarted(call) ?? (await invoke(view, name, args));
    if (result instanceof ReadableStream && call.signal) {
      const reader = result.getReader();
      const close = (): void => void Promise.allSettled([reader.cancel()]);
      return byteStream(call, { next: () => reader.read() as ReturnType<Sequence<Uint8Array>["next"]>, close });
    }
    if (traits.gives !== "command" && traits.gives !== "watcher") return result;
    const held = result as Held;
    if (traits.gives === "watcher" || use?.[0] === "events") return this.sequence(held, opened);
    if (name === "shell.exec" && this.session === opened) {
      release(this.started?.held);
      this.started = { held, encoding: encodingOf(call), grant: call.origin.grant };
      return { id: held.id };
    }
    try {
      if (use?.[0] === "kill") await held.kill(use[1] as string | undefined);
      return use?.[0] === "result" ? await held.result() : { id: held.id };
    } finally {
      release(held);
    }
  }

  private takeStarted(call: Outgoing): Held | undefined {
    const { held, encoding, grant } = this.started ?? {};
    if (grant !== call.origin.grant) return undefined;
    if (call.use?.[0] !== "result" || held?.id !== call.args[0] || encoding !== encodingOf(call)) return undefined;
    this.started = undefined;
    return held;
  }

  private sequence(held: Held, opened: Promise<Session>): Sequence<unknown> {
    let end = (): void => {};
    return {
      cursor: held.cursor,
      // Disposing a stub does not end a call on it that is waiting.
      next: () =>
        new Promise((resolve, reject) => {
          end = () => resolve({ done: true, value: undefined });
          this.guard(opened, () => held.next()).then(resolve, reject);
        }),
      close() {
        end();
        release(held);
      },
    };
  }

  /** An error that is not one of ours may be the user's, as from a callback. It is the link's if the session is dead. */
  private async guard<T>(opened: Promise<Session>, step: () => Promise<T>, sent = true): Promise<T> {
    try {
      return await step();
    } catch (error) {
      const code = errorCode(error);
      if (code) throw fromRemote(code, error as Error);
      const { overloaded, retryable } = Object(error) as Flags;
      if (overloaded) throw error;
      const [probe] = await Promise.allSettled([opened.then(async (session) => release(await session.as({})))]);
      if (probe.status === "fulfilled" && !retryable) throw error;
      this.drop(opened);
      throw new Lost(error, sent);
    }
  }

  private drop(opened: Promise<Session> | undefined): void {
    if (this.session !== opened) return;
    this.session = undefined;
    release(this.started?.held);
    this.started = undefined;
    void Promise.allSettled([opened?.then(release)]);
  }
}

/**
 * The workspace in a Durable Object, which goes on working when the object restarts. Give it the object's stub, or a
 * function that makes one if the namespace is not among this Worker's bindings.
 */
export async function getWorkspace(object: WorkspaceObject | (() => WorkspaceObject)): Promise<RemoteWorkspace> {
  // An RPC stub is callable too, and has every property.
  const isMaker = typeof object === "function" && !(object as Partial<WorkspaceObject>).stub;
  const link = isMaker ? new RpcLink(object(), object) : new RpcLink(object as WorkspaceObject, renewed);
  const opening = { name: "getWorkspace", traits: STUB_CALLS.status, origin: {}, args: [] } as Outgoing;
  await deliver({ retryMs: link.retryMs, send: () => link.open() }, opening);
  return remoteWorkspace(link, STUB_CALLS, () => link.dispose());
}
