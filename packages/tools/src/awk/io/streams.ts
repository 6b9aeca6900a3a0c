/** The files and commands that a program names after `>`, `>>`, `<` and `|`. */
import { isDirectory } from "../../../../dofs/src/model.ts";
import { Killed } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { openPipe } from "../../../../process/src/files/pipe.ts";
import { descriptorAt } from "../../../../process/src/files/system-files.ts";
import { SIGKILL, SIGPIPE } from "../../../../process/src/signals.ts";
import type { CurrentRecord } from "../runtime/record.ts";
import type { State } from "../runtime/state.ts";
import { fatal } from "../runtime/values.ts";
import { lacking } from "../syntax/tokens.ts";
import type { Redirection } from "../syntax/tree.ts";
import { Reader } from "./reader.ts";

const MAX_GATHERED = 262_144;
const MAX_COMMANDS = 1000;
/** gawk adds this to the number of the signal that ended a command. */
const KILLED = 256;

interface Stream {
  name: string;
  /** Undefined for standard output and standard error, which go through the call. */
  file?: OpenFile;
  /** The command's exit code. */
  ended?: Promise<number>;
}

export interface Sink extends Stream {
  descriptor?: number;
  gathered: string;
}

export class Streams {
  private readonly sinks = { file: new Map<string, Sink>(), command: new Map<string, Sink>() };
  private readonly sources = { "<": new Map<string, Stream & Source>(), "|": new Map<string, Stream & Source>() };
  /** Oldest first, each with the map that holds it. */
  private readonly open = new Map<Stream | Sink, Map<string, Stream>>();
  private readonly unsent = new Set<Sink>();
  private readonly stop = new AbortController();
  private gathered = 0;
  /** What made a command fail while nobody waited for it. */
  private failure: { error: unknown } | undefined;

  constructor(
    private readonly state: State,
    private readonly record: CurrentRecord,
  ) {}

  sink(how: Redirection, name: string): Sink | undefined {
    return (how === "|" ? this.sinks.command : this.sinks.file).get(name);
  }

  async openSink(how: Redirection, name: string): Promise<Sink> {
    const { state } = this;
    this.checkName(how, name);
    const sink: Sink = { name, gathered: "" };
    const descriptor = name === "-" ? 1 : descriptorAt(name);
    if (how === "|") {
      await this.flush();
      const { reading, writing } = openPipe();
      Object.assign(sink, { file: writing, ended: this.start(name, 0, reading) });
    } else if (descriptor === 1 || descriptor === 2) sink.descriptor = descriptor;
    else {
      try {
        sink.file = await state.call.open(state.toOutside(name), how === ">" ? "write" : "append");
      } catch (error) {
        throw error instanceof FileError ? fatal(`cannot redirect to \`${name}': ${error.reason}`) : error;
      }
    }
    return this.keep(how === "|" ? this.sinks.command : this.sinks.file, sink);
  }

  write(sink: Sink, text: string): void {
    if (sink.descriptor === 1) this.state.print(text);
    else if (sink.descriptor === 2) this.state.send(text, 2);
    else {
      sink.gathered += text;
      this.unsent.add(sink);
      this.gathered += text.length;
      this.state.restless ||= this.gathered >= MAX_GATHERED;
    }
  }

  source(from: "<" | "|", name: string): Reader | undefined {
    return this.sources[from].get(name)?.reader;
  }

  /** Undefined, with ERRNO set, if the file cannot be read. */
  async openSource(from: "<" | "|", name: string): Promise<Reader | undefined> {
    this.checkName(from, name);
    let stream: Stream & { file: OpenFile };
    if (from === "|") {
      await this.sendGathered();
      const { reading, writing } = openPipe();
      stream = { name, file: reading, ended: this.start(name, 1, writing) };
    } else {
      const file = await this.openToRead(name);
      if (file instanceof FileError) return undefined;
      stream = { name, file };
    }
    return this.keep(this.sources[from], { ...stream, reader: new Reader(stream.file, this.state, this.record) })
      .reader;
  }

  /** Sets ERRNO on a failure. */
  async openToRead(name: string): Promise<OpenFile | FileError> {
    const { call } = this.state;
    try {
      const file = await call.open(this.state.toOutside(name));
      if (name === "-" || !isDirectory(await file.info())) return file;
      await file.release();
      throw new FileError("EISDIR", name);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.state.global("ERRNO").write(error.reason);
      return error;
    }
  }

  async system(command: string): Promise<number> {
    await this.flush();
    return command === "" ? 0 : this.run(command, this.state.call.process.descriptors);
  }

  /** For each rest. */
  async keepUp(): Promise<void> {
    if (this.failure) throw this.failure.error;
    if (this.gathered >= MAX_GATHERED) await this.sendGathered();
  }

  /** Sends on all output, or that of one name. False if nothing of that name is open for output. */
  async flush(name = ""): Promise<boolean> {
    const sink = this.sink(">", name) ?? this.sink("|", name);
    const descriptor = descriptorAt(name);
    if (name === "" || descriptor === 1) this.state.release();
    await this.state.call.flush();
    if (name === "") await this.sendGathered();
    else if (sink) await this.send(sink);
    return name === "" || sink !== undefined || descriptor === 1 || descriptor === 2;
  }

  async close(name: string): Promise<number> {
    const maps = [...Object.values(this.sinks), ...Object.values(this.sources)];
    const named: Stream[] = maps.flatMap((map) => map.get(name) ?? []);
    const stream = named.length > 1 ? [...this.open.keys()].findLast((other) => named.includes(other)) : named[0];
    if (!stream) {
      this.state.global("ERRNO").write("close of redirection that was never opened");
      return -1;
    }
    await this.flush("/dev/stdout");
    return this.end(stream);
  }

  /** The newest goes first. Standard output comes after all of them. */
  async closeAll(): Promise<void> {
    await this.state.call.flush();
    const streams = [...this.open.keys()].reverse();
    if (streams.some(({ ended }) => ended)) await this.sendGathered();
    for (const stream of streams) await this.end(stream);
  }

  /** After a kill or a refusal: ends the commands, and writes nothing more. */
  async abandon(): Promise<void> {
    this.stop.abort(new Killed(SIGKILL));
    await Promise.allSettled([...this.open.keys()].flatMap(({ file, ended }) => [file?.release(), ended]));
  }

  private checkName(how: string, name: string): void {
    if (name === "") throw fatal(`expression for \`${how}' redirection has null string value`);
    if (/^\/inet[46]?\//.test(name)) throw lacking("network connections");
    if (this.sinks.command.size + this.sources["|"].size >= MAX_COMMANDS) {
      throw lacking(`more than ${MAX_COMMANDS} open commands. Use close()`);
    }
  }

  private keep<S extends Stream>(map: Map<string, S>, stream: S): S {
    map.set(stream.name, stream);
    this.open.set(stream, map);
    return stream;
  }

  private async end(stream: Stream | Sink): Promise<number> {
    if ("gathered" in stream) await this.send(stream);
    this.open.get(stream)?.delete(stream.name);
    this.open.delete(stream);
    await this.writing(stream, async () => stream.file?.release());
    const exitCode = (await stream.ended) ?? 0;
    await this.keepUp();
    return exitCode;
  }

  private async sendGathered(): Promise<void> {
    for (const sink of this.unsent) await this.send(sink);
  }

  private async send(sink: Sink): Promise<void> {
    const { gathered, file } = sink;
    if (!this.unsent.delete(sink) || !file) return;
    sink.gathered = "";
    this.gathered -= gathered.length;
    await this.writing(sink, () => file.write(this.state.encode(gathered), this.state.call.process.signal));
  }

  private async writing({ name }: Stream, write: () => Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      const broken = error instanceof Killed && error.signal === SIGPIPE;
      if (!broken && !(error instanceof FileError)) throw error;
      throw fatal(`print to "${name}" failed: ${error instanceof FileError ? error.reason : "Broken pipe"}`);
    }
  }

  /** Runs a command beside the program. It takes over one end of a pipe. */
  private async start(command: string, descriptor: number, end: OpenFile): Promise<number> {
    try {
      return await this.run(command, new Map(this.state.call.process.descriptors).set(descriptor, end));
    } catch (error) {
      this.failure ??= { error };
      this.state.restless = true;
      return -1;
    } finally {
      await end.release();
    }
  }

  private async run(command: string, descriptors: ReadonlyMap<number, OpenFile>): Promise<number> {
    const { state } = this;
    if (state.diverted && descriptors.get(1) === state.call.process.descriptors.get(1)) {
      throw lacking("commands that print into a file of -i inplace");
    }
    const env = new Map<string, string>();
    for (const [name, slot] of state.global("ENVIRON").array().elements) {
      if (slot.content !== undefined) env.set(state.toOutside(String(name)), state.toOutside(state.text(slot.read())));
    }
    const signal = AbortSignal.any([state.call.process.signal, this.stop.signal]);
    let killedBy = 0;
    const exitCode = await state.call.spawn(["/bin/sh", "-c", state.toOutside(command)], {
      descriptors,
      env,
      signal,
      onKilled: (number) => (killedBy = number),
    });
    return killedBy ? KILLED + killedBy : exitCode;
  }
}

interface Source {
  reader: Reader;
}
