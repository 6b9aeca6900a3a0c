/** `GET /terminal`: a terminal over a WebSocket. docs/reference/terminal.md gives its messages. */
import * as z from "zod";
import type { Access } from "../../../core/src/access.ts";
import type { Core } from "../../../core/src/core.ts";
import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import { type Route, readQuery, validate } from "../../../core/src/route.ts";
import { protocolsOf } from "../../../core/src/socket-token.ts";
import type { Origin } from "../../../dofs/src/index.ts";
import { SIZE } from "../../../exec/src/shell/options.ts";
import type { ExecHandle, ShellApi } from "../../../exec/src/shell/types.ts";
import { typist } from "../../../exec/src/shell/typist.ts";

const PROTOCOL = "dws.terminal";
/** workerd buffers whatever is sent, so output waits for the client's word that it has shown the earlier part. */
const WINDOW_BYTES = 512 * 1024;
const MAX_WAITING_INPUT_BYTES = 1024 * 1024;
const SEQ_BYTES = 4;
const Close = { normal: 1000, policy: 1008 } as const;

const count = z.coerce.number().int().min(0).optional();
const text = z.string().optional();
const QUERY = z.object({
  ...{ id: text, backend: text, session: text, cwd: text, command: text, writer: z.string().max(128).optional() },
  ...{ cols: count, rows: count, timeoutMs: count, after: count, offset: count },
});
const MESSAGE = z.discriminatedUnion("type", [
  SIZE.extend({ type: z.literal("resize") }),
  z.strictObject({ type: z.literal("ack"), seq: z.int() }),
]);

class TerminalSocket {
  private readonly unacknowledged: { seq: number; bytes: number }[] = [];
  private onRoom = (): void => {};
  private waitingInput = 0;
  private isOver = false;
  private readonly reader;
  private readonly write;
  private readonly release;
  private readonly id: string;
  private typed: number;

  constructor(
    private readonly socket: WebSocket,
    private readonly shell: ShellApi,
    handle: ExecHandle<Uint8Array>,
    place: { writer?: string; offset?: number },
    core: Core,
    access: Access,
  ) {
    this.id = handle.id;
    this.reader = handle.getReader();
    this.typed = place.offset ?? 0;
    this.write = typist((data, at) => shell.write(this.id, data, at), place);
    this.release = core.terms.hold(access.terms, () => this.attempt(async () => access.check()));
    Object.assign(socket, { binaryType: "arraybuffer" }).accept();
    socket.addEventListener("message", ({ data }) => {
      core.allowance.renew();
      this.attempt(() => (typeof data === "string" ? this.obey(data) : this.type(new Uint8Array(data))));
    });
    for (const event of ["close", "error"] as const) socket.addEventListener(event, () => this.end(Close.normal));
    this.say({ type: "open", id: this.id });
    this.attempt(() => this.show());
  }

  private async show(): Promise<void> {
    for (let read = await this.reader.read(); !read.done && !this.isOver; read = await this.reader.read()) {
      const { seq, name, value } = read.value;
      if (name === "exit") {
        this.say({ type: "exit", exitCode: value });
        break;
      }
      const message = new Uint8Array(SEQ_BYTES + value.length);
      new DataView(message.buffer).setUint32(0, seq);
      message.set(value, SEQ_BYTES);
      this.socket.send(message);
      // Each message counts for something, so that the list stays short too.
      this.unacknowledged.push({ seq, bytes: value.length + 256 });
      while (!this.isOver && this.unacknowledged.reduce((sum, { bytes }) => sum + bytes, 0) > WINDOW_BYTES) {
        await new Promise<void>((resolve) => {
          this.onRoom = resolve;
        });
      }
    }
    this.end(Close.normal);
  }

  private async type(data: Uint8Array): Promise<void> {
    this.waitingInput += data.length;
    if (this.waitingInput > MAX_WAITING_INPUT_BYTES) {
      throw new WorkspaceError("E2BIG", `at most ${MAX_WAITING_INPUT_BYTES} bytes of input may wait for a terminal`);
    }
    await this.write(data);
    this.waitingInput -= data.length;
    this.typed += data.length;
    this.say({ type: "typed", offset: this.typed });
  }

  private async obey(json: string): Promise<void> {
    const message = validate(MESSAGE, parsed(json), "the message");
    if (message.type === "resize") return this.shell.resize(this.id, { cols: message.cols, rows: message.rows });
    while ((this.unacknowledged[0]?.seq ?? Infinity) <= message.seq) this.unacknowledged.shift();
    this.onRoom();
  }

  private attempt(step: () => Promise<void>): void {
    if (this.isOver) return;
    step().catch((error: unknown) => {
      const message = error instanceof Error ? error.message : String(error);
      this.say({ type: "error", code: errorCode(error) ?? "INTERNAL", message });
      this.end(Close.policy);
    });
  }

  private say(message: object): void {
    if (!this.isOver && this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  /** The terminal runs on. */
  private end(code: number): void {
    if (this.isOver) return;
    this.isOver = true;
    this.release();
    this.onRoom();
    void Promise.allSettled([this.reader.cancel()]);
    if (this.socket.readyState !== WebSocket.CLOSED) this.socket.close(code);
  }
}

function parsed(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    throw new WorkspaceError("BAD_REQUEST", "a text message must be JSON; send input as bytes");
  }
}

export function terminalRoute(core: Core, view: (origin: Origin, access: Access) => { shell: ShellApi }): Route {
  return {
    method: "GET",
    path: "/terminal",
    right: "exec",
    readsQuery: true,
    async handle({ request, url, origin, access }) {
      const { after, writer, offset, ...options } = readQuery(url, QUERY);
      if (request.headers.get("upgrade")?.toLowerCase() !== "websocket") {
        throw new WorkspaceError("UPGRADE_REQUIRED", "this route is a WebSocket; `dws shell` dials it");
      }
      const { upgrade } = core.runtime;
      if (!upgrade) throw new WorkspaceError("ENOTSUP", "a workspace on this runtime has no WebSockets");
      const { shell } = view(origin, access);
      const handle = await (after === undefined
        ? shell.terminal(options)
        : shell.get(options.id ?? "", { resume: after }));
      const { socket, response } = upgrade();
      new TerminalSocket(socket, shell, handle, { writer, offset }, core, access);
      if (protocolsOf(request).includes(PROTOCOL)) response.headers.set("Sec-WebSocket-Protocol", PROTOCOL);
      return response;
    },
  };
}
