import { DurableObject } from "cloudflare:workers";

export interface CatalogEntry {
  name: string;
  createdMs: number;
}

/** The names of a server's workspaces, which a Durable Object namespace cannot list. */
export class Catalog extends DurableObject {
  add(name: string): void {
    if (!this.has(name)) this.ctx.storage.kv.put(name, { createdMs: Date.now() });
  }

  has(name: string): boolean {
    return this.ctx.storage.kv.get(name) !== undefined;
  }

  remove(name: string): void {
    this.ctx.storage.kv.delete(name);
  }

  /** The name stays taken, and is no longer listed. */
  retire(name: string): void {
    this.ctx.storage.kv.put(name, null);
  }

  list(): CatalogEntry[] {
    const entries = [...this.ctx.storage.kv.list<{ createdMs: number } | null>()];
    return entries.flatMap(([name, entry]) => (entry ? [{ name, ...entry }] : []));
  }
}
