import { Buffer } from "node:buffer";
import type { Pacer } from "../../../process/src/diff/index.ts";
import { ancestorsOf, counted, trimEnd } from "../bytes.ts";
import { type FilePatch, type Hunk, PatchReader, wholeLines } from "../diff/patch-reader.ts";
import { wholeNumber } from "../diff/printer.ts";
import { Failure, failed, unsupported } from "../errors.ts";
import type { Invocation } from "../invocation.ts";
import { Repository } from "../repository.ts";
import { canonicalMode, FILE, isRegular, SYMLINK } from "../store/formats.ts";
import { checkPath, Index, indexEntry } from "../store/index-file.ts";
import { findLayout } from "../store/layout.ts";
import { carryOut, type Plan } from "../worktree/checkout.ts";
import { Worktree } from "../worktree/worktree.ts";

interface File {
  mode: number;
  text: string;
}

function reversed({ oldPath, path, oldMode, mode, hunks, ...rest }: FilePatch): FilePatch {
  const flip = (line: string): string => line.replace(/^[+-]/, (sign) => (sign === "+" ? "-" : "+"));
  const flipped = hunks.map((hunk) => ({
    oldStart: hunk.newStart,
    newStart: hunk.oldStart,
    lines: hunk.lines.map(flip),
  }));
  return { ...rest, oldPath: path, path: oldPath, oldMode: mode, mode: oldMode, hunks: flipped };
}

/** Each hunk must match exactly, at the nearest place that no hunk has touched. Resolves to the first that does not. */
async function patchText(text: string, hunks: Hunk[], anywhere: boolean, pacer: Pacer): Promise<string | Hunk> {
  // A line that a hunk has touched is in an array of its own, so that it equals no text.
  let lines: (string | [string])[] = await wholeLines(text, pacer);
  for (const hunk of hunks) {
    const side = (other: string): string[] =>
      hunk.lines.filter((line) => !line.startsWith(other)).map((line) => line.slice(1));
    const before = side("+");
    const last = lines.length - before.length;
    const atStart = hunk.oldStart === 0 || (hunk.oldStart === 1 && !anywhere);
    const atEnd = !anywhere && !hunk.lines.at(-1)?.startsWith(" ");
    const expected = atStart ? 0 : atEnd ? last : Math.min(Math.max(0, hunk.newStart - 1), lines.length);
    const fits = (at: number): boolean =>
      at >= 0 && at <= last && (!atEnd || at === last) && before.every((line, i) => lines[at + i] === line);
    let found: number | undefined;
    for (let distance = 0; found === undefined && distance <= (atStart || atEnd ? 0 : lines.length); distance++) {
      found = [expected + distance, expected - distance].find(fits);
      if (pacer.due(20 + before.length)) await pacer.rest();
    }
    if (found === undefined) return hunk;
    lines = lines.slice(0, found).concat(
      side("-").map((line): [string] => [line]),
      lines.slice(found + before.length),
    );
    if (pacer.due(lines.length)) await pacer.rest();
  }
  return lines.join("");
}

async function readPatches(git: Invocation, prefix: string): Promise<FilePatch[]> {
  const { args } = git;
  const root = args.value("directory")?.replace(/\/?$/, "/") ?? "";
  const patches: FilePatch[] = [];
  for (const file of git.operands.length > 0 ? git.operands : ["-"]) {
    const found = await new PatchReader(
      await wholeLines(await git.input(file), git.disk),
      wholeNumber(args.value("p"), "-p"),
      args.has("recount"),
      git.disk,
    ).readAll();
    if (found.length === 0 && !args.has("allow-empty"))
      throw failed('No valid patches in input (allow with "--allow-empty")', 128);
    for (const patch of args.has("R") ? found.map(reversed).reverse() : found) {
      const place = (path: string | undefined) => path && (patch.isGit ? "" : prefix) + root + path;
      patches.push({ ...patch, oldPath: place(patch.oldPath), path: place(patch.path) });
    }
  }
  // In a subdirectory, git passes over the files that are outside it.
  return patches.filter(({ oldPath, path }) => (path ?? oldPath)?.startsWith(prefix));
}

/** The files that the patches have changed so far, over what the index or the disk has. */
class Draft {
  readonly files = new Map<string, File | undefined>();

  constructor(private readonly worktree: Worktree) {}

  async apply({ oldPath, path, mode, isCopy, isGit, hunks }: FilePatch): Promise<void> {
    const { git, disk } = this.worktree.repo;
    for (const one of [oldPath, path]) if (one !== undefined) checkPath(one);
    const old = oldPath === undefined ? undefined : await this.read(oldPath, isCopy);
    const mayCreate = !isGit && hunks.length === 1 && hunks[0]?.lines.every((line) => line.startsWith("+"));
    if (oldPath !== undefined && !old && !mayCreate)
      throw failed(
        `${oldPath}: ${git.args.has("cached", "index") ? "does not exist in index" : "No such file or directory"}`,
      );
    if (path !== undefined && path !== oldPath && (await this.exists(path))) {
      throw failed(`${path}: already exists in ${git.args.has("cached") ? "index" : "working directory"}`);
    }
    const text = await patchText(old?.text ?? "", hunks, git.args.has("unidiff-zero"), disk);
    const name = oldPath ?? path;
    if (typeof text !== "string")
      throw failed(`patch failed: ${name}:${text.oldStart}\nerror: ${name}: patch does not apply`);
    if (path === undefined && text)
      throw failed(`removal patch leaves file contents\nerror: ${name}: patch does not apply`);
    const newMode = canonicalMode(mode ?? old?.mode ?? FILE);
    if (!isRegular(newMode) && newMode !== SYMLINK) throw unsupported("a patch for a submodule");
    if (oldPath !== undefined && !isCopy) this.files.set(oldPath, undefined);
    if (path !== undefined) this.files.set(path, { mode: newMode, text });
  }

  private async exists(path: string): Promise<boolean> {
    const { index, repo } = this.worktree;
    if (this.files.has(path)) return this.files.get(path) !== undefined;
    if (repo.git.args.has("cached", "index") && index.has(path)) return true;
    return !repo.git.args.has("cached") && (await this.worktree.stat(path)) !== undefined;
  }

  private async read(path: string, original = false): Promise<File | undefined> {
    const { worktree } = this;
    const { git, objects } = worktree.repo;
    if (this.files.has(path) && !original) return this.files.get(path);
    const [entry, info] = [worktree.index.entries.get(path), await worktree.stat(path)];
    if (git.args.has("index") && entry && (await worktree.stateOf(entry)) === "changed")
      throw failed(`${path}: does not match index`);
    if (git.args.has("cached", "index"))
      return entry && { mode: entry.mode, text: (await objects.blob(entry.oid)).toString("latin1") };
    if (!info || (await worktree.isDirectory(path))) return undefined;
    return { mode: worktree.modeOf(path, info), text: (await worktree.content(path, info)).toString("latin1") };
  }
}

export async function apply(git: Invocation): Promise<number> {
  const { args } = git;
  const whitespace = args.value("whitespace") ?? "warn";
  if (whitespace !== "warn" && whitespace !== "nowarn") throw unsupported(`--whitespace=${whitespace}`);
  const usesIndex = args.has("cached", "index");
  const isOutside = !(await findLayout(git.disk, git.cwd));
  if (isOutside && usesIndex) throw failed("'--index' outside a repository", 128);
  const repo = await (isOutside
    ? Repository.at(git, { gitDir: `${git.cwd}/.git`, root: git.cwd, names: new Set() })
    : Repository.open(git));
  const worktree = isOutside ? new Worktree(repo, new Index()) : await Worktree.open(repo);
  const patches = await readPatches(git, repo.prefix);
  const count = ({ hunks }: FilePatch, sign: string) =>
    hunks.flatMap(({ lines }) => lines).filter((line) => line.startsWith(sign));
  const nameOf = ({ oldPath, path }: FilePatch): string => repo.quote(path ?? oldPath ?? "");
  const numstat = patches
    .map((patch) => `${count(patch, "+").length}\t${count(patch, "-").length}\t${nameOf(patch)}\n`)
    .join("");
  const draft = new Draft(worktree);
  const leaving = new Set(patches.flatMap(({ oldPath, path, isCopy }) => (oldPath === path || isCopy ? [] : oldPath)));
  if (patches.some(({ oldPath, path }) => oldPath && path && oldPath !== path && leaving.has(path))) {
    throw unsupported("a patch that moves one file into the place of another");
  }
  let exitCode = 0;
  for (const patch of args.has("numstat") && !args.has("check") ? [] : patches) {
    if (args.has("v")) git.warn(`Checking patch ${nameOf(patch)}...`);
    await draft.apply(patch).catch((error: unknown) => {
      if (!(error instanceof Failure && error.exitCode === 1)) throw error;
      git.warn(error.message);
      exitCode = 1;
    });
  }
  if (exitCode === 0 && args.has("numstat")) git.print(numstat);
  if (exitCode !== 0 || args.has("check", "numstat")) return exitCode;

  const plan: Plan = new Map();
  for (const [path, file] of draft.files) {
    const object = file && ({ type: "blob", data: Buffer.from(file.text, "latin1") } as const);
    plan.set(
      path,
      object && { mode: file.mode, oid: usesIndex ? await repo.objects.add(object) : repo.objects.imagine(object) },
    );
    for (const above of file ? ancestorsOf(path) : []) {
      const isFile = draft.files.has(above)
        ? draft.files.get(above)
        : (await worktree.stat(above)) && !(await worktree.isDirectory(above));
      if (isFile) throw failed(`affected file '${path}' is beyond a symbolic link or a file`);
    }
  }
  if (!args.has("cached")) await carryOut(worktree, plan, usesIndex ? "paths" : "files");
  for (const [path, version] of args.has("cached") ? plan : []) {
    if (version) worktree.index.put(indexEntry(path, version));
    else worktree.index.remove(path);
  }
  if (usesIndex) await worktree.save();
  if (args.has("v")) for (const patch of patches) git.warn(`Applied patch ${nameOf(patch)} cleanly.`);
  const untidy = patches
    .flatMap((patch) => count(patch, "+"))
    .filter((line) => trimEnd(line.slice(1)) !== trimEnd(line.slice(1), "\n"));
  if (untidy.length > 0 && whitespace === "warn")
    git.note(`warning: ${counted(untidy.length, "line")} with trailing whitespace.`);
  return 0;
}
