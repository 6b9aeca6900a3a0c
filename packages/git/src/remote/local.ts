/** A remote that is another repository in the workspace. */
import { resolvePath } from "../../../process/src/paths.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Invocation } from "../invocation.ts";
import { Repository } from "../repository.ts";
import type { Oid } from "../store/formats.ts";
import { checkHooks, layoutAt } from "../store/layout.ts";
import { HEADS, TAGS } from "../store/refs.ts";
import { unescapeUrl } from "./address.ts";
import type { Peer, RefChange } from "./peer.ts";
import { objectsToSend } from "./reachable.ts";

const HOOKS = ["pre-receive", "update", "proc-receive", "post-receive", "post-update", "reference-transaction"];

async function copy(from: Repository, to: Repository, tips: Oid[]): Promise<void> {
  const known = (await to.refs.list()).map(([, oid]) => oid);
  const oids = await objectsToSend(from.objects, tips, known);
  if (oids.some((oid) => from.objects.shallow.has(oid)))
    throw unsupported("copying from a shallow repository by its path");
  for (const oid of oids) await to.objects.add(await from.objects.read(oid), oid);
}

export class LocalPeer implements Peer {
  private constructor(
    readonly url: string,
    readonly other: Repository,
    readonly refs: Map<string, Oid>,
    readonly head: string | undefined,
  ) {}

  static async open(git: Invocation, url: string, base: string): Promise<LocalPeer> {
    const path = resolvePath(base, url.startsWith("file://") ? unescapeUrl(url.slice("file://".length)) : url);
    const layout = (await layoutAt(git.disk, path)) ?? (await layoutAt(git.disk, `${path}.git`));
    if (!layout) throw fatal(`'${url}' does not appear to be a git repository`);
    const other = await Repository.at(git, layout);
    const head = await other.refs.resolve("HEAD");
    const refs = new Map(head.oid ? [["HEAD", head.oid]] : []);
    for (const [name, oid] of await other.refs.list()) {
      refs.set(name, oid);
      const peeled = name.startsWith(TAGS) && (await other.objects.peel(oid));
      if (peeled && peeled !== oid) refs.set(`${name}^{}`, peeled);
    }
    return new LocalPeer(url, other, refs, head.name.startsWith(HEADS) ? head.name : undefined);
  }

  async fetch(repo: Repository, wants: Oid[], depth: number | undefined): Promise<void> {
    if (depth !== undefined) throw unsupported("--depth or --unshallow with a repository in the workspace");
    await copy(this.other, repo, wants);
  }

  async push(repo: Repository, changes: RefChange[]): Promise<Map<string, string>> {
    const { other } = this;
    const { config, layout } = other;
    await checkHooks(other.disk, layout, config, HOOKS, other.git.home);
    const setting = config.entries.find(([key]) => /^receive\.(deny|hide)/.test(key));
    if (setting || layout.names.has("worktrees"))
      throw unsupported(`pushing to a repository with ${setting?.[0] ?? "worktrees"}`);
    const rejected = new Map<string, string>();
    for (const { name, to } of changes.filter((change) => change.name === this.head)) {
      if (!to) rejected.set(name, "deletion of the current branch prohibited");
      else if (!config.flag("core.bare")) rejected.set(name, "branch is currently checked out");
    }
    const accepted = changes.filter(({ name }) => !rejected.has(name));
    await copy(
      repo,
      other,
      accepted.flatMap(({ to }) => to ?? []),
    );
    for (const { name, to } of accepted) {
      await (to ? other.refs.update(other.changes, name, to, "push") : other.refs.remove(other.changes, name));
    }
    await other.save();
    return rejected;
  }
}
