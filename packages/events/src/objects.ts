/** The things that events are about. An object never changes: its state is a projection of its events. */
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkNesting } from "../../core/src/options.ts";
import { migrate, type Origin, type SqlValue } from "../../dofs/src/index.ts";
import { ObjectTypes } from "./object-types.ts";
import { conform, jsonOf } from "./schemas.ts";
import type { ObjectInput, ObjectPage, ObjectType, WorkspaceObject } from "./types.ts";

const MIGRATIONS = [
  [
    // `seq` is that of the event of its creation, and `json` is the whole object.
    "CREATE TABLE dws_objects (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, type TEXT NOT NULL, json TEXT NOT NULL)",
    "CREATE INDEX dws_objects_type ON dws_objects (type)",
  ],
];
const MAX_DATA_BYTES = 16 * 1024;
const PAGE_CHARACTERS = 4 * 1024 * 1024;
const ROWS_PER_QUERY = 200;
const ID_LENGTH = 32;

const encoder = new TextEncoder();

export class Objects {
  private readonly types: ObjectTypes;

  constructor(
    private readonly core: Core,
    types: readonly ObjectType[],
  ) {
    this.types = new ObjectTypes(core, types);
  }

  register(type: ObjectType): Promise<void> {
    return this.types.register(type);
  }

  async create(input: ObjectInput, origin: Origin): Promise<WorkspaceObject> {
    const { store, chunks } = this.core;
    const { type, externalId } = input;
    // The id follows from the pair, so that needs no index of its own. It differs between workspaces.
    const name = JSON.stringify([store.identity, type, externalId ?? [crypto.randomUUID()]]);
    const id = store.codec.hash(encoder.encode(name)).slice(0, ID_LENGTH);
    const known = this.find(id);
    if (known) return known;

    const json = JSON.stringify({ id, type, externalId, ...(await this.validated(input)) });
    await chunks.makeRoom(2 * json.length);
    // Another call may have created it during those waits.
    const rival = this.find(id);
    if (rival) return rival;
    store.checkWhole();
    if (2 * json.length > store.freeBytes)
      throw new WorkspaceError("ENOSPC", "no space left in the workspace for objects");
    const object: WorkspaceObject = JSON.parse(json);
    store.sql.transaction(() => {
      migrate(store.sql, "objects", MIGRATIONS);
      const seq = store.events.append({ ...origin, kind: "dws.object", object: id, data: object });
      store.sql.query("INSERT INTO dws_objects (seq, id, type, json) VALUES (?, ?, ?, ?)", seq, id, type, json);
    });
    return object;
  }

  get(id: string): WorkspaceObject {
    const object = this.find(id);
    if (object) return object;
    throw new WorkspaceError(
      "NOT_FOUND",
      `there is no object ${JSON.stringify(id.slice(0, 100))}; give the id that creating it gave`,
    );
  }

  list({ type, after = 0, limit = 100 }: { type?: string; after?: number; limit?: number }): ObjectPage {
    const [condition, ...values] = type === undefined ? ["1"] : ["type = ?", type];
    const objects: WorkspaceObject[] = [];
    for (let next = after, characters = 0; ; ) {
      const count = Math.min(ROWS_PER_QUERY, limit + 1 - objects.length);
      const rows = this.rows(`${condition} AND seq > ? ORDER BY seq LIMIT ?`, ...values, next, count);
      for (const { seq, json } of rows) {
        if (objects.length === limit || characters > PAGE_CHARACTERS) return { objects, next };
        objects.push(JSON.parse(json));
        characters += json.length;
        next = seq;
      }
      if (rows.length < count) return { objects };
    }
  }

  private async validated({
    type,
    version,
    data: given,
  }: ObjectInput): Promise<Pick<WorkspaceObject, "version" | "data">> {
    const what = `the data of a ${JSON.stringify(type)} object`;
    // The object holds its data one level down, and must itself keep within the limit.
    checkNesting([given], what);
    const asJson = (data: unknown): unknown => {
      const json = jsonOf(what, data);
      if (encoder.encode(json).length <= MAX_DATA_BYTES) return data === undefined ? undefined : JSON.parse(json);
      throw new WorkspaceError("E2BIG", `${what} is at most ${MAX_DATA_BYTES} bytes; put more in an event or a file`);
    };
    const data = asJson(given);
    const found = this.types.find(type, version);
    if (!found) return { version, data };
    return { version: found.version, data: asJson(await conform(found.schema, data, `the data for ${found.what}`)) };
  }

  private find(id: string): WorkspaceObject | undefined {
    const [row] = this.rows("id = ?", id);
    return row && JSON.parse(row.json);
  }

  private rows(condition: string, ...values: SqlValue[]): { seq: number; json: string }[] {
    const { store, closed } = this.core;
    closed.throwIfAborted();
    // The table is made by the first object, so a workspace with none pays nothing.
    if (store.meta.get("schema:objects") === undefined) return [];
    return store.sql.query(`SELECT seq, json FROM dws_objects WHERE ${condition}`, ...values);
  }
}
