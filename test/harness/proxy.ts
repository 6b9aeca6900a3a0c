import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** A loopback TCP proxy that plays a bad network. See `TestDaemon` for what its host must not do. */
export class TestProxy {
  /** Added in each direction, so a round trip takes twice this. */
  delayMs = 0;
  /** The most that it carries towards the server, and back. */
  upBytesPerSecond = Infinity;
  downBytesPerSecond = Infinity;
  /** Bytes carried towards the server, and back. */
  readonly bytes = { up: 0, down: 0 };
  /** Asked as bytes arrive from the server. They go on when it resolves. */
  holdReply?: () => Promise<void>;
  connections = 0;
  url = "";
  #refusing = false;
  #moving = Promise.resolve();
  #resume = () => {};
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => this.#accept(client));

  constructor(private readonly targetPort: number) {}

  async listen(): Promise<void> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Drops every connection, with whatever it had in flight. New ones still get through. */
  cut(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Drops every connection, and new ones too until `restore`. */
  partition(): void {
    this.#refusing = true;
    this.cut();
  }

  /** Keeps every connection open, and carries nothing until `restore`. */
  stall(): void {
    this.#moving = new Promise((resolve) => {
      this.#resume = resolve;
    });
  }

  restore(): void {
    this.#refusing = false;
    this.#resume();
  }

  async stop(): Promise<void> {
    this.partition();
    await once(this.#server.close(), "close");
  }

  #accept(client: Socket): void {
    if (this.#refusing) {
      client.destroy();
      return;
    }
    this.connections++;
    const server = connect({ host: "127.0.0.1", port: this.targetPort, allowHalfOpen: true, noDelay: true });
    this.#carry(client, server, "up");
    this.#carry(server, client, "down");
  }

  #carry(from: Socket, to: Socket, direction: "up" | "down"): void {
    let queue = Promise.resolve();
    let clearAt = 0;
    const inOrder = (step: () => void, bytes = 0) => {
      const rate = direction === "up" ? this.upBytesPerSecond : this.downBytesPerSecond;
      clearAt = Math.max(clearAt, Date.now()) + (1000 * bytes) / rate;
      const delayMs = this.delayMs + (rate === Infinity ? 0 : clearAt - Date.now());
      const due = delayMs > 0 ? sleep(delayMs) : undefined;
      const held = direction === "down" ? this.holdReply?.() : undefined;
      queue = queue
        .then(() => held)
        .then(() => due)
        .then(() => this.#moving)
        .then(step);
    };
    this.#sockets.add(from);
    from.on("data", (data) => {
      this.bytes[direction] += data.length;
      inOrder(() => to.destroyed || to.write(data) || from.pause(), data.length);
    });
    to.on("drain", () => from.resume());
    from.on("end", () => inOrder(() => to.end()));
    from.on("error", () => to.destroy());
    from.on("close", () => {
      this.#sockets.delete(from);
      inOrder(() => to.destroySoon());
    });
  }
}

export async function startProxy(target: { port: number }): Promise<TestProxy> {
  const proxy = new TestProxy(target.port);
  await proxy.listen();
  return proxy;
}
