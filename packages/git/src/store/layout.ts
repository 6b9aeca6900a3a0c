/** Finds a repository and its configuration, and refuses one that real git would treat in a way that we cannot. */
import { isDirectory } from "../../../dofs/src/model.ts";
import { joinPath, resolvePath, splitPath } from "../../../process/src/paths.ts";
import { fatal, unsupported } from "../errors.ts";
import { Config, parseBoolean, parseConfig } from "./config.ts";
import type { DiskReader } from "./disk.ts";

const MAX_INCLUDES = 10;

export interface Layout {
  gitDir: string;
  /** The top of the working tree. There is none when git runs in a bare repository, or inside `.git`. */
  root: string | undefined;
  /** What `gitDir` held when it was found. */
  names: Set<string>;
}

async function namesIn(disk: DiskReader, gitDir: string): Promise<Set<string> | undefined> {
  const names = new Set((await disk.list(gitDir)).map(({ name }) => name));
  if (names.has("HEAD") && names.has("commondir")) throw unsupported("linked worktrees");
  return ["HEAD", "objects", "refs"].every((name) => names.has(name)) ? names : undefined;
}

/** The repository that is exactly here. */
export async function layoutAt(disk: DiskReader, directory: string): Promise<Layout | undefined> {
  const gitDir = joinPath(directory, ".git");
  const info = await disk.stat(gitDir);
  if (info && !isDirectory(info)) throw unsupported("submodules or linked worktrees, where .git is a file");
  const names = info && (await namesIn(disk, gitDir));
  if (names) return { gitDir, root: directory, names };
  const bare = (await disk.stat(joinPath(directory, "HEAD"))) && (await namesIn(disk, directory));
  return bare && { gitDir: directory, root: undefined, names: bare };
}

export async function findLayout(disk: DiskReader, cwd: string): Promise<Layout | undefined> {
  for (let at = cwd; at !== "/"; at = splitPath(at)[0]) {
    const layout = await layoutAt(disk, at);
    if (layout) return layout;
  }
  return undefined;
}

export const expandHome = (path: string, home: string): string => path.replace(/^~(?=\/|$)/, () => home);

export async function readConfig(disk: DiskReader, path: string, home: string, depth = 0): Promise<Config> {
  if (depth > MAX_INCLUDES) throw fatal(`exceeded maximum include depth (${MAX_INCLUDES}) while including ${path}`);
  const entries: Config["entries"] = [];
  for (const { key, value } of parseConfig((await disk.readText(path)) ?? "", path)) {
    if (key) entries.push([key, value]);
    if (key?.startsWith("includeif.")) throw unsupported(`conditional includes, as in ${path}`);
    if (key !== "include.path" || !value) continue;
    const included = resolvePath(splitPath(path)[0], expandHome(value, home));
    for (const entry of (await readConfig(disk, included, home, depth + 1)).entries) entries.push(entry);
  }
  return new Config(entries);
}

/** What a subcommand does, as far as that decides which settings and states of a repository matter to it. */
export type Concern = "diff" | "log" | "status" | "commit" | "tag" | "merge" | "branch" | "fetch" | "push" | "apply";

/** Settings that change a result and that we do not do. Each is harmless if it is false, or has the value given. */
const UNSUPPORTED: Record<Concern | "always", [keys: RegExp, harmless?: RegExp][]> = {
  always: [
    [/^core\.(sparsecheckout|ignorecase|worktree|ignorestat|sharedrepository|prefersymlinkrefs)$/],
    [/^(core\.symlinks|core\.warnambiguousrefs)$/, /^true$/i],
    [/^core\.repositoryformatversion$/, /^[01]$/],
    [/^core\.commentchar$/, /^#$/],
    [/^core\.logallrefupdates$/, /^true$/i],
    [/^extensions\./, /^(sha1|files)$/],
    [/^remote\..*\.(promisor|mirror)$|^submodule\.recurse$/],
    [/^color\.(ui|diff|status|branch|grep)$/, /^(auto|true|never)$/i],
    [/^column\./, /^(auto|never)/i],
    [/^i18n\./, /^utf-?8$/i],
  ],
  diff: [
    [/^diff\.(external|mnemonicprefix|relative|orderfile|suppressblankempty|interhunkcontext|statgraphwidth)$/],
    [/^diff\.(renamelimit|ignoresubmodules|submodule)$|^core\.bigfilethreshold$/],
    [/^diff\.(renames|indentheuristic|autorefreshindex)$/, /^true$/i],
    [/^diff\.algorithm$/, /^(myers|default|minimal|histogram)$/],
  ],
  log: [
    [/^log\.(follow|showsignature|excludedecoration|diffmerges)$|^mailmap\.|^notes\.displayref$|^core\.notesref$/],
    [/^log\.(showroot|mailmap)$/, /^true$/i],
    [/^grep\.(patterntype|extendedregexp|linenumber|column|fullname)$/],
  ],
  status: [
    [/^status\.(showstash|submodulesummary|displaycommentprefix|renamelimit)$/],
    [/^(status|diff)\.renames$/, /^true$/i],
  ],
  commit: [[/^commit\.(gpgsign|cleanup|template)$/]],
  tag: [[/^tag\.(gpgsign|forcesignannotated|sort)$|^versionsort\./]],
  merge: [
    [/^merge\.(log|autostash|renormalize|verifysignatures|default|branchdesc|suppressdest|renamelimit|verbosity)$/],
    [
      /^merge\.(directoryrenames|signoff)$|^revert\.reference$|^branch\..*\.mergeoptions$|^pull\.(twohead|octopus)$/,
      /^ort$/,
    ],
    [/^merge\.renames$/, /^true$/i],
    [/^merge\.conflictstyle$/, /^(merge|diff3)$/],
  ],
  branch: [
    [/^branch\.(sort|autosetuprebase)$|^checkout\.defaultremote$/, /^never$/],
    [/^branch\.autosetupmerge$/, /^true$/i],
  ],
  fetch: [
    [/^(fetch|remote\..*)\.(prunetags|uploadpack|vcs|proxy)$|^(fetch|transfer)\.fsckobjects$|^clone\./],
    [/^http\.(.*\.)?(proxy|sslcert|sslkey|sslcainfo|cookiefile)$|^protocol\.(.*\.)?allow$/, /^always$/],
  ],
  push: [
    [/^push\.(gpgsign|pushoption|useforceifincludes)$|^remote\..*\.(push|receivepack)$|^url\..*\.pushinsteadof$/],
    [/^push\.default$/, /^(simple|current|upstream)$/],
  ],
  apply: [[/^apply\.(whitespace|ignorewhitespace)$|^core\.whitespace$/, /^(warn|nowarn|no)$/]],
};

const UNFINISHED = [
  "rebase-merge",
  "rebase-apply",
  "sequencer",
  "CHERRY_PICK_HEAD",
  "REVERT_HEAD",
  "BISECT_LOG",
  "MERGE_AUTOSTASH",
  "rr-cache",
];

export function checkSettings(config: Config, concerns: (Concern | "always")[]): void {
  const rules = concerns.flatMap((concern) => UNSUPPORTED[concern]);
  for (const [key, value] of new Map(config.entries)) {
    const [keys, harmless] = rules.find(([pattern]) => pattern.test(key)) ?? [];
    const mayBeFalse = keys && !/^\^true\$/.test(harmless?.source ?? "");
    if (!keys || harmless?.test(value ?? "true") || (mayBeFalse && parseBoolean(value) === false)) continue;
    throw unsupported(`the setting ${key}${/proxy/.test(key) ? "" : `=${value ?? "true"}`}`);
  }
}

export function checkState({ names }: Layout, concerns: Concern[]): void {
  const has = (...wanted: Concern[]): boolean => wanted.some((concern) => concerns.includes(concern));
  const unfinished = UNFINISHED.find((name) => names.has(name) && (name !== "rr-cache" || has("merge")));
  if (unfinished && has("status", "commit", "merge", "branch")) {
    throw unsupported(`a repository with .git/${unfinished}, which real git must finish with`);
  }
  if (names.has("worktrees") && has("branch")) throw unsupported("branches of a repository with linked worktrees");
}

/** Refuses if real git would run one of these hooks. */
export async function checkHooks(disk: DiskReader, layout: Layout, config: Config, hooks: string[], home: string) {
  const configured = config.get("core.hookspath");
  if (hooks.length === 0 || (configured === undefined && !layout.names.has("hooks"))) return;
  const directory = resolvePath(layout.root ?? layout.gitDir, expandHome(configured ?? `${layout.gitDir}/hooks`, home));
  for (const { name } of await disk.list(directory)) {
    const info = hooks.includes(name) && (await disk.stat(`${directory}/${name}`));
    if (info && info.mode & 0o111) throw unsupported(`hooks, and real git would run ${directory}/${name}`);
  }
}
