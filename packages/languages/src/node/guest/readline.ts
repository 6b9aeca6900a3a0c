/** The module `readline`, for input that is no terminal, and `events.on`, which iterates over its lines. */
import { EventEmitter } from "node:events";
import type { Readable, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { type Callback, coded, onlyOptions } from "./host.ts";

export function on(
  emitter: EventEmitter,
  name: string,
  options?: { close?: string[] },
): AsyncGenerator<unknown[], void> {
  onlyOptions("events.on", options, "close");
  const queue: unknown[][] = [];
  let ending: [error?: unknown] | undefined;
  let wake = (): void => {};
  const listen = (event: string, note: (args: unknown[]) => unknown): (() => void) => {
    const listener = (...args: unknown[]): void => {
      note(args);
      wake();
    };
    emitter.on(event, listener);
    return () => emitter.off(event, listener);
  };
  const stops = [
    listen(name, (args) => queue.push(args)),
    listen("error", ([error]) => (ending = [error])),
    ...(options?.close ?? []).map((event) => listen(event, () => (ending ??= []))),
  ];
  return (async function* () {
    try {
      while (queue.length > 0 || !ending) {
        if (queue.length === 0) await new Promise<void>((resolve) => (wake = resolve));
        yield* queue.splice(0);
      }
      if (ending.length > 0) throw ending[0];
    } finally {
      for (const stop of stops) stop();
    }
  })();
}

interface Options {
  input: Readable;
  output?: Writable;
  prompt?: string;
}

class Interface extends EventEmitter {
  readonly terminal = false;
  closed = false;
  readonly input: Readable;
  readonly output: Writable | undefined;
  #prompt: string;
  #answer: Callback | undefined;
  readonly #detach: () => void;

  constructor({ input, output, prompt = "> " }: Options) {
    super();
    [this.input, this.output, this.#prompt] = [input, output, prompt];
    const decoder = new StringDecoder();
    let begun = "";
    let afterReturn = false;
    const onData = (data: Buffer | string): void => {
      const text = typeof data === "string" ? data : decoder.write(data);
      const lines = (begun + (afterReturn ? text.replace(/^\n/, "") : text)).split(/\r\n|\n|\r/);
      afterReturn = text.endsWith("\r");
      begun = lines.pop() ?? "";
      for (const line of lines) this.#take(line);
    };
    const onEnd = (): void => {
      if (begun) this.emit("line", begun);
      this.close();
    };
    const onError = (error: Error) => this.emit("error", error);
    input.on("data", onData).on("end", onEnd).on("error", onError).resume();
    this.#detach = () => input.off("data", onData).off("end", onEnd).off("error", onError);
  }

  question(query: string, callback: Callback): unknown {
    if (this.closed) throw coded(Error, "ERR_USE_AFTER_CLOSE", "readline was closed");
    this.output?.write(query);
    this.#answer = callback;
    this.resume();
    return undefined;
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  getPrompt(): string {
    return this.#prompt;
  }

  prompt(): void {
    this.output?.write(this.#prompt);
  }

  pause(): this {
    this.input.pause();
    return this;
  }

  resume(): this {
    this.input.resume();
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.pause().#detach();
    this.closed = true;
    this.emit("close");
  }

  async *#unwrap(events: AsyncGenerator<unknown[], void>): AsyncGenerator<unknown, void> {
    for await (const [line] of events) yield line;
  }

  [Symbol.asyncIterator](): AsyncGenerator<unknown, void> {
    return this.#unwrap(on(this, "line", { close: ["close"] }));
  }

  #take(line: string): void {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }
}

class PromisingInterface extends Interface {
  override question(query: string): Promise<unknown> {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

const moduleOf = (kind: typeof Interface) => ({
  Interface: kind,
  createInterface(first: Options | Readable, output?: Writable): Interface {
    const options = "input" in first ? first : { input: first, output };
    onlyOptions("readline.createInterface", options, "input output prompt crlfDelay historySize completer");
    return new kind(options);
  },
});

export const readlinePromises = moduleOf(PromisingInterface);
export const readline = { ...moduleOf(Interface), promises: readlinePromises };
