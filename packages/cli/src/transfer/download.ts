/** What a workspace holds may have been written by untrusted code, so nothing here follows a link that it made. */
import { randomBytes } from "node:crypto";
import { createWriteStream, rmSync } from "node:fs";
import { chmod, lstat, mkdir, rename, rm, symlink, utimes } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Client } from "../client/client.ts";
import { type Entry, list, read } from "../client/files.ts";
import { CliError, unless } from "../errors.ts";
import { warn } from "../terminal.ts";
import { Pool } from "./pool.ts";
import type { Progress } from "./progress.ts";

export class Download {
  readonly #pool = new Pool(8);
  readonly #unfinished = new Set<string>();
  /** Links and folders' modes come last, when nothing more is written below them. */
  readonly #lastSteps: (() => Promise<void>)[] = [];

  constructor(
    private readonly client: Client,
    private readonly progress: Progress,
  ) {}

  /** Starts to copy a file, a link or a whole folder. `finish` waits for it. */
  async add(entry: Entry, local: string): Promise<void> {
    if (entry.type === "directory") return this.#addFolder(entry, local);
    if (entry.type === "symlink") {
      this.#lastSteps.push(() => this.#replace(local, (temp) => symlink(entry.target ?? "", temp)));
    } else if (entry.type === "file") {
      this.progress.totalBytes += entry.size;
      await this.#pool.add(() => this.#replace(local, (temp) => this.#fetch(entry, temp)));
    } else {
      warn(`skipped ${entry.path}: not a file, folder or symlink`);
    }
  }

  async finish(): Promise<void> {
    await this.#pool.drain();
    for (const step of this.#lastSteps) await step();
  }

  /** Removes the files that are half written. */
  abandon(): void {
    for (const temp of this.#unfinished) rmSync(temp, { force: true });
  }

  async #addFolder(folder: Entry, local: string): Promise<void> {
    const made = await mkdir(local).then(() => true, unless("EEXIST"));
    if (!made && !(await lstat(local)).isDirectory()) {
      throw new CliError("ENOTDIR", `ENOTDIR: '${local}' is in the way of the directory '${folder.path}'`);
    }
    for await (const page of list(this.client, folder.path)) {
      for (const entry of page) {
        if (/^\.{0,2}$|\//.test(entry.name)) throw new CliError("EPROTO", `the server listed the name '${entry.name}'`);
        await this.add({ ...entry, path: posix.join(folder.path, entry.name) }, join(local, entry.name));
      }
    }
    if (made) this.#lastSteps.push(() => chmod(local, folder.mode & 0o777));
  }

  async #fetch({ path, mode, mtimeMs }: Entry, temp: string): Promise<void> {
    await pipeline(this.progress.count(read(this.client, path)), createWriteStream(temp, { flags: "wx", mode: 0o600 }));
    await chmod(temp, mode & 0o777);
    await utimes(temp, new Date(), new Date(mtimeMs));
  }

  /** The old file stays whole until the new one is. */
  async #replace(local: string, make: (temp: string) => Promise<void>): Promise<void> {
    const temp = join(dirname(local), `.dws-${randomBytes(6).toString("hex")}`);
    this.#unfinished.add(temp);
    try {
      await make(temp);
      await rename(temp, local);
    } catch (error) {
      await rm(temp, { force: true });
      throw error;
    } finally {
      this.#unfinished.delete(temp);
    }
    this.progress.files++;
  }
}
