/** Each check resolves with what it saw, or throws what went wrong. */
import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExecResult, WorkspaceMeter, WorkspaceStatus } from "../../../../workspace/src/index.ts";
import { Client } from "../../client/client.ts";
import { fileRoute, read, remotePath } from "../../client/files.ts";
import { codeOf, messageOf } from "../../errors.ts";
import { formatBytes } from "../../terminal.ts";

interface Deployment {
  run: string;
  ctx: boolean;
  bucket: boolean;
  namespace: boolean;
}

const MIB = 1024 * 1024;
const LARGE_BYTES = 24 * MIB;
/** An object hibernates after ten seconds with nothing to do. Each look starts that time anew. */
const QUIET_MS = [13_000, 30_000];

function must(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new Error(problem);
}

const put = (client: Client, path: string, body: string | Buffer, headers?: Record<string, string>) =>
  client.json("PUT", fileRoute(remotePath(path)), { body: Buffer.from(body), headers });
const get = (client: Client, path: string): Promise<Buffer> => buffer(read(client, remotePath(path)));

export class Checks {
  /** The workspaces that this run has made, and no others. */
  readonly made: Client[] = [];
  /** The backends that have run a command. */
  private readonly working: string[] = [];

  constructor(private readonly client: Client) {}

  /** Not through the client, which would drop the text of the runtime's own error page. */
  async opens(): Promise<string> {
    const { url, token, serverUrl } = this.client;
    const response = await fetch(`${url}/status`, { headers: { authorization: `Bearer ${token}` } }).catch((error) => {
      throw new Error(`cannot reach ${serverUrl} (${codeOf(error.cause) ?? messageOf(error.cause ?? error)})`);
    });
    const text = await response.text();
    const [cause = text.startsWith("<") ? "" : text.split("\n")[0]?.slice(0, 300)] =
      /WorkerBackend needs `loader`/.exec(text) ?? [];
    must(response.ok || response.status === 401, `${serverUrl} answered ${response.status}${cause && ` (${cause})`}`);
    return `${serverUrl} answers`;
  }

  async token(): Promise<string> {
    must(this.client.token !== "", "no token was given; set DWS_TOKEN or pass --token-file");
    await this.client.json("GET", "/status");
    return "it is accepted";
  }

  /** It will be destroyed, so it must not be somebody's. Only a second name shows whether all names lead to it. */
  async scratch(): Promise<string> {
    const { serverUrl, workspace, token } = this.client;
    const fix = "the Worker must give each /c/NAME an object of its own, which starts empty";
    const mustBeEmpty = async (client: Client): Promise<void> => {
      const { events } = await client.json<{ events: unknown[] }>("GET", "/events", { query: { limit: 1 } });
      must(
        events.length === 0,
        `the new name ${client.workspace} is not an empty workspace, so it was left alone; ${fix}`,
      );
    };
    await mustBeEmpty(this.client);
    this.made.push(this.client);
    const { run } = await this.deployment();
    // Neither is destroyed unless they prove to be two.
    this.made.pop();
    const other = new Client(serverUrl, `${workspace}-other`, token);
    await mustBeEmpty(other);
    const isShared = (await other.json<Deployment>("GET", "/deployment")).run === run;
    must(!isShared, `two new names lead to one workspace, so it was left alone; ${fix}`);
    this.made.push(this.client, other);
    return `made ${workspace}`;
  }

  async strangers(): Promise<string> {
    const { url, serverUrl } = this.client;
    const tries = { "a wrong token": { authorization: `Bearer ${randomBytes(16).toString("hex")}` }, "no token": {} };
    for (const [what, headers] of Object.entries(tries)) {
      const { ok, status, body } = await fetch(`${url}/status`, { headers, redirect: "manual" });
      await body?.cancel();
      must(!ok, `a request with ${what} was accepted; the Worker must pass the caller's own header on, and add none`);
      must(status < 500, `${serverUrl} answered ${status} to a request with ${what}, which is no refusal`);
    }
    return "a wrong token is refused, and so is none";
  }

  async files(): Promise<string> {
    const [path, text] = ["a folder/naïve 100%.txt", "one\r\ntwo\n"];
    await put(this.client, path, text);
    must(String(await get(this.client, path)) === text, "a file came back changed; a proxy may be rewriting bodies");
    await this.client.json("DELETE", fileRoute(remotePath("a folder")), { query: { recursive: true } });
    const [after] = await Promise.allSettled([get(this.client, path)]);
    must(after.status === "rejected", "a deleted file can still be read; turn off caching for /c/*");
    if (codeOf(after.reason) !== "ENOENT") throw after.reason;
    return "written, read and deleted";
  }

  async largeUpload(): Promise<string> {
    const bytes = randomBytes(LARGE_BYTES);
    await put(this.client, "large.bin", bytes);
    must(bytes.equals(await get(this.client, "large.bin")), "the file came back changed");
    await this.client.json("DELETE", fileRoute(remotePath("large.bin")));
    return `${formatBytes(LARGE_BYTES)} went up and came back`;
  }

  async backends(): Promise<string[]> {
    const { backends } = await this.client.json<{ backends: { id: string }[] }>("GET", "/backends");
    return backends.map(({ id }) => id);
  }

  async backend(id: string): Promise<string> {
    const word = randomBytes(8).toString("hex");
    await put(this.client, "in.txt", word);
    const json = { command: "cat in.txt > out.txt", backend: id };
    const { exitCode, stderr } = await this.client.json<ExecResult<string>>("POST", "/exec", { json });
    must(exitCode === 0, `a command exited with ${exitCode}: ${stderr.trim()}`);
    must(String(await get(this.client, "out.txt")) === word, "what a command wrote did not reach the workspace");
    this.working.push(id);
    return "a command read one file and wrote another";
  }

  async driver(): Promise<string> {
    const { replicas } = await this.client.json<WorkspaceStatus>("GET", "/status");
    if (replicas.length === 0) return "not configured: no backend has attached a daemon";
    const said = replicas.map(({ backend, driver }) => `${backend ?? "a mount"} uses ${driver}`).join(", ");
    if (replicas.every(({ driver }) => driver === "kernel")) return said;
    return `${said}, which is slower than kernel; the daemon's log says why. Under Docker it needs /dev/fuse and SYS_ADMIN`;
  }

  async undo(): Promise<string> {
    await put(this.client, "undo.txt", "before");
    await put(this.client, "undo.txt", "after", { "x-label": "verify" });
    await this.client.json("POST", "/undo", { json: { label: "verify" } });
    must(String(await get(this.client, "undo.txt")) === "before", "the change is still there");
    return "a change was taken back";
  }

  async fork(): Promise<string> {
    if (!(await this.deployment()).namespace) return "not configured: forks need the `namespace` option";
    const { serverUrl, workspace, token } = this.client;
    await put(this.client, "fork.txt", workspace);
    await this.client.json("POST", "/fork", { json: { name: `${workspace}-fork` } });
    const fork = new Client(serverUrl, `${workspace}-fork`, token);
    const [copy] = await Promise.allSettled([get(fork, "fork.txt")]);
    const fix = "`namespace` must be this object's own, and the Worker must pass NAME to getByName as it is";
    must(copy.status === "fulfilled" && String(copy.value) === workspace, `the fork is not at its name; ${fix}`);
    this.made.unshift(fork);
    return "a fork has its parent's files";
  }

  async bucket(): Promise<string> {
    if (!(await this.deployment()).bucket) return "not configured: with no `bucket` option, all is kept in SQLite";
    await put(this.client, "r2.bin", randomBytes(MIB));
    const { bucketBytes } = await this.client.json<WorkspaceMeter>("GET", "/meter");
    must(bucketBytes >= MIB, "the bucket does not list what was written to it");
    const { problems } = await this.client.json<{ problems: { message: string }[] }>("GET", "/fsck");
    must(problems.length === 0, `the bucket did not give back what it took (${problems[0]?.message})`);
    return `it holds ${formatBytes(bucketBytes)}, which reads back whole`;
  }

  async alarms(): Promise<string> {
    const { rang } = await this.client.json<{ rang: boolean }>("POST", "/deployment/alarm");
    must(
      rang,
      "the alarm did not reach the workspace; the object's alarm() must call workspace.alarm(), as withWorkspace does",
    );
    return "the alarm rang";
  }

  async hibernation(): Promise<string> {
    const before = await this.deployment();
    if (!before.ctx) return "not configured: with no `ctx` option, a daemon's socket keeps the object awake";
    for (const quietMs of QUIET_MS) {
      await sleep(quietMs);
      if ((await this.deployment()).run === before.run) continue;
      for (const id of this.working.splice(0)) await this.backend(id);
      return "the object left memory, and all works after it woke";
    }
    throw new Error(
      "the idle object stayed in memory, where it is billed. A timer or an outgoing socket of your own does that, " +
        "and so does a container that took over 10 s to start, which a larger `instance_type` mends",
    );
  }

  async cleanUp(): Promise<string> {
    const names = this.made.map(({ workspace }) => workspace).join(", ");
    const failures: unknown[] = [];
    for (const client of this.made.splice(0)) {
      await client.json("DELETE", "").catch((error: unknown) => failures.push(error));
      client.close();
    }
    must(failures.length === 0, `${names} may be left, for \`dws workspaces delete\` (${messageOf(failures[0])})`);
    return `destroyed ${names}`;
  }

  private deployment(): Promise<Deployment> {
    return this.client.json("GET", "/deployment");
  }
}
