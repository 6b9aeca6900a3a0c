/** Whose a write is, for each kind of process and on each driver. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { DRIVER_NAMES, obstacleTo } from "../packages/wsd/src/driver-choice.ts";
import { bash } from "./harness/child.ts";
import { startDaemon } from "./harness/daemon.ts";
import { needs } from "./harness/needs.ts";
import { startProxy } from "./harness/proxy.ts";
import { startServer } from "./harness/server.ts";
import { goOffline } from "./mount/rig.ts";

const outside = mkdtempSync(join(tmpdir(), "dws-attribution-"));
const until = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });
const pathsOf = ({ changes }) => changes.map(({ path }) => path.replace("/workspace/", ""));

function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    expect(["ENOENT", "ESRCH"]).toContain(error.code);
    return false;
  }
}

/** Changes a file's first byte through a mapping, with no descriptor left open, and then does as it is told. */
const MAPPER = `
import ctypes, os, sys
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
fd = os.open(sys.argv[1], os.O_RDWR)
page = ctypes.c_void_p(libc.mmap(None, 4096, 3, 1, fd, 0))
os.close(fd)
ctypes.memmove(page, b"X", 1)
exec(sys.argv[2])
os._exit(0)`;
const mapper = (file, then) => `/usr/bin/python3 -IS ${outside}/mapper.py ${file} '${then}'`;

let gates = 0;
/** A place where a process sleeps, without running at all, until the test lets it go on. */
async function gate() {
  const path = join(outside, `gate-${++gates}`);
  await bash(`mkfifo ${path}`, outside);
  const pid = () => Number(readFileSync(`${path}.reached`, "utf8"));
  return {
    path,
    wait: `echo $$ > ${path}.reached; read < ${path}`,
    waitInPython: `os.write(os.open("${path}.reached", os.O_CREAT | os.O_WRONLY), b"%d" % os.getpid()); open("${path}").read()`,
    pid,
    reached: () => until(() => expect(readFileSync(`/proc/${pid()}/stat`, "utf8")).toContain(") S ")),
    open: () => bash(`echo > ${path}`, outside),
  };
}

let server;
beforeAll(async () => {
  writeFileSync(join(outside, "mapper.py"), MAPPER);
  server = await startServer();
});
afterAll(async () => {
  await server?.stop();
  rmSync(outside, { recursive: true });
});

for (const driver of DRIVER_NAMES) {
  describe.runIf(needs(process.platform === "linux" && !obstacleTo(driver), `the ${driver} driver`))(driver, () => {
    let ws;
    let proxy;
    let daemon;
    beforeAll(async () => {
      ws = server.workspace();
      proxy = await startProxy(server);
      daemon = await startDaemon(ws, { backend: "box", via: proxy.url, args: ["--driver", driver] });
    });
    afterAll(async () => {
      proxy?.restore();
      await daemon?.stop();
      await proxy?.stop();
    });

    const run = async (script, options = {}) => {
      const result = await ws.exec(script, { backend: "box", ...options });
      expect(result.exitCode, result.stderr).toBe(0);
      return result;
    };
    const undo = ({ id }) => ws.json("/undo", { exec: id });
    const textOf = (path) => ws.read(path).catch((error) => (/ENOENT/.test(error) ? null : Promise.reject(error)));
    const expectExact = (result, paths) => {
      expect(result).not.toHaveProperty("uncertain");
      expect([pathsOf(result), result.changeCount]).toEqual([paths, paths.length]);
    };
    const expectUncertain = async (result) => {
      expect(result.uncertain).toBe(true);
      await expect(undo(result)).rejects.toThrow(/ENOTSUP.*cannot be told/);
    };

    test.each([
      ["a thread of a program that bash execs", `node -e 'fs.promises.writeFile("new", "1")'`],
      [
        "a Python thread",
        `/usr/bin/python3 -ISc 'import threading; threading.Thread(target=open, args=("new", "w")).start()'`,
      ],
      ["an orphan", "( (sleep 0.05; echo 1 > new) & ) | cat"],
      [
        "an orphan with its own session and no environment",
        "(setsid -f env -i sh -c 'sleep 0.05; echo 1 > new') | cat",
      ],
      ["a child that resets its limits, as under sudo", "setsid -w bash -c 'ulimit -x hard; echo 1 > new'; true"],
      ["a shell that resets its limits", "ulimit -x hard; ( (sleep 0.05; echo 1 > new) & ) | cat"],
    ])("what %s writes is the command's, and undo takes it back", async (_, script) => {
      const result = await run(script);
      expectExact(result, ["new"]);
      await undo(result);
      expect(await textOf("new")).toBe(null);
    });

    test("a page from a mapping is its writer's, however it is flushed and whatever else is running", async () => {
      const idle = await gate();
      const beside = run(idle.wait);
      await idle.reached();
      for (const then of ["pass", "libc.munmap(page, 4096)", "libc.msync(page, 4096, 4)"]) {
        await ws.write("mapped", "old");
        await run("cat mapped");
        const result = await run(mapper("mapped", then));
        expectExact(result, ["mapped"]);
        expect(await textOf("mapped")).toBe("Xld");
        await undo(result);
        expect(await textOf("mapped")).toBe("old");
      }
      await idle.open();
      expectExact(await beside, []);
    });

    test("a page that a live job has dirtied is not given to the command whose end flushes it", async () => {
      await ws.write("held", "old");
      const hold = await gate();
      const holder = run(mapper("held", hold.waitInPython));
      await hold.reached();
      expectExact(await run("true"), []);
      await hold.open();
      expectExact(await holder, ["held"]);
    });

    test("a job that writes after its command's end writes in that command's name, not in a later one's", async () => {
      const [late, idle] = [await gate(), await gate()];
      const first = await run(`setsid -f env -i bash -c '${late.wait}; echo 1 > late'`);
      expectExact(first, []);
      const second = run(idle.wait);
      await Promise.all([late.reached(), idle.reached()]);
      await run("true");
      await late.open();
      await until(async () => expect(await textOf("late")).toBe("1\n"));
      await idle.open();
      expectExact(await second, []);
      await undo(first);
      expect(await textOf("late")).toBe(null);
    });

    test("a job that writes during a later command never writes in that one's name", async () => {
      const late = await gate();
      const first = await run(`setsid -f bash -c '${late.wait}; echo 1 > overlap'`);
      const second = await run(`echo > ${late.path}; until [ -e overlap ]; do :; done`);
      if (driver !== "mirror") return expectExact(second, []);
      await expectUncertain(second);
      await expectUncertain(await ws.json(`/exec/${first.id}`));
    });

    test("what a person wrote before a command is not the command's", async () => {
      await daemon.bash("echo 1 > earlier");
      expectExact(await run("echo 1 > own"), ["own"]);
    });

    test("what a person's shell writes during a command is never the command's", async () => {
      await ws.write("theirs-mapped", "old");
      const [started, person] = [await gate(), await gate()];
      const shell = daemon.bash(
        `${started.wait}; echo 1 > theirs; echo 2 >> shared; ${mapper("theirs-mapped", "pass")}; ${person.wait}`,
      );
      await started.reached();
      const result = await run(
        `echo 1 | tee mine > shared; echo > ${started.path}; until [ -e ${person.path}.reached ]; do sleep 0.01; done`,
      );
      await person.open();
      await shell;
      if (driver === "mirror") return expectUncertain(result);
      expectExact(result, ["mine", "shared"]);
      await undo(result);
      const texts = await Promise.all(["mine", "theirs", "shared", "theirs-mapped"].map(textOf));
      expect(texts).toEqual([null, "1\n", "1\n2\n", "Xld"]);
    });

    test("two commands that write side by side never take each other's files", async () => {
      const script = (own, other) => `
        meet() { : > ${outside}/${driver}-$1-${own}; until [ -e ${outside}/${driver}-$1-${other} ]; do :; done; }
        meet start; for i in 1 2 3; do echo 1 > ${own}$i; done; echo old > ${own}4; meet map
        ${mapper(`${own}4`, "pass")}; meet end`;
      const [a, b] = await Promise.all([run(script("a", "b")), run(script("b", "a"))]);
      if (driver === "mirror") {
        for (const result of [a, b]) await expectUncertain(result);
        return;
      }
      expectExact(a, ["a1", "a2", "a3", "a4"]);
      expectExact(b, ["b1", "b2", "b3", "b4"]);
      await undo(a);
      expect((await run("cat [ab][1-4]")).stdout).toBe("1\n1\n1\nXld\n");
    });

    test("a change to another command's fresh file is not folded into that command's work", async () => {
      const hold = await gate();
      const maker = run(`echo 1 | tee fresh-{mode,gone,moved,more}; ${hold.wait}`);
      await hold.reached();
      const result = await run("chmod 600 fresh-mode; rm fresh-gone; mv fresh-moved fresh-new; echo 2 >> fresh-more");
      await hold.open();
      expectExact(result, ["fresh-gone", "fresh-mode", "fresh-more", "fresh-new"]);
      expectExact(await maker, ["fresh-gone", "fresh-mode", "fresh-more", "fresh-moved"]);
    });

    test("what a killed daemon had journalled is still its command's, and its jobs write no more", async () => {
      const [first, second] = [await gate(), await gate()];
      const write = (name) => `echo 1 > ${daemon.mount}/${name}`;
      const job = `${first.wait}; ${write("journalled")}; ${second.wait}; ${write("outlived")}`;
      const result = await run(`setsid -f bash -c '${job}' &> /dev/null`);
      // A command that still runs is ended with the daemon, wherever its processes have gone.
      const idle = await gate();
      const stray = `setsid -f env -i bash -c '${idle.wait}'; sleep 600`;
      const lost = run(stray).catch(String);
      await idle.reached();
      await run("true");
      await goOffline({ proxy, daemon });
      await first.open();
      await until(async () => {
        expect(await readFile(join(daemon.cache, "journal.sqlite-wal"), "latin1")).toContain('"name":"journalled"');
      });
      // The name shows before its transaction ends. The thread that writes it logs its counts only afterwards.
      daemon.child.process.kill("SIGUSR2");
      await until(() => expect(daemon.child.stderr).toContain(" counts "));
      await second.reached();
      await daemon.kill();
      await until(() => expect([idle.pid(), second.pid()].filter(isAlive)).toEqual([]));
      proxy.restore();
      await daemon.start();
      expect(await lost).toContain("BACKEND_LOST");
      await run("true");
      expect(await textOf("journalled")).toBe("1\n");
      await undo(result);
      expect([await textOf("journalled"), await textOf("outlived")]).toEqual([null, null]);
    });

    // The mirror sees each write as it happens, and so can tell them apart.
    if (driver === "mirror") return;

    test("a page that two commands have mapped makes both uncertain", async () => {
      await ws.write("both", "old");
      const hold = await gate();
      const holder = run(mapper("both", hold.waitInPython));
      await hold.reached();
      const second = await ws.dws(["exec", "-b", "box", "--id", "second", mapper("both", "pass")]);
      await hold.open();
      expect(second.stderr).toContain("cannot be undone");
      await expectUncertain(await ws.json("/exec/second"));
      await expectUncertain(await holder);
    });
  });
}
