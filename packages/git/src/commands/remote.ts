import { failed, fatal, misuse, unsupported } from "../errors.ts";
import { urlOf, withoutCredentials } from "../remote/address.ts";
import type { Repository } from "../repository.ts";
import { HEADS, isRefName, REMOTES } from "../store/refs.ts";

/** How many operands each takes, after its own name. */
const ACTIONS = new Map([
  ["add", 2],
  ["set-url", 2],
  ["rename", 2],
  ["remove", 1],
  ["rm", 1],
  ["get-url", 1],
]);

export const fetchRefspec = (remote: string, branch = "*"): string =>
  `+${HEADS}${branch}:${REMOTES}${remote}/${branch}`;

export function checkRemoteName(name: string): void {
  if (!isRefName(`${REMOTES}${name}/x`)) throw fatal(`'${name}' is not a valid remote name`);
}

/** Sets `remote.NAME.url`, without any credentials. */
export async function storeUrl(repo: Repository, name: string, url: string): Promise<void> {
  (await repo.configText()).set(`remote.${name}.url`, withoutCredentials(url));
  if (withoutCredentials(url) === url) return;
  repo.git.warn(
    `warning: the credentials in the URL are not stored, so give them again each time that '${name}' needs them`,
  );
}

export async function remote(repo: Repository): Promise<void> {
  const { git, config } = repo;
  const [action, name = "", value = ""] = git.operands;
  const remotes = config.subsections("remote").sort();
  const shown = (one: string, pushing: boolean): string => withoutCredentials(urlOf(config, one, pushing));
  if (action === undefined) {
    const verbose = (one: string) => `${one}\t${shown(one, false)} (fetch)\n${one}\t${shown(one, true)} (push)\n`;
    return git.print(remotes.map((one) => (git.args.has("v") ? verbose(one) : `${one}\n`)).join(""));
  }
  const count = ACTIONS.get(action);
  if (!count || git.operands.length > count + 1) throw unsupported(`this use of git remote ${action}`);
  if (git.operands.length <= count) throw misuse(`remote ${action} <name>${count > 1 ? " <value>" : ""}`);
  if (action !== "add" && !remotes.includes(name)) throw failed(`No such remote: '${name}'`, 2);
  const created = action === "add" ? name : action === "rename" ? value : undefined;
  if (created !== undefined && remotes.includes(created)) throw failed(`remote ${created} already exists.`, 3);
  if (created !== undefined) checkRemoteName(created);
  if (action === "get-url") return git.print(`${shown(name, false)}\n`);
  if (action === "add" || action === "set-url") await storeUrl(repo, name, value);
  else await moveRemote(repo, name, created);
  if (action === "add") (await repo.configText()).add(`remote.${name}.fetch`, fetchRefspec(name));
  await repo.save();
}

/** With no new name, it removes the remote. */
async function moveRemote(repo: Repository, name: string, to: string | undefined): Promise<void> {
  const { config, refs, changes } = repo;
  const text = await repo.configText();
  const prefix = `${REMOTES}${name}/`;
  const specs = config.all(`remote.${name}.fetch`);
  if (specs.length > 1 || specs.some((spec) => !spec.includes(`:${prefix}`)))
    throw unsupported("moving a remote with refspecs of its own");
  const moved = (ref: string): string => ref.replace(prefix, () => `${REMOTES}${to}/`);
  text.renameSection(`remote.${name}`, to && `remote.${to}`);
  if (to && specs[0]) text.set(`remote.${to}.fetch`, moved(specs[0]));
  for (const [key] of config.entries.filter(
    ([one, value]) => /^(branch\..*\.(push)?remote|remote\.pushdefault)$/.test(one) && value === name,
  )) {
    if (to) text.set(key, to);
    else text.unset(key).unset(key.replace(/\.remote$/, ".merge"));
  }
  const message = (ref: string): string => `remote: renamed ${ref} to ${moved(ref)}`;
  const listed = await refs.list(prefix);
  const targets = await Promise.all(listed.map(async ([ref]) => (await refs.resolve(ref)).name));
  for (const [i, [ref]] of listed.entries()) {
    if (to && targets[i] === ref) await refs.rename(changes, ref, moved(ref), message(ref));
    else await refs.remove(changes, ref);
  }
  // A symbolic ref comes last, so that its log can say what it leads to.
  for (const [i, [ref]] of listed.entries()) {
    if (to && targets[i] !== ref) await refs.point(changes, moved(ref), moved(targets[i] ?? ""), message(ref));
  }
}
