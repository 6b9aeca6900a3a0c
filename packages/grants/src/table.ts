/** The grants that still hold, each with the hash of its token. */

import { WorkspaceError } from "../../core/src/errors.ts";
import type { Grant } from "../../core/src/rights.ts";
import { sameSecret } from "../../core/src/secrets.ts";
import { Lru, migrate, type Store, toHex } from "../../dofs/src/index.ts";

const MIGRATIONS = [
  [
    `CREATE TABLE dws_grants (
      id TEXT PRIMARY KEY, hash TEXT NOT NULL, expires INTEGER NOT NULL, data TEXT NOT NULL
    ) WITHOUT ROWID`,
  ],
];

export const MAX_GRANTS = 1000;
/** So that a list of all of them fits in one reply. */
const MAX_GRANT_CHARACTERS = 8192;
const CACHE_BYTES = 256 * 1024;
const TOKEN_START = "dws-grant.";
const ID_BYTES = 8;

const randomHex = (bytes: number): string => toHex(crypto.getRandomValues(new Uint8Array(bytes)));

interface Row {
  grant: Grant;
  hash: string;
  /** Once it has been shown, which spares later requests the hashing. */
  token?: string;
}

export class GrantTable {
  private readonly cache = new Lru<string, Row>(CACHE_BYTES);

  constructor(private readonly store: Store) {
    migrate(store.sql, "grants", MIGRATIONS);
  }

  add(fields: Omit<Grant, "id">): { grant: Grant; token: string } {
    const { sql } = this.store;
    const grant = { id: randomHex(ID_BYTES), ...fields };
    const data = JSON.stringify(grant);
    if (data.length > MAX_GRANT_CHARACTERS) {
      throw new WorkspaceError("E2BIG", `a grant is at most ${MAX_GRANT_CHARACTERS} characters; name fewer paths`);
    }
    sql.query("DELETE FROM dws_grants WHERE expires <= ?", this.store.now());
    if ((sql.query<{ n: number }>("SELECT count(*) AS n FROM dws_grants")[0]?.n ?? 0) >= MAX_GRANTS) {
      throw new WorkspaceError("EBUSY", `a workspace has at most ${MAX_GRANTS} grants at once; revoke some`);
    }
    const token = `${TOKEN_START}${grant.id}.${randomHex(32)}`;
    const insert = "INSERT INTO dws_grants (id, hash, expires, data) VALUES (?, ?, ?, ?)";
    sql.query(insert, grant.id, this.hashOf(token), grant.expiresAt, data);
    return { grant, token };
  }

  byId(id: string): Grant | undefined {
    return this.row(id)?.grant;
  }

  byToken(token: string): Grant | undefined {
    if (!token.startsWith(TOKEN_START)) return undefined;
    const row = this.row(token.slice(TOKEN_START.length, TOKEN_START.length + 2 * ID_BYTES));
    if (!row) return undefined;
    // Neither comparison lets the time taken tell how much of the token was right.
    if (row.token === undefined ? row.hash !== this.hashOf(token) : !sameSecret(token, row.token)) return undefined;
    row.token = token;
    return row.grant;
  }

  all(): Grant[] {
    return this.store.sql
      .query<{ data: string }>("SELECT data FROM dws_grants WHERE expires > ?", this.store.now())
      .map(({ data }): Grant => JSON.parse(data))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  remove(id: string): void {
    this.store.sql.query("DELETE FROM dws_grants WHERE id = ?", id);
    this.cache.delete(id);
  }

  private row(id: string): Row | undefined {
    let known = this.cache.get(id);
    if (!known) {
      const select = "SELECT hash, data FROM dws_grants WHERE id = ?";
      const [row] = this.store.sql.query<{ hash: string; data: string }>(select, id);
      if (!row) return undefined;
      known = { hash: row.hash, grant: JSON.parse(row.data) };
      this.cache.set(id, known, 2 * row.data.length + 512);
    }
    return known.grant.expiresAt > this.store.now() ? known : undefined;
  }

  private hashOf(token: string): string {
    return this.store.codec.hash(new TextEncoder().encode(token));
  }
}
