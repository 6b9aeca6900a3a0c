import { S_IFDIR } from "../../../dofs/src/model.ts";
import { fromLatin1 } from "../../../process/src/text.ts";
import { fatal, misuse } from "../errors.ts";
import type { Invocation } from "../invocation.ts";
import type { NewFile } from "../store/disk.ts";
import { FILE } from "../store/formats.ts";
import { type Layout, layoutAt } from "../store/layout.ts";
import { HEADS, isRefName } from "../store/refs.ts";

const DIRECTORIES = ["hooks", "info", "objects/info", "objects/pack", "refs/heads", "refs/tags"];

export const defaultBranch = (git: Invocation): string => git.config.get("init.defaultbranch") ?? "master";

export async function createRepository(
  git: Invocation,
  directory: string,
  branch: string,
  bare: boolean,
  marks: string[] = [],
) {
  if (!isRefName(HEADS + branch)) throw fatal(`invalid initial branch name: '${branch}'`);
  const gitDir = bare ? directory : `${directory}/.git`;
  const core = `[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = ${bare}\n`;
  const files = {
    config: bare ? core : `${core}\tlogallrefupdates = true\n`,
    HEAD: `ref: ${HEADS}${branch}\n`,
    ...Object.fromEntries(marks.map((name) => [name, ""])),
  };
  const updates: NewFile[] = [
    ...DIRECTORIES.map((name) => ({ path: `${gitDir}/${name}`, mode: S_IFDIR | 0o755 })),
    ...Object.entries(files).map(([name, text]) => ({
      path: `${gitDir}/${name}`,
      bytes: fromLatin1(text),
      mode: FILE,
    })),
  ];
  await git.disk.writeAll(updates);
  const names = new Set([...DIRECTORIES, ...Object.keys(files)].map((name) => name.replace(/\/.*/, "")));
  return { gitDir, root: bare ? undefined : directory, names } satisfies Layout;
}

export async function init(git: Invocation): Promise<void> {
  const [operand = ".", surplus] = git.operands;
  if (surplus !== undefined) throw misuse("init [-q] [--bare] [-b <branch-name>] [<directory>]");
  const directory = (await git.disk.realpath(git.path(operand))) ?? git.path(operand);
  const [bare, branch] = [git.args.has("bare"), git.args.value("b")];
  const found = await layoutAt(git.disk, directory);
  if (found && bare === (found.root === undefined)) {
    if (branch) git.warn(`warning: re-init: ignored --initial-branch=${branch}`);
    return git.say(`Reinitialized existing Git repository in ${found.gitDir}/`);
  }
  const { gitDir } = await createRepository(git, directory, branch ?? defaultBranch(git), bare);
  if (!branch && !git.config.get("init.defaultbranch"))
    git.note("hint: Using 'master' as the name for the initial branch.");
  git.say(`Initialized empty Git repository in ${gitDir}/`);
}
