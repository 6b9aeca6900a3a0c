import { isDirectory, isSymlink, PERMISSION_BITS } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { inodeKey } from "../../../process/src/files/file-info.ts";
import { type ModeChange, modeText, parseMode } from "../../../process/src/modes.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { FileInfo, Write } from "../../../process/src/protocol.ts";
import { quoteIfNeeded, quoteName, quoteWord } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { operandsOf } from "../text/values.ts";
import { orExit, statOperand, step } from "./operands.ts";

/** A mode such as `-w` looks like an option. */
const DASHED_MODE = /^-[rwxXstugoa,+=0-7]/;
const WRITES_AT_ONCE = 1000;

const beforeDashes = (words: string[]): string[] =>
  words.includes("--") ? words.slice(0, words.indexOf("--")) : words;

export const chmod: Tool = {
  usage: "[OPTION]... MODE FILE...",
  options: [
    "-c, --changes",
    "-f, --silent, --quiet",
    "--no-preserve-root",
    "--reference=FILE",
    "-R, --recursive",
    "-v, --verbose",
  ],
  refused: ["--preserve-root"],
  prepare(words) {
    const head = beforeDashes(words);
    const modes = head.filter((word) => DASHED_MODE.test(word));
    if (modes.length === 0) return words;
    const options = head.filter((word) => /^-./.test(word) && !modes.includes(word));
    const names = head.filter((word) => !/^-./.test(word));
    return [...options, "--", modes.join(","), ...names, ...words.slice(head.length + 1)];
  },
  async run(call) {
    const reference = call.args.value("reference");
    const names = [...operandsOf(call, reference === undefined ? 2 : 1, Infinity)];
    let change: ModeChange | undefined;
    if (reference === undefined) change = parseMode(names.shift() ?? "");
    else {
      const { mode } = await orExit(
        `failed to get attributes of ${quoteName(reference)}`,
        statOperand(call, reference, true),
      );
      change = () => mode & PERMISSION_BITS;
    }
    if (!change) throw new ToolError(`invalid mode: ${quoteWord(call.args.operands[0] ?? "")}`);
    const changes = new ModeChanges(call, change);
    for (const name of names) await changes.visitOperand(name);
    await changes.send();
  },
};

const describe = (mode: number): string => `${mode.toString(8).padStart(4, "0")} (${modeText(mode).slice(1)})`;

class ModeChanges {
  private readonly waiting: { name: string; write: Write }[] = [];
  /** The new mode of each file that is waiting, for a second name of it. */
  private readonly modes = new Map<string, number>();
  private readonly verbosity: string | undefined;
  /** GNU warns where the umask keeps `chmod -w` from doing all that it seems to. */
  private readonly warns: boolean;

  constructor(
    private readonly call: Call,
    private readonly change: ModeChange,
  ) {
    this.verbosity = call.args.last("c", "v");
    this.warns = beforeDashes(call.process.argv).some((word) => DASHED_MODE.test(word));
  }

  async visitOperand(name: string): Promise<void> {
    const { call } = this;
    const info = await orFailure(statOperand(call, name, true));
    if (!(info instanceof FileError)) return this.visit(name, info);
    const dangles = info.code === "ENOENT" && (await ifPresent(statOperand(call, name, false)));
    this.complain(
      dangles
        ? `cannot operate on dangling symlink ${quoteName(name)}`
        : `cannot access ${quoteName(name)}: ${info.reason}`,
    );
    if (this.verbosity === "v") call.print(`${quoteName(name)} could not be accessed\n`);
  }

  async send(): Promise<void> {
    const sent = this.waiting.splice(0);
    this.modes.clear();
    for (const [i, result] of (await this.call.files.writeMany(sent.map(({ write }) => write))).entries()) {
      if (result instanceof FileError)
        this.complain(`changing permissions of ${quoteName(sent[i]?.name ?? "")}: ${result.reason}`);
    }
  }

  private async visit(name: string, info: FileInfo): Promise<void> {
    const { call, change, verbosity } = this;
    await step(call);
    if (isSymlink(info)) {
      if (verbosity === "v") call.print(`neither symbolic link ${quoteName(name)} nor referent has been changed\n`);
      return;
    }
    const old = this.modes.get(inodeKey(info)) ?? info.mode & PERMISSION_BITS;
    const mode = change(old, isDirectory(info), call.process.umask);
    // A commit that would change only the ctime is not worth its rows.
    if (mode !== old) {
      this.modes.set(inodeKey(info), mode);
      this.waiting.push({ name, write: { type: "attributes", path: call.path(name), mode } });
      if (verbosity) call.print(`mode of ${quoteName(name)} changed from ${describe(old)} to ${describe(mode)}\n`);
    } else if (verbosity === "v") call.print(`mode of ${quoteName(name)} retained as ${describe(mode)}\n`);
    const expected = change(old, isDirectory(info), 0);
    if (this.warns && mode & ~expected) {
      call.fail(
        `${quoteIfNeeded(name)}: new permissions are ${modeText(mode).slice(1)}, not ${modeText(expected).slice(1)}`,
      );
    }
    if (this.waiting.length >= WRITES_AT_ONCE) await this.send();
    if (!isDirectory(info) || !call.args.has("R")) return;
    const entries = await call.attempt(`cannot read directory ${quoteName(name)}`, () =>
      call.files.list(call.path(name), true),
    );
    for (const entry of entries ?? []) await this.visit(joinPath(name, entry.name), entry);
  }

  private complain(message: string): void {
    if (this.call.args.has("f")) this.call.exitCode = 1;
    else this.call.fail(message);
  }
}
