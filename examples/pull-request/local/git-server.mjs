/** The sample repository behind real `git http-backend`, which takes no request without the key. */
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { listen } from "./listen.mjs";
import { FILES } from "./sample.mjs";

/** Your own git settings, such as signing or hooks, stay out of it. */
const ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: "1" };

/** @param {string} folder @param {string} repository */
function makeSample(folder, repository) {
  for (const [path, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  const git = (/** @type {string[]} */ ...args) => execFileSync("git", args, { cwd: folder, env: ENV });
  git("init", "-q", "-b", "main");
  git("add", ".");
  git("-c", "user.name=Sample", "-c", "user.email=sample@example.com", "commit", "-qm", "Count words");
  git("clone", "-q", "--bare", ".", repository);
}

/** @param {string} folder */
export async function startGitServer(folder) {
  const root = join(folder, "git");
  const repository = join(root, "sample.git");
  makeSample(join(folder, "sample"), repository);
  const key = randomUUID();
  const { url, stop } = await listen(async (request, response) => {
    if (request.headers.authorization !== `Basic ${btoa(`x-access-token:${key}`)}`)
      return response.writeHead(401).end();
    const { pathname, search } = new URL(request.url ?? "", "http://git");
    const cgi = {
      ...{ GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "worker" },
      ...{ REQUEST_METHOD: request.method, PATH_INFO: pathname, QUERY_STRING: search.slice(1) },
      CONTENT_TYPE: request.headers["content-type"],
    };
    const git = spawn("git", ["http-backend"], { env: { ...ENV, ...cgi }, stdio: ["pipe", "pipe", "inherit"] });
    // Git closes its input as soon as it has turned a request down.
    request.pipe(git.stdin).on("error", () => request.resume());
    const answer = await buffer(git.stdout);
    const end = answer.indexOf("\r\n\r\n");
    const lines = answer.toString("latin1", 0, end).split("\r\n");
    const headers = Object.fromEntries(lines.map((line) => line.split(": ")));
    return response.writeHead(Number.parseInt(headers.Status ?? "200", 10), headers).end(answer.subarray(end + 4));
  });
  return { url: `${url}/sample.git`, key, repository, stop };
}
