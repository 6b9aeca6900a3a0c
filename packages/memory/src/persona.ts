/** The agent's and the user's traits. `recall` finds them under the entities `persona:agent` and `persona:user`. */

import { WorkspaceError } from "../../core/src/errors.ts";
import type { Marks } from "../../core/src/origin.ts";
import type { Store } from "../../dofs/src/index.ts";
import { type Graph, type Stamp, stampOf } from "./graph.ts";
import type { Fact, Persona, PersonaOwner, TraitValue } from "./types.ts";

export const PERSONA_SCHEMA = [
  `CREATE TABLE dws_memory_traits (
    owner TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
    time INTEGER NOT NULL, actor TEXT, label TEXT,
    PRIMARY KEY (owner, name)
  ) WITHOUT ROWID`,
];

export const OWNERS: PersonaOwner[] = ["agent", "user"];
const MAX_TRAITS = 50;

export interface Trait<Value = TraitValue> extends Marks {
  owner: PersonaOwner;
  name: string;
  value: Value;
  time: number;
}

const entityOf = (owner: PersonaOwner): string => `persona:${owner}`;
const asText = (value: TraitValue): string => [value].flat().join(", ");

export class Traits {
  constructor(
    private readonly store: Store,
    private readonly graph: Graph,
  ) {}

  of(owner: PersonaOwner): Trait[] {
    return this.store.sql
      .query<{ name: string; value: string } & Stamp>("SELECT * FROM dws_memory_traits WHERE owner = ?", owner)
      .map((row) => ({ owner, name: row.name, value: JSON.parse(row.value), ...stampOf(row) }));
  }

  persona(): Persona {
    const values = (owner: PersonaOwner) => Object.fromEntries(this.of(owner).map(({ name, value }) => [name, value]));
    return { agent: values("agent"), user: values("user") };
  }

  ownFacts(entity: string): Fact[] {
    return OWNERS.filter((owner) => entityOf(owner) === entity)
      .flatMap((owner) => this.of(owner))
      .map(({ owner: _owner, name, value, ...stamp }) => {
        return { subject: entity, relation: name, object: asText(value), ...stamp };
      });
  }

  /** A null value removes the trait. */
  change(changes: Trait<TraitValue | null>[]): void {
    const { sql } = this.store;
    for (const { owner, name, value, time, actor, label } of changes) {
      const row = [owner, name, JSON.stringify(value), time, actor ?? null, label ?? null];
      if (value === null) sql.query("DELETE FROM dws_memory_traits WHERE owner = ? AND name = ?", owner, name);
      else sql.query("INSERT OR REPLACE INTO dws_memory_traits VALUES (?, ?, ?, ?, ?, ?)", ...row);
    }
    for (const owner of new Set(changes.map(({ owner }) => owner))) {
      const traits = this.of(owner);
      if (traits.length > MAX_TRAITS) {
        const detail = `attributes: the ${owner} has at most ${MAX_TRAITS} traits; clear some, or commit these as facts`;
        throw new WorkspaceError("E2BIG", detail);
      }
      if (traits.length === 0) this.graph.unpin(entityOf(owner));
      else this.graph.pin(entityOf(owner), traits.map(({ name, value }) => `${name} ${asText(value)}`).join(" "));
    }
  }
}
