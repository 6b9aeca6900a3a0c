/** Decides in whose name a daemon's changes are committed. */
import type { Commit, Origin, Store } from "../../../dofs/src/index.ts";
import type { Peer } from "./peer.ts";

/** What the shell remembers of commands, running or over. */
export interface CommandBook {
  find(exec: string): { origin: Origin; backend: string } | undefined;
  /** Records that some changes may be the command's, though they are not marked with it. */
  doubt(origin: Origin): void;
}

/** The meta key for the backend id that a replica had. */
const backendKey = (replica: number): string => `backend-of:${replica}`;

export class Attribution {
  /** Set by the shell, as it opens. */
  commands?: CommandBook;

  constructor(private readonly store: Store) {}

  /** A replica's commits can arrive after it has gone, from a daemon that has its journal and no backend id. */
  remember(replica: number, backend: string): void {
    this.store.meta.set(backendKey(replica), backend);
  }

  /**
   * A commit may name only commands that ran on the backend of the replica that made it, however long ago.
   * Call `applied` in the same turn as the commit, so that no undo comes between its changes and its doubts.
   */
  of(commit: Commit | undefined, peer: Peer, { tokenBackend, marks }: { tokenBackend?: string; marks: Origin }) {
    const origins = new Map<string | undefined, Origin>([[undefined, marks]]);
    let backend: string | undefined;
    const originOf = (exec: string | undefined): Origin => {
      if (exec !== undefined && !origins.has(exec)) {
        backend ??= this.backendOf(commit, peer) ?? tokenBackend;
        const command = this.commands?.find(exec);
        origins.set(exec, command && command.backend === backend ? command.origin : marks);
      }
      return origins.get(exec) ?? marks;
    };
    const applied = (): void => {
      // A daemon that reports no doubts leaves unmarked whatever it cannot place.
      const unplaced = !peer.hello.reportsDoubts && commit?.parts.some(({ exec }) => exec === undefined);
      for (const exec of (unplaced ? peer.channel?.running : commit?.doubts) ?? []) {
        const origin = originOf(exec);
        if (origin.exec !== undefined) this.commands?.doubt(origin);
      }
    };
    return { originOf, applied };
  }

  private backendOf(commit: Commit | undefined, peer: Peer): string | undefined {
    const maker = commit && this.store.replicas.find(commit.replica);
    return (maker && this.store.meta.get<string>(backendKey(maker.number))) ?? peer.hello.backend;
  }
}
