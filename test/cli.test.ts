import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { bash, dwsPath, run, spawnDws } from "./harness/child.ts";
import { unusedPort } from "./harness/ports.ts";
import { startProxy } from "./harness/proxy.ts";
import { startServer } from "./harness/server.ts";

let server;
let scratch;

beforeAll(async () => {
  scratch = await mkdtemp(join(tmpdir(), "dws-cli-"));
  server = await startServer();
});

afterAll(async () => {
  await server?.stop();
  await rm(scratch, { recursive: true, force: true });
});

const folder = () => mkdtemp(join(scratch, "case "));
const LISTING = "ls -AR; find . -type f -exec cksum {} + | sort; find . -type f -perm -100; readlink link";

describe("files", () => {
  test("a folder goes in and comes out with its bytes, modes, links and odd names", async () => {
    const [ws, cwd] = [server.workspace(), await folder()];
    await mkdir(join(cwd, "tree/empty/deeper"), { recursive: true });
    await writeFile(join(cwd, "tree/large.bin"), randomBytes(1_500_000));
    await writeFile(join(cwd, "tree/run.sh"), "echo hi\n", { mode: 0o755 });
    await writeFile(join(cwd, "tree/100% ü?#&+.txt"), "");
    await symlink("../nowhere", join(cwd, "tree/link"));

    const put = await ws.dws(["put", "--json", "tree/", "copy"], { cwd });
    expect(put).toMatchObject({ code: 0, stderr: "", stdout: '{"files":4,"bytes":1500008}\n' });
    expect(await ws.dws(["get", "copy", "back"], { cwd })).toMatchObject({ code: 0, stderr: "" });
    expect(await bash(LISTING, join(cwd, "back"))).toBe(await bash(LISTING, join(cwd, "tree")));
  });

  test("put reads the input, and cat gives the same bytes back", async () => {
    const [ws, bytes] = [server.workspace(), randomBytes(700_000)];
    await ws.dws(["put", "-", "a/b.bin"], { stdin: bytes });
    expect((await ws.dws(["cat", "/workspace/a/b.bin"])).bytes.equals(bytes)).toBe(true);
  });

  test("put leaves out the data folder", async () => {
    const [ws, cwd] = [server.workspace(), await folder()];
    await bash("mkdir .dws; echo secret > .dws/token; touch kept", cwd);
    await ws.dws(["put", "."], { cwd });
    expect((await ws.dws(["ls"])).stdout).toBe("kept\n");
  });

  test("get does not write through a symlink below its destination", async () => {
    const [ws, cwd] = [server.workspace(), await folder()];
    await ws.write("out/file", "new");
    await bash("mkdir into elsewhere; ln -s ../elsewhere into/out", cwd);
    expect(await ws.dws(["get", ".", "into"], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("in the way"),
    });
    expect(await readdir(join(cwd, "elsewhere"))).toEqual([]);
  });

  test("ls escapes control characters, and rm takes a folder only with -r", async () => {
    const ws = server.workspace();
    await ws.write("dir/a\x1b[31mb", "12345");
    expect((await ws.dws(["ls", "-l", "dir/"])).stdout).toMatch(/^-rw-r--r-- +5 \S+ \S+ a\\x1b\[31mb\n$/);
    expect((await ws.dws(["rm", "dir"])).stderr).toContain("pass -r");
    await ws.dws(["rm", "-rf", "dir", "missing"]);
    expect(JSON.parse((await ws.dws(["--json", "ls"])).stdout)).toEqual({ entries: [] });
  });
});

describe("exec", () => {
  test("one argument is a script, whose streams and exit code come through", async () => {
    const outcome = await server.workspace().dws(["exec", "-e", "A=b=c", "echo $A; echo oops >&2; exit 7"]);
    expect(outcome).toMatchObject({ code: 7, stdout: "b=c\n", stderr: "oops\n" });
  });

  test("several arguments stay as they are, even those that look like our options", async () => {
    const outcome = await server.workspace().dws(["exec", "printf", "%s|", "$HOME; a", "-w", "--json"]);
    expect(outcome.stdout).toBe("$HOME; a|-w|--json|");
  });

  test("binary input reaches the command, and --json lists what changed", async () => {
    const [ws, stdin] = [server.workspace(), randomBytes(200_000)];
    const { stdout } = await ws.dws(["exec", "--json", "cat > in.bin"], { stdin });
    expect(JSON.parse(stdout)).toMatchObject({ exitCode: 0, changes: [{ path: "/workspace/in.bin", type: "added" }] });
    expect((await ws.bytes("in.bin")).equals(stdin)).toBe(true);
  });

  test("an input that a parent process leaves open does not hold the command up", async () => {
    expect((await server.workspace().dws(["exec", "echo hi"], { stdin: null })).stdout).toBe("hi\n");
  });

  test("Ctrl-C ends the remote command", async () => {
    const ws = server.workspace();
    const child = ws.spawnDws(["exec", "touch started; sleep 600"]);
    await expect.poll(() => ws.read("started")).toBe("");
    expect(await child.end("SIGINT")).toBe(130);
    expect(await ws.json("/exec")).toEqual({ execs: [] });
  });

  test("after a dropped connection it attaches again and prints each line once", async () => {
    const [ws, proxy] = [server.workspace(), await startProxy(server)];
    onTestFinished(() => proxy.stop());
    const script = "echo one; until [ -e go ]; do sleep 0.05; done; echo two; exit 3";
    const child = ws.spawnDws(["exec", "--url", proxy.url, script]);
    await child.printed(/one\n/);
    proxy.cut();
    await ws.write("go", "");
    expect(await child.done).toMatchObject({ code: 3, stdout: "one\ntwo\n", stderr: "" });
  });
});

describe("the command line", () => {
  test("a URL and a token file are taken as people type them", async () => {
    const tokenFile = join(await folder(), "my token");
    await writeFile(tokenFile, `${server.token}\r\n`);
    await server.workspace("my project").write("found", "");
    const url = ` ws://127.0.0.1:${server.port}/c/my project/\n`;
    expect((await spawnDws(["--url", url, "ls", "--token-file", tokenFile]).done).stdout).toBe("found\n");
  });

  test("a deleted workspace leaves the list, and its name starts afresh", async () => {
    const ws = server.workspace("doomed");
    await ws.write("a", "a");
    expect((await ws.dws(["workspaces"])).stdout).toContain("doomed");
    expect((await ws.dws(["workspaces", "delete", "doomed"])).code).toBe(2);
    expect((await ws.dws(["workspaces", "delete", "doomed", "--yes"])).code).toBe(0);
    expect((await ws.dws(["workspaces", "--json"])).stdout).not.toContain("doomed");
    await expect(ws.read("a")).rejects.toThrow("404");
  });

  test("--version prints the package's version", async () => {
    const { version } = JSON.parse(await readFile(join(dwsPath, "../../package.json"), "utf8"));
    expect((await spawnDws(["--version"]).done).stdout).toBe(`${version}\n`);
  });

  test("a reader that goes away ends cat quietly", async () => {
    const ws = server.workspace();
    await ws.write("large", randomBytes(4_000_000));
    const env = { DWS_URL: ws.url, DWS_TOKEN: server.token };
    const pipeline = ["-o", "pipefail", "-c", '"$0" "$1" cat large | head -c 1', process.execPath, dwsPath];
    expect(await run("bash", pipeline, { env })).toMatchObject({ code: 141, stderr: "" });
  });

  test.each([
    ["a missing file", ["cat", "nothing"], 1, /no such file.*\/workspace\/nothing/],
    ["a missing local file", ["put", "/no/such/file"], 1, /no such file.*\/no\/such\/file/],
    ["an unknown backend", ["exec", "-b", "moon", "true"], 125, /moon/],
    ["an empty path to delete", ["rm", "-r", ""], 2, /empty/],
    ["a mistyped command", ["stauts"], 2, /status/],
  ])("%s gives one line and the right exit code", async (_, args, code, pattern) => {
    const outcome = await server.workspace().dws(args);
    expect(outcome).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(/^dws: .*\n$/) });
    expect(outcome.stderr).toMatch(pattern);
  });

  test("fsck --json prints only its problems, and exits 1", async () => {
    const reply = { problems: [{ kind: "missing-chunk", message: "a chunk is gone" }] };
    const damaged = createServer((_, response) => response.end(JSON.stringify(reply))).listen(0, "127.0.0.1");
    onTestFinished(() => void damaged.close());
    await once(damaged, "listening");
    const outcome = await server.workspace().dws(["fsck", "--json", "--url", `127.0.0.1:${damaged.address().port}`]);
    expect(outcome).toMatchObject({ code: 1, stderr: "dws: fsck found 1 problem\n" });
    expect(JSON.parse(outcome.stdout)).toEqual(reply);
  });

  test("a wrong token and an unreachable server are each named", async () => {
    const ws = server.workspace();
    expect((await ws.dws(["ls"], { env: { DWS_TOKEN: "wrong" } })).stderr).toMatch(/^dws: .*refused the token.*\n$/);
    const outcome = await ws.dws(["status", "--json", "--url", `127.0.0.1:${await unusedPort()}`]);
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringMatching(/^dws: cannot reach .*\n$/) });
    expect(JSON.parse(outcome.stdout).error.code).toBe("UNREACHABLE");
  });
});
