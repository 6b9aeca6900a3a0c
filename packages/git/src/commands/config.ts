import { maskCredentials } from "../../../exec/src/shell/credentials.ts";
import { splitPath } from "../../../process/src/paths.ts";
import { nameOf } from "../bytes.ts";
import { Failure, failed, fatal, misuse, unsupported } from "../errors.ts";
import { lineMatcher } from "../history/patterns.ts";
import type { Invocation } from "../invocation.ts";
import { type Config, ConfigText, canonicalKey, parseBoolean } from "../store/config.ts";
import { findLayout, readConfig } from "../store/layout.ts";
import { Transaction } from "../store/transaction.ts";

/** How many operands each takes. */
const ACTIONS = {
  l: 0,
  get: 1,
  "get-all": 1,
  "get-regexp": 1,
  set: 2,
  add: 2,
  "replace-all": 2,
  unset: 1,
  "unset-all": 1,
  "remove-section": 1,
};
type Action = keyof typeof ACTIONS;

/** It opens no `Repository`, so that it can mend a setting for which all else is refused. */
export async function config(git: Invocation): Promise<number> {
  const { args, operands } = git;
  const action = (args.last(...Object.keys(ACTIONS)) ?? (operands.length > 1 ? "set" : "get")) as Action;
  if (operands.length > ACTIONS[action]) throw unsupported("patterns for the values in git config");
  if (operands.length < ACTIONS[action]) throw misuse("config [<options>] <name> [<value>]");
  const layout = await findLayout(git.disk, git.cwd);
  const own = layout && `${layout.gitDir}/config`;
  const named = args.value("f");
  const file = named !== undefined ? git.path(named) : args.has("global") ? git.userFile : own;
  const isScoped = args.has("f", "global", "local");
  if (/^(l|get.*)$/.test(action) && (file || !isScoped)) {
    if (action === "l" && isScoped && file && !(await git.disk.stat(file)))
      throw fatal(`unable to read config file '${file}'`);
    const entries = file ? (await readConfig(git.disk, file, git.home)).entries : [];
    return show(git, action, isScoped ? entries : [...git.userConfig.entries, ...entries, ...git.overrides]);
  }
  if (!file) throw fatal("not in a git directory");
  const path = (await git.disk.realpath(file)) ?? file;
  const before = await git.disk.readText(path);
  const text = new ConfigText(before ?? "", path);
  const exitCode = change(git, action, text);
  if (exitCode !== 0) return exitCode;
  await new Transaction(git.disk, splitPath(path)[0])
    .lock(nameOf(path), before)
    .write(nameOf(path), text.text)
    .commit();
  return 0;
}

function keyOf(git: Invocation, exitCode: number): string {
  const [written = ""] = git.operands;
  const key = canonicalKey(written);
  if (key) return key;
  throw written.includes(".")
    ? failed(`invalid key: ${written}`)
    : failed(`key does not contain a section: ${written}`, exitCode);
}

function typed(git: Invocation, value: string | null): string | null {
  if (!git.args.has("bool")) return value;
  if (parseBoolean(value) === undefined) throw fatal(`bad boolean config value '${value}' for '${git.operands[0]}'`);
  return String(parseBoolean(value));
}

function show(git: Invocation, action: Action, entries: Config["entries"]): number {
  const print = (line: string): void => git.print(`${maskCredentials(line)}\n`);
  if (action === "l") {
    for (const [key, value] of entries) print(value === null ? key : `${key}=${value}`);
    return 0;
  }
  const pattern = git.operands[0]?.replace(/^[^.]*|[^.]*$/g, (part) => part.toLowerCase()) ?? "";
  const wanted = action === "get-regexp" ? undefined : keyOf(git, 1);
  const matches = wanted ? (key: string) => key === wanted : lineMatcher(git, [pattern], "E");
  const found = entries.filter(([key]) => matches(key));
  const fallback = git.args.value("default");
  if (found.length === 0 && fallback !== undefined) found.push(["", fallback]);
  for (const [key, raw] of action === "get" ? found.slice(-1) : found) {
    const value = typed(git, raw);
    print(wanted ? (value ?? "") : value === null ? key : `${key} ${value}`);
  }
  return found.length > 0 ? 0 : 1;
}

function change(git: Invocation, action: Action, text: ConfigText): number {
  const [key = "", given = ""] = git.operands;
  if (action === "remove-section") {
    if (!text.renameSection(key)) throw fatal(`no such section: ${key}`);
    return 0;
  }
  const count = text.find(keyOf(git, 2)).length;
  if (count > 1 && (action === "set" || action === "unset"))
    throw new Failure(`warning: ${key} has multiple values`, 5);
  if (action.startsWith("unset")) {
    text.unset(key);
    return count > 0 ? 0 : 5;
  }
  if (maskCredentials(`${key} ${given}`) !== `${key} ${given}`) {
    throw unsupported("storing credentials, since the workspace keeps every version of a file; pass them with -c");
  }
  text[action === "add" ? "add" : "set"](key, typed(git, given) ?? "");
  return 0;
}
