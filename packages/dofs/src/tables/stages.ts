import { type Codec, compress, expand } from "../codec.ts";
import type { MergeStep } from "../merge/steps.ts";
import { blobBytes, type Sql, type SqlBlob } from "../sql.ts";

export const STAGES_SCHEMA = [
  // A page of steps, as deflated JSON.
  "CREATE TABLE dws_stages (page INTEGER PRIMARY KEY, stage TEXT NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL)",
];

const PAGE_CHARACTERS = 256 * 1024;

/** Takes the steps for one job. They count for nothing until that job is queued. */
export interface Stage {
  readonly id: string;
  add(step: MergeStep): void;
  /** Stores the last page. */
  flush(): void;
  /** Call it when the steps need no more guarding. A job that has started deletes them itself, so `drop` is for one that has not. */
  close(drop: boolean): void;
}

export class Stages {
  private readonly open = new Set<string>();

  constructor(
    private readonly sql: Sql,
    private readonly codec: Codec,
  ) {}

  get any(): boolean {
    return this.sql.query("SELECT 1 FROM dws_stages LIMIT 1").length > 0;
  }

  begin(): Stage {
    const id = crypto.randomUUID();
    let [steps, characters]: [string[], number] = [[], 0];
    const flush = (): void => {
      if (steps.length === 0) return;
      const text = new TextEncoder().encode(`[${steps.join()}]`);
      const query = "INSERT INTO dws_stages (stage, size, data) VALUES (?, ?, ?)";
      this.sql.query(query, id, text.length, compress(this.codec, text));
      [steps, characters] = [[], 0];
    };
    this.open.add(id);
    return {
      id,
      flush,
      add(step) {
        const json = JSON.stringify(step);
        if (characters + json.length > PAGE_CHARACTERS) flush();
        steps.push(json);
        characters += json.length;
      },
      close: (drop) => {
        this.open.delete(id);
        if (drop) this.delete(id);
      },
    };
  }

  /** The stage's first page from `page` on. */
  read(stage: string, page: number): { page: number; steps: MergeStep[] } | undefined {
    const query = "SELECT * FROM dws_stages WHERE page >= ? AND stage = ? ORDER BY page LIMIT 1";
    const [row] = this.sql.query<{ page: number; size: number; data: SqlBlob }>(query, page, stage);
    const text = row && expand(this.codec, blobBytes(row.data), row.size, "a page of a merge");
    return row && { page: row.page, steps: JSON.parse(new TextDecoder().decode(text)) };
  }

  delete(stage: string): void {
    this.sql.query("DELETE FROM dws_stages WHERE stage = ?", stage);
  }

  /** Drops what a restart left. Call it only while there is no job. */
  dropAbandoned(): void {
    const query = "DELETE FROM dws_stages WHERE stage NOT IN (SELECT value FROM json_each(?))";
    this.sql.query(query, JSON.stringify([...this.open]));
  }
}
