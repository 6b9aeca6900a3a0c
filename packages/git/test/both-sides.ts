/** Runs a script with our git and with the real one. Real git then reads both repositories, and must see the same. */
import { Buffer } from "node:buffer";
import { execFileSync } from "node:child_process";
import * as disk from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Case, hasReal, type Outcome, playOnDisk, type TestShell } from "../../bash/test/shell.ts";

/** Later releases word some hints and headers otherwise. */
export const hasGit = hasReal("git", /git version 2\.39\./);

export const ENV = {
  HOME: "/nonexistent",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Ada Author",
  GIT_AUTHOR_EMAIL: "ada@example.com",
  GIT_AUTHOR_DATE: "1700000000 +0530",
  GIT_COMMITTER_NAME: "Cy Committer",
  GIT_COMMITTER_EMAIL: "cy@example.com",
  GIT_COMMITTER_DATE: "1700000100 -0800",
};

/** `git` prints each call and its exit code. `save` commits all, a minute later than the last time. */
const PRELUDE = `
git() { echo "$ git $*"; command git "$@"; local code=$?; [ $code = 0 ] || echo "exit $code"; return $code; }
now=1700000100
tick() { now=$((now + 60)); export GIT_COMMITTER_DATE="$now -0800"; }
save() { tick; command git add -A && command git commit -qm "$*"; }
command git init -q -b main repo; cd repo
`;

/** After a merge that it gives up, real git logs that it has put HEAD back. Ours has not touched it. */
const INSPECT = `
for config in $(find . -name config | sort); do (
  cd "$(dirname "$config")"; echo "== $config"
  git fsck --strict --no-dangling --no-progress 2>&1
  git for-each-ref; cat HEAD config; git ls-files --stage
  for file in MERGE_HEAD MERGE_MSG MERGE_MODE SQUASH_MSG FETCH_HEAD shallow $(find logs -type f 2>/dev/null | sort); do
    [ ! -f "$file" ] || { echo "-- $file"; grep -av 'updating HEAD$' "$file"; }
  done
  find . -name '*.lock' -o -name 'tmp_*'
  case "$PWD" in */.git) cd ..; git status --porcelain;; esac
) done`;

const withoutPlace = (text: string): string => text.replace(/\/workspace\/case\d+|(\/\w+)+\/dws-real-\w+/g, "HERE");

export function copyToDisk(tree: Outcome["tree"]): string {
  const root = disk.mkdtempSync(join(tmpdir(), "dws-git-"));
  for (const [path, text] of Object.entries(tree).sort(([a], [b]) => a.length - b.length)) {
    const mode = Number.parseInt(text, 8);
    const content = text.slice(text.indexOf(" ") + 1);
    if (text.startsWith("40")) disk.mkdirSync(join(root, path));
    else if (text.startsWith("120")) disk.symlinkSync(content, join(root, path));
    else disk.writeFileSync(join(root, path), Buffer.from(content, "latin1"), { mode });
  }
  return root;
}

export const realBash = (script: string, cwd: string): string =>
  execFileSync("bash", ["-c", script], { cwd, env: { PATH: process.env.PATH, ...ENV }, encoding: "latin1" });

export function realGitIn(tree: Outcome["tree"], script: string): string {
  const root = copyToDisk(tree);
  try {
    return realBash(script, root);
  } finally {
    disk.rmSync(root, { recursive: true });
  }
}

const judged = ({ stdout, tree }: Outcome) => ({
  printed: withoutPlace(stdout),
  files: Object.fromEntries(Object.entries(tree).filter(([path]) => !/\.git(\/|$)/.test(path))),
  repositories: withoutPlace(realGitIn(tree, INSPECT)),
});

export async function onBothSides(shell: TestShell, script: string, files?: Case["files"]) {
  const given = { command: PRELUDE + script, env: ENV, files };
  const outcome = await shell.play(given);
  return { outcome, ours: judged(outcome), real: judged(playOnDisk(given)) };
}
