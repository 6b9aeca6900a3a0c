import { createHash, randomBytes } from "node:crypto";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { startObjects } from "./worker-backend/client.ts";

const MIB = 1024 * 1024;
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

let objects;
let ws;
beforeAll(async () => {
  objects = await startObjects();
});
beforeEach(() => {
  ws = objects.open();
});
afterAll(() => objects.stop());

const commitsOf = (exec) => ws.call("query", "SELECT actor FROM dws_events WHERE kind = 'commit' AND exec = ?", exec);
const chunkCount = async () => (await ws.call("query", "SELECT count(*) AS n FROM dws_chunks"))[0].n;
const printed = (id) => expect.poll(async () => (await ws.call("output", id)).stdout);

describe("a command", () => {
  test("gets each argument of an argv as it is", async () => {
    const words = ["a b", "it's", "$(touch x)", "`touch x`", "*", "", "\n  two\n", "~", "\\", "a;b", "{1,2}", "é"];
    expect(await ws.sh(["printf", "<%s>", ...words])).toBe(words.map((word) => `<${word}>`).join(""));
    expect((await ws.run(["A=1"])).exitCode).toBe(127);
    expect(await ws.fs.readdir(".")).toEqual([]);
  });

  test("gets its env and cwd, and is told of a cwd that is missing", async () => {
    await ws.fs.mkdir("sub");
    const options = { cwd: "/workspace/sub", env: { NAME: "a $b" } };
    expect(await ws.sh('pwd; echo "$NAME"; bash -c \'echo "$NAME"\'', options)).toBe("/workspace/sub\na $b\na $b\n");
    expect(await ws.run("touch x", { cwd: "/workspace/no" })).toMatchObject({
      exitCode: 1,
      stderr: "cannot run in /workspace/no: no such directory\n",
    });
  });

  test("passes bytes from stdin to a file and to stdout, and reads nothing without stdin", async () => {
    const stdin = randomBytes(5 * MIB);
    expect(sha256((await ws.run("tee copy", { stdin })).bytes)).toBe(sha256(stdin));
    expect(sha256(await ws.fs.readFile("copy", "bytes"))).toBe(sha256(stdin));
    expect(await ws.sh("head -c 600000 copy | gzip | gunzip | sha256sum")).toBe(
      `${sha256(stdin.subarray(0, 600000))}  -\n`,
    );
    expect(await ws.sh("cat")).toBe("");
  });

  test("that is missing exits 127 and names the other backends", async () => {
    for (const command of ["npm ci", "python3 x", "sqlite3", "bash -c 'make all'"]) {
      const { exitCode, stderr } = await ws.run(command);
      expect(exitCode, command).toBe(127);
      expect(stderr, command).toMatch(/: command not found\n.*Use backend "sandbox" for/);
    }
    expect(await ws.sh("command -v npm || npm 2> /dev/null || which grep")).toBe("/usr/bin/grep\n");
  });

  test("that asks tar for xz or zstd is told what works here", async () => {
    for (const script of ["touch f; tar cJf f.txz f", "touch f; tar --zstd -cf f.tzst f"]) {
      const { exitCode, stderr } = await ws.run(script);
      expect(exitCode).toBe(126);
      expect(stderr).toMatch(/^tar: this shell .*(-J|xz|zstd).*\n.*Use backend "sandbox"/);
    }
    expect(await ws.fs.readdir(".")).toEqual([]);
  });

  test.each([
    "echo first; until [ -e go ]; do sleep 0.01; done; echo second",
    "for i in first second; do echo $i; while [ ! -e go ]; do :; done; done",
    "bash -c 'echo first; until ls | grep -q go; do :; done; echo second'",
  ])("prints as it goes, and sees what others commit meanwhile: %s", async (script) => {
    const run = ws.sh(script, { id: "poll" });
    await printed("poll").toBe("first\n");
    await ws.fs.writeFile("go", "");
    expect(await run).toBe("first\nsecond\n");
  });

  test.each(["while :; do :; done", "sleep 600", "x=$(for ((;;)); do y=1; done)", "while :; do echo >> f; done"])(
    "ends at a kill or a timeout, and changes nothing afterwards: %s",
    async (script) => {
      const run = ws.run(`echo started; ${script}; touch late`, { id: "busy" });
      await printed("busy").toBe("started\n");
      await ws.call("kill", "busy", "SIGTERM");
      expect(await run).toMatchObject({ exitCode: 143, stdout: "started\n" });
      const commits = await commitsOf("busy");
      expect(await ws.run(script, { timeoutMs: 50 })).toMatchObject({ exitCode: 124, timedOut: true });
      expect(await commitsOf("busy")).toEqual(commits);
      expect(await ws.fs.exists("late")).toBe(false);
    },
  );

  test.each([
    ["trap 'echo bye' EXIT; echo started; sleep 600", 143, "bye\n"],
    ["trap 'echo bye; exit 3' TERM; echo started; while :; do :; done", 3, "bye\n"],
    [`bash -c "trap 'echo bye; exit 3' TERM; echo started; sleep 600 & wait"`, 3, "bye\n"],
    ["trap '' TERM; echo started; sleep 600", 137, ""],
  ])("lets a trap take a kill, for three seconds: %s", async (script, exitCode, last) => {
    const run = ws.run(script, { id: "trapping" });
    await printed("trapping").toBe("started\n");
    await ws.call("kill", "trapping", "SIGTERM");
    expect(await run).toMatchObject({ exitCode, stdout: `started\n${last}` });
    expect(await ws.run(script, { timeoutMs: 50 })).toMatchObject({ exitCode: 124, timedOut: true });
  });

  test("waits its turn behind 32 others, and can be killed while it waits", async () => {
    const ids = Array.from({ length: 32 }, (_, i) => `c${i}`);
    const runs = ids.map((id) => ws.sh(`echo up; until [ -e go ]; do sleep 0.1; done; echo ${id} >> log`, { id }));
    for (const id of ids) await printed(id).toBe("up\n");
    const queued = ws.sh("[ -e go ] && echo last >> log");
    const killed = ws.run("touch never", { id: "killed" });
    const kill = () => ws.call("kill", "killed", "SIGKILL").then(() => undefined);
    await expect.poll(() => Promise.race([killed, kill()])).toMatchObject({ exitCode: 137 });
    await ws.fs.writeFile("go", "");
    await Promise.all([...runs, queued]);
    expect((await ws.fs.readFile("log", "utf8")).trim().split("\n").sort()).toEqual([...ids, "last"].sort());
    expect(await ws.fs.exists("never")).toBe(false);
  });

  test("loses no append when others append too", async () => {
    const line = "x".repeat(99);
    const appends = [`echo ${line} >> log`, `awk 'BEGIN { print "${line}" >> "log" }'`, `echo ${line} | tee -a log`];
    await Promise.all([
      ...appends.map((append) => ws.sh(`for i in {1..30}; do ${append}; done`)),
      ...Array.from({ length: 30 }, () => ws.fs.appendFile("log", `${line}\n`)),
    ]);
    expect(await ws.fs.readFile("log", "utf8")).toBe(`${line}\n`.repeat(120));
  });

  test("may loop for as long as it likes", async () => {
    expect(await ws.sh("for ((i = 0; i < 100500; i++)); do ((n++)); done; echo $n")).toBe("100500\n");
    expect(await ws.sh("awk 'BEGIN { for (i = 0; i < 100500; i++) n++; print n }'")).toBe("100500\n");
  });
});

describe("the shell's files", () => {
  test("are only /workspace of the store, by any path or link", async () => {
    await ws.fs.writeFile("/private/key", "secret", { recursive: true });
    await ws.fs.writeFile("/tmp/key", "secret", { recursive: true });
    await ws.fs.symlink("/private", "absolute");
    await ws.fs.symlink("../../private/key", "relative");
    await ws.fs.symlink("..", "up");
    for (const path of ["/private/key", "../private/key", "absolute/key", "relative", "up/private/key", "/tmp/key"]) {
      for (const script of [`cat ${path}`, `cp ${path} copy`, `ln -T ${path} hard && cat hard`]) {
        expect(await ws.run(`rm -f hard; ${script}`), script).toMatchObject({ exitCode: 1, stdout: "" });
      }
      await ws.run(`echo changed > ${path}; rm -f /tmp/key`);
    }
    expect(await ws.sh("ls up/")).toBe("bin\ndev\ntmp\nusr\nworkspace\n");
    expect((await ws.run("mkdir /new")).stderr).toMatch(/only \S+ and \S+ can be written/);
    expect((await ws.run("rm -rf / /workspace")).exitCode).toBe(1);
    expect(await ws.fs.readFile("/private/key", "utf8")).toBe("secret");
    expect(await ws.fs.readFile("/tmp/key", "utf8")).toBe("secret");
    expect(await ws.fs.readdir("/")).toEqual(["private", "tmp", "workspace"]);
  });

  test("include a /tmp that lasts between commands, is one workspace's own, and is never stored", async () => {
    await ws.sh("mkdir /tmp/d; seq 1000 > /tmp/d/f; echo x > $(mktemp); echo x > /dev/null", { id: "scratch" });
    expect(await commitsOf("scratch")).toEqual([]);
    expect(await chunkCount()).toBe(0);
    expect(await objects.open().sh("ls /tmp")).toBe("");
    expect(await ws.sh("mv /tmp/d .; tail -1 d/f; [ ! -e /tmp/d ]")).toBe("1000\n");
    expect(await ws.sh("echo new > /tmp/f; mv /tmp/f d/f; cat d/f", { id: "replace" })).toBe("new\n");
    expect(await commitsOf("replace")).toHaveLength(1);
  });

  test("move as one commit and copy without new chunks, marked with the command's origin", async () => {
    await ws.sh("mkdir -p a/b; head -c 700000 /dev/urandom > a/b/big");
    await ws.fs.batch(Array.from({ length: 600 }, (_, i) => ({ op: "writeFile", path: `a/${i}`, data: "" })));
    const chunks = await chunkCount();
    expect((await ws.run("mv a moved", { id: "move" })).roundTrips).toBeLessThanOrEqual(3);
    expect(await commitsOf("move")).toEqual([{ actor: "tester" }]);
    expect((await ws.run("cp -r moved copy")).roundTrips).toBeLessThanOrEqual(3);
    expect(await chunkCount()).toBe(chunks);
    expect((await ws.fs.stat("copy/b/big")).etag).toBe((await ws.fs.stat("moved/b/big")).etag);
    expect(await ws.sh("rm -r moved; find . -type f | wc -l")).toBe("601\n");
  });

  test("stream at any size, and give a clear error where one would be held whole", async () => {
    await ws.fs.writeFile("huge", "x");
    await ws.fs.truncate("huge", 200 * MIB);
    for (const script of ["sort huge", "sed -i s/x/y/ huge", "x=$(tr '\\0' a < huge)"]) {
      const { exitCode, stderr } = await ws.run(script);
      expect(exitCode, script).not.toBe(0);
      expect(stderr, script).toMatch(/too large for this shell/i);
      expect(stderr, script).not.toMatch(/No such file/);
    }
    expect(await ws.sh("head -c 1 huge; cat huge | wc -c")).toBe(`x${200 * MIB}\n`);
    expect(await ws.sh("cp huge copy; stat -c %s copy")).toBe(`${200 * MIB}\n`);
    expect((await ws.run("cp huge /tmp")).stderr).toMatch(/\/tmp holds at most 32 MiB/);
  });

  test("take a few round trips to walk and to search, at 2,000 files", async () => {
    await ws.sh("mkdir -p t/0/0; for i in {1..20}; do { seq 300; echo needle; } > t/0/0/f$i.txt; done");
    await ws.sh("for i in {1..9}; do cp -r t/0/0 t/0/$i; done; for i in {1..9}; do cp -r t/0 t/$i; done");
    const find = await ws.run("find . -name '*.txt' -size +0 | wc -l");
    const grep = await ws.run("grep -r needle . | wc -l");
    expect([find.stdout, grep.stdout]).toEqual(["2000\n", "2000\n"]);
    expect(find.roundTrips).toBeLessThanOrEqual(10);
    expect(grep.roundTrips).toBeLessThanOrEqual(12);
    expect((await ws.run("echo a | grep a | wc -l")).roundTrips).toBe(0);
  });

  test("are listed whole from a directory of several pages", async () => {
    await ws.fs.batch(Array.from({ length: 2100 }, (_, i) => ({ op: "writeFile", path: `f${i}`, data: "x\n" })));
    expect(await ws.sh("ls | wc -l; cat * | wc -l")).toBe("2100\n2100\n");
  });
});

describe("the network", () => {
  test("is off by default, and the isolate never has one, under one loader id", async () => {
    expect(await ws.run("curl https://mock.test/")).toMatchObject({ exitCode: 127 });
    await ws.call("allow", ["*"]);
    expect(await ws.sh("curl -s https://mock.test/a")).toBe("mock /a\n");
    const { loads } = await ws.call("seen");
    expect(loads).toEqual([{ id: expect.stringMatching(/[0-9a-f]{64}/), globalOutbound: null }, loads[0]]);
  });

  test("reaches only allowed URLs, also through a redirect", async () => {
    await ws.call("allow", ["https://mock.test/api/"]);
    expect(await ws.sh("curl -s -d é https://mock.test/api/echo")).toBe("é");
    expect(await ws.sh("curl -sL 'https://mock.test/api/r?redirect=/api/b'")).toBe("mock /api/b\n");
    const refused = ["https://other.test/api/", "https://mock.test/apix", "https://mock.test/api/../x"];
    for (const url of [...refused, "https://mock.test/api/..%2fx", "https://mock.test/api/r?redirect=/x"]) {
      const { exitCode, stderr } = await ws.run(["curl", "-sSL", url]);
      expect(exitCode, url).not.toBe(0);
      expect(stderr, url).toMatch(/not in the backend's network.allow/);
    }
    const paths = (await ws.call("seen")).requests.map((url) => new URL(url).pathname);
    expect(paths).toEqual(["/api/echo", "/api/r", "/api/b", "/api/r"]);
    await expect(ws.call("allow", ["ftp://mock.test"])).rejects.toMatchObject({ code: "EINVAL" });
  });
});
