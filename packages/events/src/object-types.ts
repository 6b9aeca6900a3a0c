/** The schemas of object types, by version. One in code lasts until the workspace closes, and a JSON Schema is stored. */
import type { Core } from "../../core/src/core.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkOptions } from "../../core/src/options.ts";
import { migrate } from "../../dofs/src/index.ts";
import { OBJECT_TYPE } from "./arguments.ts";
import { canonicalJson, isStandardSchema } from "./schemas.ts";
import type { EventSchema, ObjectType } from "./types.ts";

const MIGRATIONS = [
  [
    `CREATE TABLE dws_object_types (
      type TEXT, version INTEGER, schema TEXT NOT NULL, PRIMARY KEY (type, version)
    ) WITHOUT ROWID`,
  ],
];
const MAX_SCHEMA_CHARACTERS = 64 * 1024;
const MAX_VERSIONS = 100;

const nameOf = (type: string, version: number): string => `version ${version} of the type ${JSON.stringify(type)}`;

/** A JSON Schema's text, as a Standard Schema. The validator is loaded on first use. */
function fromJsonSchema(text: string, what: string): EventSchema {
  async function validate(value: unknown) {
    const { Validator } = await import("@cfworker/json-schema");
    const schema = JSON.parse(text);
    const draft = (["4", "7"] as const).find((number) => String(schema.$schema).includes(`draft-0${number}`));
    try {
      const { valid, errors } = new Validator(schema, draft ?? "2020-12").validate(value ?? null);
      if (valid) return { value };
      // The validator lists each level above a failure too, just before it.
      const exact = errors.filter((one, i) => !errors[i + 1]?.keywordLocation.startsWith(`${one.keywordLocation}/`));
      return {
        issues: exact.map(({ instanceLocation, error }) => ({
          message: error,
          path: instanceLocation.split("/").slice(1),
        })),
      };
    } catch (error) {
      throw new WorkspaceError("EINVAL", `the schema of ${what} cannot be used (${String(error).slice(0, 300)})`);
    }
  }
  return { "~standard": { validate } };
}

function schemaText(schema: object, what: string): string {
  // Workers RPC and JSON both turn a schema that is code into something that would allow any data.
  if ("~standard" in schema || "_zod" in schema || "_def" in schema || "def" in schema) {
    throw new WorkspaceError(
      "EINVAL",
      `the schema of ${what} is code; register it in the object, or send a JSON Schema`,
    );
  }
  const text = canonicalJson(`the schema of ${what}`, schema);
  if (text.length <= MAX_SCHEMA_CHARACTERS) return text;
  throw new WorkspaceError("E2BIG", `a schema is at most ${MAX_SCHEMA_CHARACTERS} characters of JSON`);
}

/** zod's `toJSONSchema` gives a JSON Schema that is also a Standard one, with that property hidden. */
const isCode = (schema: object): schema is EventSchema =>
  isStandardSchema(schema) && !(Object.getPrototypeOf(schema) === Object.prototype && "$schema" in schema);

export class ObjectTypes {
  private readonly inCode = new Map<string, Map<number, EventSchema>>();

  constructor(
    private readonly core: Core,
    given: readonly ObjectType[],
  ) {
    for (const definition of given) {
      const { type, version = 1, schema } = checkOptions("objectTypes", OBJECT_TYPE, definition);
      const what = nameOf(type, version);
      if (this.inCode.get(type)?.has(version)) throw new WorkspaceError("EEXIST", `objectTypes has ${what} twice`);
      this.keep(type, version, isStandardSchema(schema) ? schema : fromJsonSchema(schemaText(schema, what), what));
    }
  }

  /** A schema in code is in place before this returns, so a constructor need not wait. */
  async register({ type, version = 1, schema }: ObjectType): Promise<void> {
    const { store, closed } = this.core;
    closed.throwIfAborted();
    if (isCode(schema)) return this.keep(type, version, schema);
    const what = nameOf(type, version);
    const text = schemaText({ ...schema }, what);
    // A first use shows the faults at its top level, such as a reference that leads nowhere.
    await fromJsonSchema(text, what)["~standard"].validate({});
    closed.throwIfAborted();
    store.checkWhole();
    const stored = this.stored(type);
    if (stored.get(version) === text) return;
    if (stored.has(version) || this.inCode.get(type)?.has(version)) {
      throw new WorkspaceError("EEXIST", `${what} has another schema; register this one under a new version`);
    }
    if (stored.size >= MAX_VERSIONS) throw new WorkspaceError("E2BIG", `a type has at most ${MAX_VERSIONS} versions`);
    if (text.length > store.freeBytes)
      throw new WorkspaceError("ENOSPC", "no space left in the workspace for a schema");
    store.sql.transaction(() => {
      migrate(store.sql, "object-types", MIGRATIONS);
      store.sql.query("INSERT INTO dws_object_types (type, version, schema) VALUES (?, ?, ?)", type, version, text);
    });
  }

  /** The schema of that version, or of the latest. Undefined for a type that is not registered. */
  find(type: string, wanted: number | undefined): { version: number; schema: EventSchema; what: string } | undefined {
    const [inCode, stored] = [this.inCode.get(type), this.stored(type)];
    const versions = [...new Set([...(inCode?.keys() ?? []), ...stored.keys()])].sort((a, b) => a - b);
    const latest = versions.at(-1);
    if (latest === undefined) return undefined;
    const version = wanted ?? latest;
    const what = nameOf(type, version);
    const text = stored.get(version);
    const schema = inCode?.get(version) ?? (text === undefined ? undefined : fromJsonSchema(text, what));
    if (!schema) throw new WorkspaceError("EINVAL", `${what} has no schema; its versions are ${versions.join(", ")}`);
    return { version, schema, what };
  }

  private keep(type: string, version: number, schema: EventSchema): void {
    this.inCode.set(type, (this.inCode.get(type) ?? new Map()).set(version, schema));
  }

  private stored(type: string): Map<number, string> {
    const { sql, meta } = this.core.store;
    if (meta.get("schema:object-types") === undefined) return new Map();
    const query = "SELECT version, schema FROM dws_object_types WHERE type = ?";
    return new Map(sql.query<{ version: number; schema: string }>(query, type).map((row) => [row.version, row.schema]));
  }
}
