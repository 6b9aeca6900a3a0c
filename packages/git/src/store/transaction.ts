/**
 * Changes to the files of `.git` that happen together or not at all. Real git makes `NAME.lock`, checks the file, and
 * renames the lock over it. Here one commit of the workspace does the check and the change, and fails if there is such
 * a lock. So the two exclude each other, and a command that is killed leaves no lock behind.
 */
import { fromLatin1 } from "../../../process/src/text.ts";
import { fatal } from "../errors.ts";
import type { Disk, Expectation, Update } from "./disk.ts";

const toBytes = (content: string | Uint8Array): Uint8Array =>
  typeof content === "string" ? fromLatin1(content) : content;

const lockHeld = (lock: string): Error =>
  fatal(
    `Unable to create '${lock}': File exists.\n\nAnother git process seems to be running in this repository.\n` +
      "If it has crashed, remove the file to continue.",
  );

export class Transaction {
  private readonly updates: Update[] = [];
  private readonly expected: Expectation[] = [];

  constructor(
    private readonly disk: Disk,
    private readonly directory: string,
  ) {}

  /** Demands that nobody holds the file's lock, and that it still ends as it did. Undefined stands for no file. */
  lock(name: string, ending: string | Uint8Array | undefined): this {
    const path = `${this.directory}/${name}`;
    this.expected.push({ path: `${path}.lock` }, { path, ending: ending === undefined ? undefined : toBytes(ending) });
    return this;
  }

  write(name: string, content: string | Uint8Array): this {
    this.updates.push({ path: `${this.directory}/${name}`, bytes: toBytes(content) });
    return this;
  }

  append(name: string, text: string): this {
    this.updates.push({ path: `${this.directory}/${name}`, bytes: fromLatin1(text), append: true });
    return this;
  }

  /** It need not exist. The directories that this leaves empty go too, as far up as `keep`. */
  remove(name: string, keep = ""): this {
    this.updates.push({ path: `${this.directory}/${name}`, pruneTo: `${this.directory}/${keep}`.replace(/\/$/, "") });
    return this;
  }

  /** Fails now if the transaction would, for a command that has other files to change first. */
  check(): Promise<void> {
    return this.send([]);
  }

  async commit(): Promise<void> {
    if (this.updates.length > 0) await this.send(this.updates);
  }

  private async send(updates: Update[]): Promise<void> {
    const path = await this.disk.update(updates, this.expected);
    if (path) throw path.endsWith(".lock") ? lockHeld(path) : fatal(`another process has changed '${path}'; try again`);
  }
}
