/** Random secrets that expire: the codes in sign-in links, and the cookies that they are traded for. */
import { Access } from "../../../core/src/access.ts";
import type { Core } from "../../../core/src/core.ts";
import type { Grant } from "../../../core/src/rights.ts";
import type { Term } from "../../../core/src/terms.ts";
import { toHex } from "../../../dofs/src/index.ts";

/** The secret itself, and then the id of the grant that it carries, if any. */
const FORMAT = /^[0-9a-f]{48}([0-9a-f]{16})?$/;
/** Past this many, the oldest stops working. Each grant has its own count, so none can sign another out. */
const MAX_PASSES = 100;

type Stored = [digest: string, expiresAt: number];

const termOf = ([digest, expiresAt]: Stored): Term => [digest.slice(0, 24), expiresAt];

export class Passes {
  constructor(
    private readonly core: Core,
    private readonly token: string,
    private readonly key: string,
    private readonly lifetimeMs: number,
    private readonly grantOf: (id: string) => Grant | undefined,
  ) {}

  issue(grant: Grant | undefined): { secret: string; expiresAt: number } {
    const { store, terms } = this.core;
    const secret = toHex(crypto.getRandomValues(new Uint8Array(24))) + (grant?.id ?? "");
    const expiresAt = Math.min(store.now() + this.lifetimeMs, grant?.expiresAt ?? Infinity);
    const passes: Stored[] = [...this.valid(grant), [this.digest(secret), expiresAt]];
    if (grant && passes.length === 1) this.dropEndedGrants();
    store.meta.set(this.keyOf(grant), passes.slice(-MAX_PASSES));
    for (const oldest of passes.slice(0, -MAX_PASSES)) terms.end(termOf(oldest)[0]);
    return { secret, expiresAt };
  }

  /** Who the holder of this secret is, while it is valid. */
  find(secret: string): Access | undefined {
    const [isPass, id] = FORMAT.exec(secret) ?? [];
    const grant = id === undefined ? undefined : this.grantOf(id);
    if (!isPass || (id !== undefined && !grant)) return undefined;
    const wanted = this.digest(secret);
    const pass = this.valid(grant).find(([digest]) => digest === wanted);
    return pass && new Access(this.core.terms, grant, termOf(pass));
  }

  /** Ends a pass, with all that it has open. Gives who its holder was, if it was valid until now. */
  take(secret: string): Access | undefined {
    const holder = this.find(secret);
    if (!holder?.signIn) return undefined;
    const taken = this.digest(secret);
    const others = this.valid(holder.grant).filter(([digest]) => digest !== taken);
    this.core.store.meta.set(this.keyOf(holder.grant), others);
    this.core.terms.end(holder.signIn[0]);
    return holder;
  }

  private keyOf(grant: Grant | undefined): string {
    return grant ? `${this.key}:${grant.id}` : this.key;
  }

  private valid(grant: Grant | undefined): Stored[] {
    const { store } = this.core;
    return (store.meta.get<Stored[]>(this.keyOf(grant)) ?? []).filter(([, expiresAt]) => expiresAt > store.now());
  }

  private dropEndedGrants(): void {
    const { meta } = this.core.store;
    for (const key of meta.keys(`${this.key}:`)) if (!this.grantOf(key.slice(this.key.length + 1))) meta.delete(key);
  }

  /** The database holds no secret, and a pass matches nothing under another token or in another workspace. */
  private digest(secret: string): string {
    const { store } = this.core;
    return store.codec.hash(new TextEncoder().encode(`${secret} ${store.identity} ${this.token}`));
  }
}
