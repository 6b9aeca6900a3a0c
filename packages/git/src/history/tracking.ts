/** A branch's upstream, and how far apart the two are. */
import { counted } from "../bytes.ts";
import { mapRef, refspecsOf } from "../remote/refspec.ts";
import type { Repository } from "../repository.ts";
import { HEADS, shortName } from "../store/refs.ts";
import { listCommits } from "./walk.ts";

export interface Tracking {
  name: string;
  gone: boolean;
  ahead: number;
  behind: number;
}

/** The full name of the local ref that stands for it. */
export function upstreamOf({ config }: Repository, branch: string): string | undefined {
  const [remote, merge] = [config.get(`branch.${branch}.remote`), config.all(`branch.${branch}.merge`)[0]];
  if (!remote || !merge || remote === ".") return remote && merge;
  return refspecsOf(config, remote).flatMap(({ from, to }) => mapRef(merge, from, to) ?? [])[0];
}

/** The remote and its branch that a ref stands for. */
export function sourceOf({ config }: Repository, ref: string): [remote: string, merge: string] | undefined {
  for (const remote of config.subsections("remote")) {
    const [merge] = refspecsOf(config, remote).flatMap(({ from, to }) => (to && mapRef(ref, to, from)) || []);
    if (merge) return [remote, merge];
  }
  return undefined;
}

/** Resolves to what is to be printed once it is saved. */
export async function setUpstream(
  repo: Repository,
  branch: string,
  [remote, merge]: [string, string],
): Promise<string> {
  (await repo.configText()).set(`branch.${branch}.remote`, remote).set(`branch.${branch}.merge`, merge);
  const upstream = `${remote === "." ? "" : `${remote}/`}${shortName(merge)}`;
  return repo.git.args.has("q") ? "" : `branch '${branch}' set up to track '${upstream}'.\n`;
}

export async function trackingOf(repo: Repository, branch: string | undefined): Promise<Tracking | undefined> {
  const upstream = branch && upstreamOf(repo, branch);
  if (!upstream) return undefined;
  const [ours, theirs] = [await repo.refs.get(HEADS + branch), await repo.refs.get(upstream)];
  const name = await repo.refs.shorten(upstream);
  if (!ours || !theirs || ours === theirs) return { name, gone: !ours || !theirs, ahead: 0, behind: 0 };
  const count = async (a: string, b: string) =>
    (await listCommits(repo.objects, { include: [a], exclude: [b] })).length;
  return { name, gone: false, ahead: await count(ours, theirs), behind: await count(theirs, ours) };
}

/** As in `[ahead 1, behind 2]`. */
export const distanceText = ({ gone, ahead, behind }: Tracking): string =>
  gone ? "gone" : [ahead && `ahead ${ahead}`, behind && `behind ${behind}`].filter(Boolean).join(", ");

export async function trackingReport(repo: Repository, branch: string | undefined): Promise<string> {
  const tracking = await trackingOf(repo, branch);
  if (!tracking) return "";
  const { name, gone, ahead, behind } = tracking;
  const say = (fact: string, hint: string): string =>
    `Your branch ${fact}.\n${repo.config.flag("advice.statushints", true) ? `  (use ${hint})\n` : ""}`;
  if (gone) return say(`is based on '${name}', but the upstream is gone`, '"git branch --unset-upstream" to fixup');
  if (ahead && behind) {
    const fact = `and '${name}' have diverged,\nand have ${ahead} and ${behind} different commits each, respectively`;
    return say(fact, '"git pull" to merge the remote branch into yours');
  }
  if (ahead)
    return say(`is ahead of '${name}' by ${counted(ahead, "commit")}`, '"git push" to publish your local commits');
  if (!behind) return `Your branch is up to date with '${name}'.\n`;
  const fact = `is behind '${name}' by ${counted(behind, "commit")}, and can be fast-forwarded`;
  return say(fact, '"git pull" to update your local branch');
}
