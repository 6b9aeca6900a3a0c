import { deepStrictEqual, ok } from "node:assert/strict";
import { ROOT, type Store } from "../../../dofs/src/index.ts";
import type { Machine } from "./machine.ts";
import { asText, marksIn, marksOf, storedBytes, storedTree } from "./trees.ts";

/**
 * Follows each write by a mark of its own. A mark may vanish only if someone who had seen it overwrote or deleted
 * it with no copy, or if it never arrived, because it was refused or its daemon was killed. It must first arrive in
 * a revision of a command that wrote or copied it.
 */
export class Ledger {
  /** The marks that the tree must hold at the end. */
  readonly owed = new Set<string>();
  readonly counts = { refused: 0, attributed: 0 };
  private readonly arrived = new Set<string>();
  private readonly refusedOn = new Set<Machine>();
  private readonly authors = new Map<string, Set<string | undefined>>();
  /** The marks that each machine has put in a file, while they may not have arrived. */
  private readonly unsafe = new Map<Machine, { mark: string; node; batch: number }[]>();
  /** What the revisions of the call that is being served hold. They count only if it is not rolled back. */
  private revisions = [];

  constructor(private readonly store: Store) {
    const commit = store.commit.bind(store);
    store.commit = (origin, work) =>
      commit(origin, (tx) => {
        const value = work(tx);
        const files = [...tx.originals.keys()].filter(({ nlink, content }) => nlink > 0 && content.size > 0);
        const marks = files.flatMap((file) => marksIn(asText(storedBytes(store, file))));
        if (origin.actor) this.revisions.push({ exec: origin.exec, marks });
        else for (const mark of marks) this.arrived.add(mark);
        return value;
      });
  }

  wrote(machine: Machine, node, mark: string) {
    this.owed.add(mark);
    this.authors.set(mark, new Set());
    this.copied(machine, node, [mark]);
  }

  copied(machine: Machine, node, marks: string[]) {
    const { batch, author } = machine.replica.queue;
    for (const mark of marks) this.authors.get(mark)?.add(author);
    this.unsafe.set(machine, [...(this.unsafe.get(machine) ?? []), ...marks.map((mark) => ({ mark, node, batch }))]);
  }

  /** `refused` are the machine's nodes that the outcome names. */
  served(machine: Machine, outcome, refused) {
    const revisions = this.revisions.splice(0);
    // After a refusal a replica may name chunks that it has yet to send. Otherwise only collection makes one lack.
    ok(outcome?.status !== "lacking" || this.refusedOn.has(machine), "collection took what a replica built on");
    if (outcome?.status !== "applied") return;
    deepStrictEqual(
      outcome.refused.filter(([, error]) => error !== "ENOSPC"),
      [],
      "collection took what a replica built on",
    );
    this.counts.refused += outcome.refused.length;
    if (outcome.refused.length > 0) this.refusedOn.add(machine);
    const excused = (this.unsafe.get(machine) ?? []).filter(({ node }) => refused.includes(node));
    // Somebody who saw the refused bytes may still send a copy of them.
    for (const { mark } of excused) this.authors.delete(mark);
    for (const { exec, marks } of revisions) {
      for (const mark of marks.filter((mark) => !this.arrived.has(mark))) {
        this.arrived.add(mark);
        if (!this.authors.has(mark)) continue;
        ok(this.authors.get(mark).has(exec), `${mark} is marked with the wrong command`);
        this.counts.attributed++;
      }
    }
    for (const { mark } of excused) this.excuse(mark);
  }

  /** The machine's batches after `safe` are gone. */
  killed(machine: Machine, safe: number) {
    for (const { mark, batch } of this.unsafe.get(machine) ?? []) if (batch > safe) this.excuse(mark);
    this.unsafe.set(
      machine,
      (this.unsafe.get(machine) ?? []).map((write) => ({ ...write, batch: 0 })),
    );
  }

  check() {
    const kept = marksOf(storedTree(this.store, ROOT));
    const lost = [...this.owed].filter((mark) => !kept.has(mark));
    deepStrictEqual(lost, [], "writes were lost");
  }

  private excuse(mark: string) {
    if (!this.arrived.has(mark)) this.owed.delete(mark);
  }
}
