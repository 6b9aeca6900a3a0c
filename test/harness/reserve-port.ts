import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * For a minute, only a server that names this free port can get it. Without that, whatever asks for any port while a
 * server restarts may be given the server's.
 */
export async function reservePort(port: number): Promise<void> {
  // The end that closes first stays in TIME_WAIT, and the kernel does not hand out its port.
  const server = createServer((socket) => socket.destroy()).listen(port, "127.0.0.1");
  await once(server, "listening");
  await once(connect(port, "127.0.0.1").resume(), "close");
  await once(server.close(), "close");
}
