/** Sends each call as one `POST /calls`, with nothing but `fetch`. Between calls it holds no socket and no timer. */
import { type ErrorCode, errorCode, fromRemote, isErrorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { isPlain } from "../calls/traits.ts";
import { type Answer, type Callback, encode, MessageReader, WIRE_TYPE } from "../calls/wire.ts";
import { aborted, type Input } from "./input.ts";
import { canRepeat, type Link, Lost, type Outgoing, outcomeUnknown, type Sequence } from "./link.ts";
import { byteStream } from "./workspace.ts";

/** The workspace speaks every `KEEP_ALIVE_MS`, so this much silence means that the link is dead. */
const SILENCE_MS = 90_000;
/** After this long with no answer, the workspace may be away, or may have closed the socket that `fetch` has kept. */
const STALE_MS = 1000;
/** After an abort, a working link has this long to say what became of the call. */
const ABORT_GRACE_MS = 1000;
/** How much of an input is read ahead while the last part is on its way. */
const BATCH_BYTES = 2_097_152;
const BATCH_PIECES = 4096;
/** The codes, in Node and Bun, of a connection that was never made. A browser does not say. */
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ConnectionRefused)$/;

const PROXY_REFUSALS: Partial<Record<number, ErrorCode>> = { 401: "UNAUTHORIZED", 403: "FORBIDDEN", 413: "E2BIG" };

export interface HttpLinkOptions {
  url: string;
  headers: Record<string, string>;
  retryMs: number;
  fetch(url: string, init: RequestInit): Promise<Response>;
}

/** One request and its answer. */
class Exchange {
  private readonly controller = new AbortController();
  private messages: MessageReader | undefined;
  private reason: Error | undefined;
  private release: (() => void) | undefined;

  constructor(
    private readonly options: HttpLinkOptions,
    private readonly open: Set<Exchange>,
  ) {
    open.add(this);
  }

  /** Ends it with `reason` if it is still open a little after `signal` has aborted. */
  endOnAbort(signal: AbortSignal, reason: () => Error): void {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const onAbort = (): void => {
      timer = setTimeout(() => this.end(reason()), ABORT_GRACE_MS);
    };
    if (signal.aborted) onAbort();
    else signal.addEventListener("abort", onAbort);
    this.release = () => {
      signal.removeEventListener("abort", onAbort);
      if (timer !== undefined) clearTimeout(timer);
    };
  }

  /** Throws the workspace's refusal, or `Lost`. */
  async request(method: string, route: string, body?: Uint8Array<ArrayBuffer>): Promise<Response> {
    const { url, fetch: send } = this.options;
    const headers = { ...this.options.headers, ...(body && { "content-type": WIRE_TYPE }) };
    const response = await this.guard(send(url + route, { method, headers, body, signal: this.controller.signal }));
    if (response.ok) return response;
    const { error } = Object(await this.json(response)) as { error?: { code?: unknown; message?: unknown } };
    if (isErrorCode(error?.code)) throw fromRemote(error.code, error);
    const problem = `${url} answered ${response.status}, not as a workspace does`;
    if (response.status >= 500) throw new Lost(problem);
    // A proxy gives these in place of passing the request on.
    if (response.status === 408 || response.status === 429) throw new Lost(problem, false);
    throw new WorkspaceError(PROXY_REFUSALS[response.status] ?? "NO_ROUTE", problem);
  }

  async json(response: Response): Promise<unknown> {
    return response.headers.get("content-type")?.includes("json") ? this.guard(response.json()) : undefined;
  }

  async post(route: string, body: Uint8Array<ArrayBuffer>): Promise<void> {
    const reader = (await this.request("POST", route, body)).body?.getReader();
    this.messages = new MessageReader(async () => reader && (await this.guard(reader.read())).value);
  }

  /** The next answer that says something. A failure is thrown. */
  async next(): Promise<Answer> {
    for (;;) {
      const answer = (await this.messages?.next().catch((error: unknown) => {
        throw error instanceof SyntaxError ? new Lost("the answer broke off") : error;
      })) as Answer;
      if (answer.kind === "result" || answer.kind === "end" || answer.kind === "error") {
        // Reading on to the end of the body, where no message is, lets the socket be used again.
        await Promise.allSettled([this.messages?.next()]);
        this.open.delete(this);
        this.release?.();
      }
      if (answer.kind === "error") throw fromRemote(answer.code, answer);
      if (answer.kind !== "alive") return answer;
    }
  }

  /** Whatever still waits on it fails with `reason`. */
  end(reason?: Error): void {
    this.reason ??= reason;
    this.release?.();
    if (this.open.delete(this)) this.controller.abort();
  }

  private async guard<T>(step: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.end(new Lost(`it was silent for ${SILENCE_MS / 1000} s`)), SILENCE_MS);
    try {
      return await step;
    } catch (error) {
      const { code, cause } = Object(error) as { code?: unknown; cause?: { code?: unknown } };
      throw this.reason ?? new Lost(error, !NEVER_SENT.test(String(cause?.code ?? code)));
    } finally {
      clearTimeout(timer);
    }
  }
}

export class HttpLink implements Link {
  readonly retryMs: number;
  private readonly open = new Set<Exchange>();
  private closed = false;
  private answeredAt = Date.now();

  constructor(private readonly options: HttpLinkOptions) {
    this.retryMs = options.retryMs;
  }

  /** Calls a route that answers with JSON. */
  async json(method: string, route: string, signal?: AbortSignal, headers = this.options.headers): Promise<unknown> {
    const exchange = this.exchange(headers);
    if (signal) exchange.endOnAbort(signal, () => aborted(signal));
    try {
      return await exchange.json(await exchange.request(method, route));
    } finally {
      exchange.end();
    }
  }

  async send(call: Outgoing): Promise<unknown> {
    const { name, traits, origin, use, input } = call;
    // A command's signal kills it, which takes the answer to the call that starts it.
    const signal = traits.gives === "command" ? undefined : call.signal;
    if (name !== "close" && !canRepeat(call)) await this.probe(signal);
    if (signal?.aborted) throw aborted(signal);
    if (name === "close" || name === "destroy") return this.end(call);
    const args = name === "ports.fetch" ? await Promise.all(call.args.map(plainRequest)) : call.args;
    const callbacks: Callback[] = [];
    const body = encode({ name, args, origin, use, input: input && true }, traits.callback && callbacks);
    const exchange = this.exchange();
    if (signal) exchange.endOnAbort(signal, () => (canRepeat(call) ? aborted(signal) : new Lost(signal.reason)));
    try {
      await exchange.post("/calls", body);
      this.answeredAt = Date.now();
      for (;;) {
        const answer = await exchange.next();
        if (answer.kind === "result") return answer.value;
        if (answer.kind === "start") return sequenceResult(call, answer.value, exchange);
        if (answer.kind === "callback") await callbacks[answer.index]?.(...answer.args);
        if (answer.kind === "input" && input) {
          this.feed(answer.id, input).catch((error: Error) => {
            const isRefused = errorCode(error) === "E2BIG";
            input.break(isRefused ? error : outcomeUnknown("the last of the command's input", error));
            exchange.end(isRefused ? error : new Lost(error));
            // Or else a command would wait for the rest until its timeout.
            void Promise.allSettled([this.sendInput({ id: answer.id, pieces: [], end: "failed" })]);
          });
        }
      }
    } catch (error) {
      if (error instanceof Lost) this.answeredAt = 0;
      exchange.end();
      throw error;
    }
  }

  close(): void {
    this.closed = true;
    const detail = "the connection was closed; a call that was on its way may still be applied";
    for (const exchange of this.open) exchange.end(new WorkspaceError("CLOSED", detail));
  }

  private async end({ name, args, origin }: Outgoing): Promise<void> {
    const refusal = (problem: string): Error => new WorkspaceError("EINVAL", `${name}: ${problem}`);
    let permanent: unknown = false;
    for (const [index, given] of args.entries()) {
      const isOptions = name === "destroy" && index === 0;
      if (isOptions && !isPlain(given ?? {})) throw refusal("the options must be an object");
      for (const [option, value] of Object.entries(isPlain(given) ? given : {})) {
        if (value === undefined) continue;
        if (!isOptions || option !== "permanent") throw refusal(`unknown option ${JSON.stringify(option)}`);
        permanent = value;
      }
    }
    if (typeof permanent !== "boolean") throw refusal("permanent: expected boolean");
    if (name === "close") return this.close();
    // This route has no body to carry a view's grant in.
    const headers = { ...this.options.headers, ...(origin.grant && { authorization: `Bearer ${origin.grant}` }) };
    const reply = await this.json("DELETE", permanent ? "?permanent=true" : "", undefined, headers);
    if (permanent && Object(reply).permanent !== true) {
      const fix = "have the Worker pass the query on, and destroy it again";
      throw new WorkspaceError("ENOTSUP", `the workspace was destroyed, but its name can be used again; ${fix}`);
    }
  }

  /** Finds a dead link with a request that changes nothing, so that the write after it is not left in doubt. */
  private async probe(signal?: AbortSignal): Promise<void> {
    if (Date.now() - this.answeredAt < STALE_MS) return;
    const [health] = await Promise.allSettled([this.json("GET", "/health", signal)]);
    // A refusal is an answer too.
    if (health.status === "rejected" && health.reason instanceof Lost) throw new Lost(health.reason.cause, false);
    if (!signal?.aborted) this.answeredAt = Date.now();
  }

  /** Gives whether more is wanted. */
  private async sendInput(part: { id: string; pieces: unknown[]; end?: "done" | "failed" }): Promise<boolean> {
    const exchange = this.exchange();
    try {
      await exchange.post("/calls/input", encode(part));
      const answer = await exchange.next();
      return answer.kind === "result" && answer.value === true;
    } finally {
      exchange.end();
    }
  }

  private exchange(headers = this.options.headers): Exchange {
    if (this.closed) throw new WorkspaceError("CLOSED", "the connection was closed");
    return new Exchange({ ...this.options, headers }, this.open);
  }

  /** Sends what has been read so far, and reads on while that travels, so a slow source is never held back. */
  private async feed(id: string, input: Input): Promise<void> {
    let batch: { pieces: unknown[]; end?: "done" | "failed" } = { pieces: [] };
    let bytes = 0;
    let wanted = true;
    let sending: Promise<void> | undefined;
    const flush = async (): Promise<void> => {
      while (wanted && (batch.pieces.length > 0 || batch.end)) {
        // If the link is still dead after the probe, the request below says so.
        await Promise.allSettled([this.probe()]);
        const part = { id, ...batch };
        [batch, bytes] = [{ pieces: [] }, 0];
        wanted = await this.sendInput(part);
      }
      sending = undefined;
    };
    for (let ended = false; wanted && !ended; ) {
      const [read] = await Promise.allSettled([input.read()]);
      if (!wanted) break;
      if (read.status === "fulfilled" && read.value !== undefined) {
        batch.pieces.push(read.value);
        bytes += read.value.length;
      } else {
        batch.end = read.status === "fulfilled" ? "done" : "failed";
        ended = true;
      }
      if (!sending) {
        sending = flush();
        // This ends a read that is waiting, and the failure is then thrown below.
        sending.catch(() => input.close());
      }
      if (ended || bytes >= BATCH_BYTES || batch.pieces.length >= BATCH_PIECES) await sending;
    }
    input.close();
  }
}

async function plainRequest(given: unknown): Promise<unknown> {
  if (!(given instanceof Request)) return given;
  const { url, method, headers } = given;
  const body = method === "GET" || method === "HEAD" ? undefined : await given.arrayBuffer();
  return { url, method, headers: [...headers], body };
}

function sequenceResult(call: Outgoing, fields: Record<string, unknown>, exchange: Exchange): unknown {
  const sequence: Sequence<unknown> = {
    ...fields,
    async next() {
      const answer = await exchange.next().catch((error: unknown) => {
        exchange.end();
        throw error;
      });
      return answer.kind === "item" ? { done: false, value: answer.value } : { done: true, value: undefined };
    },
    close: () => exchange.end(),
  };
  if (call.traits.gives !== "stream") return sequence;
  const stream = byteStream(call, sequence as Sequence<Uint8Array>);
  if (!fields.response) return Object.assign(stream, fields);
  if (fields.empty) sequence.close();
  return new Response(fields.empty ? null : stream, fields.response as ResponseInit);
}
