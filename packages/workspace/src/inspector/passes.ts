/** Random secrets that expire: the codes in sign-in links, and the cookies that they are traded for. */
import { type Store, toHex } from "../../../dofs/src/index.ts";

const FORMAT = /^[0-9a-f]{48}$/;
/** Past this many, the oldest stops working. */
const MAX_PASSES = 100;

type Stored = [digest: string, expiresAt: number];

export class Passes {
  constructor(
    private readonly store: Store,
    private readonly token: string,
    private readonly key: string,
    readonly lifetimeMs: number,
  ) {}

  issue(): { secret: string; expiresAt: number } {
    const secret = toHex(crypto.getRandomValues(new Uint8Array(24)));
    const expiresAt = this.store.now() + this.lifetimeMs;
    this.store.meta.set(this.key, [...this.valid(), [this.digest(secret), expiresAt]].slice(-MAX_PASSES));
    return { secret, expiresAt };
  }

  has(secret: string): boolean {
    if (!FORMAT.test(secret)) return false;
    const wanted = this.digest(secret);
    return this.valid().some(([digest]) => digest === wanted);
  }

  /** Ends a pass, and says whether it was valid until now. */
  take(secret: string): boolean {
    if (!this.has(secret)) return false;
    const taken = this.digest(secret);
    const others = this.valid().filter(([digest]) => digest !== taken);
    this.store.meta.set(this.key, others);
    return true;
  }

  private valid(): Stored[] {
    return (this.store.meta.get<Stored[]>(this.key) ?? []).filter(([, expiresAt]) => expiresAt > this.store.now());
  }

  /** The database holds no secret, and a pass matches nothing under another token or in another workspace. */
  private digest(secret: string): string {
    return this.store.codec.hash(new TextEncoder().encode(`${secret} ${this.store.identity} ${this.token}`));
  }
}
