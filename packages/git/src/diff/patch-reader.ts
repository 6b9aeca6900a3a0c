/** Reads unified diffs as `git apply` does, which is stricter than `patch`. */
import type { Pacer } from "../../../process/src/diff/index.ts";
import { cut, trimEnd, unquotePath } from "../bytes.ts";
import { failed, unsupported } from "../errors.ts";

export interface Hunk {
  oldStart: number;
  newStart: number;
  /** Each with its sign first, and with its newline if it has one. */
  lines: string[];
}

export interface FilePatch {
  /** Undefined for a file that is created, or deleted. */
  oldPath: string | undefined;
  path: string | undefined;
  oldMode?: number;
  mode?: number;
  isCopy?: boolean;
  /** It has git's own headers, so its paths are from the top of the repository. */
  isGit: boolean;
  hunks: Hunk[];
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const HEADER =
  /^(old mode|new mode|deleted file mode|new file mode|copy from|copy to|rename from|rename to|(?:dis)?similarity index|index|---|\+\+\+) (.*)\n/s;

/** Each line is a string of its own, and the isolate has 128 MB. */
const MAX_LINES = 500_000;

/** Each with its newline, if it has one. */
export async function wholeLines(text: string, pacer: Pacer): Promise<string[]> {
  const lines: string[] = [];
  for (let at = 0, end = 0; at < text.length; at = end) {
    end = text.indexOf("\n", at) + 1 || text.length;
    if (lines.push(text.slice(at, end)) > MAX_LINES) throw unsupported(`patching with over ${MAX_LINES} lines`);
    if (pacer.due(10)) await pacer.rest();
  }
  return lines;
}

export class PatchReader {
  private at = 0;

  /** `strip` is the value of `-p`. With `recount`, the numbers of lines in a hunk's header are not believed. */
  constructor(
    private readonly lines: string[],
    private strip: number | undefined,
    private readonly recount: boolean,
    private readonly pacer: Pacer,
  ) {}

  async readAll(): Promise<FilePatch[]> {
    const patches: FilePatch[] = [];
    while (this.at < this.lines.length) {
      if (this.pacer.due(50)) await this.pacer.rest();
      if (HUNK.test(this.peek()))
        throw failed(`patch fragment without header at line ${this.at + 1}: ${trimEnd(this.peek())}`, 128);
      const isPlain =
        this.peek().startsWith("--- ") && this.peek(1).startsWith("+++ ") && this.peek(2).startsWith("@@ -");
      const patch = this.peek().startsWith("diff --git ")
        ? this.gitHeader()
        : isPlain
          ? this.plainHeader()
          : void this.at++;
      if (!patch) continue;
      while (this.peek().startsWith("@@ -")) patch.hunks.push(await this.hunk());
      if (/^(GIT binary patch|Binary files )/.test(this.peek())) throw unsupported("binary patches");
      if (patch.hunks.length === 0 && patch.oldPath === patch.path && patch.mode === patch.oldMode) {
        throw failed(`patch with only garbage at line ${this.at + 1}`, 128);
      }
      patches.push(patch);
    }
    return patches;
  }

  private peek(ahead = 0): string {
    return this.lines[this.at + ahead] ?? "";
  }

  private name(written: string, strip = this.strip ?? 1): string | undefined {
    const whole = unquotePath(cut(trimEnd(written, "\r\n"), "\t")[0]);
    if (whole === "/dev/null") return undefined;
    const name = whole.split(/\/+/).slice(strip).join("/");
    if (!name || / \d{2,4}-\d\d-\d\d /.test(name))
      throw unsupported(`the file name in line ${this.at + 1} of this patch`);
    return name;
  }

  private plainHeader(): FilePatch {
    const [before, after] = [this.peek().slice(4), this.peek(1).slice(4)];
    // A name with no directory in it cannot have `a/` in front.
    const named = after.startsWith("/dev/null") ? before : after;
    if (this.strip === undefined && !cut(named, "\t")[0].includes("/")) this.strip = 0;
    const isEpoch = (line: string): boolean => /\t(1970-01-01|1969-12-31) /.test(line);
    const [oldPath, path] = [this.name(before), this.name(after)];
    const chosen = oldPath && path?.startsWith(oldPath) ? oldPath : (path ?? oldPath);
    this.at += 2;
    return {
      oldPath: oldPath && !isEpoch(before) ? chosen : undefined,
      path: path && !isEpoch(after) ? chosen : undefined,
      isGit: false,
      hunks: [],
    };
  }

  private gitHeader(): FilePatch | undefined {
    const names = trimEnd(this.peek().slice("diff --git ".length), "\r\n");
    const half = names.slice(Math.ceil(names.length / 2));
    const fields = new Map<string, string>();
    for (
      let match = HEADER.exec(this.lines[++this.at] ?? "");
      match;
      match = HEADER.exec(this.lines[++this.at] ?? "")
    ) {
      fields.set(match[1] ?? "", match[2] ?? "");
    }
    if (fields.size === 0) return undefined;
    const modeOf = (...keys: string[]): number | undefined => {
      const text = keys.map((key) => fields.get(key)).find(Boolean);
      return text ? Number.parseInt(text, 8) : undefined;
    };
    const pathOf = (side: string, marker: string, absent: string): string | undefined => {
      const moved = fields.get(`rename ${side}`) ?? fields.get(`copy ${side}`);
      if (fields.has(absent)) return undefined;
      if (moved) return this.name(moved, Math.max(0, (this.strip ?? 1) - 1));
      const name = this.name(fields.get(marker) ?? half);
      if (!name)
        throw unsupported("a patch with git's header that names /dev/null and has no line for the file's mode");
      return name;
    };
    return {
      oldPath: pathOf("from", "---", "new file mode"),
      path: pathOf("to", "+++", "deleted file mode"),
      oldMode: modeOf("old mode", "deleted file mode"),
      mode: modeOf("new mode", "new file mode"),
      isCopy: fields.has("copy from"),
      isGit: true,
      hunks: [],
    };
  }

  private async hunk(): Promise<Hunk> {
    const corrupt = (): Error => failed(`corrupt patch at line ${this.at + 1}`, 128);
    const [header, oldStart, oldCount = 1, newStart, newCount = 1] = HUNK.exec(this.peek()) ?? [];
    if (!header) throw corrupt();
    const lines: string[] = [];
    let [oldLeft, newLeft] = [Number(oldCount), Number(newCount)];
    const goesOn = (): boolean => (this.recount ? !/^(@@ |diff |$)/.test(this.peek()) : oldLeft !== 0 || newLeft !== 0);
    for (this.at++; goesOn(); this.at++) {
      let line = this.peek() === "\n" ? " \n" : this.peek();
      if (!/^[ +-]/.test(line) || !line.endsWith("\n"))
        throw this.recount ? unsupported("--recount for this patch") : corrupt();
      if (!line.startsWith("+")) oldLeft--;
      if (!line.startsWith("-")) newLeft--;
      if (this.peek(1).startsWith("\\ ")) [line, this.at] = [line.slice(0, -1), this.at + 1];
      lines.push(line);
      if (this.pacer.due(30)) await this.pacer.rest();
    }
    if (lines.every((line) => line.startsWith(" "))) throw corrupt();
    return { oldStart: Number(oldStart), newStart: Number(newStart), lines };
  }
}
