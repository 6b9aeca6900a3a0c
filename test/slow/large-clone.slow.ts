/** The worker shell's git on workerd, with a repository of a size that real projects have. */
import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ENV, hasGit, realBash } from "../../packages/git/test/both-sides.ts";
import { startGitServer } from "../../packages/git/test/http-server.ts";
import { needs, startWorker } from "../harness/workerd.ts";

const FILES = 10_000;
const RANDOM_BYTES_PER_FILE = 5000;

const pathOf = (index: number): string => `d${String(index).padStart(4, "0").replace(/^\d\d/, "$&/")}.txt`;

/** Input for `git fast-import`. */
function commitOf(files: [string, string][]): string {
  const changes = files.map(([path, text]) => `M 100644 inline ${path}\ndata ${text.length}\n${text}\n`);
  return `commit refs/heads/main\ncommitter Cy <cy@example.com> 1700000000 +0000\ndata 0\n${changes.join("")}`;
}

test.runIf(needs(hasGit, "git 2.39"))("10,000 files in a pack of 50 MB are cloned whole, and are clean", async () => {
  const server = await startGitServer();
  onTestFinished(server.close);
  const first = Array.from({ length: FILES }, (_, index): [string, string] => [
    pathOf(index),
    `${randomBytes(RANDOM_BYTES_PER_FILE).toString("base64")}\n`,
  ]);
  // A second commit, so that the pack has deltas.
  const edited = first
    .filter((_, index) => index % 10 === 0)
    .map(([path, text]): [string, string] => [path, `${text}more\n`]);
  realBash("git init -q --bare -b main large.git", server.root);
  const input = commitOf(first) + commitOf(edited);
  execFileSync("git", ["fast-import", "--quiet"], { cwd: join(server.root, "large.git"), input });
  const packBytes = Number(realBash("cd large.git; git repack -adfq; cat objects/pack/*.pack | wc -c", server.root));
  expect(packBytes).toBeGreaterThan(50e6);

  const worker = await startWorker(new URL("../../packages/git/test/workerd/worker.ts", import.meta.url), {
    durableObjects: { PROJECT: "Project" },
    bindings: { GIT_URL: server.url },
    serviceBindings: { GIT_SERVER: { external: { address: new URL(server.url).host, http: {} } } },
  });
  onTestFinished(worker.stop);
  async function sh(command: string): Promise<string> {
    const start = performance.now();
    const response = await worker.fetch("/c/one/exec", {
      method: "POST",
      headers: { authorization: "Bearer secret", "content-type": "application/json" },
      body: JSON.stringify({ command, env: ENV, timeoutMs: 600_000 }),
    });
    const result = await response.json();
    console.log(`${command}: ${Math.round(performance.now() - start)} ms, with a pack of ${packBytes} bytes`);
    expect(result).toMatchObject({ exitCode: 0 });
    return result.stdout;
  }

  await sh(`git clone ${server.url}/large.git app`);
  expect(await sh("git -C app status")).toContain("nothing to commit, working tree clean");
  expect(await sh("git -C app rev-parse HEAD")).toBe(realBash("git -C large.git rev-parse HEAD", server.root));
  const all = createHash("sha256");
  for (const text of new Map([...first, ...edited]).values()) all.update(text);
  expect(await sh("cat app/d*/* | sha256sum")).toBe(`${all.digest("hex")}  -\n`);
  expect(await sh("cd app; echo x >> d42/07.txt; git status --porcelain")).toBe(" M d42/07.txt\n");
});
