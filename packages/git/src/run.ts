import type { Call } from "../../process/src/call.ts";
import { FileError } from "../../process/src/files/file-error.ts";
import { fromLatin1 } from "../../process/src/text.ts";
import { optionsOf, parseCommandLine } from "./command-line.ts";
import { add, mv, rm } from "./commands/add.ts";
import { apply } from "./commands/apply.ts";
import { branch } from "./commands/branch.ts";
import { checkout, switchBranch } from "./commands/checkout.ts";
import { replay } from "./commands/cherry-pick.ts";
import { checkIgnore, clean } from "./commands/clean.ts";
import { clone } from "./commands/clone.ts";
import { commit } from "./commands/commit.ts";
import { config } from "./commands/config.ts";
import { diff } from "./commands/diff.ts";
import { fetch, lsRemote } from "./commands/fetch.ts";
import { grep } from "./commands/grep.ts";
import { init } from "./commands/init.ts";
import { log, reflog, revList } from "./commands/log.ts";
import { lsFiles, lsTree } from "./commands/ls-files.ts";
import { merge, pull } from "./commands/merge.ts";
import { push } from "./commands/push.ts";
import { remote } from "./commands/remote.ts";
import { reset } from "./commands/reset.ts";
import { restore } from "./commands/restore.ts";
import { catFile, mergeBase, revParse, symbolicRef } from "./commands/rev-parse.ts";
import { show } from "./commands/show.ts";
import { stash } from "./commands/stash.ts";
import { status } from "./commands/status.ts";
import { tag } from "./commands/tag.ts";
import { Failure } from "./errors.ts";
import { Invocation } from "./invocation.ts";
import { Repository } from "./repository.ts";
import type { SubcommandName } from "./subcommands.ts";

/** The release whose output this one prints. */
const VERSION = "2.39.5";

type Command<Subject> = (subject: Subject) => Promise<number | undefined> | Promise<void>;

const within =
  (command: Command<Repository>): Command<Invocation> =>
  async (git) =>
    (await command(await Repository.open(git))) ?? 0;

const COMMANDS: Record<SubcommandName, Command<Invocation>> = {
  add: within(add),
  apply,
  branch: within(branch),
  "cat-file": within(catFile),
  "check-ignore": within(checkIgnore),
  checkout: within(checkout),
  "cherry-pick": within(replay),
  clean: within(clean),
  clone,
  commit: within(commit),
  config,
  diff,
  fetch: within(fetch),
  grep: within(grep),
  init,
  log: within(log),
  "ls-files": within(lsFiles),
  "ls-remote": lsRemote,
  "ls-tree": within(lsTree),
  merge: within(merge),
  "merge-base": within(mergeBase),
  mv: within(mv),
  pull: within(pull),
  push: within(push),
  reflog: within(reflog),
  remote: within(remote),
  reset: within(reset),
  restore: within(restore),
  "rev-list": within(revList),
  "rev-parse": within(revParse),
  revert: within(replay),
  rm: within(rm),
  show: within(show),
  stash: within(stash),
  status: within(status),
  switch: within(switchBranch),
  "symbolic-ref": within(symbolicRef),
  tag: within(tag),
  version: async (git) => git.print(`git version ${VERSION}\n`),
};

export async function run(call: Call): Promise<number> {
  let git: Invocation | undefined;
  try {
    const line = parseCommandLine(call.args.operands);
    if (line.wantsHelp) {
      call.print(
        `Options of git ${line.name}:\n${optionsOf(line.name)
          .map((option) => `  ${option}\n`)
          .join("")}`,
      );
      return 0;
    }
    git = new Invocation(call, line);
    await git.begin();
    return (await COMMANDS[line.name](git)) ?? 0;
  } catch (error) {
    if (error instanceof FileError && git?.isHalfDone)
      git.warn("hint: Some files may have changed already. Fix the error below, and run the command again.");
    if (!(error instanceof Failure)) throw error;
    if (git) git.warn(error.message);
    else call.print(fromLatin1(`${error.message}\n`), 2);
    return error.exitCode;
  } finally {
    git?.send();
  }
}
