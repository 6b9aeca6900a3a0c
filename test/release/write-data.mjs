/**
 * Makes data.tar.br: has the release write each kind of stored data, and packs it with expected.json.
 * The trees in expected.json come from running the same scripts on the local disk.
 *
 * Usage, as root on Linux with FUSE: node test/release/write-data.mjs [BUILT_RELEASE]
 * A server refuses daemons while its clock is far behind its data, so the committed copy was made with the clock set
 * back to 2026-07-02, the day after the compatibility date of `dws serve`.
 */
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { brotliCompressSync, constants } from "node:zlib";
import Database from "better-sqlite3";
import { buildRelease } from "./build-release.mjs";
import { DETAILS, listFolder } from "./listing.mjs";

const work = mkdtempSync(join(tmpdir(), "dws-release-data-"));
const release = resolve(process.argv[2] ?? join(work, "release"));
const [out, mount, noise] = ["out", "mount", "noise"].map((name) => join(work, name));
const env = { ...process.env, DWS_TOKEN: "release", NOISE: noise };
const expected = {};

const KINDS = String.raw`
  mkdir -p src kinds/deep/er kinds/empty-folder
  echo 'hello world' > notes.txt; echo one > src/a.txt; echo two > src/b.txt
  cd kinds
  : > empty; seq 500 > lines
  head -c 1200000 < <(yes 'three windows') > windows
  echo start > sparse; truncate -s 5M sparse; echo end >> sparse
  printf 'trailing zeros' > zeros; truncate -s 9000 zeros
  echo '#!/bin/sh' > program; chmod 4755 program; chmod 1777 empty-folder; chmod 700 deep
  echo linked > linked; ln linked deep/er/link
  ln -s deep/er relative; ln -s /nowhere dangling
  mkfifo -m 640 fifo; mknod character c 1 3; mknod block b 7 9
  echo odd > 'späce 日本語'; echo bytes > $'not-utf8-\xff'; echo line > $'new\nline'
  echo tagged > tagged; setfattr -n user.bytes -v 0x00ff10 tagged
  echo owned > owned; chown 1234:5678 owned
  echo dated > dated; touch -d @1000000000.123456789 dated
  echo shared > shared`;
/** An archive holds neither. */
const SOCKET_AND_ACL = `
  python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("kinds/socket")'
  setfacl -m u:1234:rw kinds/shared`;
const LARGE = `cat "$NOISE" > large; { echo old; cat "$NOISE"; } > only-in-snapshot`;
const AFTER_SNAPSHOT = `rm only-in-snapshot; echo later > later.txt`;
const UNSENT = `
  mkdir unsent; { echo unsent; cat "$NOISE"; } > unsent/large; ln -s large unsent/link; ln unsent/large unsent/again
  echo more >> notes.txt; chmod 600 later.txt; mv src/a.txt unsent/; rm src/b.txt; rmdir src`;
const COMMAND = "sed -i s/world/agent/ notes.txt; rm -r kinds/deep kinds/windows; mv src lib; chmod 600 kinds/lines";

const bash = (script, cwd) =>
  execFileSync("bash", ["-euc", script], { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", 2] });

/** The tree that these scripts leave on the local disk. */
async function onDisk(...scripts) {
  const folder = mkdtempSync(join(work, "disk-"));
  for (const script of scripts) bash(script, folder);
  return { folder, tree: await listFolder(folder) };
}

/**
 * Only a chunk that is 64 KiB once compressed goes to the bucket. These bytes repeat just beyond deflate's window,
 * so the product cannot compress them, but Brotli can.
 */
function writeNoise() {
  const period = createHash("shake256", { outputLength: 33_000 }).update("noise").digest();
  writeFileSync(noise, Buffer.concat([period, period, period]));
}

/** Starts one of the release's commands, and waits for `pattern` in its output. */
async function start(command, args, pattern) {
  const child = spawn(process.execPath, [join(release, "dist", command), ...args], { env, stdio: [0, "pipe", 2] });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill("SIGTERM");
    return (await exited)[0];
  };
  let output = "";
  for await (const data of child.stdout.iterator({ destroyOnReturn: false })) {
    output += data;
    const match = pattern.exec(output);
    if (match) return { match, stop };
  }
  throw new Error(`${command} ended before it was ready: ${output}`);
}

/** server/ is the data folder of `dws serve --r2`, and cache/ that of a daemon which outlived the server. */
async function writeServerData() {
  const serve = ["serve", "--r2", "--port", "0", "--data", join(out, "server")];
  const server = await start("dws.js", serve, /listening on (http:\S+)/);
  const url = `${server.match[1]}/c/parent`;
  const dws = (...args) =>
    execFileSync(process.execPath, [join(release, "dist/dws.js"), "--url", url, ...args], { env });
  const flags = ["--url", url, "--mount", mount, "--cache", join(out, "cache"), "--timeout", "3"];
  const daemon = await start("wsd.js", flags, /^ready/m);
  try {
    const onMount = (script) => bash(`(${script}); sync .`, mount);
    onMount(KINDS);
    const triplets = [{ subject: "Ada", relation: "maintains", object: "the parser" }];
    const body = JSON.stringify({ action: "commit", params: { triplets } });
    const headers = { authorization: `Bearer ${env.DWS_TOKEN}`, "content-type": "application/json" };
    assert((await fetch(`${url}/memory`, { method: "POST", headers, body })).ok);
    dws("export", join(out, "export.tar.gz"));
    onMount(SOCKET_AND_ACL);
    onMount(LARGE);
    dws("snapshot", "first");
    onMount(AFTER_SNAPSHOT);
    dws("fork", "child");
    await server.stop();
    bash(UNSENT, mount);
  } finally {
    await server.stop();
    assert.equal(await daemon.stop(), 1, "the daemon should end with changes that it could not send");
  }

  const sent = [KINDS, SOCKET_AND_ACL, LARGE, AFTER_SNAPSHOT];
  const { folder, tree } = await onDisk(...sent);
  expected.served = tree;
  expected.details = bash(DETAILS, folder);
  expected.snapshot = (await onDisk(KINDS, SOCKET_AND_ACL, LARGE)).tree;
  expected.withJournal = (await onDisk(...sent, UNSENT)).tree;
  expected.exported = (await onDisk(KINDS)).tree;
}

/** library.db has history, events, memory and projections. */
async function writeLibrary(Workspace) {
  const ws = new Workspace({ file: join(out, "library.db") });
  const long = ws.as({ label: "long" });
  await long.fs.writeFile("early.txt", "early\n");
  // The label's checkpoint expires here, so the one that its next write makes is partial.
  await ws.history.gc({ graceMs: 0, keepCheckpoints: 0 });
  await ws.archive.import(readFileSync(join(out, "export.tar.gz")));
  await ws.history.snapshot("imported");
  await long.fs.writeFile("late.txt", "late\n");
  const turn = ws.as({ actor: "agent", label: "turn" });
  await turn.fs.writeFile("plan.txt", "plan\n");
  await ws.fs.writeFile("other.txt", "other\n");
  await turn.fs.rm("kinds/program");
  const run = await ws.shell.exec(`${COMMAND}; echo done`, { id: "command" });
  assert.equal((await run.result()).exitCode, 0);

  await turn.events.append({ kind: "message", key: "thread", data: { text: "hello" } });
  await ws.events.append({ kind: "message", version: 2, data: { text: "large ".repeat(20_000) } });
  await ws.memory.personaUpdate({ attributes: { tone: "plain" } });
  await ws.memory.taskCreate({ id: "ship", description: "Ship it", entities: ["the parser"] });
  await ws.setTitle("Released");
  await ws.projections.register({ name: "messages", kinds: ["message"], initial: 0, fold: "$value + 1" });
  await ws.projections.get("messages");

  expected.events = (await ws.events.query({ limit: 1000 })).events;
  expected.log = await ws.history.log();
  expected.memory = await ws.memory.introspect();
  expected.projections = {};
  for (const name of ["messages", "usage", "execs", "tasks", "title"]) {
    expected.projections[name] = (await ws.projections.get(name)).value;
  }
  await ws.close();

  const base = [KINDS, "echo early > early.txt"];
  const others = "echo late > late.txt; echo other > other.txt";
  const steps = { turn: "echo plan > plan.txt; rm kinds/program", command: COMMAND };
  expected.imported = (await onDisk(...base)).tree;
  expected.library = (await onDisk(...base, others, ...Object.values(steps))).tree;
  expected.without = {};
  for (const name of Object.keys(steps)) {
    const { [name]: _undone, ...rest } = steps;
    expected.without[name] = (await onDisk(...base, others, ...Object.values(rest))).tree;
  }
}

/** unfinished.db was closed between two steps of an undo, which brings back a folder of many files. */
async function writeUnfinishedUndo(Workspace) {
  const file = join(out, "unfinished.db");
  const ws = new Workspace({ file });
  const names = Array.from({ length: 1200 }, (_, i) => String(i));
  await ws.fs.mkdir("many");
  await ws.fs.batch(names.map((name) => ({ op: "writeFile", path: `many/${name}`, data: name })));
  await ws.as({ label: "sweep" }).fs.rm("many", { recursive: true });
  const undoing = assert.rejects(ws.history.undo({ label: "sweep" }), { code: "CLOSED" });
  while (!(await ws.fs.exists("many"))) await nextTurn();
  const back = (await ws.fs.readdir("many")).length;
  await ws.close();
  await undoing;

  const db = new Database(file);
  assert.equal(db.prepare("SELECT count(*) FROM dws_jobs").pluck().get(), 1);
  db.close();
  assert(back > 0 && back < names.length, `${back} files are back, so the undo is not half done`);
  expected.many = names.length;
}

process.umask(0o022);
if (process.argv[2] === undefined) await buildRelease(release);
mkdirSync(out);
writeNoise();
await writeServerData();

// The databases are a year old from the start, so a test that only passes on fresh data fails at once.
const now = Date.now;
Date.now = () => now() - 365 * 24 * 60 * 60 * 1000;
const { Workspace } = await import(join(release, "dist/node.js"));
await writeLibrary(Workspace);
await writeUnfinishedUndo(Workspace);

writeFileSync(join(out, "expected.json"), JSON.stringify(expected));
// The lock names a socket on this machine, and SQLite makes its -shm files again.
const tarFlags = ["-c", "--sort=name", "--numeric-owner", "--exclude=./server/lock", "--exclude=*-shm"];
const tar = execFileSync("tar", [...tarFlags, "-C", out, "."], { maxBuffer: 2 ** 28 });
const params = { [constants.BROTLI_PARAM_LGWIN]: constants.BROTLI_MAX_WINDOW_BITS };
writeFileSync(new URL("data.tar.br", import.meta.url), brotliCompressSync(tar, { params }));
rmSync(work, { recursive: true });
