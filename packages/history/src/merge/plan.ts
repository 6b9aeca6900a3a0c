/** From two offers to a plan: what the source changed, which of that is wanted, and what it does here. */
import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import type { TreeEntry } from "../../../core/src/peer.ts";
import { isDirectory, samePrint } from "../../../dofs/src/index.ts";
import { isWithin } from "../../../vfs/src/paths.ts";
import { absolutePath } from "../path.ts";
import type { MergeNote, MergeOptions } from "../types.ts";
import { BaseTree } from "./base.ts";
import { Conflicts } from "./conflicts.ts";
import { GitFolders } from "./git-folders.ts";
import { Layout } from "./layout.ts";
import { type Change, Matching } from "./matching.ts";
import { Planner } from "./planner.ts";
import { Ancestry, type Party } from "./records.ts";
import { joinRenames } from "./renames.ts";
import { Versions } from "./versions.ts";

export interface Plan {
  layout: Layout;
  conflicts: Conflicts;
  notes: MergeNote[];
  /** The inodes whose version in the source becomes the base. None if there is nothing to merge. */
  taken: number[];
  /** Those that the source changed and that stay for a later merge. */
  left: Set<number>;
  /** `paths` left some out. */
  remaining: boolean;
}

interface SideChanges {
  matching: Matching;
  changes: Change[];
  regrouped: Set<number>;
}

export const idsOf = ({ base, entry }: Change = {}): number[] => [base?.id ?? [], entry?.id ?? []].flat();

const sameNames = (a: readonly TreeEntry[], b: readonly TreeEntry[]): boolean =>
  a.length === b.length && a.every((x, i) => x.parent === b[i]?.parent && x.name === b[i].name && samePrint(x, b[i]));

async function changesOf(ancestry: Ancestry, party: Party): Promise<SideChanges> {
  const base = await BaseTree.of(party.tree, ancestry.bases(await ancestry.suspects(party)));
  const matching = new Matching(base, party.tree);
  return { matching, ...(await matching.changes()) };
}

/** Whether the change is at or below one of the paths, by its name on either side or in the base. */
async function isChosen(
  { base, entry }: Change,
  paths: Set<string>,
  ours: Matching,
  theirs: Matching,
): Promise<boolean> {
  const here = base && (await ours.counterpart(base));
  const names = [
    base && (await theirs.base.pathOf(base)),
    entry && (await theirs.tree.pathOf(entry)),
    here && (await ours.tree.pathOf(here)),
  ];
  return names.some((path = "") => {
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1))
      if (paths.has(path.slice(0, end))) return true;
    return paths.has("/");
  });
}

/** Whether the side changed a repository. One whose changes are too many to read may have changed any. */
async function repositoriesIn(side: SideChanges | undefined): Promise<(repository: string) => boolean> {
  if (!side) return () => true;
  const [folders, found] = [new GitFolders(side.matching), new Set<string | undefined>()];
  for (const change of side.changes) found.add(await folders.of(change));
  return (repository) => found.has(repository);
}

export async function planMerge(receiver: Party, source: Party, options: MergeOptions): Promise<Plan> {
  const conflicts = new Conflicts(options.resolutions ?? []);
  const paths = options.paths && new Set(options.paths.map(absolutePath));
  const inGit = [...(paths ?? [])].find((path) => path.includes("/.git/"));
  if (inGit)
    throw new WorkspaceError("EINVAL", `${inGit} cannot be merged alone; name its .git folder, which goes whole`);

  const ancestry = new Ancestry(receiver, source);
  const { matching: theirs, changes: all, regrouped } = await changesOf(ancestry, source);
  const ours = new Matching(theirs.base, receiver.tree);
  // The receiver's own changes are read only for the two questions that need them. Undefined if they are too many.
  let asked: Promise<SideChanges | undefined> | undefined;
  const ourChanges = (): Promise<SideChanges | undefined> => {
    asked ??= changesOf(ancestry, receiver).catch((error: unknown) => {
      if (errorCode(error) === "E2BIG") return undefined;
      throw error;
    });
    return asked;
  };

  const git = new GitFolders(theirs);
  const [plain, inRepositories]: [Change[], [Change, string][]] = [[], []];
  for (const change of all) {
    const repository = await git.of(change);
    if (repository) inRepositories.push([change, repository]);
    else plain.push(change);
  }
  const [wanted, unwanted]: [Change[], Change[]] = [[], []];
  for (const change of await joinRenames(plain, ours, theirs, ourChanges)) {
    (!paths || (await isChosen(change, paths, ours, theirs)) ? wanted : unwanted).push(change);
  }
  let remaining = unwanted.length > 0;
  const disputed = new Set<string>();
  let isChangedHere: ((repository: string) => boolean) | undefined;
  for (const [change, repository] of inRepositories) {
    if (paths && ![...paths].some((path) => isWithin(repository, path))) {
      remaining = unwanted.push(change) > 0;
      continue;
    }
    isChangedHere ??= await repositoriesIn(await ourChanges());
    if (isChangedHere(repository)) disputed.add(repository);
    const isTaken = !disputed.has(repository) || (await isMissingObject(change, git, ours, theirs));
    (isTaken ? wanted : unwanted).push(change);
  }

  const layout = new Layout(receiver.tree);
  const planner = new Planner(
    layout,
    ours,
    theirs,
    new Versions(theirs.base, ours.tree, theirs.tree, options.from),
    conflicts,
  );
  await planner.run(wanted);
  conflicts.checkAllUsed();

  // A new folder that was made for the sake of a chosen file has been merged too.
  const left = new Set(unwanted.filter(({ base, entry }) => base || !entry || !planner.made.has(entry)).flatMap(idsOf));
  if ([...regrouped].some((id) => left.has(id))) for (const id of regrouped) left.add(id);
  const taken: number[] = [];
  for (const id of wanted.length > 0 ? theirs.base.suspects : []) {
    if (!left.has(id) && !sameNames(await theirs.base.names(id), await theirs.tree.names(id))) taken.push(id);
  }
  const note =
    "both sides changed it, so this side's branches, HEAD and index were kept, and the other's objects were added";
  return { layout, conflicts, notes: [...disputed].map((path) => ({ path, note })), taken, left, remaining };
}

/** An object that the receiver's repository lacks. One that it has may be compressed in another way. */
async function isMissingObject(change: Change, git: GitFolders, ours: Matching, theirs: Matching): Promise<boolean> {
  if (!change.entry || !(await git.isNewObject(change))) return false;
  const names: string[] = [];
  for (let at: TreeEntry | undefined = change.entry; at; at = await theirs.tree.first(at.parent)) {
    if (at.name !== ".git") {
      names.unshift(at.name);
      continue;
    }
    const origin = await theirs.origin(at);
    // If each side made the repository, or the receiver deleted it, the two have nothing in common.
    let found = origin && (await ours.counterpart(origin));
    if (!found) return false;
    for (const name of names) found = found && isDirectory(found) ? await ours.tree.child(found.id, name) : undefined;
    return !found;
  }
  return false;
}
