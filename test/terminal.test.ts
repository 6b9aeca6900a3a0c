import { once } from "node:events";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import WebSocket from "ws";
import { connect } from "../packages/workspace/src/remote/connect.ts";
import { startProxy } from "./harness/proxy.ts";
import { BACKEND, canMount, eventually, useServer } from "./mount/rig.ts";

const rig = useServer();
const BASH = "PS1='ready> ' exec bash --norc";

describe.runIf(canMount)("a terminal", () => {
  let box;
  let remote;
  beforeAll(async () => {
    box = await rig.mountForAll();
    remote = await connect({ url: box.ws.url, token: rig.server.token });
  });
  const open = (options, { shell } = remote) =>
    shell.terminal({ backend: BACKEND, command: BASH, encoding: "utf8", ...options });

  test("has a size, takes Ctrl-C, and what is done in it can be undone", async () => {
    const terminal = await open({ cols: 100, rows: 30 }, remote.as({ actor: "ann" }));
    const shows = (line) => remote.shell.waitFor(terminal.id, line);
    await terminal.write("stty size; tty\r");
    await shows(/\/dev\/pts\/\d/);
    await terminal.resize({ cols: 50, rows: 10 });
    await terminal.write(`stty size; echo x > made; bash -c 'echo $((6 * 7)); exec sleep 600'\r`);
    await shows(/42$/);
    await remote.shell.write(terminal.id, "\x03");
    await shows("^C");
    await terminal.write("exit $?\r");
    const { stdout, exitCode, changes } = await terminal.result();
    expect(stdout).toMatch(/30 100\r\n.*10 50\r\n/s);
    expect({ exitCode, changes }).toEqual({ exitCode: 130, changes: [{ path: "/workspace/made", type: "added" }] });
    expect(await remote.shell.info(terminal.id)).toMatchObject({ terminal: true, actor: "ann" });
    await remote.history.undo({ exec: terminal.id });
    expect(await remote.fs.exists("made")).toBe(false);
  });

  test("keeps all of a short program's output, and takes input that is sent again once", async () => {
    const { stdout } = await (await open({ command: ["seq", "20000"] })).result();
    expect(stdout.split("\r\n").slice(0, -1).map(Number)).toEqual(Array.from({ length: 20_000 }, (_, i) => i + 1));
    const { id, result } = await open({ command: "read line; echo got $line." });
    for (const keys of ["ab", "ab", "abc\r"]) await remote.shell.write(id, keys, { writer: "w", offset: 0 });
    expect((await result()).stdout).toContain("got abc.");
  });

  test("is refused where there can be none, and a plain command takes no keys", async () => {
    await expect(open({ backend: "worker" })).rejects.toMatchObject({ code: "ENOTSUP" });
    await expect(open({ cols: 0 })).rejects.toMatchObject({ code: "EINVAL" });
    await expect(remote.shell.write((await box.sh("true")).id, "x")).rejects.toThrow("is not a terminal");
    expect((await box.ws.fetch("/terminal")).status).toBe(426);
  });

  test("ends with its grant, and so does its socket", async () => {
    const { id, token } = await remote.grants.create({ can: ["read", "write", "exec"], ttlMs: 600_000 });
    const protocols = ["dws.terminal", `dws.bearer.${Buffer.from(token).toString("hex")}`];
    const socket = new WebSocket(`${box.ws.url}/terminal?backend=${BACKEND}&id=granted&command=cat`, protocols);
    const [first] = await once(socket, "message");
    expect(JSON.parse(first)).toEqual({ type: "open", id: "granted" });
    const [[code]] = await Promise.all([once(socket, "close"), remote.grants.revoke(id)]);
    expect(code).toBe(1008);
    expect((await (await remote.shell.get("granted")).result()).exitCode).toBe(137);
  });

  test("dws shell goes on after a cut link and a restart, with nothing lost or repeated", async () => {
    const proxy = await startProxy(rig.server);
    onTestFinished(() => proxy.stop());
    const command = "stty -echo; echo start; while read word; do seq -f $word%g 30000; done; exit 7";
    const child = box.ws.spawnDws(["shell", "-b", BACKEND, command], { stdin: null, env: { DWS_URL: proxy.url } });
    onTestFinished(() => child.end("SIGKILL"));
    await child.printed(/start/);
    for (const [word, disturb] of [
      ["a", () => proxy.cut()],
      ["b", () => box.proxy.cut()],
      ["c", () => rig.server.restart()],
    ]) {
      child.process.stdin.write(`${word}\n`);
      await disturb();
      await child.printed(new RegExp(`${word}30000`));
    }
    child.process.stdin.end();
    const lines = [..."abc"].flatMap((word) => Array.from({ length: 30_000 }, (_, i) => `${word}${i + 1}\r\n`));
    const { code, stdout, stderr } = await child.done;
    expect([code, stderr, stdout === `start\r\n${lines.join("")}`]).toEqual([7, "", true]);
  });

  test("dws shell leaves a terminal running, and attaches again by its name", async () => {
    const first = box.ws.spawnDws(["shell", "-b", BACKEND, "--id", "work", BASH], { stdin: null });
    first.process.stdin.write("kept=$((40 + 2)); echo $kept\n");
    await first.printed(/42/);
    await first.end("SIGTERM");
    await eventually(() => expect(first.stderr).toContain("dws shell --id work"));
    expect((await box.ws.dws(["shell", "--id", "work"], { stdin: "exit $kept\n" })).code).toBe(42);
  });
});
