import { once } from "node:events";
import { createServer } from "node:http";

/**
 * An HTTP server on a free loopback port.
 * @param {(...exchange: Parameters<import("node:http").RequestListener>) => Promise<unknown>} answer
 */
export async function listen(answer) {
  const server = createServer((request, response) =>
    answer(request, response).catch((error) => response.destroy(error)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}`, stop: () => server.close().closeAllConnections() };
}
