/** Entities, the facts between them, and the text index that finds an entity. */

import type { Origin, Store } from "../../dofs/src/index.ts";
import type { Fact, PurgeFilter } from "./types.ts";
import { indexedText } from "./words.ts";

export const GRAPH_SCHEMA = [
  // `degree` counts its facts. A `pinned` entity, a task or a persona, stays when it has none.
  `CREATE TABLE dws_memory_entities (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE,
    degree INTEGER NOT NULL DEFAULT 0, pinned INTEGER NOT NULL DEFAULT 0
  )`,
  "CREATE INDEX dws_memory_entities_degree ON dws_memory_entities (degree) WHERE degree > 0",
  `CREATE TABLE dws_memory_facts (
    id INTEGER PRIMARY KEY, subject INTEGER NOT NULL, relation TEXT NOT NULL, object INTEGER NOT NULL,
    time INTEGER NOT NULL, actor TEXT, label TEXT,
    UNIQUE (subject, object, relation)
  )`,
  // Each index ends in the id, so an entity's newest facts can be read without scanning all that it has.
  "CREATE INDEX dws_memory_facts_subject ON dws_memory_facts (subject)",
  "CREATE INDEX dws_memory_facts_object ON dws_memory_facts (object)",
  "CREATE INDEX dws_memory_facts_label_subject ON dws_memory_facts (label, subject) WHERE label IS NOT NULL",
  "CREATE INDEX dws_memory_facts_label_object ON dws_memory_facts (label, object) WHERE label IS NOT NULL",
  // The rowid is the entity's id. words.ts has already split the text.
  "CREATE VIRTUAL TABLE dws_memory_search USING fts5(words, tokenize = 'ascii', columnsize = 0)",
];

export interface Entity {
  id: number;
  name: string;
}

export interface Stamp {
  time: number;
  actor: string | null;
  label: string | null;
}

export interface FactRow extends Stamp {
  id: number;
  subjectId: number;
  subject: string;
  relation: string;
  objectId: number;
  object: string;
}

export type Side = "subject" | "object";
type Counts = { facts: number; entities: number };

const COUNTS = "memory-counts";
/** FTS5 writes a segment for each statement, so names are inserted in batches, each under a parameter's 2 MB. */
const NAMES_PER_STATEMENT = 200;
const FACTS = `SELECT f.id, f.subject AS subjectId, s.name AS subject, f.relation, f.object AS objectId,
  o.name AS object, f.time, f.actor, f.label
  FROM dws_memory_facts f
  CROSS JOIN dws_memory_entities s ON s.id = f.subject CROSS JOIN dws_memory_entities o ON o.id = f.object`;

export const stampOf = ({ time, actor, label }: Stamp): Origin & { time: number } => ({
  time,
  ...(actor !== null && { actor }),
  ...(label !== null && { label }),
});

export function factOf(row: FactRow): Fact {
  return { subject: row.subject, relation: row.relation, object: row.object, ...stampOf(row) };
}

/** The caller holds a transaction around each change. */
export class Graph {
  constructor(private readonly store: Store) {}

  counts(): Counts {
    return this.store.meta.get<Counts>(COUNTS) ?? { facts: 0, entities: 0 };
  }

  entity(name: string): Entity | undefined {
    return this.store.sql.query<Entity>("SELECT id, name FROM dws_memory_entities WHERE name = ?", name)[0];
  }

  bestConnected(limit: number): { name: string; degree: number }[] {
    return this.store.sql.query(
      "SELECT name, degree FROM dws_memory_entities WHERE degree > 0 ORDER BY degree DESC LIMIT ?",
      limit,
    );
  }

  /** The newest matches. Ranking them in SQL would read them all. */
  search(expression: string, limit: number, label?: string): Entity[] {
    const labelled = `AND (e.pinned
      OR EXISTS (SELECT 1 FROM dws_memory_facts WHERE label = ? AND subject = e.id)
      OR EXISTS (SELECT 1 FROM dws_memory_facts WHERE label = ? AND object = e.id))`;
    return this.store.sql.query(
      `SELECT e.id, e.name FROM dws_memory_search s CROSS JOIN dws_memory_entities e ON e.id = s.rowid
       WHERE s.words MATCH ? ${label === undefined ? "" : labelled} ORDER BY s.rowid DESC LIMIT ?`,
      expression,
      ...(label === undefined ? [] : [label, label]),
      limit,
    );
  }

  /** The facts that have the entity on one side, newest first. */
  touching(entity: number, side: Side, before: number, limit: number, label?: string): FactRow[] {
    return this.store.sql.query(
      `${FACTS} WHERE f.${side} = ? AND f.id < ? ${label === undefined ? "" : "AND f.label = ?"}
       ORDER BY f.id DESC LIMIT ?`,
      entity,
      before,
      ...(label === undefined ? [] : [label]),
      limit,
    );
  }

  /** The subject's facts of one relation, newest first. */
  related(subject: number, relation: string, limit: number): FactRow[] {
    const statement = `${FACTS} WHERE f.subject = ? AND f.relation = ? ORDER BY f.id DESC LIMIT ?`;
    return this.store.sql.query(statement, subject, relation, limit);
  }

  /** With a label, they come grouped by subject, which is the order of its index. */
  newest(limit: number, label?: string): FactRow[] {
    return label === undefined
      ? this.store.sql.query(`${FACTS} ORDER BY f.id DESC LIMIT ?`, limit)
      : this.store.sql.query(`${FACTS} WHERE f.label = ? ORDER BY f.subject DESC, f.id DESC LIMIT ?`, label, limit);
  }

  /** The oldest first, from the one that follows the id `after`. Without that, in any order. */
  matching(filter: PurgeFilter, after: number | undefined, limit: number): FactRow[] {
    const given = (["subject", "relation", "object", "actor", "label"] as const).flatMap((field) => {
      const value = filter[field];
      if (value === undefined) return [];
      return [{ field, value: field === "subject" || field === "object" ? (this.entity(value)?.id ?? 0) : value }];
    });
    return this.store.sql.query(
      `${FACTS} WHERE f.id > ? ${given.map(({ field }) => `AND f.${field} = ?`).join(" ")}
       ${after === undefined ? "" : "ORDER BY f.id"} LIMIT ?`,
      after ?? 0,
      ...given.map(({ value }) => value),
      limit,
    );
  }

  /** Returns how many were new. */
  add(facts: readonly Fact[]): number {
    const ids = new Map<string, number>();
    const created: Entity[] = [];
    const idOf = (name: string): number => {
      const id = ids.get(name) ?? this.entity(name)?.id ?? this.create(name, created);
      ids.set(name, id);
      return id;
    };
    const added = facts.flatMap(({ subject, relation, object, time, actor, label }) =>
      this.store.sql.query<Pick<FactRow, "subjectId" | "objectId">>(
        `INSERT OR IGNORE INTO dws_memory_facts (subject, relation, object, time, actor, label)
         VALUES (?, ?, ?, ?, ?, ?) RETURNING subject AS subjectId, object AS objectId`,
        idOf(subject),
        relation,
        idOf(object),
        time,
        actor ?? null,
        label ?? null,
      ),
    );
    this.index(created);
    this.changeDegrees(added, 1);
    this.count(added.length, created.length);
    return added.length;
  }

  remove(facts: readonly FactRow[]): void {
    const ids = JSON.stringify(facts.map(({ id }) => id));
    this.store.sql.query("DELETE FROM dws_memory_facts WHERE id IN (SELECT value FROM json_each(?))", ids);
    this.count(-facts.length, -this.dropUnused(this.changeDegrees(facts, -1)));
  }

  /** Keeps the entity while it has no facts, and lets `text` find it as its name does. */
  pin(name: string, text: string): void {
    const created: Entity[] = [];
    this.setPinned({ id: this.entity(name)?.id ?? this.create(name, created), name: `${name} ${text}` }, 1);
    this.count(0, created.length);
  }

  unpin(name: string): void {
    const entity = this.entity(name);
    if (!entity) return;
    this.setPinned(entity, 0);
    this.count(0, -this.dropUnused([entity.id]));
  }

  private setPinned(entity: Entity, pinned: number): void {
    this.store.sql.query("UPDATE dws_memory_entities SET pinned = ? WHERE id = ?", pinned, entity.id);
    this.store.sql.query("DELETE FROM dws_memory_search WHERE rowid = CAST(? AS INTEGER)", entity.id);
    this.index([entity]);
  }

  private create(name: string, created: Entity[]): number {
    const rows = this.store.sql.query<Entity>(
      "INSERT INTO dws_memory_entities (name) VALUES (?) RETURNING id, name",
      name,
    );
    created.push(...rows);
    return (rows[0] as Entity).id;
  }

  private index(entities: readonly Entity[]): void {
    for (let i = 0; i < entities.length; i += NAMES_PER_STATEMENT) {
      const rows = entities.slice(i, i + NAMES_PER_STATEMENT).map(({ id, name }) => [id, indexedText(name)]);
      this.store.sql.query(
        "INSERT INTO dws_memory_search (rowid, words) SELECT value ->> 0, value ->> 1 FROM json_each(?)",
        JSON.stringify(rows),
      );
    }
  }

  /** Returns the entities that the facts touch. */
  private changeDegrees(facts: readonly Pick<FactRow, "subjectId" | "objectId">[], step: number): number[] {
    const changes = new Map<number, number>();
    for (const { subjectId, objectId } of facts) {
      for (const id of new Set([subjectId, objectId])) changes.set(id, (changes.get(id) ?? 0) + step);
    }
    for (const [id, change] of changes) {
      this.store.sql.query("UPDATE dws_memory_entities SET degree = degree + ? WHERE id = ?", change, id);
    }
    return [...changes.keys()];
  }

  private dropUnused(candidates: number[]): number {
    const dropped = this.store.sql.query<{ id: number }>(
      `DELETE FROM dws_memory_entities
       WHERE id IN (SELECT value FROM json_each(?)) AND degree = 0 AND NOT pinned RETURNING id`,
      JSON.stringify(candidates),
    );
    const ids = JSON.stringify(dropped.map(({ id }) => id));
    this.store.sql.query("DELETE FROM dws_memory_search WHERE rowid IN (SELECT value FROM json_each(?))", ids);
    return dropped.length;
  }

  private count(facts: number, entities: number): void {
    if (facts === 0 && entities === 0) return;
    const counts = this.counts();
    this.store.meta.set(COUNTS, { facts: counts.facts + facts, entities: counts.entities + entities });
  }
}
