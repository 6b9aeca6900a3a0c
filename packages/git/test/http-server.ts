/** Real `git http-backend`, on loopback. */
import { Buffer } from "node:buffer";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ENV } from "./both-sides.ts";

export const CREDENTIALS = "ada:s3cret-token";

/** It serves the repositories in `root`. Those whose names start with "private" need `CREDENTIALS`. */
export async function startGitServer() {
  const root = mkdtempSync(join(tmpdir(), "dws-git-server-"));
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url ?? "", "http://server");
    const isKnown = request.headers.authorization === `Basic ${btoa(CREDENTIALS)}`;
    if (pathname.startsWith("/private") && !isKnown) return void response.writeHead(401).end();
    if (pathname.startsWith("/moved/"))
      return void response.writeHead(301, { location: pathname.slice(6) + search }).end();
    const cgi = {
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "ada",
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
    };
    const child = spawn("git", ["http-backend"], {
      env: { PATH: process.env.PATH, ...ENV, ...cgi },
      stdio: ["pipe", "pipe", "ignore"],
    });
    // Git closes its input as soon as it has turned a request down.
    request.pipe(child.stdin).on("error", () => request.resume());
    let head = Buffer.alloc(0);
    for await (const piece of child.stdout) {
      if (!response.headersSent) head = Buffer.concat([head, piece]);
      const end = head.indexOf("\r\n\r\n");
      if (response.headersSent) await new Promise((sent) => response.write(piece, sent));
      else if (end >= 0) {
        const headers = Object.fromEntries(
          head
            .toString("latin1", 0, end)
            .split("\r\n")
            .map((line) => line.split(": ")),
        );
        response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).write(head.subarray(end + 4));
      }
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = (): void => {
    server.close().closeAllConnections();
    rmSync(root, { recursive: true });
  };
  return { root, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}
