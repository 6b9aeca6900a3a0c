/** Stands in for the `ws` package: a socket to a hub in this process, over a network that runs on the test's clock. */
import { EventEmitter } from "node:events";
import { decodeFrame } from "../../../rpc/src/frame.ts";

/** One direction. Frames leave one after another at its speed, and arrive `delayMs` later. */
class Wire {
  bytesPerSecond = Infinity;
  delayMs = 0;
  bytes = 0;
  private clearAt = 0;

  /** What a frame that is sent now has to wait behind. */
  get queuedBytes(): number {
    return (Math.max(0, this.clearAt - Date.now()) * this.bytesPerSecond) / 1000;
  }

  send(frame: Uint8Array, arrive: () => void): void {
    this.bytes += frame.length;
    this.clearAt = Math.max(this.clearAt, Date.now()) + (1000 * frame.length) / this.bytesPerSecond;
    setTimeout(arrive, Math.floor(this.clearAt + this.delayMs) - Date.now());
  }
}

export class Network {
  static current: Network;
  readonly up = new Wire();
  readonly down = new Wire();
  /** The methods that the daemon has called, in order. */
  readonly calls: string[] = [];
  hub;
  /** The authority's end of the newest socket. */
  far;
  socket: VirtualSocket;
}

export default class VirtualSocket extends EventEmitter {
  static readonly OPEN = 1;
  readyState = VirtualSocket.OPEN;
  readonly bufferedAmount = 0;
  private readonly network = Network.current;
  private readonly far = {
    send: (frame) => this.network.down.send(frame, () => this.readyState && this.emit("message", frame)),
    close: (code) => this.close(code),
    serializeAttachment() {},
  };

  constructor() {
    super();
    Object.assign(this.network, { far: this.far, socket: this });
    this.network.hub.accept(new Request("http://test/sync", { headers: { upgrade: "websocket" } }));
    queueMicrotask(() => this.emit("open"));
  }

  send(frame: Uint8Array): void {
    const { calls, up, hub } = this.network;
    for (const [kind, call] of decodeFrame(frame)) if (kind === "push") calls.push(call[2][0]);
    up.send(frame, () => this.readyState && hub.webSocketMessage(this.far, frame));
  }

  ping(): void {
    this.emit("pong");
  }

  terminate(): void {
    this.close(1006);
  }

  close(code: number): void {
    if (!this.readyState) return;
    this.readyState = 0;
    this.network.hub.webSocketClose(this.far, code);
    this.emit("close", code, "");
  }
}
