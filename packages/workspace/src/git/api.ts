/** `workspace.git`: command lines for the shell's `git`, and readers of what they print. */
import { WorkspaceError } from "../../../core/src/errors.ts";
import { maskCredentials } from "../../../exec/src/shell/credentials.ts";
import type { ShellApi } from "../../../exec/src/shell/types.ts";
import type { GitApi, GitCommit, GitCredentials, GitIdentity, GitOptions, GitStatusEntry } from "./types.ts";

/** A false or missing word is left out. */
type Words = (string | false | undefined)[];
type Extras = GitOptions & GitCredentials & { env?: Record<string, string>; stdin?: string; author?: GitIdentity };

const URL_WITH_CREDENTIALS = /^(https?:\/\/)([^/?#:]*)(?::([^/?#]*))?@/i;
const LOG_FIELDS = ["%H", "%T", "%P", "%an", "%ae", "%at", "%cn", "%ce", "%ct", "%B"];
const DEFAULT_DEPTH = 100;
const MAX_COMPLAINT = 2000;
/** The worker shell refused the command, or the backend has no git. */
const CANNOT_RUN = [126, 127];

const basic = (bytes: string): string => `Authorization: Basic ${btoa(bytes)}`;
const utf8 = (text: string): string =>
  Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
const unescaped = (text: string): string =>
  utf8(text).replace(/%([0-9a-f]{2})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));

/** A command's variables are never stored, and any git reads settings from them. `fromUrls` are headers too. */
function variables({ env, auth, headers = {}, author }: Extras, fromUrls: string[]): Record<string, string> {
  const result: Record<string, string> = { GIT_TERMINAL_PROMPT: "0", ...env };
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  for (const line of [...lines, ...(auth ? [basic(utf8(`${auth.username}:${auth.password}`))] : fromUrls)]) {
    const count = Number(result.GIT_CONFIG_COUNT ?? 0);
    result[`GIT_CONFIG_KEY_${count}`] = "http.extraHeader";
    result[`GIT_CONFIG_VALUE_${count}`] = line;
    result.GIT_CONFIG_COUNT = String(count + 1);
  }
  for (const role of author ? ["AUTHOR", "COMMITTER"] : []) {
    Object.assign(result, { [`GIT_${role}_NAME`]: author?.name, [`GIT_${role}_EMAIL`]: author?.email });
  }
  return result;
}

function parseStatus(text: string): GitStatusEntry[] {
  const entries: GitStatusEntry[] = [];
  const fields = text.split("\0").reverse();
  for (let field = fields.pop(); field; field = fields.pop()) {
    const entry = { path: field.slice(3), index: field.charAt(0), worktree: field.charAt(1) };
    entries.push(/[RC]/.test(field.slice(0, 2)) ? { ...entry, from: fields.pop() } : entry);
  }
  return entries;
}

function parseCommit(record: string): GitCommit {
  const [oid = "", tree = "", parents = "", ...rest] = record.split("\n");
  const person = ([name = "", email = "", seconds]: string[]) => ({ name, email, time: 1000 * Number(seconds) });
  const [author, committer] = [person(rest.splice(0, 3)), person(rest.splice(0, 3))];
  return { oid, tree, parents: parents.split(" ").filter(Boolean), author, committer, message: rest.join("\n") };
}

export function gitApi(shell: ShellApi): GitApi {
  async function git(words: Words, extras: Extras = {}): Promise<string> {
    const { dir: cwd, backend, timeoutMs, stdin } = extras;
    const args = words.filter((word) => typeof word === "string");
    const fromUrls: string[] = [];
    // Real git would write a URL's credentials to .git/config.
    for (const [i, word] of ["clone", "fetch", "pull", "push", "ls-remote"].includes(args[0] ?? "")
      ? args.entries()
      : []) {
      args[i] = word.replace(URL_WITH_CREDENTIALS, (_, scheme: string, user: string, password = "") => {
        fromUrls.push(basic(unescaped(`${user}:${password}`)));
        return scheme;
      });
    }
    const options = { cwd, backend, timeoutMs, stdin, env: variables(extras, fromUrls), encoding: "utf8" } as const;
    const { exitCode, stdout, stderr, timedOut, truncated } = await (
      await shell.exec(["git", ...args], options)
    ).result();
    const name = maskCredentials(`git ${args[0]}`);
    if (timedOut) throw new WorkspaceError("TIMEOUT", `${name} did not end within ${timeoutMs} ms`);
    if (exitCode !== 0) {
      const complaint = maskCredentials(`${stdout}${stderr}`.trim()).slice(-MAX_COMPLAINT);
      throw new WorkspaceError(
        CANNOT_RUN.includes(exitCode) ? "ENOTSUP" : "GIT_FAILED",
        `${name} exited with ${exitCode}: ${complaint}`,
      );
    }
    if (truncated?.stdout)
      throw new WorkspaceError("EFBIG", `${name} printed more than a command's result holds; ask for less`);
    return stdout;
  }
  const quietly = async (words: Words, extras?: Extras): Promise<void> => void (await git(words, extras));
  const remoteWords = (remote: string | undefined, ref: string | undefined): Words => [
    remote ?? (ref && "origin"),
    ref,
  ];
  const option = (name: string, value: string | number | undefined) => value !== undefined && `--${name}=${value}`;

  return {
    run: git,
    init: ({ dir = ".", defaultBranch = "main", ...rest } = {}) =>
      quietly(["init", "-q", "-b", defaultBranch, "--", dir], rest),
    clone: ({ url, dir = ".", ref, depth, ...rest }) =>
      quietly(["clone", "-q", option("branch", ref), option("depth", depth), "--", url, dir], rest),
    fetch: ({ remote, ref, depth, ...rest } = {}) =>
      quietly(["fetch", option("depth", depth), ...remoteWords(remote, ref)], rest),
    pull: ({ remote, ref, fastForwardOnly, ...rest } = {}) =>
      quietly(["pull", "--no-rebase", "--no-edit", fastForwardOnly && "--ff-only", ...remoteWords(remote, ref)], rest),
    push: ({ remote, ref = "HEAD", force, ...rest } = {}) =>
      quietly(["push", force && "--force", ...remoteWords(remote, ref)], rest),
    status: async (options) => parseStatus(await git(["status", "--porcelain", "-z", "-uall"], options)),
    add: ({ paths = [], ...rest } = {}) => quietly(["add", "-A", "--", ...paths], rest),
    async commit({ message, all, ...rest }) {
      await git(["commit", "-q", all && "-a", "-m", message], rest);
      return { oid: (await git(["rev-parse", "HEAD"], rest)).trim() };
    },
    diff: ({ ref, to, staged, paths = [], ...rest } = {}) =>
      git(["diff", staged && "--cached", ref ?? (to && "HEAD"), to, "--", ...paths], rest),
    async log({ ref = "HEAD", depth = DEFAULT_DEPTH, paths = [], ...rest } = {}) {
      const text = await git(
        ["log", "-z", `--format=${LOG_FIELDS.join("%n")}`, `-n${depth}`, ref, "--", ...paths],
        rest,
      );
      return text.split("\0").slice(0, -1).map(parseCommit);
    },
    show: ({ ref = "HEAD", path, ...rest } = {}) =>
      git(["show", path === undefined ? ref : `${ref}:${path}`, "--"], rest),
    checkout: ({ ref, create, force, ...rest }) =>
      quietly(["checkout", "-q", force && "-f", create && "-b", ref, "--"], rest),
    branch: ({ name, startPoint, ...rest }) => quietly(["branch", name, startPoint], rest),
    async branchList(options) {
      const lines = (await git(["branch", "--list"], options)).split("\n").filter((line) => /^. [^ ]+$/.test(line));
      return lines.map((line) => ({ name: line.slice(2), current: line.startsWith("*") }));
    },
  };
}
