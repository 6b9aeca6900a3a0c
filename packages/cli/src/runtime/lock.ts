/**
 * One server for each data folder, and the way that commands find it.
 *
 * A claim is a numbered symlink to a Unix socket, and the highest claim holds the lock for as long as that
 * socket listens. So the kernel frees the lock when a server dies, however it dies. Taking over means making the
 * next number, which only one contender can do.
 */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, rmdirSync, rmSync } from "node:fs";
import { readdir, readlink, rm, symlink } from "node:fs/promises";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { unless } from "../errors.ts";
import type { DataFolder } from "./data-folder.ts";

/** What a server tells each command that connects. */
export interface Greeting {
  url: string;
  token: string;
  pid: number;
  /** A command started it for itself, and it stops with the last lease. */
  temporary?: boolean;
}

/** A temporary server runs for as long as any lease is held. */
export interface Lease extends Greeting {
  /** If this was a temporary server's last lease, resolves once that server has stopped. */
  release(): Promise<void>;
}

async function claims(data: DataFolder): Promise<number[]> {
  const names = await readdir(data.claims);
  return names
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .sort((a, b) => a - b);
}

const claimPath = (data: DataFolder, claim: number): string => join(data.claims, String(claim));
const socketOf = (data: DataFolder, claim: number) => readlink(claimPath(data, claim)).catch(unless("ENOENT"));

/** Waits while the claim's server is starting or stopping. Undefined means that it is gone. */
async function leaseFrom(data: DataFolder, claim: number): Promise<Lease | undefined> {
  const path = await socketOf(data, claim);
  if (path === undefined) return undefined;
  const socket = connect(path).setEncoding("utf8");
  const closed = new Promise<void>((resolve) => socket.once("close", () => resolve()));
  const greeting = new Promise<string | undefined>((resolve, reject) => {
    let text = "";
    socket.on("data", (piece: string) => {
      text += piece;
      if (text.endsWith("\n")) resolve(text);
    });
    socket.on("error", reject).on("close", () => resolve(undefined));
  });
  const line = await greeting.catch(unless("ENOENT", "ECONNREFUSED", "ECONNRESET"));
  if (line === undefined) return undefined;
  const release = () => {
    socket.end();
    return closed;
  };
  return { ...(JSON.parse(line) as Greeting), release };
}

export async function findServer(data: DataFolder): Promise<Lease | undefined> {
  return leaseFrom(data, (await claims(data)).at(-1) ?? 0);
}

/** The server's side. It holds the lock until its process exits. */
export class ServerLock {
  private readonly socketPath: string;
  readonly #server = createServer({ allowHalfOpen: true }, (socket) => this.#accept(socket));
  readonly #leases = new Set<Socket>();
  #greeting: Greeting | undefined;
  #onRelease: (() => void) | undefined;
  #stopping = false;

  constructor(private readonly data: DataFolder) {
    this.socketPath = join(data.run, `${randomBytes(4).toString("hex")}.sock`);
  }

  get leases(): number {
    return this.#leases.size;
  }

  /** Takes the lock, or returns the server that has it. */
  async take(): Promise<Greeting | undefined> {
    const { data } = this;
    await this.#listen();
    for (;;) {
      const last = (await claims(data)).at(-1) ?? 0;
      const holder = await leaseFrom(data, last);
      if (holder) {
        this.#server.close();
        await holder.release();
        return holder;
      }
      const made = await symlink(this.socketPath, claimPath(data, last + 1)).then(() => true, unless("EEXIST"));
      const all = await claims(data);
      // A slow contender can make a number that a later server has already passed and cleared away.
      if (!made || all.at(-1) !== last + 1) continue;
      for (const old of all.slice(0, -1)) await this.#clear(old);
      return undefined;
    }
  }

  open(greeting: Greeting, onRelease: () => void): void {
    this.#greeting = greeting;
    this.#onRelease = onRelease;
    for (const socket of this.#leases) this.#greet(socket);
  }

  /** From now on, whoever connects or releases waits for this process to exit. */
  stopping(): void {
    this.#stopping = true;
  }

  /** For the moment of exit. The claim stays, since the next number is counted from it. */
  removeFiles(): void {
    rmSync(this.socketPath, { force: true });
    try {
      rmdirSync(this.data.run);
    } catch (error) {
      unless("ENOTEMPTY", "EEXIST", "ENOENT")(error);
    }
  }

  async #listen(): Promise<void> {
    await this.data.makeRunFolder();
    await once(this.#server.listen(this.socketPath), "listening").catch((error: unknown) => {
      // A server that was just exiting has taken the empty folder with it.
      if (existsSync(this.data.run)) throw error;
      return this.#listen();
    });
  }

  async #clear(claim: number): Promise<void> {
    const socket = await socketOf(this.data, claim);
    if (socket?.startsWith(`${this.data.run}/`) && socket !== this.socketPath) await rm(socket, { force: true });
    await rm(claimPath(this.data, claim), { force: true });
  }

  #greet(socket: Socket): void {
    if (this.#greeting && !this.#stopping) socket.write(`${JSON.stringify(this.#greeting)}\n`);
  }

  #accept(socket: Socket): void {
    const release = () => {
      if (!this.#leases.delete(socket)) return;
      this.#onRelease?.();
      if (!this.#stopping) socket.end();
    };
    this.#leases.add(socket);
    socket.on("end", release).on("error", release).resume();
    this.#greet(socket);
  }
}
