import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll, describe, expect, test, vi } from "vitest";
import { Commands } from "../src/exec/commands.ts";

const mount = realpathSync(mkdtempSync(`${tmpdir()}/dws-commands-`));
afterAll(() => rmSync(mount, { recursive: true }));

const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

function daemon(overrides = {}) {
  const calls = [];
  const link = { up: true };
  const commands = new Commands({
    mount,
    env: { PATH: process.env.PATH },
    before: async () => {},
    started() {},
    after: async () => undefined,
    async report(exec, reports) {
      if (!link.up) throw new Error("down");
      calls.push({ exec, reports });
    },
    ...overrides,
  });
  const reports = (id) => calls.filter(({ exec }) => exec === id).flatMap((call) => call.reports);
  const output = (id, stream = "stdout") =>
    Buffer.concat(reports(id).flatMap(({ name, value }) => (name === stream ? [value] : []))).toString();
  const start = (command, options) =>
    commands.start({ id: "x", command, cwd: "/workspace", env: {}, stdin: false, rev: 0, ...options });
  async function result(id = "x") {
    await until(() => expect(commands.ids()).not.toContain(id));
    return { ...reports(id).at(-1), stdout: output(id), stderr: output(id, "stderr") };
  }
  return { commands, link, start, output, result, reports };
}

async function run(command, options, overrides) {
  const { start, result } = daemon(overrides);
  await start(command, options);
  return result();
}

function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

describe.skipIf(process.platform !== "linux")("commands (Linux only)", () => {
  test("a script runs as under bash -c, in its directory on the mount", async () => {
    mkdirSync(`${mount}/it's here`);
    const script = '[[ -d . ]] && echo "$0 $# $PWD $A"; cat; echo err > /dev/stderr; exit 7';
    expect(await run(script, { cwd: "/workspace/it's here", env: { A: "b" } })).toMatchObject({
      value: 7,
      stdout: `bash 0 ${mount}/it's here b\n`,
      stderr: "err\n",
    });
  });

  test("an argument vector is not read by a shell", async () => {
    expect((await run(["printf", "%s|", "$HOME", "a b"])).stdout).toBe("$HOME|a b|");
    expect((await run(["no-such-program"])).value).toBe(127);
  });

  test("a script may be longer than one argument", async () => {
    expect((await run(`wc -c <<'END'\n${"é".repeat(150_000)}\nEND`)).stdout).toBe("300001\n");
  });

  test("a missing directory is named, and nothing runs", async () => {
    expect(await run("echo ran", { cwd: "/workspace/nope" })).toMatchObject({
      value: 1,
      stdout: "",
      stderr: "cannot run in /workspace/nope: no such directory\n",
    });
  });

  test("repeated input is taken once, and a gap in it ends the command", async () => {
    const { commands, start, result } = daemon();
    await start("cat /dev/stdin", { stdin: true });
    await commands.writeStdin("x", 0, Buffer.from("abc"));
    await commands.writeStdin("x", 0, Buffer.from("abcdef"));
    await commands.writeStdin("x", 6, null);
    expect((await result()).stdout).toBe("abcdef");
    await start("cat", { id: "y", stdin: true });
    await commands.writeStdin("y", 9, null);
    expect((await result("y")).failure.code).toBe("BACKEND_LOST");
  });

  test("a background job neither holds up the result nor dies when it prints", async () => {
    const script = "(until [ -e go ]; do sleep 0.02; done; seq 100000 && echo ok > survived) & seq 20000";
    expect((await run(script)).stdout.split("\n")).toHaveLength(20_001);
    writeFileSync(`${mount}/go`, "");
    await until(() => expect(readFileSync(`${mount}/survived`, "utf8")).toBe("ok\n"));
  });

  test("a kill ends orphans in other sessions, even with no environment, and processes that ignore SIGTERM", async () => {
    const { commands, start, output, result } = daemon();
    const child = "sh -c 'echo $$; exec sleep 60'";
    await start(`(setsid ${child} &); setsid -f env -i ${child}; (trap '' TERM; ${child}) & wait`);
    await until(() => expect(output("x").split("\n")).toHaveLength(4));
    await commands.kill("x", "SIGTERM");
    const { value, stdout } = await result();
    expect(value).toBe(143);
    expect(stdout.trim().split("\n").filter(isAlive)).toEqual([]);
  });

  test("a timeout gives 124, also while the mount is still catching up", async () => {
    const timedOut = { value: 124, timedOut: true };
    expect(await run("sleep 60", { timeoutMs: 50 })).toMatchObject(timedOut);
    expect(await run("true", { timeoutMs: 50 }, { before: () => new Promise(() => {}) })).toMatchObject(timedOut);
  });

  test("a failed barrier is in the exit", async () => {
    const failure = { code: "ENOSPC", message: "full" };
    expect(await run("true", {}, { after: async () => failure })).toMatchObject({ value: 0, failure });
  });

  test("output waits for the socket, and then arrives once", async () => {
    const { commands, link, start, result, reports } = daemon();
    link.up = false;
    await start("head -c 6000000 /dev/zero");
    await until(() => expect(commands.runs.get("x").reports.roomListeners).toHaveLength(1));
    link.up = true;
    commands.resend();
    expect((await result()).stdout).toHaveLength(6_000_000);
    expect(reports("x").map(({ seq }) => seq)).toEqual(reports("x").map((_, i) => i + 1));
  });

  test("commands past the limit wait their turn, and stop ends them all", async () => {
    const started = vi.fn();
    const { commands, start, reports } = daemon({ started });
    for (let i = 0; i < 70; i++) await start("sleep 60", { id: `${i}` });
    await until(() => expect(started).toHaveBeenCalledTimes(64));
    await commands.stop();
    expect(started).toHaveBeenCalledTimes(64);
    for (let i = 0; i < 70; i++) expect(reports(`${i}`)).toMatchObject([{ name: "exit", value: 143 }]);
  });
});
