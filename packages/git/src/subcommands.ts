/** What each subcommand accepts. Git has too many other options to list, so all of those are refused. */
import type { Concern } from "./store/layout.ts";

export interface Subcommand {
  /** As in `Syntax`, with semicolons between the entries. */
  options: string;
  concerns?: Concern[];
  /** The hooks that real git would run, beside those that any change runs. */
  hooks?: string[];
  /** The ones among them that `--no-verify` skips. */
  checks?: string[];
  readsOnly?: true;
}

const QUIET = "-q, --quiet";
const TRANSFER = `${QUIET}; --no-progress`;
const DIFF =
  "-p, -u, --patch; -s, --no-patch; -U, --unified=N; --stat[=WIDTH]; --numstat; --shortstat; --summary; --name-only; " +
  "--name-status; -z; -M, --find-renames[=N]; --no-renames; --diff-filter=LETTERS; -R; -a, --text; --binary; " +
  "--full-index; --abbrev[=N]; --no-prefix; --src-prefix=TEXT; --dst-prefix=TEXT; -w, --ignore-all-space; " +
  "-b, --ignore-space-change; --ignore-space-at-eol; --ignore-cr-at-eol; --minimal; --histogram; " +
  "--no-indent-heuristic; --no-color; --color[=WHEN]; --no-ext-diff; --no-textconv";
const PRETTY =
  "--pretty[=FORMAT]; --format=FORMAT; --oneline; --abbrev-commit; --date=FORMAT; --decorate[=HOW]; --no-decorate; " +
  "--no-notes; --no-show-signature";
const WALK =
  "-n, --max-count=N; --skip=N; --all; --branches; --tags; --remotes; --reverse; --first-parent; --merges; " +
  "--no-merges; --topo-order; --date-order; --author=PATTERN; --committer=PATTERN; --grep=PATTERN; " +
  "-i, --regexp-ignore-case; -E, --extended-regexp; -F, --fixed-strings; --since, --after=DATE; --until, --before=DATE";
const MERGING =
  "--ff; --no-ff; --ff-only; --squash; --no-commit; --no-edit; --no-verify; -n, --no-stat; " +
  "-X, --strategy-option=SIDE; --allow-unrelated-histories";
const FETCHING = "--depth=N; --unshallow; -p, --prune; -t, --tags; --no-tags";
const MERGE_HOOKS = { hooks: ["prepare-commit-msg", "post-merge"], checks: ["pre-merge-commit", "commit-msg"] };
const REPLAYING: Subcommand = {
  options: "--no-edit",
  concerns: ["merge", "commit"],
  hooks: ["prepare-commit-msg", "post-commit"],
};
const BRANCHING = `${QUIET}; -t, --track; --no-track; --orphan=BRANCH`;

export const SUBCOMMANDS = {
  add: {
    options: "-A, --all; -u, --update; -f, --force; -n, --dry-run; -v, --verbose; -N, --intent-to-add; --chmod=MODE",
  },
  apply: {
    options:
      "--check; --cached; --index; -R, --reverse; -p N; --directory=ROOT; --numstat; --recount; --unidiff-zero; " +
      `--allow-empty; --whitespace=ACTION; -v, --verbose; ${QUIET}`,
    concerns: ["apply"],
  },
  branch: {
    options:
      "-l, --list; -a, --all; -r, --remotes; -v, --verbose; --show-current; --contains; --merged; --no-merged; " +
      "--format=FORMAT; -d, --delete; -D; -m, --move; -M; -f, --force; -u, --set-upstream-to=UPSTREAM; " +
      `--unset-upstream; -t, --track; --no-track; --no-color; ${QUIET}`,
    concerns: ["branch"],
  },
  "cat-file": { options: "-t; -s; -e; -p", readsOnly: true },
  "check-ignore": { options: `-v, --verbose; --no-index; ${QUIET}`, readsOnly: true },
  checkout: {
    options: `-b BRANCH; -B BRANCH; -d, --detach; -f, --force; --ours; --theirs; ${BRANCHING}`,
    concerns: ["branch"],
    hooks: ["post-checkout"],
  },
  "cherry-pick": REPLAYING,
  clean: { options: `-f, --force; -n, --dry-run; -d; -x; -X; ${QUIET}` },
  clone: {
    options: `-b, --branch=NAME; -o, --origin=NAME; --depth=N; --single-branch; --no-single-branch; --no-tags; -n, --no-checkout; --bare; ${TRANSFER}`,
    concerns: ["fetch"],
    hooks: ["post-checkout"],
  },
  commit: {
    options:
      "-m, --message=TEXT; -F, --file=FILE; -a, --all; --amend; --no-edit; --author=AUTHOR; --date=DATE; " +
      `--reset-author; -s, --signoff; --allow-empty; --allow-empty-message; --no-verify, -n; --no-gpg-sign; ${QUIET}`,
    concerns: ["commit", "status"],
    hooks: ["prepare-commit-msg", "post-commit", "post-rewrite"],
    checks: ["pre-commit", "commit-msg"],
  },
  config: {
    options:
      "--global; --local; -f, --file=FILE; -l, --list; --get; --get-all; --get-regexp; --add; --replace-all; --unset; " +
      "--unset-all; --remove-section; --bool; --default=VALUE",
    readsOnly: true,
  },
  diff: { options: `--cached, --staged; --exit-code; --quiet; --check; ${DIFF}`, concerns: ["diff"], readsOnly: true },
  fetch: { options: `--all; -f, --force; ${FETCHING}; ${TRANSFER}`, concerns: ["fetch"] },
  grep: {
    options:
      "-e PATTERN; -i, --ignore-case; -w, --word-regexp; -v, --invert-match; -E, --extended-regexp; -F, --fixed-strings; " +
      `-P, --perl-regexp; -n, --line-number; -l, --files-with-matches, --name-only; -c, --count; -h; -I; --cached; -r, --recursive; -A, --after-context=N; -B, --before-context=N; -C, --context=N; --no-color; ${QUIET}`,
    concerns: ["log"],
    readsOnly: true,
  },
  init: { options: `-b, --initial-branch=NAME; --bare; ${QUIET}` },
  log: {
    options: `--graph; --follow; -S TEXT; ${WALK}; ${PRETTY}; ${DIFF}`,
    concerns: ["log", "diff"],
    readsOnly: true,
  },
  "ls-files": {
    options:
      "-c, --cached; -s, --stage; -u, --unmerged; -m, --modified; -d, --deleted; -o, --others; -i, --ignored; " +
      "--exclude-standard; --error-unmatch; --full-name; -z",
    readsOnly: true,
  },
  "ls-remote": { options: `-h, --heads; -t, --tags; ${QUIET}`, concerns: ["fetch"], readsOnly: true },
  "ls-tree": { options: "-r; -l, --long; --name-only; --full-tree; -z", readsOnly: true },
  merge: {
    options: `-m, --message=TEXT; --abort; ${MERGING}; ${QUIET}`,
    concerns: ["merge", "commit"],
    ...MERGE_HOOKS,
  },
  "merge-base": { options: "-a, --all; --is-ancestor", readsOnly: true },
  mv: { options: "-f, --force; -v, --verbose" },
  pull: {
    options: `-r, --rebase; --no-rebase; ${MERGING}; ${FETCHING}; ${TRANSFER}`,
    concerns: ["fetch", "merge", "commit"],
    ...MERGE_HOOKS,
  },
  push: {
    options: `-u, --set-upstream; -f, --force; --force-with-lease; -d, --delete; --all; --tags; --follow-tags; -n, --dry-run; --no-verify; ${TRANSFER}`,
    concerns: ["fetch", "push"],
    checks: ["pre-push"],
  },
  reflog: { options: "-n, --max-count=N", concerns: ["log"], readsOnly: true },
  remote: { options: "-v, --verbose" },
  reset: { options: `--soft; --mixed; --hard; ${QUIET}`, concerns: ["commit"] },
  restore: {
    options: `-s, --source=TREE; -S, --staged; -W, --worktree; --ours; --theirs; ${QUIET}`,
    hooks: ["post-checkout"],
  },
  "rev-list": { options: `--count; --left-right; ${WALK}`, concerns: ["log"], readsOnly: true },
  "rev-parse": {
    options:
      "--verify; --short[=N]; --abbrev-ref; --symbolic-full-name; --show-toplevel; --show-prefix; --show-cdup; " +
      "--git-dir; --absolute-git-dir; --is-inside-work-tree; --is-inside-git-dir; --is-bare-repository; " +
      `--is-shallow-repository; ${QUIET}`,
    readsOnly: true,
  },
  revert: REPLAYING,
  rm: { options: `--cached; -r; -f, --force; -n, --dry-run; --ignore-unmatch; ${QUIET}` },
  show: { options: `-n, --max-count=N; --quiet; ${PRETTY}; ${DIFF}`, concerns: ["log", "diff"], readsOnly: true },
  stash: {
    options: `-m, --message=TEXT; -u, --include-untracked; -p, --patch; --stat; --name-only; --name-status; ${QUIET}`,
    concerns: ["merge", "status", "diff"],
  },
  status: {
    options:
      "-s, --short; --long; --porcelain[=VERSION]; -b, --branch; -z, --null; -u, --untracked-files[=MODE]; " +
      "--ignored; --no-renames",
    concerns: ["status"],
    readsOnly: true,
  },
  switch: {
    options: `-c, --create=BRANCH; -C, --force-create=BRANCH; -d, --detach; -f, --force, --discard-changes; ${BRANCHING}`,
    concerns: ["branch"],
    hooks: ["post-checkout"],
  },
  "symbolic-ref": { options: `--short; ${QUIET}` },
  tag: {
    options:
      "-l, --list; -n[N]; --contains; --points-at; --merged; -d, --delete; -a, --annotate; -m, --message=TEXT; " +
      "-F, --file=FILE; -f, --force",
    concerns: ["tag"],
  },
  version: { options: "", readsOnly: true },
} satisfies Record<string, Subcommand>;

export type SubcommandName = keyof typeof SUBCOMMANDS;
