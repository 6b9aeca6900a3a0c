/** The authority's side of sync: one request in, one reply out, with no `await` between reading and replying. */
import type { CommitRecord } from "../commit-record.ts";
import type { Origin, Revision } from "../model.ts";
import type { Store } from "../store.ts";
import { applyCommit } from "./apply-commit.ts";
import { type Commit, MAX_WANTED_KEYS, type SyncReply, type SyncRequest } from "./messages.ts";
import { ReplyBuilder } from "./reply-builder.ts";
import { recallUse, rememberUse } from "./working-set.ts";

export interface SyncPeer {
  /** The attached replica's number. */
  replica: number;
  /** Who to record for the changes of one of its commands, or for those of no command. */
  originOf(exec: string | undefined): Origin;
}

/** The meta key for the last commit whose event has left the log. */
export const ARCHIVED_REV = "archived-rev";

const FEED_COMMITS = 512;

export function exchange(store: Store, peer: SyncPeer, request: SyncRequest): SyncReply {
  const outcome = request.commit && applyCommit(store, request.commit, peer.originOf);
  if (request.used) rememberUse(store, peer.replica, request.used);
  const head = store.rev;
  const reply = new ReplyBuilder(store);
  for (const [parent, name] of request.want.entries) reply.addEntry(parent, name);
  for (const id of request.want.inodes) reply.addInode(id);
  if (request.commit && outcome?.status === "applied" && !outcome.exact) echo(store, reply, request.commit);

  let cursor = request.cursor ?? head;
  const reset = cursor > head || (cursor < head && cursor < (store.meta.get<number>(ARCHIVED_REV) ?? 0));
  cursor = reset ? head : feed(store, reply, peer.replica, cursor, head);
  reply.addListings(request.list, request.rows);
  const room = { freeBytes: store.freeBytes, totalBytes: store.maxBytes };
  return {
    outcome,
    cursor,
    head,
    reset,
    ...room,
    ...reply.rows(),
    recalled: request.recall ? recallUse(store) : undefined,
  };
}

/** Adds the present state of what the commits after `from` changed, and returns how far that got. */
function feed(store: Store, reply: ReplyBuilder, replica: number, from: Revision, head: Revision): Revision {
  let cursor = from;
  let keys = 0;
  for (let commits = 0; cursor < head && commits < FEED_COMMITS && keys < MAX_WANTED_KEYS && !reply.full; commits++) {
    const commit = store.events.nextCommit<CommitRecord>(cursor, replica);
    cursor = commit?.rev ?? head;
    if (!commit?.data) continue;
    for (const [parent, name] of commit.data.entries) reply.addEntry(parent, name);
    for (const [id] of commit.data.inodes) reply.addInode(id);
    keys += commit.data.entries.length + commit.data.inodes.length;
  }
  return cursor;
}

/** Adds every row that the replica changed for this commit, so that it can take back what did not happen. */
function echo(store: Store, reply: ReplyBuilder, commit: Commit): void {
  const replica = store.replicas.find(commit.replica)?.number ?? 0;
  const addEntry = (parent: number, name: string): void => {
    for (const dir of new Set([parent, store.replicas.alias(replica, parent) ?? parent])) {
      reply.addInode(dir);
      reply.addEntry(dir, name);
    }
  };
  for (const operation of commit.parts.flatMap((part) => part.operations)) {
    const alias = store.replicas.alias(replica, operation.id);
    reply.addInode(operation.id);
    if (alias !== undefined) {
      reply.addNames(operation.id);
      reply.addNames(alias);
    }
    if ("parent" in operation) addEntry(operation.parent, operation.name);
    if (operation.op !== "rename") continue;
    addEntry(operation.toParent, operation.toName);
    if (operation.displaced) reply.addInode(operation.displaced.id);
  }
}
