/** Names of objects, such as `HEAD~2`, `v1^{tree}`, `main:src/a.ts` and `main..topic`. */
import { cut } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { isOid, type ObjectType, type Oid } from "../store/formats.ts";
import { HEADS } from "../store/refs.ts";
import { pathInRepository } from "../worktree/pathspec.ts";
import { upstreamOf } from "./tracking.ts";
import { mergeBases, type Range } from "./walk.ts";

const STEP = /\^\{(\w*)\}|\^(\d*)|~(\d*)/y;

/** Where each `checkout` or `switch` went from and to, the latest first. */
export async function switches(repo: Repository): Promise<{ from: string; to: string; oid: Oid }[]> {
  return (await repo.refs.log("HEAD")).reverse().flatMap(({ message, to: oid }) => {
    const [, from, to] = /^checkout: moving from ([^ ]+) to (.*)$/.exec(message) ?? [];
    return from && to ? { from, to, oid } : [];
  });
}

/** Replaces `@`, `@{-1}` and `BRANCH@{upstream}` by the name that they stand for. */
export async function spellOut(repo: Repository, name: string): Promise<string> {
  const [base, mark] = cut(name, "@{");
  if (!base && mark && /^-\d+\}$/.test(mark))
    return (await switches(repo))[Number(mark.slice(1, -1)) - 1]?.from ?? name;
  if (!mark || !/^(u|upstream)\}$/i.test(mark)) return name === "@" ? "HEAD" : name;
  const branch = ["", "HEAD", "@"].includes(base) ? (await repo.head()).branch : base;
  if (!branch) throw fatal("HEAD does not point to a branch");
  const upstream = upstreamOf(repo, branch);
  if (!upstream) throw fatal(`no upstream configured for branch '${branch}'`);
  return upstream;
}

export const fullRefName = async (repo: Repository, name: string): Promise<string | undefined> =>
  repo.refs.expand(await spellOut(repo, name));

async function resolveBase(repo: Repository, written: string): Promise<Oid | undefined> {
  const { refs, objects } = repo;
  const name = await spellOut(repo, written);
  if (isOid(name.toLowerCase())) return name.toLowerCase();
  const [base, mark] = cut(name, "@{");
  if (mark?.endsWith("}") && !mark.startsWith("-")) {
    if (!/^\d{1,8}\}$/.test(mark)) throw unsupported(`the revision ${written}`);
    const ref = base ? await fullRefName(repo, base) : (await refs.resolve("HEAD")).name;
    if (!ref) return undefined;
    const [log, back] = [await refs.log(ref), Number.parseInt(mark, 10)];
    const oid = log.at(-1 - back)?.to ?? (back === log.length ? log[0]?.from : undefined);
    if (!oid || /^0+$/.test(oid))
      throw fatal(`log for '${base || ref.replace(HEADS, "")}' only has ${log.length} entries`);
    return oid;
  }
  const ref = await refs.expand(name);
  if (ref) return refs.get(ref);
  const prefix = /(?:^|.-g)([0-9a-f]{4,39})$/i.exec(name)?.[1];
  const [oid, other] = prefix ? await objects.startingWith(prefix.toLowerCase()) : [];
  if (other) throw unsupported(`choosing among the objects that start with ${prefix}; give more digits`);
  return oid;
}

async function resolveFile(repo: Repository, revision: string, written: string): Promise<Oid | undefined> {
  const [, stage = "0", name = ""] = (revision ? undefined : /^([0-3]):(.*)$/s.exec(written)) ?? ["", "0", written];
  const path = /^\.\.?\//.test(name) ? pathInRepository(repo, name) : name;
  if (revision) {
    const oid = await resolve(repo, revision);
    const tree = oid && (await repo.objects.peel(oid, "tree"));
    return tree && !path.startsWith("/") ? (await repo.objects.entryAt(tree, path))?.oid : undefined;
  }
  const index = await repo.readIndex();
  return (stage === "0" ? index.entries.get(path) : index.conflicts.get(path)?.find((e) => e.stage === +stage))?.oid;
}

/** Undefined if the text names nothing. */
export async function resolve(repo: Repository, text: string): Promise<Oid | undefined> {
  if (/^:\/.|\^\{\/|\^[@!-]|@\{[^}]*:/.test(text) && !/^:\/[!^*]/.test(text)) throw unsupported(`the revision ${text}`);
  const [revision, path] = cut(text, ":");
  if (path !== undefined) return resolveFile(repo, revision, path);
  const { objects } = repo;
  let at = `${text}^`.search(/[~^]/);
  let oid = await resolveBase(repo, text.slice(0, at));
  while (oid && at < text.length) {
    STEP.lastIndex = at;
    const [step, type, parent, generations] = STEP.exec(text) ?? [];
    if (!step) return undefined;
    at += step.length;
    if (type === "object") await objects.read(oid);
    else oid = await objects.peel(oid, type === undefined ? "commit" : (type as ObjectType) || undefined);
    const nth = Number(parent || 1);
    for (let left = type !== undefined || nth === 0 ? 0 : Number(generations || 1); oid && left > 0; left--) {
      oid = (await objects.commit(oid)).parents[nth - 1];
    }
  }
  return oid;
}

export async function resolveAs(repo: Repository, text: string, type: ObjectType): Promise<Oid | undefined> {
  const oid = await resolve(repo, text);
  return oid && repo.objects.peel(oid, type);
}

export async function demand(repo: Repository, text: string, type?: ObjectType): Promise<Oid> {
  const oid = await (type ? resolveAs(repo, text, type) : resolve(repo, text));
  if (!oid) throw fatal(`Not a valid object name: '${text}'.`);
  return oid;
}

export function unknownRevision(text: string): Error {
  const [revision, path] = cut(text, ":");
  if (path) return fatal(`path '${path}' does not exist in ${revision ? `'${revision}'` : "the index"}`);
  return fatal(
    `ambiguous argument '${text}': unknown revision or path not in the working tree.\n` +
      "Use '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'",
  );
}

export interface Revision extends Range {
  written: string;
  /** Written with three dots, so that `exclude` has the merge bases. */
  symmetric?: boolean;
}

export async function parseRevision(repo: Repository, written: string): Promise<Revision | undefined> {
  const [, left, dots, right] = /^([^:]*?)(\.\.\.?)([^:]*)$/.exec(written) ?? [];
  if (dots && written !== "..") {
    const [one, other] = [await resolve(repo, left || "HEAD"), await resolve(repo, right || "HEAD")];
    if (!one || !other) return undefined;
    if (dots === "..") return { written, include: [other], exclude: [one] };
    const [a, b] = [await demand(repo, one, "commit"), await demand(repo, other, "commit")];
    return { written, include: [a, b], exclude: await mergeBases(repo.objects, a, b), symmetric: true };
  }
  const excludes = written.startsWith("^");
  const oid = await resolve(repo, written.slice(excludes ? 1 : 0));
  return oid ? { written, include: excludes ? [] : [oid], exclude: excludes ? [oid] : [] } : undefined;
}

/** Without a `--`, the revisions are the operands up to the first that is none, and the rest must be files. */
export async function revisionsAndPaths(repo: Repository, operands = repo.git.args.operands) {
  const { git } = repo;
  const exists = async (path: string) => repo.layout.root !== undefined && (await git.disk.stat(git.path(path), false));
  const revisions: Revision[] = [];
  for (const [i, operand] of operands.entries()) {
    const revision =
      operand.startsWith(":/") && (await exists(`${repo.layout.root}${operand.slice(1)}`))
        ? undefined
        : await parseRevision(repo, operand);
    if (git.line.paths && !revision) throw fatal(`bad revision '${operand}'`);
    if (!revision) {
      const paths = operands.slice(i);
      for (const path of paths) if (!/[*?[]|^:[(/!^]/.test(path) && !(await exists(path))) throw unknownRevision(path);
      return { revisions, paths };
    }
    if (!git.line.paths && (await exists(operand)))
      throw fatal(`ambiguous argument '${operand}': both revision and filename`);
    revisions.push(revision);
  }
  return { revisions, paths: git.line.paths ?? [] };
}
