import { isFile, S_IFDIR } from "../../../dofs/src/model.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import type { Access } from "../../../process/src/files/files.ts";
import { badDescriptor, FixedInput, OpenFile, systemInfo } from "../../../process/src/files/open-file.ts";
import type { FileInfo } from "../../../process/src/protocol.ts";
import { encodeText } from "../../../process/src/text.ts";
import { complete } from "../expansion/steps.ts";
import { expandWords, quickWord, textOf } from "../expansion/words.ts";
import { ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { assign, read } from "../state/values.ts";
import type { Redirection } from "../syntax/tree.ts";

const MAX_DESCRIPTOR = 1023;

/** `< directory` succeeds. It is reading that fails. */
class OpenDirectory extends OpenFile {
  override async info(): Promise<FileInfo> {
    return systemInfo(S_IFDIR | 0o755);
  }

  protected override readMore(): Promise<Uint8Array> {
    return Promise.reject(new FileError("EISDIR", ""));
  }
}

/** Throws the `Refusal` that a redirection to this path would meet. */
export function checkRedirection(target: string): void {
  if (/^\/dev\/(tcp|udp)\//.test(target)) throw new Refusal("this shell opens no sockets");
}

/** Says whether all that was written to the file is stored. */
export async function release(shell: Shell, file: OpenFile | undefined): Promise<boolean> {
  const failure = file && (await orFailure(file.release()));
  if (failure) await shell.complain(`${failure.path}: write error: ${failure.reason}`);
  return !failure;
}

/** The redirections of one command, and what they replaced. */
export class Redirections {
  private readonly replaced: [number, OpenFile | undefined][] = [];

  constructor(private readonly shell: Shell) {}

  /** False after a complaint. */
  async apply(redirections: Redirection[]): Promise<boolean> {
    try {
      for (const redirection of redirections) await this.applyOne(redirection);
      return true;
    } catch (error) {
      if (!(error instanceof ShellError) || error.reach !== "builtin") throw error;
      await this.shell.complain(error.message);
      return false;
    }
  }

  /** False if something that was written could not be stored. */
  async undo(): Promise<boolean> {
    const files = this.replaced
      .splice(0)
      .reverse()
      .map(([number, file]) => this.exchange(number, file));
    return this.releaseAll(files);
  }

  keep(): Promise<boolean> {
    return this.releaseAll(this.replaced.splice(0).map(([, file]) => file));
  }

  private async releaseAll(files: (OpenFile | undefined)[]): Promise<boolean> {
    let stored = true;
    for (const file of files) stored = (await release(this.shell, file)) && stored;
    return stored;
  }

  private exchange(number: number, file: OpenFile | undefined): OpenFile | undefined {
    const { descriptors } = this.shell;
    const old = descriptors.get(number);
    if (file) descriptors.set(number, file);
    else descriptors.delete(number);
    return old;
  }

  put(number: number, file: OpenFile | undefined): void {
    this.replaced.push([number, this.exchange(number, file)]);
  }

  private async applyOne(redirection: Redirection): Promise<void> {
    const { shell } = this;
    const { operator, descriptor = operator.startsWith("<") ? 0 : 1 } = redirection;
    if (typeof descriptor === "number" && descriptor > MAX_DESCRIPTOR) {
      throw new Refusal(`this shell has no descriptors above ${MAX_DESCRIPTOR}`);
    }
    const target = await this.targetOf(redirection);
    const [, copied, moves] = (operator.endsWith("&") && /^(\d*)(-?)$/.exec(target)) || [];
    if (copied === "" && moves) {
      if (typeof descriptor === "number") return this.put(descriptor, undefined);
      const held = read(shell, descriptor) ?? "";
      if (!/^\d+$/.test(held)) throw new ShellError(`${descriptor}: ambiguous redirect`);
      if (!(await release(shell, this.exchange(Number(held), undefined))))
        throw new ShellError(`${held}: cannot close`);
      return;
    }
    const isBoth = operator.startsWith("&") || (operator === ">&" && copied === undefined && descriptor === 1);
    let file: OpenFile | undefined;
    if (operator.startsWith("<<")) file = new FixedInput(encodeText(operator === "<<<" ? `${target}\n` : target));
    else if (!operator.endsWith("&") || isBoth) file = await this.open(operator, target);
    else if (copied === undefined) throw new ShellError(`${target}: ambiguous redirect`);
    else if (copied && Number(copied) === descriptor) return;
    else file = copied ? shell.descriptors.get(Number(copied))?.retain() : undefined;
    if (!file) throw new ShellError(`${target}: ${badDescriptor().reason}`);
    if (typeof descriptor === "number") this.put(descriptor, file);
    else {
      // A descriptor that a variable names outlives the command.
      let number = 10;
      while (shell.descriptors.has(number)) number++;
      shell.descriptors.set(number, file);
      if (number > MAX_DESCRIPTOR) throw new Refusal(`this shell has no descriptors above ${MAX_DESCRIPTOR}`);
      assign(shell, descriptor, String(number));
    }
    if (isBoth) this.put(2, file.retain());
    if (moves) await release(shell, this.exchange(Number(copied), undefined));
  }

  private async targetOf({ operator, target, document }: Redirection): Promise<string> {
    const { shell } = this;
    if (operator.startsWith("<<")) return textOf(shell, document ?? target);
    const quick = quickWord(shell, target);
    const [only, extra] = quick === undefined ? await complete(expandWords(shell, [target])) : [quick];
    if (only === undefined || extra !== undefined) throw new ShellError(`${target.source}: ambiguous redirect`);
    return only;
  }

  private async open(operator: Redirection["operator"], target: string): Promise<OpenFile> {
    const { shell } = this;
    const { files } = shell.machine;
    checkRedirection(target);
    const access: Access =
      operator === "<>" ? "update" : operator === "<" ? "read" : operator.endsWith(">>") ? "append" : "write";
    if (access === "write" && operator !== ">|" && shell.options.has("noclobber")) {
      const found = await ifPresent(files.stat(shell.path(target)));
      if (found && isFile(found)) throw new ShellError(`${target}: cannot overwrite existing file`);
    }
    shell.task.signal.throwIfAborted();
    const file = await orFailure(files.open(shell.path(target), access, shell));
    if (file instanceof FileError && file.code === "EISDIR" && access === "read") return new OpenDirectory();
    if (file instanceof FileError) throw new ShellError(`${target}: ${file.reason}`);
    return file;
  }
}
