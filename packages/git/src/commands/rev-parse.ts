/** `rev-parse`, and the other small commands that scripts ask about names and objects. */
import { wholeNumber } from "../diff/printer.ts";
import { fatal, misuse, unsupported } from "../errors.ts";
import { demand, fullRefName, parseRevision, resolve, unknownRevision } from "../history/revisions.ts";
import { isAncestor, mergeBases } from "../history/walk.ts";
import type { Repository } from "../repository.ts";
import type { ObjectType, Oid } from "../store/formats.ts";
import { isRefName } from "../store/refs.ts";
import { treeLine } from "./ls-files.ts";

const FACTS: Record<string, (repo: Repository) => unknown> = {
  "--show-toplevel": (repo) => repo.root,
  "--show-prefix": (repo) => repo.prefix,
  "--show-cdup": ({ prefix, layout }) => layout.root && prefix.replace(/[^/]+/g, ".."),
  "--git-dir": ({ git, layout }) =>
    git.cwd === layout.gitDir ? "." : git.cwd === layout.root ? ".git" : layout.gitDir,
  "--absolute-git-dir": ({ layout }) => layout.gitDir,
  "--is-inside-work-tree": ({ layout }) => layout.root !== undefined,
  "--is-inside-git-dir": ({ git, layout }) => `${git.cwd}/`.startsWith(`${layout.gitDir}/`),
  "--is-bare-repository": ({ config }) => config.flag("core.bare"),
  "--is-shallow-repository": ({ objects }) => objects.shallow.size > 0,
};

/** Its options apply to the words after them, so it reads them in order. */
export async function revParse(repo: Repository): Promise<number> {
  const { git } = repo;
  const { args } = git;
  if (git.line.paths) throw unsupported("git rev-parse with --");
  const seen = new Set<string>();
  const print = async (oid: Oid, written: string, sign = ""): Promise<void> => {
    let text: string | undefined = oid;
    if (seen.has("--abbrev-ref") || seen.has("--symbolic-full-name")) {
      const ref = await fullRefName(repo, written);
      text = ref && (await repo.refs.resolve(ref)).name;
      if (text && seen.has("--abbrev-ref")) text = await repo.refs.shorten(text);
    } else if (args.has("short")) text = await repo.abbreviate(oid, wholeNumber(args.value("short"), "--short"));
    if (text) git.print(`${sign}${text}\n`);
  };
  const verifies = args.has("verify", "short");
  for (const word of git.line.words) {
    const fact = Object.hasOwn(FACTS, word) ? FACTS[word]?.(repo) : undefined;
    if (fact !== undefined) git.print(`${fact}\n`);
    if (/^--(verify|short)/.test(word) && args.operands.some((operand) => seen.has(operand))) {
      throw unsupported(`${word} after a revision`);
    }
    seen.add(word);
    if (word.startsWith("-") || verifies) continue;
    const revision = await parseRevision(repo, word);
    if (
      revision?.symmetric ||
      (revision?.exclude.length && seen.size > 1 && args.has("abbrev-ref", "symbolic-full-name"))
    ) {
      throw unsupported(`git rev-parse with ${word}`);
    }
    for (const oid of revision?.include ?? []) await print(oid, word);
    for (const oid of revision?.exclude ?? []) await print(oid, word, "^");
    if (revision) continue;
    git.print(`${word}\n`);
    if (!/[*?[]/.test(word) && !(await git.disk.stat(git.path(word), false))) throw unknownRevision(word);
  }
  if (!verifies) return 0;
  const [only = "", other] = args.operands;
  const oid = other === undefined && (await resolve(repo, only));
  if (!oid && args.has("q")) return 1;
  if (!oid) throw fatal("Needed a single revision");
  await print(oid, only);
  return 0;
}

export async function catFile(repo: Repository): Promise<number> {
  const { git, objects } = repo;
  const { args, operands } = git;
  if (args.given.length > 1 || args.given.length + operands.length !== 2)
    throw misuse("cat-file (-t | -s | -e | -p | <type>) <object>");
  const wanted = operands.length > 1 ? (operands[0] as ObjectType) : undefined;
  const oid = await demand(repo, operands.at(-1) ?? "", wanted);
  if (args.has("e")) return (await objects.find(oid)) ? 0 : 1;
  const { type, data } = await objects.read(oid);
  if (args.has("t", "s")) git.print(`${args.has("t") ? type : data.length}\n`);
  else if (type !== "tree" || wanted) git.print(data);
  else for (const entry of await objects.tree(oid)) git.print(`${treeLine(entry)}\t${repo.quote(entry.name)}\n`);
  return 0;
}

export async function mergeBase(repo: Repository): Promise<number> {
  const { git, objects } = repo;
  const [one, other, third] = git.operands;
  if (one === undefined || other === undefined) throw misuse("merge-base [-a | --is-ancestor] <commit> <commit>");
  if (third !== undefined) throw unsupported("git merge-base with over two commits");
  const [a, b] = [await demand(repo, one, "commit"), await demand(repo, other, "commit")];
  if (git.args.has("is-ancestor")) return (await isAncestor(objects, a, b)) ? 0 : 1;
  const bases = await mergeBases(objects, a, b);
  for (const oid of git.args.has("a") ? bases : bases.slice(0, 1)) git.print(`${oid}\n`);
  return bases.length > 0 ? 0 : 1;
}

export async function symbolicRef(repo: Repository): Promise<number> {
  const { git, refs } = repo;
  const [name, target, surplus] = git.operands;
  if (name === undefined || surplus !== undefined) throw misuse("symbolic-ref [-q] [--short] <name> [<ref>]");
  if (target !== undefined) {
    if (!target.startsWith("refs/") || !isRefName(target)) throw fatal(`Refusing to point ${name} outside of refs/`);
    await refs.point(repo.changes, name, target, "");
    await repo.save();
    return 0;
  }
  const { name: full } = await refs.resolve(name);
  if (full === name && git.args.has("q")) return 1;
  if (full === name) throw fatal(`ref ${name} is not a symbolic ref`);
  git.print(`${git.args.has("short") ? await refs.shorten(full) : full}\n`);
  return 0;
}
