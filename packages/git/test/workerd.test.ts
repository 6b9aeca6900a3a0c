import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needs, startWorker, type TestWorker } from "../../../test/harness/workerd.ts";
import { ENV, hasGit, realBash } from "./both-sides.ts";
import { CREDENTIALS, startGitServer } from "./http-server.ts";

const HISTORY = `
set -e; git init -q -b main work; cd work; mkdir dir; printf 'a\\r\\n' > é.txt; echo > run; chmod +x run; ln -s dir/text link
head -c 3000000 /dev/urandom > large; for i in 1 2 3; do seq $i 3000 > dir/text; git add -A; git commit -qm "change $i"; done
git clone -q --bare . ../private.git`;

describe.runIf(needs(hasGit, "git 2.39"))("on workerd, with a real git server", () => {
  let server: Awaited<ReturnType<typeof startGitServer>>;
  let worker: TestWorker;
  beforeAll(async () => {
    server = await startGitServer();
    realBash(HISTORY, server.root);
    worker = await startWorker(new URL("./workerd/worker.ts", import.meta.url), {
      durableObjects: { PROJECT: "Project" },
      bindings: { GIT_URL: server.url },
      // A test's Worker has no network. This binding leads to the one server.
      serviceBindings: { GIT_SERVER: { external: { address: new URL(server.url).host, http: {} } } },
    });
  });
  afterAll(async () => {
    await worker?.stop();
    server.close();
  });

  const headers = { authorization: "Bearer secret", "content-type": "application/json" };
  async function call(path: string, body?: unknown): Promise<Response> {
    const response = await worker.fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(await response.text());
    return response;
  }
  async function sh(script: string): Promise<void> {
    const result = await (await call("/c/one/exec", { command: `set -e; ${script}`, env: ENV })).json();
    expect(result.exitCode, result.stderr).toBe(0);
  }

  test("a clone is edited, pushed and pulled, and its token is stored nowhere", async () => {
    const url = `${server.url.replace("//", `//${CREDENTIALS}@`)}/private.git`;
    const [username, password] = CREDENTIALS.split(":");
    const options = { dir: "app", auth: { username, password } };
    const onServer = (script: string) => realBash(`set -e; cd work; ${script}`, server.root);
    await sh(`git clone ${url} app; cd app; sed -i 1d dir/text; git commit -qam ours; git push -u ${url} main:main`);
    onServer(
      "git pull -q ../private.git; sed -i '$d' dir/text; git commit -qam theirs; git push -q ../private.git main",
    );
    await sh(`cd app; head -c 2000000 /dev/urandom > more; git add -A; git commit -qm more; ! git push ${url} main
      git fetch ${url} main; git pull --no-rebase ${url} main; git branch -u origin/main`);
    await call("/git/one", ["push", options]);
    onServer("git pull -q ../private.git; git mv run go; git commit -qm moved; git push -q ../private.git main");
    await call("/git/one", ["pull", options]);
    await call("/git/one", ["clone", { url, dir: "shallow", depth: 1 }]);

    await sh("tar cf all.tar app shallow");
    const archive = await (await call("/c/one/file/workspace/all.tar")).arrayBuffer();
    writeFileSync(join(server.root, "all.tar"), new Uint8Array(archive));
    const check = "git fsck --strict --no-dangling 2>&1; git status --porcelain; git rev-parse HEAD";
    const seen = realBash(
      `tar xf all.tar --no-same-owner; for d in app shallow; do (cd $d; ${check}); done`,
      server.root,
    );
    expect(seen).toBe(onServer("git -C ../private.git fsck --strict 2>&1; git rev-parse HEAD HEAD"));
    const stored = (await (await call("/rows/one")).text()) + Buffer.from(archive).toString("latin1");
    const secrets = [password ?? "", btoa(CREDENTIALS)];
    expect(["//***@", ...secrets].filter((text) => stored.includes(text))).toEqual(["//***@"]);
  });
});
