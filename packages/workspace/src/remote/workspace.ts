/** Builds the whole API from the table's traits and a link. A stub and a connection differ only in the link. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import type { ViewOptions } from "../../../core/src/origin.ts";
import type { ExecInfo } from "../../../exec/src/shell/types.ts";
import { randomId, typist } from "../../../exec/src/shell/typist.ts";
import type { FileType, TypeTests } from "../../../vfs/src/types.ts";
import type { RemoteWorkspace } from "../api.ts";
import { isPlain, shapeOf, type Traits, type TraitTable, withInput } from "../calls/traits.ts";
import { remoteCommand, remoteWatcher } from "./handles.ts";
import { aborted, Input, isStreamed } from "./input.ts";
import { deliver, type Link, Lost, type Outgoing, type Sequence, unavailable } from "./link.ts";

const TYPE_TESTS: Record<keyof TypeTests, FileType> = {
  isFile: "file",
  isDirectory: "directory",
  isSymbolicLink: "symlink",
  isFIFO: "fifo",
  isSocket: "socket",
  isBlockDevice: "block-device",
  isCharacterDevice: "character-device",
};

/** Puts back the methods that stats and directory entries lost on the way. */
function addTypeTests(result: unknown): void {
  if (!isPlain(result)) {
    if (Array.isArray(result)) result.forEach(addTypeTests);
  } else if (result.entries) addTypeTests(result.entries);
  else {
    for (const [name, type] of Object.entries(TYPE_TESTS)) {
      Object.defineProperty(result, name, { value: () => result.type === type });
    }
  }
}

/** A stream that breaks off fails, and is never taken for the whole. */
export function byteStream({ name, signal }: Outgoing, pieces: Sequence<Uint8Array>): ReadableStream<Uint8Array> {
  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    try {
      if (signal?.aborted) throw aborted(signal);
      const { done, value } = await pieces.next();
      if (done) controller.close();
      else controller.enqueue(value);
    } catch (error) {
      pieces.close();
      throw error instanceof Lost ? unavailable(name, error) : error;
    }
  }
  return new ReadableStream({ pull, cancel: () => pieces.close() }, { highWaterMark: 0 });
}

/** `as` has no answer to wait for, so it checks here what the workspace will check again. */
function checkedOrigin(...given: unknown[]): ViewOptions {
  const [origin = {}] = given;
  if (!isPlain(origin ?? {})) throw new WorkspaceError("EINVAL", "as: the options must be an object");
  const fields = given.flatMap((one, i) => (isPlain(one) ? Object.entries(one).map((field) => [...field, i]) : []));
  // A token that turned out undefined must not give the owner's view.
  const set = fields.filter(([name, value]) => value !== undefined || name === "grant");
  for (const [name, value, position] of set) {
    if (position !== 0 || !["actor", "label", "grant"].includes(String(name))) {
      throw new WorkspaceError(
        "EINVAL",
        `as: unknown option ${JSON.stringify(name)}; the options are actor, label, grant`,
      );
    }
    if (typeof value !== "string" || value.length < 1 || value.length > 256) {
      throw new WorkspaceError("EINVAL", `as: ${name}: must be a string of 1 to 256 characters`);
    }
  }
  return Object.fromEntries(set);
}

const optionsAt = (args: unknown[], index = -1): Record<string, unknown> => (isPlain(args[index]) ? args[index] : {});

/** Takes the signal and the stream out of the arguments, since neither can be sent as a value. */
function prepare(name: string, traits: Traits, origin: ViewOptions, given: unknown[]): Outgoing {
  const call: Outgoing = { name, traits, origin, args: [...given] };
  const { signal, ...options } = optionsAt(given, traits.signal);
  if (traits.signal !== undefined && "aborted" in Object(signal)) {
    call.signal = signal as AbortSignal;
    call.args[traits.signal] = options;
  }
  // A definition holds functions, and only its name is read.
  if (name === "projections.get" && isPlain(given[0])) call.args[0] = given[0].name;
  if (name === "shell.exec" && (given[1] === undefined || isPlain(given[1])) && options.id === undefined) {
    call.args[1] = { ...optionsAt(call.args, 1), id: randomId() };
  }
  if (name === "shell.terminal" && isPlain(given[0] ?? {})) {
    call.args[0] = { ...optionsAt(given, 0), id: optionsAt(given, 0).id ?? randomId() };
  }
  if (name === "shell.write" && isPlain(given[2] ?? {})) {
    call.args[2] = { ...optionsAt(given, 2), writer: optionsAt(given, 2).writer ?? randomId() };
  }
  if (!traits.input) return call;
  const [index, option] = traits.input;
  const data = option === undefined ? given[index] : optionsAt(given, index)[option];
  if (!isStreamed(data)) return call;
  const encoding = typeof given[index + 1] === "string" ? given[index + 1] : options.encoding;
  // A command's signal kills it, and leaves its input alone.
  const input = new Input(data, encoding, traits.gives === "command" ? undefined : call.signal);
  return { ...call, input, args: withInput(call.args, traits.input, undefined) };
}

const shapes = new WeakMap<TraitTable, ReturnType<typeof shapeOf>>();

function shapeFor(table: TraitTable): ReturnType<typeof shapeOf> {
  const shape = shapes.get(table) ?? shapeOf(Object.keys(table));
  shapes.set(table, shape);
  return shape;
}

/** `dispose` runs when the workspace is disposed, and not when one of its views is. */
export function remoteWorkspace(link: Link, table: TraitTable, dispose: () => void): RemoteWorkspace {
  /** Calls wait for the watchers that are starting, so that a watcher hears of every write that was made after it. */
  let watchersStarted: Promise<unknown> = Promise.resolve();

  const send = (name: string, args: unknown[], more?: Partial<Outgoing>): Promise<unknown> =>
    deliver(link, { name, traits: table[name] as Traits, origin: {}, args, ...more });

  async function command({ name, args, signal, input, origin }: Outgoing, id: string): Promise<object> {
    const isTerminal = name === "shell.terminal";
    const { encoding, resume } = optionsAt(args, isTerminal ? 0 : 1);
    const after = resume === "tail" ? ((await send("shell.info", [id], { origin })) as ExecInfo).seq : resume;
    const handle = remoteCommand({
      ...{ id, signal, input, retryMs: link.retryMs, after: typeof after === "number" ? after : undefined },
      attach: (use, resume, signal) => send("shell.get", [id, { encoding, resume }], { use, signal, origin }),
    });
    if (isTerminal) {
      Object.assign(handle, {
        write: typist((data, place) => send("shell.write", [id, data, place], { origin })),
        resize: (size: unknown) => send("shell.resize", [id, size], { origin }),
      });
    }
    return link.adapt?.(handle) ?? handle;
  }

  function watch(call: Outgoing): object {
    const { watcher, started } = remoteWatcher(link.retryMs, call.signal, (after, signal) => {
      const args = after === undefined ? call.args : [call.args[0], { ...optionsAt(call.args, 1), after }];
      return deliver(link, { ...call, args, signal });
    });
    watchersStarted = watchersStarted.then(async () => void (await started));
    return watcher;
  }

  async function make(name: string, traits: Traits, origin: ViewOptions, args: unknown[]): Promise<unknown> {
    const call = prepare(name, traits, origin, args);
    let result: unknown;
    try {
      await watchersStarted;
      result = await deliver(link, call);
    } catch (error) {
      call.input?.close();
      throw call.input?.failure ? call.input.failure.error : error;
    }
    if (traits.gives === "command") return command(call, (result as { id: string }).id);
    if (traits.gives === "entries") addTypeTests(result);
    call.input?.close();
    return result;
  }

  function view(origin: ViewOptions, onDispose: () => void): RemoteWorkspace {
    const members = shapeFor(table)((name) => {
      const traits = table[name] as Traits;
      if (traits.gives === "watcher") return (...args) => watch(prepare(name, traits, origin, args));
      return (...args) => make(name, traits, origin, args);
    });
    const as = (...given: unknown[]): RemoteWorkspace => view({ ...origin, ...checkedOrigin(...given) }, () => {});
    return Object.defineProperties({ as, [Symbol.dispose]: onDispose }, members) as unknown as RemoteWorkspace;
  }

  return view({}, dispose);
}
