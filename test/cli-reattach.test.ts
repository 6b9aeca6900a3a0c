/** `dws exec` when the connection that carries its input drops. */
import { once } from "node:events";
import { createServer, request } from "node:http";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startServer } from "./harness/server.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

/** The URL of a relay that loses the first request whose route matches, or else the reply to it. */
async function losing(what: "request" | "reply", route: RegExp, seen = []) {
  let armed = true;
  const relay = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    if (route.test(url)) seen.push(url);
    const doomed = armed && route.test(url);
    if (doomed) armed = false;
    if (doomed && what === "request") return void outgoing.destroy();
    const onward = request(server.url + url, { method, headers, agent: false }, (reply) => {
      if (doomed) outgoing.destroy();
      else reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers));
    });
    incoming.pipe(onward).on("error", () => outgoing.destroy());
  });
  onTestFinished(() => relay.close().closeAllConnections());
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${relay.address().port}`;
}

test.each(["request", "reply"])("the end of the input is sent again when its %s is lost", async (what) => {
  const args = ["exec", "--url", await losing(what, /stdin\?end/), "-i", "cat; exit 3"];
  const outcome = await server.workspace().dws(args, { stdin: "whole" });
  expect(outcome).toMatchObject({ code: 3, stdout: "whole", stderr: "" });
});

test("a piece of input that may have arrived is not sent twice, and the command fails", async () => {
  const pieces = [];
  const args = ["exec", "--url", await losing("reply", /stdin$/, pieces), "-i", "cat > /dev/null"];
  const outcome = await server.workspace().dws(args, { stdin: "once" });
  expect(outcome).toMatchObject({ code: 125, stdout: "", stderr: expect.stringContaining("lost the connection") });
  expect(pieces).toHaveLength(1);
});
