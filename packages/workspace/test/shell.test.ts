import { afterEach, describe, expect, test, vi } from "vitest";
import { InodeChangeKind, S_IFDIR, S_IFREG } from "../../dofs/src/index.ts";
import { DaemonBackend } from "../../exec/src/daemon-backend.ts";
import { GRACE_MS } from "../../exec/src/replicas/channel.ts";
import { ReplicaHub } from "../../exec/src/replicas/hub.ts";
import { NetChanges } from "../../exec/src/shell/net-changes.ts";
import { Shell } from "../../exec/src/shell/shell.ts";
import { Fs } from "../../vfs/src/fs.ts";
import { localCore } from "./local-workspace.ts";

afterEach(() => vi.useRealTimers());

/** A shell whose one backend runs `script` for every command. */
function shellOf(script, core = localCore()) {
  const run = vi.fn(async (command, sink) => {
    const print = (value, name = "stdout") => sink([{ name, value: Buffer.from(value) }]);
    await script({ fs: new Fs(core, command.origin), print, command });
    return { exitCode: 0 };
  });
  const backend = { id: "test", description: "", connect: async () => {}, run, kill: async () => {} };
  return { shell: new Shell(core, new ReplicaHub(core), [backend]), core, fs: new Fs(core), run };
}

const resultOf = async (shell, options) => (await shell.exec("x", { encoding: "utf8", ...options })).result();

async function valuesOf(handle) {
  const values = [];
  for await (const { value } of await handle) values.push(value);
  return values;
}

describe("the shell", () => {
  test("joins a character that is split between pieces, also on resuming", async () => {
    const { shell } = shellOf(async ({ print }) => {
      for (const piece of [[97, 0xe2], [0x82], [0xac, 98]]) await print(piece);
    });
    expect(await valuesOf(shell.exec("x", { id: "x", encoding: "utf8" }))).toEqual(["a", "€b", 0]);
    expect(await valuesOf(shell.get("x", { resume: 2, encoding: "utf8" }))).toEqual(["€b", 0]);
    expect(await valuesOf(shell.get("x", { resume: "tail" }))).toEqual([0]);
    expect((await (await shell.get("x")).result()).stdout).toEqual(new TextEncoder().encode("a€b"));
  });

  test("runs an id once, and refuses it for another command", async () => {
    const { shell, run } = shellOf(({ print }) => print("hi"));
    const results = await Promise.all([resultOf(shell, { id: "x" }), resultOf(shell, { id: "x" })]);
    expect(await resultOf(shell, { id: "x" })).toEqual(results[1]);
    expect(run).toHaveBeenCalledOnce();
    await expect(shell.exec("y", { id: "x" })).rejects.toMatchObject({ code: "EEXIST" });
  });

  test("logs the start and the exit, and stores neither env nor stdin", async () => {
    const { shell, core } = shellOf(() => {});
    await resultOf(shell.as({ actor: "me" }), { env: { KEY: "hunter2" }, stdin: "hunter2" });
    const rows = core.sql.query("SELECT actor, data FROM dws_events WHERE kind = 'exec' ORDER BY seq");
    expect(rows.map(({ actor, data }) => ({ actor, ...JSON.parse(data) }))).toMatchObject([
      { actor: "me", phase: "start", command: "x", backend: "test" },
      { actor: "me", phase: "exit", command: "x", exitCode: 0, changeCount: 0 },
    ]);
    expect(JSON.stringify([rows, core.sql.query("SELECT * FROM dws_execs")])).not.toContain("hunter2");
  });

  test("keeps both ends of long output, and forgets the oldest output first", async () => {
    const { shell, core } = shellOf(({ print }) => print(`<${"-".repeat(6e6)}>`));
    const { stdout, truncated } = await resultOf(shell, { id: "first" });
    expect([stdout[0], stdout.at(-1), stdout.length + truncated.stdout.bytes]).toEqual(["<", ">", 6e6 + 2]);
    for (let i = 0; i < 10; i++) await resultOf(shell);
    expect(core.sql.size()).toBeLessThan(36 * 2 ** 20);
    expect((await resultOf(shell, { id: "first" })).truncated).toEqual({ stdout: { at: 0, bytes: 6e6 + 2 } });
  });

  test.each([0, 1, 2, 3])(
    "cuts long output between characters, and counts what it drops (offset %i)",
    async (offset) => {
      const printed = `${"x".repeat(offset)}${"😀€".repeat(800_000)}`;
      const { shell } = shellOf(({ print }) => print(printed));
      const { id, stdout, truncated } = await resultOf(shell);
      const logs = await shell.logs(id, { encoding: "utf8" });
      for (const [text, { at, bytes }] of [
        [stdout, truncated.stdout],
        [logs.stdout, logs.truncated.stdout],
      ]) {
        expect([printed.startsWith(text.slice(0, at)), printed.endsWith(text.slice(at))]).toEqual([true, true]);
        expect(Buffer.byteLength(text) + bytes).toBe(Buffer.byteLength(printed));
      }
    },
  );

  test("remembers about a thousand commands", async () => {
    const { shell } = shellOf(() => {});
    for (let i = 0; i < 1030; i++) await resultOf(shell, { id: `${i}` });
    await expect(shell.get("0")).rejects.toMatchObject({ code: "UNKNOWN_EXEC" });
    expect((await shell.info("30")).status).toBe("exited");
  });

  test("fails a command that ended with the object, and one whose daemon stays away", async () => {
    vi.useFakeTimers();
    for (const wasDaemon of [false, true]) {
      const { shell, core } = shellOf(() => new Promise(() => {}));
      await shell.exec("x", { id: "x" });
      if (wasDaemon) core.store.meta.set("backend:test", 1);
      const woken = shellOf(() => {}, core).shell;
      await vi.advanceTimersByTimeAsync(GRACE_MS - 1);
      expect(await woken.list()).toHaveLength(wasDaemon ? 1 : 0);
      await vi.advanceTimersByTimeAsync(1);
      await expect(resultOf(woken, { id: "x" })).rejects.toMatchObject({ code: "BACKEND_LOST" });
      expect(vi.getTimerCount()).toBe(0);
    }
  });

  test("launches again while no daemon attaches, then gives up and leaves no timer", async () => {
    vi.useFakeTimers();
    const core = localCore();
    const launch = vi.fn(async () => {});
    const backend = new DaemonBackend({ id: "box", launch, startTimeoutMs: 10_000 });
    const failure = new Shell(core, new ReplicaHub(core), [backend]).exec("x").catch((error) => error.code);
    await vi.advanceTimersByTimeAsync(10_000);
    expect([await failure, launch.mock.calls.length, vi.getTimerCount()]).toEqual(["BACKEND_UNAVAILABLE", 3, 0]);
  });

  test("names a missing backend", async () => {
    const { shell, core } = shellOf(() => {});
    await expect(shell.exec("x", { backend: "nope" })).rejects.toThrow(
      'unknown backend "nope"; this workspace has test',
    );
    await expect(new Shell(core, new ReplicaHub(core), []).exec("x")).rejects.toMatchObject({ code: "NO_BACKEND" });
  });
});

describe("a result's changes", () => {
  const write = (path) => (fs) => fs.writeFile(path, "new");
  const mkdir = (path) => (fs) => fs.mkdir(path);
  const move = (from, to) => (fs) => fs.rename(from, to);
  const remove = (path) => (fs) => fs.rm(path, { recursive: true });

  test.each([
    ["an edit", [write("d/f")], ["modified d/f"]],
    ["a chmod", [(fs) => fs.chmod("d", 0o700)], ["modified d"]],
    ["a temporary file", [write("t"), remove("t")], []],
    ["a save by rename", [write("t"), move("t", "d/f")], ["modified d/f"]],
    ["a move there and back", [move("d", "e"), move("e", "d")], []],
    ["two moves", [move("d/f", "g"), move("g", "h")], ["renamed h d/f"]],
    ["a new directory that moves later", [mkdir("t"), write("t/a"), move("t", "u")], ["added u", "added u/a"]],
    ["an edit in a directory that moves later", [write("d/f"), move("d", "e")], ["renamed e d", "modified e/f"]],
    ["a deleted tree", [remove("d")], ["deleted d", "deleted d/f"]],
    ["a remade tree", [remove("d"), mkdir("d"), write("d/f"), write("d/g")], ["modified d/f", "added d/g"]],
    ["noise", [mkdir(".git"), write(".git/x"), write("z")], ["added z", "added .git", "added .git/x"]],
  ])("are the net effect of %s", async (_, steps, expected) => {
    const { shell, fs: others } = shellOf(async ({ fs }) => {
      await others.writeFile("not-ours", "");
      for (const step of steps) await step(fs);
    });
    await others.mkdir("d");
    await others.writeFile("d/f", "old");
    const { changes, changeCount } = await resultOf(shell);
    const lines = changes.map(({ type, path, from = "" }) => `${type} ${path} ${from}`.replaceAll("/workspace/", ""));
    expect([lines.map((line) => line.trim()), changeCount]).toEqual([expected, expected.length]);
  });

  test("count 200,000 files, and still list the one that matters first", () => {
    const net = new NetChanges();
    const places = [
      [2, 1, "workspace"],
      [3, 2, "node_modules"],
    ];
    const create = (parent, ids) =>
      net.add({
        entries: ids.map((id) => [parent, `f${id}`, 0, id]),
        inodes: [
          [parent, InodeChangeKind.touched, S_IFDIR, 0],
          ...ids.map((id) => [id, InodeChangeKind.created, S_IFREG, 0]),
        ],
        places,
      });
    for (let first = 10; first < 200_000; first += 2000)
      create(
        3,
        Array.from({ length: 2000 }, (_, i) => first + i),
      );
    create(2, [5]);
    const { changes, changeCount } = net.result();
    expect([changes[0].path, changes.length, changeCount]).toEqual(["/workspace/f5", 1000, 200_001]);
  });
});
