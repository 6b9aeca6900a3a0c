import { listCommits, sortTopologically } from "../history/walk.ts";
import { GITLINK, type Oid, parseFields, TREE } from "../store/formats.ts";
import type { Objects } from "../store/objects.ts";

export async function commitsAmong(objects: Objects, oids: Iterable<Oid>): Promise<Oid[]> {
  const commits = new Set<Oid>();
  for (const oid of new Set(oids)) {
    const commit = (await objects.has(oid)) && (await objects.peel(oid, "commit"));
    if (commit) commits.add(commit);
  }
  return [...commits];
}

/** What `tips` reach and a peer that has `known` lacks. Each object comes after all that it points to. */
export async function objectsToSend(objects: Objects, tips: Oid[], known: Iterable<Oid>): Promise<Oid[]> {
  const seen = new Set(known);
  const range = { include: await commitsAmong(objects, tips), exclude: await commitsAmong(objects, seen) };
  const commits = sortTopologically(await listCommits(objects, range), true).reverse();
  const addTree = async (tree: Oid, into: Oid[]): Promise<void> => {
    if (seen.has(tree)) return;
    seen.add(tree);
    for (const { mode, oid } of await objects.tree(tree)) {
      if (mode === TREE) await addTree(oid, into);
      else if (mode !== GITLINK && !seen.has(oid)) into.push(oid);
      seen.add(oid);
    }
    into.push(tree);
  };
  const sent = new Set(commits.map(({ oid }) => oid));
  const edge = new Set(commits.flatMap(({ parents }) => parents.filter((parent) => !sent.has(parent))));
  for (const oid of edge) await addTree((await objects.commit(oid)).tree, []);
  const wanted: Oid[] = [];
  for (const { oid } of commits) {
    await addTree((await objects.commit(oid)).tree, wanted);
    wanted.push(oid);
  }
  const addTip = async (oid: Oid): Promise<void> => {
    const { type, data } = await objects.read(oid);
    if (type === "tree") await addTree(oid, wanted);
    if (type === "commit" || seen.has(oid)) return;
    if (type === "tag") await addTip(parseFields(data).one("object"));
    seen.add(oid);
    wanted.push(oid);
  };
  for (const tip of tips) await addTip(tip);
  return wanted;
}
