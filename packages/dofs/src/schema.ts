/** Creates the tables, and brings an older database up to date. */
import { FsError } from "./errors.ts";
import type { Sql } from "./sql.ts";
import { CHANGES_SCHEMA } from "./tables/changes.ts";
import { CHECKPOINTS_SCHEMA, CHECKPOINTS_SCHEMA_2 } from "./tables/checkpoints.ts";
import { CHUNKS_SCHEMA, PATCHES_SCHEMA } from "./tables/chunks.ts";
import { DIRENTS_SCHEMA } from "./tables/dirents.ts";
import { EVENT_GROUPS_SCHEMA, EVENTS_SCHEMA, STAMPS_SCHEMA } from "./tables/events.ts";
import { IMAGES_SCHEMA } from "./tables/images.ts";
import { INHERITED_SCHEMA } from "./tables/inherited.ts";
import { INODES_SCHEMA } from "./tables/inodes.ts";
import { JOBS_SCHEMA } from "./tables/jobs.ts";
import { Meta } from "./tables/meta.ts";
import { PACK_INDEX_SCHEMA } from "./tables/pack-index.ts";
import { PACKS_SCHEMA } from "./tables/packs.ts";
import { PAST_ROWS_SCHEMA } from "./tables/past-rows.ts";
import { POINTS_SCHEMA } from "./tables/points.ts";
import { RELATIVES_SCHEMA } from "./tables/relatives.ts";
import { REPLICAS_SCHEMA } from "./tables/replicas.ts";
import { STAGES_SCHEMA } from "./tables/stages.ts";

/** Step `n` takes a database from version `n` to `n + 1`. A released step never changes. */
export type Migrations = readonly (readonly string[])[];

export const STORE_MIGRATIONS: Migrations = [
  [
    ...INODES_SCHEMA,
    ...DIRENTS_SCHEMA,
    ...CHUNKS_SCHEMA,
    ...EVENTS_SCHEMA,
    ...REPLICAS_SCHEMA,
    ...PAST_ROWS_SCHEMA,
    ...CHANGES_SCHEMA,
    ...POINTS_SCHEMA,
    ...CHECKPOINTS_SCHEMA,
    ...JOBS_SCHEMA,
  ],
  CHECKPOINTS_SCHEMA_2,
  [...PACKS_SCHEMA, ...PACK_INDEX_SCHEMA, ...PATCHES_SCHEMA],
  EVENT_GROUPS_SCHEMA,
  STAMPS_SCHEMA,
  [...IMAGES_SCHEMA, ...INHERITED_SCHEMA, ...RELATIVES_SCHEMA, ...STAGES_SCHEMA],
];

/** Each part of the product that owns tables has its own version, under its own `part` name. */
export function migrate(sql: Sql, part: string, migrations: Migrations): void {
  sql.transaction(() => {
    const meta = new Meta(sql);
    const key = `schema:${part}`;
    const version = meta.get<number>(key) ?? 0;
    if (version > migrations.length) {
      throw new FsError(
        "ENOTSUP",
        `the database has ${part} schema ${version}, and this release knows only ${migrations.length}; upgrade durable-workspace`,
      );
    }
    if (version === migrations.length) return;
    for (const statement of migrations.slice(version).flat()) sql.query(statement);
    meta.set(key, migrations.length);
  });
}
