/** `clean` and `check-ignore`. */
import { childOf, relativeTo, trimEnd } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Repository } from "../repository.ts";
import { Pathspec, pathInRepository } from "../worktree/pathspec.ts";
import { Worktree } from "../worktree/worktree.ts";

export async function clean(repo: Repository): Promise<void> {
  const { git } = repo;
  const { args, operands } = git;
  if (args.has("x") && args.has("X")) throw fatal("-x and -X cannot be used together");
  if (!args.has("f", "n") && repo.config.flag("clean.requireforce", true)) {
    throw fatal("clean.requireForce defaults to true and neither -i, -n, nor -f given; refusing to clean");
  }
  const worktree = await Worktree.open(repo);
  const { index, ignores } = worktree;
  const pathspec = new Pathspec(repo, operands.length > 0 ? operands : ["."]);
  if (args.has("X") && operands.length > 0) throw unsupported("git clean -X with paths");
  const takesDirectories = args.has("d") || operands.length > 0;

  /** What is to go below a directory, and whether that is all of it. */
  const survey = async (directory: string, inIgnored: boolean): Promise<{ doomed: string[]; all: boolean }> => {
    const found = { doomed: [] as string[], all: true };
    for (const name of (await worktree.list(directory)).keys()) {
      const path = childOf(directory, name);
      const folder = await worktree.isDirectory(path);
      if (name === ".git" && directory)
        throw unsupported(`git clean where there is another repository, as in ${directory}`);
      const ignored = inIgnored || (!args.has("x") && (await ignores.ruleFor(path, folder))?.ignores === true);
      const wanted = ignored === args.has("X");
      let doomed = !folder && wanted && !index.has(path) && pathspec.matches(path) ? [path] : [];
      if (folder && name !== ".git" && !index.has(path) && pathspec.mayMatchIn(path) && (wanted || !ignored)) {
        const isTracked = index.directories.has(path) || repo.prefix.startsWith(`${path}/`);
        const inside =
          isTracked || takesDirectories || args.has("X") ? await survey(path, ignored) : { doomed, all: false };
        const whole = inside.all && !isTracked && pathspec.covers(path) && (wanted || inside.doomed.length > 0);
        doomed = whole ? [`${path}/`] : inside.doomed;
      }
      found.all &&= doomed[0] === (folder ? `${path}/` : path);
      for (const one of doomed) found.doomed.push(one);
      if (repo.disk.due(100 + pathspec.cost)) await repo.disk.rest();
    }
    return found;
  };
  const doomed = (await survey("", false)).doomed.filter((path) => takesDirectories || !path.endsWith("/")).sort();
  if (!args.has("n")) {
    await repo.disk.removeAll(doomed.filter((path) => !path.endsWith("/")).map((path) => worktree.absolute(path)));
    for (const path of doomed)
      if (path.endsWith("/")) await repo.disk.removeTree(worktree.absolute(trimEnd(path, "/")));
  }
  for (const path of doomed)
    git.say(`${args.has("n") ? "Would remove" : "Removing"} ${repo.quote(relativeTo(repo.prefix, path))}`);
}

export async function checkIgnore(repo: Repository): Promise<number> {
  const { git } = repo;
  const { args, operands } = git;
  if (operands.length === 0) throw fatal("no path specified");
  if (args.has("q") && (operands.length > 1 || args.has("v")))
    throw fatal("--quiet is only valid with a single pathname");
  const worktree = await Worktree.open(repo);
  const { index } = worktree;
  let exitCode = 1;
  for (const operand of operands) {
    const path = pathInRepository(repo, operand);
    if (!path || (!args.has("no-index") && (index.has(path) || index.directories.has(path)))) continue;
    const verdict = await worktree.ignores.verdict(path, operand.endsWith("/") || (await worktree.isDirectory(path)));
    if (!verdict || !(verdict.ignores || args.has("v"))) continue;
    git.say(`${args.has("v") ? `${verdict.origin}\t` : ""}${repo.quote(operand)}`);
    exitCode = 0;
  }
  return exitCode;
}
