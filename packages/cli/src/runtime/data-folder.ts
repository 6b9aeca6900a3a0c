import { createHash, randomBytes } from "node:crypto";
import { lstat, mkdir, readFile, realpath, rename, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CliError, codeOf, unless } from "../errors.ts";

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 10);

/** A file name for any text, which stays distinct on a disk that ignores case. */
export const folderName = (text: string): string => `${text.replace(/[^\w-]/g, "_").slice(0, 32)}-${digest(text)}`;

export async function storedToken(data: string): Promise<string | undefined> {
  const text = await readFile(join(data, "token"), "utf8").catch(unless("ENOENT", "ENOTDIR"));
  return text?.trim() || undefined;
}

/** What one local server keeps on disk. */
export class DataFolder {
  readonly objects: string;
  readonly bucket: string;
  readonly claims: string;
  readonly log: string;
  readonly tokenFile: string;
  /**
   * Sockets and mounts lie outside the data folder. A socket's path must be short, and npm, run in a mount
   * inside the user's project, would walk up to that project's package.json.
   */
  readonly run: string;

  private constructor(
    readonly path: string,
    temp: string,
  ) {
    this.objects = join(path, "objects");
    this.bucket = join(path, "bucket");
    this.claims = join(path, "lock");
    this.tokenFile = join(path, "token");
    this.log = join(path, "server.log");
    this.run = join(temp, `dws-${process.getuid?.() ?? 0}-${digest(path)}`);
  }

  static async open(path: string): Promise<DataFolder> {
    const created = await mkdir(path, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
      const code = codeOf(error) ?? "EIO";
      throw new CliError(code, `cannot use ${path} as the data folder (${code}); choose another with --data`);
    });
    // The default folder lies in the user's project, and holds the token.
    if (created !== undefined) await writeFile(join(path, ".gitignore"), "*\n");
    const folder = new DataFolder(await realpath(path), await realpath(tmpdir()));
    await mkdir(folder.claims, { recursive: true });
    return folder;
  }

  /** Its name can be guessed, so one that is already there must be ours and closed to others. */
  async makeRunFolder(): Promise<void> {
    await mkdir(this.run, { recursive: true, mode: 0o700 });
    const stats = await lstat(this.run);
    if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
      throw new CliError("EACCES", `${this.run} is not private to this user; remove it or set TMPDIR`);
    }
  }

  /** Makes a token if there is none. Only the holder of the lock calls this. */
  async token(): Promise<string> {
    const stored = await storedToken(this.path);
    if (stored !== undefined) return stored;
    const token = randomBytes(32).toString("hex");
    await writeFile(`${this.tokenFile}.new`, `${token}\n`, { mode: 0o600, flush: true });
    await rename(`${this.tokenFile}.new`, this.tokenFile);
    return token;
  }

  /** The port of the last link to the inspector, where a tab may be waiting for a server. */
  async pagePort(): Promise<number | undefined> {
    const port = Number(await readFile(join(this.path, "page-port"), "utf8").catch(unless("ENOENT")));
    return Number.isInteger(port) && port > 0 && port <= 65535 ? port : undefined;
  }

  async setPagePort(port: string): Promise<void> {
    await writeFile(join(this.path, "page-port"), `${port}\n`);
  }

  sandboxCache(workspace: string): string {
    return join(this.path, "sandboxes", folderName(workspace));
  }

  sandboxMount(workspace: string): string {
    return join(this.run, folderName(workspace));
  }
}
