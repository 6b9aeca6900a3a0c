export interface GitOptions {
  /** Where git runs, from `/workspace`. `init` and `clone` make it. */
  dir?: string;
  /** As for `shell.exec`. */
  backend?: string;
  timeoutMs?: number;
}

/** Neither is ever stored or logged. */
export interface GitCredentials {
  /** For HTTP Basic, which is how GitHub and GitLab take a token. */
  auth?: { username: string; password: string };
  headers?: Record<string, string>;
}

export interface GitRemoteOptions extends GitOptions, GitCredentials {
  /** A remote's name, or a URL. */
  remote?: string;
  /** A branch or a refspec. */
  ref?: string;
}

export interface GitIdentity {
  name: string;
  email: string;
}

export interface GitStatusEntry {
  path: string;
  /** The two letters of `git status --short`. Both are "?" for an untracked file. */
  index: string;
  worktree: string;
  /** Where a renamed file was. */
  from?: string;
}

export interface GitCommit {
  oid: string;
  tree: string;
  parents: string[];
  /** `time` is in milliseconds since 1970. */
  author: GitIdentity & { time: number };
  committer: GitIdentity & { time: number };
  message: string;
}

/** Each call runs `git` through the shell, and fails with `GIT_FAILED` if git does. */
export interface GitApi {
  /** Any subcommand. Resolves to what it prints. */
  run(
    args: string[],
    options?: GitOptions & GitCredentials & { env?: Record<string, string>; stdin?: string },
  ): Promise<string>;
  init(options?: GitOptions & { defaultBranch?: string }): Promise<void>;
  clone(options: GitOptions & GitCredentials & { url: string; ref?: string; depth?: number }): Promise<void>;
  fetch(options?: GitRemoteOptions & { depth?: number }): Promise<void>;
  /** Merges, and needs an `author` or a configured one unless that is a fast-forward. */
  pull(options?: GitRemoteOptions & { author?: GitIdentity; fastForwardOnly?: boolean }): Promise<void>;
  /** By default the current branch, to the branch of the same name at "origin". */
  push(options?: GitRemoteOptions & { force?: boolean }): Promise<void>;
  status(options?: GitOptions): Promise<GitStatusEntry[]>;
  /** Without `paths`, every change. */
  add(options?: GitOptions & { paths?: string[] }): Promise<void>;
  /** `all` stages the changes to tracked files first. */
  commit(options: GitOptions & { message: string; author?: GitIdentity; all?: boolean }): Promise<{ oid: string }>;
  /** A patch, from `ref` or the index, to `to`, or else the index if `staged`, or else the files. */
  diff(options?: GitOptions & { ref?: string; to?: string; staged?: boolean; paths?: string[] }): Promise<string>;
  /** The latest `depth` commits, or 100. */
  log(options?: GitOptions & { ref?: string; depth?: number; paths?: string[] }): Promise<GitCommit[]>;
  /** A commit with its patch, or the text of `path` in it. */
  show(options?: GitOptions & { ref?: string; path?: string }): Promise<string>;
  /** With `create`, `ref` is a new branch at HEAD. */
  checkout(options: GitOptions & { ref: string; create?: boolean; force?: boolean }): Promise<void>;
  branch(options: GitOptions & { name: string; startPoint?: string }): Promise<void>;
  branchList(options?: GitOptions): Promise<{ name: string; current: boolean }[]>;
}
