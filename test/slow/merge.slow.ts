/** Forks and merges at full size: against git, against a model, in a real project, and through kills. */
import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { connect } from "../../packages/workspace/src/remote/connect.ts";
import { compareWithGit, tallyOf } from "../../packages/workspace/test/merge/against-git.ts";
import { playAgainstModel, playWild } from "../../packages/workspace/test/merge/simulator.ts";
import { NPM_FLAGS } from "../../script/sync-bench/npm-project.ts";
import { startDaemon } from "../harness/daemon.ts";
import { hasFuse, needs } from "../harness/needs.ts";
import { startServer } from "../harness/server.ts";
import { bucketFiles, EVERYTHING } from "../history-checks.ts";

const SEEDS = Number(process.env.MERGE_SEEDS ?? 200);
const KILLS = 8;

async function served() {
  const server = await startServer({ args: ["--r2"] });
  onTestFinished(() => server.stop());
  return server;
}

const clientOf = ({ url, server }) => connect({ url, token: server.token });
const filesOf = (count, text) =>
  Array.from({ length: count }, (_, n) => ({
    op: "writeFile",
    path: `d${n % 30}/f${n}`,
    data: text(n),
    recursive: true,
  }));

test("2,000 seeded pairs of changes merge to git's tree", async () => {
  const tally = tallyOf(await compareWithGit(1, 2000));
  console.log(Object.entries(tally).map(([verdict, seeds]) => `${seeds.length} ${verdict}`));
  expect(tally.unexplained).toBeUndefined();
});

test("the simulator's families agree with their models", async () => {
  for (let seed = 100; seed < 100 + SEEDS; seed++) await playAgainstModel(seed);
  for (let seed = 100; seed < 100 + 2 * SEEDS; seed++) await playWild(seed);
});

test("100 forks outlive their parent, and the last one's end empties the bucket", async () => {
  const server = await served();
  const parent = server.workspace();
  const big = randomBytes(1 << 20);
  await (await clientOf(parent)).fs.batch(filesOf(600, () => randomBytes(1000).toString("hex")));
  await parent.write("big", big);
  const forks = Array.from({ length: 100 }, () => server.workspace());
  for (const { name } of forks) {
    await parent.write("made-for", name);
    await parent.json("/fork", { name });
  }
  const text = await parent.read("d7/f7");
  expect((await parent.json("/forks")).forks).toHaveLength(100);
  expect((await parent.fetch("", { method: "DELETE" })).ok).toBe(true);
  for (const fork of forks) await fork.json("/gc", EVERYTHING);
  for (const fork of forks) {
    const found = [
      await fork.json("/fsck"),
      await fork.read("made-for"),
      await fork.read("d7/f7"),
      big.equals(await fork.bytes("big")),
    ];
    expect(found).toEqual([{ problems: [] }, fork.name, text, true]);
    expect((await fork.fetch("", { method: "DELETE" })).ok).toBe(true);
  }
  await vi.waitFor(async () => expect(await bucketFiles(server)).toEqual([]), 20_000);
});

test("kills during forks and merges lose nothing", async () => {
  const server = await served();
  const parent = server.workspace();
  const textOf = (round) => (n) => `${round} ${n} `.repeat(n % 3 ? 2 : 200);
  await (await clientOf(parent)).fs.batch(filesOf(4000, textOf(0)));
  /** Kills the server once the call has reported progress this often, or has ended. */
  async function killDuring(route, body, reports, then = async () => {}) {
    const response = await parent.fetch(route, {
      method: "POST",
      headers: { accept: "text/event-stream" },
      body: JSON.stringify(body),
    });
    const reader = response.body.getReader();
    for (let heard = 0; heard < reports; heard++) await reader.read();
    await then();
    await server.restart();
    await reader.cancel().catch(() => {});
  }
  const listed = async () => (await parent.json("/forks")).forks.map(({ name }) => name);
  for (let round = 1; round <= KILLS; round++) {
    const fork = server.workspace();
    await killDuring("/fork", { name: fork.name }, round);
    if (!(await listed()).includes(fork.name)) await parent.json("/fork", { name: fork.name });
    await (await clientOf(fork)).fs.batch(filesOf(4000, textOf(round)));
    const { rev } = await parent.json("/status");
    const jobBegins = () =>
      vi.waitUntil(async () => (await parent.json("/status")).rev > rev, { timeout: 60_000, interval: 1 });
    await (round % 2
      ? killDuring("/merge", { from: fork.name }, round / 2)
      : killDuring("/merge", { from: fork.name }, 0, jobBegins));
    expect(await parent.json("/merge", { from: fork.name })).toMatchObject({ merged: true, conflicts: [] });
    const digest = "find . -type f | sort | xargs cat | sha256sum; ls -A | wc -l";
    expect((await parent.exec(digest)).stdout).toBe((await fork.exec(digest)).stdout);
    expect(await parent.read("d1/f1")).toBe(textOf(round)(1));
    expect((await parent.json("/log")).entries.filter(({ type }) => type === "merge")).toHaveLength(round);
  }
  expect(await parent.json("/fsck")).toEqual({ problems: [] });
});

test.runIf(needs(hasFuse, "FUSE"))("one fork installs while two others commit, and all three merge back", async () => {
  const server = await served();
  const parent = server.workspace();
  const mounted = async (ws) => {
    const daemon = await startDaemon(ws, { backend: "box" });
    onTestFinished(() => daemon.stop());
    return daemon;
  };
  const commit = "git -c user.name=t -c user.email=t@example.com commit -qam";
  const main = await mounted(parent);
  // A project that someone else wrote, which has tests and is published with them.
  await main.bash(`npm pack --silent minimist@1.2.8 && tar xzf minimist-1.2.8.tgz --strip-components 1 && rm minimist-1.2.8.tgz
    npm pkg delete devDependencies && echo node_modules > .gitignore && git init -q && git add -A && ${commit} first`);
  const work = {
    install: `npm install ${NPM_FLAGS} --save-dev tape@5`,
    top: `sed -i '2i var VERSION = 2;' index.js && echo 'require("tape")("version", (t) => { t.equal(require("..").version(), 2); t.end(); });' > test/version.js && git add -A && ${commit} top`,
    bottom: `echo 'module.exports.version = function () { return VERSION; };' >> index.js && git mv example examples && ${commit} bottom`,
  };
  for (const name of Object.keys(work)) await parent.json("/fork", { name });
  await Promise.all(
    Object.entries(work).map(async ([name, script]) => (await mounted(server.workspace(name))).bash(script)),
  );
  for (const from of Object.keys(work))
    expect(await parent.json("/merge", { from })).toMatchObject({ merged: true, conflicts: [] });
  const output = await main.bash("npx tape 'test/*.js' && git fsck --full && git log --format=%s && ls examples");
  expect(output).toMatch(/# version\nok[\s\S]*# ok\n[\s\S]*top\nfirst\nparse\.js/);
  expect(await parent.json("/fsck")).toEqual({ problems: [] });
});
