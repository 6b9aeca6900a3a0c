/** All that is left of a workspace that was destroyed for good. */
import * as z from "zod";
import { WorkspaceError } from "../../core/src/errors.ts";
import type { Sql } from "../../dofs/src/index.ts";

export interface DestroyOptions {
  /** From then on every call fails with `GONE`, and every route answers 410. It cannot be taken back. */
  permanent?: boolean;
}

export const DESTROY = z.strictObject({ permanent: z.boolean().optional() });

export const hasTombstone = (sql: Sql): boolean =>
  sql.query("SELECT 1 FROM sqlite_master WHERE name = 'dws_tombstone'").length > 0;

export const setTombstone = (sql: Sql): void => void sql.query("CREATE TABLE IF NOT EXISTS dws_tombstone (unused)");

export const gone = (): WorkspaceError => new WorkspaceError("GONE", "this workspace was destroyed");
