import {
  type Commit,
  type Errno,
  type Outcome,
  type Revision,
  type SyncReply,
  type SyncRequest,
  WORKSPACE,
} from "../../../dofs/src/index.ts";
import type { Log } from "../log.ts";
import type { ChunkLocation, ToLink, ToReplica } from "../replica/messages.ts";
import { StartError } from "../start-error.ts";
import { Abridger } from "./abridger.ts";
import type { Connection } from "./connection.ts";
import { Downloader } from "./downloader.ts";
import { type CommitData, completed, type Filling, GapFiller, hasGaps } from "./gap-filler.ts";
import type { Journal } from "./journal.ts";
import { type Upload, Uploader } from "./uploader.ts";

/** Enough for the top of most projects, and little enough that a large tree starts as fast as an empty one. */
const FIRST_ROWS = 64;
const NO_WANTS: SyncRequest = { want: { inodes: [], entries: [] }, list: [], rows: 0, held: [] };

export interface LinkHost {
  log: Log;
  post(message: ToReplica): void;
  /** The authority refused content that this command, or none, had written. */
  refused(exec: string | undefined, error: Errno): void;
}

type ChunksToSend = Extract<ToLink, { type: "commit" | "upload" }>;

interface KeptCommit {
  json: string;
  journalId: number | undefined;
  /** The upload of its chunks, if the replica was told to go on before that was over. */
  early?: Upload;
}

/** Does a replica's input and output on the main thread: the journal, chunks, and the sync call. */
export class Link {
  readonly uploader: Uploader;
  readonly downloader: Downloader;
  /** When the authority last took or gave something. */
  progressAt = Date.now();
  private readonly filler: GapFiller;
  private readonly commits = new Map<number, KeptCommit>();
  private readonly barriers = new Map<number, () => void>();
  private readonly abridger = new Abridger();
  private answered = Promise.resolve();
  private nextToken = 1;
  private journalling = true;

  constructor(
    private readonly connection: Connection,
    private readonly journal: Journal,
    private readonly host: LinkHost,
  ) {
    this.downloader = new Downloader(connection, host.post, host.log);
    const onProgress = (): void => {
      this.progressAt = Date.now();
      host.post({ type: "progress" });
    };
    this.uploader = new Uploader(connection, journal.segments, host.log, onProgress);
    this.filler = new GapFiller(journal.segments, (hash) => this.downloader.read(hash), host.log, onProgress);
  }

  /** Sends what an earlier run left in the journal. Returns how many commits that was. */
  async replayJournal(): Promise<number> {
    let count = 0;
    for (let entry = this.journal.oldest(); entry; entry = this.journal.oldest(), count++) {
      const { json, chunks, giveUp } = await this.fill(entry, entry.id);
      const commit: Commit = JSON.parse(json);
      const send = async (whenLacking?: Errno): Promise<Outcome | undefined> => {
        commit.giveUp = (await this.uploader.upload(chunks).stored) ?? giveUp ?? whenLacking;
        const refusal = (error: Error): never => {
          throw new StartError(`the workspace refused the cache folder's unsent changes: ${error.message}`);
        };
        return (await this.connection.call((it) => it.sync({ ...NO_WANTS, commit })).catch(refusal)).outcome;
      };
      let outcome = await send();
      // Collection took a chunk just now, or long ago one that the commit took for granted. Only the first is curable.
      if (outcome?.status === "lacking") outcome = await send("ESTALE");
      if (outcome?.status === "applied" && outcome.refused.length > 0) {
        this.host.log.error(`${outcome.refused.length} unsent files could not be stored; see \`dws status\``);
      }
      this.journal.remove(entry.id);
    }
    this.journal.clearSegments();
    return count;
  }

  fetchRoot(): Promise<SyncReply> {
    const want = { inodes: [WORKSPACE], entries: [] };
    return this.connection.call((it) =>
      it.sync({ ...NO_WANTS, want, list: [[WORKSPACE, ""]], rows: FIRST_ROWS, recall: true }),
    );
  }

  /** Resolves once the authority has all that the replica has now. With `exec`, others' bulk may still be on its way. */
  flush(exec?: string): Promise<void> {
    return this.barrier((token) => ({ type: "flush", token, exec }));
  }

  /** A flush starts the working set's report, unless a request is in flight, and does not wait for it. This does. */
  async reportUses(): Promise<void> {
    await this.answered;
    await this.flush();
    await this.answered;
  }

  /** Resolves once the replica has every revision up to `rev`. */
  catchUp(rev: Revision): Promise<void> {
    return this.barrier((token) => ({ type: "catchUp", token, rev }));
  }

  receive(message: ToLink): void {
    if (message.type === "fetch") this.downloader.fetch(message);
    else if (message.type === "sync") this.answered = this.sync(message);
    else if (message.type === "done") {
      this.barriers.get(message.token)?.();
      this.barriers.delete(message.token);
    } else {
      if (message.type === "commit") this.keep(message.sequence, message.json, message.chunks);
      if (message.type === "commit" && message.chunks.some(hasGaps)) void this.fillAndUpload(message);
      else void this.upload(message);
    }
  }

  private async fillAndUpload(message: Extract<ToLink, { type: "commit" }>): Promise<void> {
    const { sequence } = message;
    const kept = this.commits.get(sequence);
    const { json, chunks, bases, windows, giveUp } = await this.fill(message, kept?.journalId);
    if (kept) kept.json = json;
    const { stored } = this.uploader.upload(chunks, bases);
    this.host.post({ type: "filled", windows: [...windows] });
    this.host.post({ type: "uploaded", sequence, giveUp: (await stored) ?? giveUp });
  }

  /** Completes a commit, in the journal too. The chunks that it returns leave out those that could not be filled. */
  private async fill(commit: CommitData, journalId: number | undefined): Promise<CommitData & Filling> {
    const filling = await this.filler.fill(commit.chunks);
    const { json, chunks, bases } = filling.windows.size > 0 ? completed(commit, filling.windows) : commit;
    if (filling.windows.size > 0 && journalId !== undefined) {
      this.tryJournal(() => this.journal.replace(journalId, json, chunks));
    }
    return { ...filling, json, bases, chunks: chunks.filter((chunk) => !hasGaps(chunk)) };
  }

  /**
   * A small commit follows its chunks without waiting for their answer, which saves an `fsync` a round trip. If they
   * were not stored, its outcome is `lacking`, and the `upload` that the replica then asks for gets that answer. Only a
   * commit with none before it does this, since a `late` one relies on what is said of those behind it.
   */
  private async upload({ type, sequence, chunks, bases }: ChunksToSend): Promise<void> {
    const kept = this.commits.get(sequence);
    const { sent, stored } = kept?.early ?? this.uploader.upload(chunks, bases);
    const isEarly =
      type === "commit" && this.commits.size === 1 && (await Promise.race([sent, stored.then(() => false)]));
    if (kept) kept.early = isEarly ? { sent, stored } : undefined;
    this.host.post({ type: "uploaded", sequence, giveUp: isEarly ? undefined : await stored });
  }

  private barrier(message: (token: number) => ToReplica): Promise<void> {
    const token = this.nextToken++;
    this.host.post(message(token));
    return new Promise((resolve) => this.barriers.set(token, resolve));
  }

  private keep(sequence: number, json: string, chunks: ChunkLocation[]): void {
    // After a failure the journal rests until nothing is pending, so that it never has a gap.
    this.journalling ||= this.commits.size === 0;
    const journalId = this.journalling ? this.tryJournal(() => this.journal.add(json, chunks)) : undefined;
    this.commits.set(sequence, { json, journalId });
  }

  /** Before it is sent: otherwise a replay would apply it a second time, under its old number. */
  private moveToFront(kept: KeptCommit, sequence: number): void {
    const { journalId } = kept;
    kept.json = JSON.stringify({ ...JSON.parse(kept.json), sequence });
    if (journalId === undefined) return;
    kept.journalId = this.tryJournal(() => this.journal.moveToFront(journalId, kept.json)) ?? journalId;
  }

  /** A full disk must not stop sync, since sending is what frees it. */
  private tryJournal<T>(write: () => T): T | undefined {
    try {
      return write();
    } catch (error) {
      this.journalling = false;
      this.host.log.warn(`unsent changes are kept only in memory for now: ${(error as Error).message}`);
      return undefined;
    }
  }

  private async sync({ request, ticket }: Extract<ToLink, { type: "sync" }>): Promise<void> {
    const kept = ticket && this.commits.get(ticket.sequence);
    if (kept && ticket.sendAs !== undefined) this.moveToFront(kept, ticket.sendAs);
    const { echo, giveUp, overtaken } = ticket ?? {};
    const commit: Commit | undefined = kept && { ...JSON.parse(kept.json), echo, giveUp, overtaken };
    // Giving up refuses what is lacking, so nothing that can still arrive may be.
    if (giveUp) await kept?.early?.stored;
    const reply = await this.connection.insist("sync", (it) => this.abridger.sync(it, { ...request, commit }));
    // The replica may reuse the chunks' place in the cache as soon as it hears this.
    if (reply.outcome?.status === "applied") await kept?.early?.stored;
    this.progressAt = Date.now();
    if (ticket && commit && reply.outcome?.status === "applied") {
      const journalId = kept?.journalId;
      if (journalId !== undefined) this.tryJournal(() => this.journal.remove(journalId));
      this.commits.delete(ticket.sequence);
      this.reportRefusals(commit, new Map(reply.outcome.refused));
    }
    this.host.post({ type: "reply", reply });
  }

  private reportRefusals({ parts, doubts }: Commit, refused: Map<number, Errno>): void {
    if (refused.size === 0) return;
    for (const { exec, operations } of parts) {
      const error = operations.map(({ id }) => refused.get(id)).find((found) => found !== undefined);
      if (error) for (const author of exec === undefined && doubts ? doubts : [exec]) this.host.refused(author, error);
    }
  }
}
