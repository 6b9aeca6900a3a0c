/** One command on a backend, over the exec routes. */
import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { CliError, codeOf, unless } from "../errors.ts";
import { type Client, segment } from "./client.ts";
import { serverEvents } from "./server-events.ts";

const EVENTS = { accept: "text/event-stream" };
const REATTACH_DELAYS_MS = [0, 250, 500, 1000, 2000];

export interface CommandRequest {
  command?: string;
  argv?: string[];
  backend?: string;
  id?: string;
  session?: string;
  cwd?: string;
  env?: Record<string, string>;
  timeoutMs?: number;
  openStdin?: boolean;
}

export interface CommandResult {
  id: string;
  exitCode: number;
  timedOut?: boolean;
  uncertain?: boolean;
  conflicts: { path: string; kept: string }[];
}

type OutputSink = (name: "stdout" | "stderr", bytes: Buffer) => void | Promise<void>;

/** Waits before another try if the connection failed. Throws any other error, and one failure too many. */
async function pauseOrGiveUp(error: unknown, failures: number): Promise<void> {
  const delay = REATTACH_DELAYS_MS[failures];
  if (delay === undefined || !["CONNECTION_LOST", "UNREACHABLE"].includes(codeOf(error) ?? "")) throw error;
  await sleep(delay);
}

export class RemoteCommand {
  readonly #route: string;
  readonly #started: Promise<IncomingMessage>;
  #seq = 0;

  constructor(
    private readonly client: Client,
    { id = randomUUID(), ...request }: CommandRequest,
  ) {
    this.#route = `/exec/${segment(id)}`;
    this.#started = client.send("POST", "/exec", { json: { ...request, id, encoding: "base64" }, headers: EVENTS });
  }

  /** Hands over each piece of output once, also across a dropped connection. */
  async result(output: OutputSink): Promise<CommandResult> {
    let response: IncomingMessage | undefined = await this.#started;
    for (let failures = 0; ; failures++) {
      const before = this.#seq;
      try {
        const query = { resume: this.#seq || "full", encoding: "base64" };
        response ??= await this.client.send("GET", this.#route, { query, headers: EVENTS });
        return await this.#follow(response, output);
      } catch (error) {
        if (this.#seq > before) failures = 0;
        response = undefined;
        await pauseOrGiveUp(error, failures);
      }
    }
  }

  /** Sends input until it ends, or until the command takes no more. */
  async feed(input: AsyncIterable<Uint8Array>): Promise<void> {
    await this.#started;
    const route = `${this.#route}/stdin`;
    for await (const body of input) {
      const { open } = await this.client.json<{ open: boolean }>("POST", route, { body });
      if (!open) return;
    }
    // Unlike a piece of input, its end is safe to send twice.
    for (let failures = 0; ; failures++) {
      try {
        await this.client.json("POST", route, { query: { end: 1 } });
        return;
      } catch (error) {
        await pauseOrGiveUp(error, failures);
      }
    }
  }

  async kill(signal: string): Promise<void> {
    await this.#started;
    await this.client.json("POST", `${this.#route}/kill`, { json: { signal } }).catch(unless("UNKNOWN_EXEC"));
  }

  async #follow(response: IncomingMessage, output: OutputSink): Promise<CommandResult> {
    for await (const { event, data } of serverEvents(this.client.bytes(response))) {
      if (event === "result") return data as CommandResult;
      if (event === "error") {
        const { code, message } = data as { code: string; message: string };
        throw new CliError(code, message);
      }
      if (event !== "stdout" && event !== "stderr") continue;
      const { seq, value } = data as { seq: number; value: string };
      this.#seq = seq;
      await output(event, Buffer.from(value, "base64"));
    }
    throw new CliError("CONNECTION_LOST", `${this.client.serverUrl} hung up before the command was over`);
  }
}
