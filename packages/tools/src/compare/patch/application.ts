import { isSymlink, S_IFLNK, S_IFMT, S_IFREG } from "../../../../dofs/src/model.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Lines } from "../../../../process/src/diff/index.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { NO_BYTES } from "../../../../process/src/files/open-file.ts";
import type { FileInfo } from "../../../../process/src/protocol.ts";
import { quoteForShell } from "../../../../process/src/quoting.ts";
import { decodeText, encodeText, fromLatin1 } from "../../../../process/src/text.ts";
import { Editor } from "./editor.ts";
import { type FilePatch, type Hunk, reversed, type Version } from "./model.ts";
import { contextReject, rejectHeader, unifiedReject } from "./rejects.ts";
import type { Tree } from "./tree.ts";

/** What the patches of one run share. */
export interface Run {
  call: Call;
  tree: Tree;
  maxFuzz: number;
  say(text: string | Uint8Array): void;
  /** Adds to the file of -o. */
  output(bytes: Uint8Array): Promise<void>;
  saveRejects(name: string, bytes: Uint8Array): Promise<void>;
}

const RULE = "--------------------------\n";
const depthOf = (name: string): number => name.split(/\/+/).filter(Boolean).length;
const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Applies one file's patch. With no terminal, each of GNU's questions is printed and gets its default answer. */
export class Application {
  private failed = false;
  private reverse: boolean;
  private skipping = false;
  /** Some hunk did not fit exactly where it said. */
  private inexact = false;
  private rejects: string[] = [];
  private readonly dangerous = new Set<string>();
  private readonly has: (...keys: string[]) => boolean;

  constructor(
    private readonly run: Run,
    private readonly patch: FilePatch,
  ) {
    this.has = (...keys) => run.call.args.has(...keys);
    this.reverse = this.has("R");
  }

  private get before(): Version {
    return this.reverse ? this.patch.new : this.patch.old;
  }

  private get after(): Version {
    return this.reverse ? this.patch.old : this.patch.new;
  }

  private get type(): number {
    return (this.patch.old.mode ?? this.patch.new.mode ?? 0) & S_IFMT || S_IFREG;
  }

  /** Says whether all of it applied. */
  async apply(): Promise<boolean> {
    const { run, patch } = this;
    const { tree, call } = run;
    run.say(patch.remarks);
    const source = await this.findSource();
    const target = this.skipping ? undefined : (call.args.value("o") ?? (patch.moved ? this.after.name : source));
    if (target !== undefined && patch.git && tree.isWaiting(target)) await tree.writeWaiting();
    const info = source === undefined ? undefined : await tree.stat(source);
    const kind = this.type === S_IFLNK ? "symbolic link" : "file";
    if (!this.skipping && info && (info.mode & S_IFMT) !== this.type) {
      this.skip(
        `File ${quoteForShell(source ?? "")} is not a ${kind.replace("file", "regular file")} -- refusing to patch\n`,
      );
    }
    if (!this.skipping && patch.format === "binary") {
      this.skip(`File ${quoteForShell(target ?? "")}: git binary diffs are not supported.\n`);
    }
    let content = NO_BYTES;
    if (!this.skipping && source !== undefined && target !== undefined) {
      if (info) content = isSymlink(info) ? encodeText(info.target ?? "") : await call.files.read(tree.path(source));
      if (!this.has("dry-run", "o") && !(info && source === target)) await tree.makeParents(target);
      this.tell(`${this.has("dry-run") ? "checking" : "patching"} ${kind} ${quoteForShell(target)}`);
      const verb = { rename: "renamed", copy: "copied", read: "read" }[patch.moved ?? "read"];
      if (source !== target) this.tell(` (${verb} from ${source})`);
      else if (patch.moved === "rename") this.tell(` (already renamed from ${this.before.name})`);
      this.tell("\n");
    }
    const editor = new Editor(await Lines.of(content, call), this.has("l"), call);
    for (const [index, hunk] of patch.hunks.entries()) {
      run.say(hunk.remarks ?? "");
      await this.applyHunk(editor, hunk, index + 1);
      if (call.due(200 + 50 * (hunk.old.lines.length + hunk.new.lines.length))) await call.rest();
    }
    run.say(patch.lateRemarks);
    if (patch.fault) throw new ToolError(`**** ${decodeText(fromLatin1(patch.fault))}`);
    if (!this.skipping && source !== undefined && target !== undefined) {
      if (this.has("o")) await run.output(editor.result());
      else await this.store(source, target, info, editor.result());
    }
    await this.reportRejects(target);
    return !this.failed;
  }

  private tell(text: string): void {
    if (!this.has("s")) this.run.say(text);
  }

  private skip(why: string): void {
    this.run.say(why);
    this.skipping = this.failed = true;
  }

  private async findSource(): Promise<string | undefined> {
    const { run, patch } = this;
    let [name] = run.call.args.operands;
    if (name === undefined) name = await this.chooseName();
    else await this.checkExistence(name);
    const movable = () => [patch.old.name, patch.new.name].every((each) => each !== undefined && this.isSafe(each));
    if (patch.moved && run.call.args.operands.length === 0 && !(name !== undefined && movable())) {
      this.skip(`Cannot ${patch.moved} file without two valid file names\n`);
    }
    if (this.skipping) return name;
    if (patch.indent > 0) this.tell(`(Patch is indented ${plural(patch.indent, "space")}.)\n`);
    if (patch.stripsReturns) this.tell("(Stripping trailing CRs from patch; use --binary to disable.)\n");
    if (name !== undefined) {
      for (const each of run.call.args.operands.length > 0 ? [] : [name, this.after.name ?? name]) {
        if (!this.skipping && (await run.tree.escapes(each))) {
          this.skip(`Invalid file name ${quoteForShell(each)} -- skipping patch\n`);
        }
      }
      return name;
    }
    this.tell(`can't find file to patch at input line ${patch.line}\n`);
    const hint = this.has("p") ? "used the wrong" : "should have used the";
    if (patch.format !== "normal") this.tell(`Perhaps you ${hint} -p or --strip option?\n`);
    if (patch.preamble.length > 0) {
      run.say(fromLatin1(`The text leading up to this was:\n${RULE}|${patch.preamble.join("|")}${RULE}`));
    }
    if (this.has("f", "t")) this.skip("No file to patch.  Skipping patch.\n");
    else {
      this.skip("File to patch: \nSkip this patch? [y] \n");
      this.tell("Skipping patch.\n");
    }
    return undefined;
  }

  private isSafe(name: string): boolean {
    if (this.run.tree.directory === "/" || !/^\/|(^|\/)\.\.(\/|$)/.test(name)) return true;
    if (!this.dangerous.has(name)) this.run.say(`Ignoring potentially dangerous file name ${quoteForShell(name)}\n`);
    this.dangerous.add(name);
    return false;
  }

  /** The shortest name that exists, or for a new file the one that needs the fewest new directories. */
  private async chooseName(): Promise<string | undefined> {
    const { patch, run } = this;
    const given = [patch.old.name, patch.new.name].filter((name) => name !== undefined);
    const names = given.length > 0 || patch.index === undefined ? given : [patch.index];
    const best = (choices: string[]): string | undefined =>
      choices.toSorted((a, b) => depthOf(a) - depthOf(b) || a.length - b.length).find((name) => this.isSafe(name));
    const present: string[] = [];
    for (const name of names) {
      if ((await run.tree.stat(name)) && (name.startsWith("/") || !(await run.tree.escapes(name)))) present.push(name);
    }
    const existing = best(present);
    const judged = existing ?? names.at(-1);
    if (judged === undefined) return undefined;
    const odd = await this.checkExistence(judged, existing === undefined);
    if (existing !== undefined || (odd && this.isSafe(judged))) return judged;
    if (!this.before.state) return undefined;
    const lacking: number[] = [];
    for (const name of names) {
      let count = 0;
      for (let end = name.lastIndexOf("/"); end > 0; end = name.lastIndexOf("/", end - 1)) {
        if (await run.tree.stat(name.slice(0, end))) break;
        count++;
      }
      lacking.push(count);
    }
    return best(names.filter((_, i) => lacking[i] === Math.min(...lacking)));
  }

  /** A patch that makes a file which is there, or deletes one which is not, may be reversed. Says whether it is such. */
  private async checkExistence(name: string, missing = false): Promise<boolean> {
    const info = missing ? undefined : await this.run.tree.stat(name);
    if (info && (info.mode & S_IFMT) !== this.type) return false;
    const empty = !info || info.size === 0;
    const [now, then] = info ? [this.before, this.after] : [this.after, this.before];
    if (empty && now.state === "empty" && then.state === "absent") return false;
    if (empty ? !this.after.state : this.before.state !== "absent") return false;
    const [verb, state] = !info
      ? ["delete", "does not exist"]
      : empty
        ? ["empty out", "is already empty"]
        : ["create", "already exists"];
    const when = this.reverse ? ", when reversed," : "";
    this.considerReversing(`The next patch${when} would ${verb} the file ${quoteForShell(name)},\nwhich ${state}!`);
    return true;
  }

  private considerReversing(why: string): void {
    if (this.has("N")) this.skip(`${why}  Skipping patch.\n`);
    else if (this.has("f")) this.tell(`${why}  Applying it anyway.\n`);
    else if (this.has("t")) {
      this.run.say(`${why}  ${this.reverse ? "Ignoring" : "Assuming"} -R.\n`);
      this.reverse = !this.reverse;
    } else {
      this.skip(`${why}  ${this.reverse ? "Ignore" : "Assume"} -R? [n] \nApply anyway? [n] \n`);
      this.tell("Skipping patch.\n");
    }
  }

  private async applyHunk(editor: Editor, written: Hunk, number: number): Promise<void> {
    let hunk = this.reverse ? reversed(written) : written;
    const maxFuzz = Math.min(this.run.maxFuzz, Math.max(hunk.leading, hunk.trailing));
    let place: number | undefined;
    let fuzz = 0;
    for (; !this.skipping && fuzz <= maxFuzz; fuzz++) {
      place = await editor.locate(hunk, fuzz);
      this.inexact ||= place === undefined || fuzz > 0 || editor.offset !== 0;
      if (place === undefined && number === 1 && !this.has("f") && this.reverse === this.has("R")) {
        place = await editor.locate(reversed(hunk), fuzz);
        if (place === undefined) continue;
        this.considerReversing(`${this.reverse ? "Unreversed" : "Reversed (or previously applied)"} patch detected!`);
        if (this.skipping) place = undefined;
        else hunk = reversed(hunk);
      }
      if (place !== undefined) break;
    }
    const line = (place ?? hunk.old.first) + editor.growth;
    const overwrites = place === 1 && this.before.state === "absent" && editor.input.count > 0;
    if (place !== undefined && !overwrites) {
      if (editor.apply(hunk, place)) {
        const how = `${fuzz > 0 ? ` with fuzz ${fuzz}` : ""}${editor.offset ? ` (offset ${plural(editor.offset, "line")})` : ""}`;
        if (how) this.tell(`Hunk #${number} succeeded at ${line}${how}.\n`);
        return;
      }
      this.run.say("misordered hunks! output would be garbled\n");
    }
    const unified = (this.run.call.args.value("reject-format") ?? this.patch.format) === "unified";
    const header = this.rejects.length === 0 ? rejectHeader(this.patch, this.reverse, unified) : "";
    const fromNormal = this.patch.format === "normal";
    this.rejects.push(
      header + (unified ? unifiedReject(hunk, editor.growth) : contextReject(hunk, editor.growth, fromNormal)),
    );
    if (this.skipping) return;
    const { input } = editor;
    const endings = [
      hunk.old.lines[0]?.text,
      input.count > 0 ? input.latin1(Math.max(0, Math.min(line, input.count) - 1)) : "",
    ];
    const differ = endings.every(Boolean) && endings[0]?.endsWith("\r\n") !== endings[1]?.endsWith("\r\n");
    this.tell(`Hunk #${number} FAILED at ${line}${differ ? " (different line endings)" : ""}.\n`);
  }

  private async store(source: string, target: string, info: FileInfo | undefined, bytes: Uint8Array): Promise<void> {
    const { patch, before, after, type } = this;
    const { tree, call } = this.run;
    const onMismatch = call.args.last("backup-if-mismatch", "no-backup-if-mismatch") !== "no-backup-if-mismatch";
    const backup = this.has("b") || (onMismatch && (this.inexact || this.rejects.length > 0));
    const deletes = after.state === "absent";
    if (bytes.length > 0 && deletes) {
      this.failed = true;
      this.tell(`Not deleting file ${quoteForShell(target)} as content differs from patch\n`);
    }
    if (this.has("dry-run")) return;
    if (bytes.length === 0 && (deletes || this.has("E") || type === S_IFLNK)) return tree.remove(target, backup);
    const newMode = after.mode !== before.mode ? after.mode : undefined;
    if (this.rejects.length < patch.hunks.length || newMode || patch.moved) {
      const mode = type | ((newMode ?? info?.mode ?? 0o666 & ~call.process.umask) & 0o777);
      await tree.replace({ name: target, bytes, mode, backup }, patch.git && before.state !== "absent");
      if (patch.moved === "rename" && source !== target) tree.remove(source, backup);
    } else if (backup) {
      await tree.backUp(target);
      if (!info && patch.git) await this.reportRejects(target);
      if (!info) throw new ToolError(`**** Can't reopen file ${target} : No such file or directory`);
    }
  }

  private async reportRejects(target: string | undefined): Promise<void> {
    const { run, rejects } = this;
    if (rejects.length === 0) return;
    this.failed = true;
    run.say(
      `${rejects.length} out of ${plural(this.patch.hunks.length, "hunk")} ${this.skipping ? "ignored" : "FAILED"}`,
    );
    const name = run.call.args.value("r") ?? `${target}.rej`;
    if (target === undefined || name === "-" || this.has("dry-run")) return run.say("\n");
    run.say(` -- saving rejects to file ${quoteForShell(name)}\n`);
    await run.saveRejects(name, fromLatin1(rejects.join("")));
  }
}
