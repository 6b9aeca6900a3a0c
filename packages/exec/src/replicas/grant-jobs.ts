/** Has a daemon kill the jobs that a grant's commands left in the background, once the grant has ended. */
import type { Core } from "../../../core/src/core.ts";
import type { Term } from "../../../core/src/terms.ts";
import type { DaemonLink } from "./peer.ts";

const KEY = "grant-jobs";

/** A grant that has run a command on a backend. It is kept until the daemon has answered for its end. */
interface Use {
  backend: string;
  grant: string;
  /** 0 once it has ended, since a later run of the object would not know of a revocation. */
  expiresAt: number;
}

export class GrantJobs {
  private uses: Use[];

  constructor(
    private readonly core: Core,
    private readonly sessionOf: (backend: string) => DaemonLink | undefined,
  ) {
    this.uses = core.store.meta.get<Use[]>(KEY) ?? [];
    for (const use of this.uses) if (use.expiresAt !== 0) this.hold(use);
  }

  /** Call it before each command. Only a grant's first on a backend writes a row. */
  expect(backend: string, [grant, expiresAt]: Term): void {
    if (this.uses.some((use) => use.backend === backend && use.grant === grant)) return;
    const use = { backend, grant, expiresAt };
    this.save([...this.uses, use]);
    this.hold(use);
  }

  /** Tells a daemon of the ends that it was away for. */
  attached(backend: string): void {
    for (const use of this.uses) if (use.backend === backend && use.expiresAt === 0) void this.tell(use);
  }

  private hold(use: Use): void {
    this.core.terms.hold([[use.grant, use.expiresAt]], () => {
      if (this.core.closed.aborted) return;
      use.expiresAt = 0;
      this.save(this.uses);
      void this.tell(use);
    });
  }

  private async tell(use: Use): Promise<void> {
    const session = this.sessionOf(use.backend);
    if (!session) return;
    try {
      if (session.peer?.hello.features?.includes("jobs")) await session.daemon.killJobs(use.grant);
      if (!this.core.closed.aborted) this.save(this.uses.filter((other) => other !== use));
    } catch (error) {
      // Either way, the daemon is told again when it next says hello.
      if (!session.closed) this.core.log(`backend "${use.backend}" did not kill the jobs of grant ${use.grant}`, error);
    }
  }

  private save(uses: Use[]): void {
    this.core.store.meta.set(KEY, uses);
    this.uses = uses;
  }
}
