import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { CREDENTIALS, startGitServer } from "../packages/git/test/http-server.ts";
import { bash, spawnDws } from "./harness/child.ts";
import { startDaemon } from "./harness/daemon.ts";
import { startWorker } from "./harness/workerd.ts";
import { BACKEND, canMount, useServer } from "./mount/rig.ts";

const TOKEN = CREDENTIALS.split(":")[1];
const MASKED = `masked-${randomUUID()}`;
const folder = mkdtempSync(join(tmpdir(), "dws-policy-"));
const git = await startGitServer();
const heard = [];

async function listen(answer) {
  const server = createServer((request, response) => {
    heard.push(`${request.headers.host}${request.url} ${request.headers.authorization}`);
    answer(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}
const other = await listen((_, response) => response.end("other\n"));
const forbidden = await listen((_, response) => response.end("forbidden\n"));
const api = await listen((request, response) => {
  if (request.url === "/away") return response.writeHead(302, { location: `http://${other}/` }).end();
  response.write(`${request.headers.authorization} ${request.headers["content-length"]} `);
  request.pipe(response);
});

const credentials = {
  [git.url]: { authorization: `Basic ${btoa(CREDENTIALS)}` },
  [`http://${api}`]: { authorization: `Bearer ${TOKEN}` },
};
writeFileSync(join(folder, "network"), JSON.stringify({ allow: [git.url, api, other], credentials }));
writeFileSync(join(folder, "redact"), `${MASKED}\n`);
const rig = useServer(["--network", join(folder, "network"), "--redact", join(folder, "redact")]);
afterAll(() => {
  git.close();
  rmSync(folder, { recursive: true });
});

test.each([
  ['{"allow": ["a*b"]}', 'not "a*b"'],
  [`{"allow": [], "credentials": {"a.test": {"x": ${TOKEN}}}}`, "must be JSON like"],
])("dws serve refuses the policy %s as it starts", async (policy, complaint) => {
  writeFileSync(join(folder, "bad"), policy);
  const { code, stderr } = await spawnDws(["serve", "--data", join(folder, "data"), "--network", join(folder, "bad")])
    .done;
  expect([code, stderr.includes(complaint), stderr.includes(TOKEN)]).toEqual([2, true, false]);
});

describe.runIf(canMount)("a daemon under a network policy", () => {
  let box;
  beforeAll(async () => {
    box = await rig.mountForAll();
  });
  const attempt = (command) => box.ws.exec(command, { backend: BACKEND });

  test("real git pushes and clones with a token that is in no environment, file, output or event", async () => {
    const { ws, sh, daemon } = box;
    await bash("git init -q --bare -b main private.git", git.root);
    const { stdout, stderr } = await sh(`set -e; git init -q -b main repo; cd repo
      head -c 1500000 /dev/urandom > large; git add .; git -c user.name=A -c user.email=a@a commit -qm First
      GIT_TRACE_CURL=1 GIT_TRACE_CURL_NO_DATA=1 GIT_TRACE_REDACT=0 git push ${git.url}/private.git main 2> ../trace
      git clone -q ${git.url}/private.git ../copy; cmp large ../copy/large; env > ../env; git rev-parse HEAD`);
    expect(await bash("git -C private.git rev-parse main", git.root)).toBe(stdout);
    expect(await ws.read("trace")).toContain("git-receive-pack");

    const secret = `${TOKEN}|${btoa(CREDENTIALS).replace(/=+$/, "")}`;
    const log = JSON.stringify(await ws.json("/events?limit=1000"));
    const environment = readFileSync(`/proc/${daemon.child.process.pid}/environ`, "latin1");
    expect([stderr, log, environment, daemon.child.stderr].join()).not.toMatch(new RegExp(secret));
    expect(await daemon.bash(`grep -rlaE '${secret}' . '${daemon.cache}' '${rig.server.data}' || true`)).toBe("");
  });

  test("a host that is not allowed gets a refusal that says so, over HTTP and HTTPS", async () => {
    for (const scheme of ["http", "https"]) {
      const { exitCode, stderr } = await attempt(`git ls-remote ${scheme}://${forbidden}/x.git`);
      expect(exitCode).toBe(128);
      expect(stderr).toContain(
        `Network access denied: ${scheme}://${forbidden}/x.git/info/refs is not in network.allow`,
      );
    }
    expect(heard.join()).not.toContain(forbidden);
  });

  test("credentials do not follow a redirect, and an answer that repeats them is masked", async () => {
    expect((await box.sh(`curl -sSL http://${api}/away`)).stdout).toBe("other\n");
    expect(heard.slice(-2)).toEqual([`${api}/away Bearer ${TOKEN}`, `${other}/ undefined`]);
    await box.sh(`curl -sS -d hello http://${api}/ > echoed; curl -sS --proxytunnel -d hi http://${api}/ >> echoed`);
    expect(await box.ws.read("echoed")).toBe("Bearer ************ 5 helloBearer ************ 2 hi");
  });

  test("a command reaches its own server, and the proxy serves nobody else", async () => {
    const serve = `require("http").createServer((_, r) => r.end("own")).listen(0, "127.0.0.1", function () { console.log(this.address().port) })`;
    await box.ws.json("/exec", {
      argv: [process.execPath, "-e", serve],
      backend: BACKEND,
      id: "own",
      background: true,
    });
    const { line: port } = await box.ws.json("/exec/own/wait", { pattern: "^\\d+$" });
    const { stdout } = await box.sh(`curl -sS localhost:${port}; curl -sSp localhost:${port}
      curl -s -w ' %{http_code}' -x "http://$(cut -d@ -f2 <<< "$http_proxy")" http://${api}/`);
    expect(stdout).toBe("ownown 407");
    await box.ws.json("/exec/own/kill", {});
  });

  test("the worker backend keeps to the same policy", async () => {
    expect((await box.ws.exec(`git ls-remote ${git.url}/private.git`)).exitCode).toBe(0);
    expect((await box.ws.exec(`curl -sS http://${forbidden}/`)).stderr).toContain("network.allow");
  });

  test("a value that a restart of the object splits is masked, and a command with values of its own ends", async () => {
    const { ws } = box;
    const start = (id, command, more) => ws.json("/exec", { id, command, backend: BACKEND, background: true, ...more });
    const env = { A: MASKED.slice(0, 20), B: MASKED.slice(20) };
    await start("split", 'printf "ready\\n$A"; until [ -e go ]; do sleep 0.05; done; echo "$B."', { env });
    await start("own-values", "echo ready; sleep 600", { redact: ["hush-hush"] });
    for (const id of ["split", "own-values"]) await ws.json(`/exec/${id}/wait`, { text: "ready" });
    await rig.server.restart();
    await ws.write("go", "");
    expect((await ws.json("/exec/split")).stdout).toBe("ready\n***.\n");
    expect((await (await ws.fetch("/exec/own-values")).json()).error.code).toBe("BACKEND_LOST");
  });
});

test.runIf(canMount)("HTTPS from a daemon gets its credentials, and common clients trust the proxy", async () => {
  const worker = await startWorker(new URL("./network-worker.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project" },
  });
  onTestFinished(() => worker.stop());
  const server = { url: worker.url, token: "secret" };
  const daemon = await startDaemon({ url: `${worker.url}/c/w`, server }, { backend: BACKEND });
  onTestFinished(() => daemon.stop());
  const command = `curl -sS https://localhost:1/a https://127.0.0.1:1/b -g 'https://[::1]:1/c'
    python3 -c 'import urllib.request as r; print(r.urlopen("https://localhost:1/d", b"data").read().decode(), end="")'`;
  const init = { method: "POST", headers: { authorization: "Bearer secret" }, body: JSON.stringify({ command }) };
  expect(await (await worker.fetch("/c/w/exec", init)).json()).toMatchObject({
    stderr: "",
    stdout: "/a known \n/b unknown \n/c unknown \n/d known data\n",
  });
});
