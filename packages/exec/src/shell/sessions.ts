/** Sessions: the working folder and exported variables that commands of one name hand on to each other. */

import { WorkspaceError } from "../../../core/src/errors.ts";
import { migrate, type Sql } from "../../../dofs/src/index.ts";
import { holdsAny, MAX_SESSION_BYTES, type SessionEnd, type SessionVariables } from "../../../rpc/src/session-state.ts";
import type { Backend } from "../backend.ts";
import type { ExecStart } from "./exec-table.ts";
import type { SessionResult } from "./types.ts";

const MIGRATIONS = [
  ["CREATE TABLE dws_sessions (name TEXT PRIMARY KEY, used INTEGER NOT NULL, state TEXT NOT NULL) WITHOUT ROWID"],
];

const HOME = "/workspace";
export const KEPT_SESSIONS = 1000;
/** A command that changes nothing writes the time of its session's last use at most this often. */
const USE_PRECISION_MS = 3_600_000;

interface Stored {
  backend: string;
  /** The run of the daemon that it began on. Its paths and variables may name what only that machine had. */
  machine?: number;
  cwd: string;
  variables: SessionVariables;
  /** The names of the variables that hold a secret. Their values are only in memory. */
  secret: string[];
}

export class Sessions {
  private readonly secrets = new Map<string, Record<string, string>>();

  constructor(
    private readonly sql: Sql,
    private readonly now: () => number,
  ) {
    migrate(sql, "sessions", MIGRATIONS);
  }

  backendOf(name: string): string | undefined {
    return this.read(name)?.backend;
  }

  /** What the next command starts from. A new session begins here, and a lost one fails once and is then new. */
  enter(name: string, shown: string, backend: Backend): { cwd: string; variables: SessionVariables } {
    const machine = backend.machine?.();
    const stored = this.read(name) ?? this.begin(name, { backend: backend.id, machine });
    if (stored.backend !== backend.id) throw elsewhere(shown, stored.backend);
    const isIntact = stored.secret.length === 0 || this.secrets.has(name);
    if (stored.machine === machine && isIntact) {
      return { cwd: stored.cwd, variables: { ...stored.variables, ...this.secrets.get(name) } };
    }
    this.forget(name);
    const why =
      stored.machine === machine
        ? `when the workspace restarted, since a secret in ${stored.secret.join(", ")} could not be stored`
        : `with the container or daemon of backend "${backend.id}"`;
    const next = `Nothing ran. Its next command starts in ${HOME}, with none of the variables that it had exported`;
    throw new WorkspaceError("SESSION_LOST", `session "${shown}" was lost ${why}. ${next}`);
  }

  /** Only what the command changed is taken, so a server that ends late does not undo the commands after it. */
  leave(
    start: ExecStart,
    end: SessionEnd | undefined,
    isSecret: (value: string) => boolean,
  ): SessionResult | undefined {
    if (!start.session) return undefined;
    const { name, machine, movesThere } = start.session;
    const stored = this.read(name);
    const unsaved = { cwd: stored?.cwd ?? HOME, unsaved: true } as const;
    if (!end || !stored || stored.backend !== start.backend || stored.machine !== machine) return unsaved;

    const variables = new Map(Object.entries(stored.variables));
    const secrets = new Map(Object.entries(this.secrets.get(name) ?? {}));
    // After a restart the earlier secrets are gone, and the next command must still hear of that.
    if (secrets.size !== stored.secret.length) return unsaved;
    const earlier = [...secrets.values()];
    for (const [variable, value] of Object.entries(end.changes)) {
      for (const map of [variables, secrets]) map.delete(variable);
      const isHeld = value !== null && (end.secret.includes(variable) || holdsAny(value, earlier) || isSecret(value));
      if (isHeld) secrets.set(variable, value);
      else variables.set(variable, value);
    }
    if (JSON.stringify([end.cwd, ...variables, ...secrets]).length > MAX_SESSION_BYTES) return unsaved;

    let { cwd } = stored;
    // A session whose folder is gone could never run the `cd` that leads out of it.
    if (end.cwd === "") cwd = cwd === start.cwd ? HOME : cwd;
    else if (movesThere || end.cwd !== start.cwd) cwd = end.cwd;
    this.write(name, { ...stored, cwd, variables: Object.fromEntries(variables), secret: [...secrets.keys()] });
    if (secrets.size > 0) this.secrets.set(name, Object.fromEntries(secrets));
    else this.secrets.delete(name);
    return { cwd };
  }

  private begin(name: string, where: Pick<Stored, "backend" | "machine">): Stored {
    const oldest = "SELECT name FROM dws_sessions ORDER BY used DESC LIMIT -1 OFFSET ?";
    for (const row of this.sql.query<{ name: string }>(oldest, KEPT_SESSIONS - 1)) this.forget(row.name);
    const stored = { ...where, cwd: HOME, variables: {}, secret: [] };
    this.write(name, stored);
    return stored;
  }

  private read(name: string): Stored | undefined {
    const [row] = this.sql.query<{ state: string }>("SELECT state FROM dws_sessions WHERE name = ?", name);
    return row && JSON.parse(row.state);
  }

  private write(name: string, stored: Stored): void {
    this.sql.query(
      `INSERT INTO dws_sessions (name, used, state) VALUES (?, ?, ?)
       ON CONFLICT (name) DO UPDATE SET used = excluded.used, state = excluded.state
       WHERE state <> excluded.state OR used < excluded.used - ?`,
      name,
      this.now(),
      JSON.stringify(stored),
      USE_PRECISION_MS,
    );
  }

  private forget(name: string): void {
    this.sql.query("DELETE FROM dws_sessions WHERE name = ?", name);
    this.secrets.delete(name);
  }
}

export const elsewhere = (session: string, backend: string): Error =>
  new WorkspaceError(
    "EINVAL",
    `session "${session}" stays on backend "${backend}", where it began; use another session for another backend`,
  );
