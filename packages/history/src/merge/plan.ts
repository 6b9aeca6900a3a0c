/** From two offers to a plan: what the source changed, which of that is wanted, and what it does here. */
import { errorCode, WorkspaceError } from "../../../core/src/errors.ts";
import type { TreeEntry } from "../../../core/src/peer.ts";
import { samePrint } from "../../../dofs/src/index.ts";
import { isWithin } from "../../../vfs/src/paths.ts";
import { absolutePath } from "../path.ts";
import type { MergeNote, MergeOptions } from "../types.ts";
import { BaseTree } from "./base.ts";
import { Conflicts } from "./conflicts.ts";
import { byRepository, GitRule } from "./git-folders.ts";
import { Layout } from "./layout.ts";
import { type Change, Matching } from "./matching.ts";
import { Planner } from "./planner.ts";
import { Ancestry, type Party } from "./records.ts";
import { joinRenames } from "./renames.ts";
import type { Tree } from "./trees.ts";
import { Versions } from "./versions.ts";

export interface Plan {
  layout: Layout;
  conflicts: Conflicts;
  notes: MergeNote[];
  /** The `.git` folders that are taken from the source, by their paths here. */
  repositories: string[];
  /** The inodes whose version in the source becomes the base. None if there is nothing to merge. */
  taken: number[];
  /** Those of `taken` that are part of no change. */
  alike: number[];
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
  const base = await BaseTree.of(party.tree, await ancestry.bases(await ancestry.suspects(party)));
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

  const { plain, repositories } = await byRepository(theirs, all);
  const [wanted, unwanted]: [Change[], Change[]] = [[], []];
  for (const change of await joinRenames(plain, ours, theirs, ourChanges)) {
    (!paths || (await isChosen(change, paths, ours, theirs)) ? wanted : unwanted).push(change);
  }
  if (paths) await checkExist(paths, [ours.tree, theirs.tree, theirs.base]);
  let remaining = unwanted.length > 0;
  const git = new GitRule(ours, theirs, ourChanges, conflicts);
  for (const [path, changes] of repositories) {
    const isWanted = !paths || [...paths].some((chosen) => isWithin(path, chosen));
    const taken = new Set(isWanted ? await git.choose(path, changes) : []);
    remaining ||= !isWanted;
    for (const change of changes) (taken.has(change) ? wanted : unwanted).push(change);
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
  const changed = new Set(wanted.flatMap(idsOf));
  const alike = taken.filter((id) => !changed.has(id));
  return { layout, conflicts, notes: git.notes, repositories: git.taken, taken, alike, left, remaining };
}

/** A misspelt path must not pass for one that has nothing to merge. */
async function checkExist(paths: Set<string>, trees: Tree[]): Promise<void> {
  for (const path of paths) {
    const found = await Promise.all(trees.map((tree) => tree.at(path)));
    if (!found.some(Boolean))
      throw new WorkspaceError("ENOENT", `${path} is on neither side, so there is nothing to merge there`);
  }
}
