/** The page's end of `GET /terminal`. After a cut it dials again, and no input or output is lost or repeated. */
import type { Screen } from "../../parts/terminal.ts";
import { invoke, isPassing, newId, pause, RETRY_MS, RouteError, withQuery, workspaceUrl } from "../routes.ts";

const PROTOCOL = "dws.terminal";
const SEQ_BYTES = 4;
/** The workspace lets only so much input wait. */
const INPUT_WINDOW_BYTES = 256 * 1024;
/** A browser cannot ping, so input that is not confirmed in this time is the sign of a dead link. */
const CONFIRM_MS = 10_000;

export type LinkState = { state: "connecting" | "open" } | { state: "ended"; exitCode?: number; error?: unknown };

type Message =
  | { type: "open" }
  | { type: "typed"; offset: number }
  | { type: "exit"; exitCode: number }
  | { type: "error"; code: string; message: string };

export class TerminalLink {
  private readonly writer = newId();
  private socket: WebSocket | undefined;
  private isOver = false;
  /** The last output that was received, and the last that is on the screen. */
  private seq = 0;
  private shown = 0;
  /** The output that was stored before this page came. */
  private replayed: number | undefined;
  /** The input that the terminal has not confirmed, where it starts, and how much of it this socket has carried. */
  private untaken = new Uint8Array();
  private offset = 0;
  private sent = 0;
  private watchdog: ReturnType<typeof setTimeout> | undefined;
  private hangUp = (): void => {};

  constructor(
    private readonly id: string,
    private readonly screen: Screen,
    private readonly report: (state: LinkState) => void,
  ) {
    void this.run();
  }

  type(bytes: Uint8Array, isTyped: boolean): void {
    // Old output may hold a program's questions. An answer now would land at whatever prompt has come since.
    if (this.isOver || (!isTyped && this.shown < (this.replayed ?? 0))) return;
    const joined = new Uint8Array(this.untaken.length + bytes.length);
    joined.set(this.untaken);
    joined.set(bytes, this.untaken.length);
    this.untaken = joined;
    this.sendInput();
  }

  resize(): void {
    this.send(JSON.stringify({ type: "resize", ...this.screen.size() }));
  }

  /** The terminal runs on. */
  close(): void {
    this.isOver = true;
    this.hangUp();
  }

  private end(how: { exitCode?: number; error?: unknown }): void {
    if (!this.isOver) this.report({ state: "ended", ...how });
    this.close();
  }

  private async run(): Promise<void> {
    while (!this.isOver) {
      this.report({ state: "connecting" });
      try {
        // A socket that is refused does not say why, and this call does.
        const { seq } = await invoke<{ seq: number }>("shell.info", this.id);
        this.replayed ??= seq;
        if (!this.isOver) await this.attend();
      } catch (error) {
        if (!isPassing(error)) this.end({ error });
      }
      if (!this.isOver) this.report({ state: "connecting" });
      await pause(RETRY_MS);
    }
  }

  /** One socket's life. */
  private attend(): Promise<void> {
    const { id, seq: after, writer, offset } = this;
    const url = workspaceUrl.replace(/^http/, "ws") + withQuery("/terminal", { id, after, writer, offset });
    const socket = Object.assign(new WebSocket(url, PROTOCOL), { binaryType: "arraybuffer" });
    [this.socket, this.sent] = [socket, 0];
    return new Promise((resolve) => {
      this.hangUp = () => {
        clearTimeout(this.watchdog);
        this.watchdog = undefined;
        socket.onmessage = socket.onclose = null;
        socket.close();
        resolve();
      };
      socket.onclose = this.hangUp;
      socket.onmessage = ({ data }) => (typeof data === "string" ? this.obey(JSON.parse(data)) : this.show(data));
    });
  }

  private obey(message: Message): void {
    if (message.type === "exit") this.end({ exitCode: message.exitCode });
    else if (message.type === "error") {
      this.end({ error: new RouteError(message.code, message.message.replace(`${message.code}: `, "")) });
    } else if (message.type === "open") {
      this.report({ state: "open" });
      this.resize();
      this.sendInput();
    } else {
      const taken = message.offset - this.offset;
      [this.untaken, this.offset, this.sent] = [this.untaken.subarray(taken), message.offset, this.sent - taken];
      clearTimeout(this.watchdog);
      this.watchdog = undefined;
      this.sendInput();
    }
  }

  private show(message: ArrayBuffer): void {
    const seq = new DataView(message).getUint32(0);
    this.seq = seq;
    this.screen.show(new Uint8Array(message, SEQ_BYTES), () => {
      this.shown = seq;
      this.send(JSON.stringify({ type: "ack", seq }));
    });
  }

  private sendInput(): void {
    const next = this.untaken.subarray(this.sent, INPUT_WINDOW_BYTES);
    if (next.length > 0 && this.send(next)) this.sent += next.length;
    if (this.sent > 0) this.watchdog ??= setTimeout(this.hangUp, CONFIRM_MS);
  }

  private send(data: string | Uint8Array<ArrayBuffer>): boolean {
    if (this.socket?.readyState !== WebSocket.OPEN) return false;
    this.socket.send(data);
    return true;
  }
}
