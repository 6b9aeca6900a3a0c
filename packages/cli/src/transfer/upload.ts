import { createReadStream, type Stats } from "node:fs";
import { lstat, readdir, readFile, readlink } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Client } from "../client/client.ts";
import { fileRoute } from "../client/files.ts";
import { CliError } from "../errors.ts";
import { warn } from "../terminal.ts";
import { sendBody } from "./large-body.ts";
import { Pool } from "./pool.ts";
import type { Progress } from "./progress.ts";

/** Small files travel together, since a request and a commit for each would take most of the time. */
const SMALL_FILE_BYTES = 64 * 1024;
const BATCH_BYTES = 1024 * 1024;
const BATCH_OPERATIONS = 256;
const READ_BYTES = 1024 * 1024;

const permissions = (stats: Stats): number => stats.mode & 0o777;

export class Upload {
  readonly #pool = new Pool(4);
  #batch = { operations: [] as object[], files: 0, bytes: 0 };

  /** @param leaveOut a folder to skip wherever it turns up below a source */
  constructor(
    private readonly client: Client,
    private readonly progress: Progress,
    private readonly leaveOut?: Stats,
  ) {}

  async stream(source: AsyncIterable<Uint8Array>, path: string, stats?: Stats): Promise<void> {
    const query = stats && { mode: permissions(stats).toString(8), mtime: Math.floor(stats.mtimeMs) };
    await sendBody(this.client, this.progress.count(source), stats?.size, {
      whole: (body) => this.client.json("PUT", fileRoute(path), { query, body }),
      async inParts({ fs }, pieces) {
        const attributes = stats && { mode: permissions(stats), mtime: Math.floor(stats.mtimeMs) / 1000 };
        await fs.writeFile(path, pieces, { recursive: true, ...attributes });
        // A file that was there keeps its mode.
        if (attributes && ((await fs.stat(path)).mode & 0o7777) !== attributes.mode)
          await fs.chmod(path, attributes.mode);
      },
    });
    this.progress.files++;
  }

  /** Starts to copy a file, a link or a whole folder. `finish` waits for it. */
  async add(local: string, path: string, stats: Stats): Promise<void> {
    if (stats.isDirectory()) return this.#addFolder(local, path, stats);
    if (stats.isSymbolicLink()) {
      const json = { path, target: await readlink(local), force: true };
      return this.#pool.add(() => this.client.json("POST", "/symlink", { json }).then(() => this.progress.files++));
    }
    if (!stats.isFile()) return warn(`skipped ${local}: not a file, folder or symlink`);
    this.progress.totalBytes += stats.size;
    if (stats.size > SMALL_FILE_BYTES) {
      return this.#pool.add(() => this.stream(createReadStream(local, { highWaterMark: READ_BYTES }), path, stats));
    }
    const bytes = await readFile(local);
    const file = { path, data: bytes.toString("base64"), encoding: "base64", mtime: stats.mtimeMs / 1000 };
    this.#batch.files++;
    this.#batch.bytes += bytes.length;
    await this.#queue({ op: "writeFile", ...file, recursive: true }, { op: "chmod", path, mode: permissions(stats) });
  }

  async finish(): Promise<void> {
    await this.#flush();
    await this.#pool.drain();
  }

  async #addFolder(local: string, path: string, stats: Stats): Promise<void> {
    // A large file can overtake this batch, and then it has made the folder with the default mode.
    await this.#queue({ op: "mkdir", path, recursive: true }, { op: "chmod", path, mode: permissions(stats) });
    for (const bytes of await readdir(local, { encoding: "buffer" })) {
      const name = bytes.toString();
      const child = join(local, name);
      if (!Buffer.from(name).equals(bytes)) {
        throw new CliError("EILSEQ", `the name of ${child} is not UTF-8; copy it through \`dws mount\``);
      }
      const childStats = await lstat(child);
      if (childStats.ino === this.leaveOut?.ino && childStats.dev === this.leaveOut.dev) continue;
      await this.add(child, posix.join(path, name), childStats);
    }
  }

  async #queue(...operations: object[]): Promise<void> {
    this.#batch.operations.push(...operations);
    if (this.#batch.operations.length >= BATCH_OPERATIONS || this.#batch.bytes >= BATCH_BYTES) await this.#flush();
  }

  async #flush(): Promise<void> {
    const { operations, files, bytes } = this.#batch;
    if (operations.length === 0) return;
    this.#batch = { operations: [], files: 0, bytes: 0 };
    await this.#pool.add(async () => {
      await this.client.json("POST", "/batch", { json: { operations } });
      this.progress.files += files;
      this.progress.bytes += bytes;
    });
  }
}
