import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Child, type ChildOptions, type Outcome, spawnDws } from "./child.ts";
import { fetchOnce } from "./fetch-once.ts";
import { reservePort } from "./reserve-port.ts";

export interface ExecResult {
  id: string;
  exitCode: number;
  stdout: string;
  stderr: string;
  rev: number;
  changes: { path: string; type: string; from?: string }[];
  changeCount: number;
  conflicts: { path: string; kept: string }[];
}

const fileRoute = (path: string) => `/file/workspace/${path.split("/").map(encodeURIComponent).join("/")}`;

/** One workspace on a test server. Paths are relative to /workspace. */
export class TestWorkspace {
  constructor(
    readonly server: TestServer,
    readonly name: string,
  ) {}

  get url(): string {
    return `${this.server.url}/c/${encodeURIComponent(this.name)}`;
  }

  /** A route under this workspace, with the token. */
  fetch(route: string, init: RequestInit = {}): Promise<Response> {
    const headers = { authorization: `Bearer ${this.server.token}`, ...init.headers };
    return fetchOnce(this.url + route, { ...init, headers });
  }

  /** GET, or POST if there is a body. Fails on an error status. */
  async json<T>(route: string, body?: unknown): Promise<T> {
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    return (await this.#ok(route, body === undefined ? {} : post)).json() as Promise<T>;
  }

  async write(path: string, body: string | Uint8Array): Promise<void> {
    await (await this.#ok(fileRoute(path), { method: "PUT", body })).arrayBuffer();
  }

  async read(path: string): Promise<string> {
    return (await this.bytes(path)).toString();
  }

  async bytes(path: string): Promise<Buffer> {
    return Buffer.from(await (await this.#ok(fileRoute(path), {})).arrayBuffer());
  }

  async remove(path: string): Promise<void> {
    await (await this.#ok(fileRoute(path), { method: "DELETE" })).arrayBuffer();
  }

  exec(command: string, options: Record<string, unknown> = {}): Promise<ExecResult> {
    return this.json("/exec", { command, ...options });
  }

  spawnDws(args: string[], options: ChildOptions = {}): Child {
    const env = { DWS_URL: this.server.url, DWS_TOKEN: this.server.token, DWS_WORKSPACE: this.name, ...options.env };
    return spawnDws(args, { ...options, env });
  }

  dws(args: string[], options?: ChildOptions): Promise<Outcome> {
    return this.spawnDws(args, options).done;
  }

  async #ok(route: string, init: RequestInit): Promise<Response> {
    const response = await this.fetch(route, init);
    if (!response.ok) throw new Error(`${init.method ?? "GET"} ${route}: ${response.status} ${await response.text()}`);
    return response;
  }
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      ({ code }) => code === "ECONNRESET",
    )
    .finally(() => socket.destroy());
}

/** The built `dws serve`. Its port, token and data stay the same across restarts. */
export class TestServer {
  readonly token = randomUUID();
  port = 0;
  child!: Child;
  #workspaces = 0;

  constructor(
    readonly data: string,
    /** More flags for `dws serve`. */
    readonly args: string[] = [],
  ) {}

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  /** With no name, a workspace that no other test has used. */
  workspace(name = `test-${++this.#workspaces}`): TestWorkspace {
    return new TestWorkspace(this, name);
  }

  async start(): Promise<void> {
    const args = ["serve", "--data", this.data, "--port", String(this.port), ...this.args];
    this.child = spawnDws(args, { env: { DWS_TOKEN: this.token } });
    this.port = Number((await this.child.printed(/listening on http:\/\/127\.0\.0\.1:(\d+)/))[1]);
  }

  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    await this.child.end(signal);
    // workerd outlives a killed server by a moment, and goes on answering.
    const deadline = Date.now() + 20_000;
    while (await isListening(this.port)) {
      if (Date.now() > deadline) throw new Error(`port ${this.port} is still open after ${signal}`);
      await sleep(10);
    }
    await reservePort(this.port);
  }

  async restart(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    await this.kill(signal);
    await this.start();
  }

  /** Ends the server and deletes its data. */
  async stop(): Promise<void> {
    await this.child.end("SIGTERM");
    await rm(this.data, { recursive: true, force: true });
  }
}

export async function startServer({ args = [] }: { args?: string[] } = {}): Promise<TestServer> {
  const server = new TestServer(await mkdtemp(join(tmpdir(), "dws-data-")), args);
  await server.start().catch(async (error: unknown) => {
    await server.stop();
    throw error;
  });
  return server;
}
