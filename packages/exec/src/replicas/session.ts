/** The authority's end of one daemon's socket. */

import type { Core } from "../../../core/src/core.ts";
import {
  exchange,
  expandWrites,
  type Origin,
  type Pin,
  type Revision,
  type SyncReply,
  type SyncRequest,
} from "../../../dofs/src/index.ts";
import {
  type AuthorityApi,
  type DaemonApi,
  FrameTransport,
  type Hello,
  openAuthoritySession,
  PROTOCOL_VERSIONS,
  type Timed,
  type Welcome,
  WireError,
} from "../../../rpc/src/index.ts";
import type { Attribution } from "./attribution.ts";
import type { SharedBudget } from "./budget.ts";
import type { DaemonChannel } from "./channel.ts";
import { Downloads } from "./downloads.ts";
import type { Mounts } from "./mounts.ts";
import type { DaemonLink, Peer } from "./peer.ts";
import { Uploads } from "./uploads.ts";

/** About what a hash takes in a set. */
const PINNED_HASH_BYTES = 128;
const GOING_AWAY = 1001;
const INTERNAL_ERROR = 1011;

export interface SessionPeer extends Peer {
  channel?: DaemonChannel;
}

export interface SessionOwner {
  budget: SharedBudget;
  attribution: Attribution;
  mounts: Mounts;
  /** The backend that its sync token is for. The workspace's own token has none. */
  tokenBackend?: string;
  /** For the changes that no command made: the actor of the grant that it dialled with. */
  marks: Origin;
  /** Refuses a daemon by throwing. */
  admit(session: ReplicaSession, hello: Hello): SessionPeer;
  attached(backend: string): void;
  ended(session: ReplicaSession): void;
}

export class ReplicaSession implements DaemonLink {
  readonly daemon: DaemonApi;
  /** The chunks of deleted files that the replica has open. */
  readonly held: Pin;
  peer?: SessionPeer;
  closed = false;
  /** The last revision that the replica was sent. */
  cursor?: Revision;
  lastWork = 0;
  progressAt = 0;
  private readonly uploads: Uploads;
  private poked = false;
  private roomMade: Promise<unknown> = Promise.resolve();
  private readonly transport: FrameTransport;

  constructor(
    private readonly core: Core,
    readonly socket: WebSocket,
    readonly owner: SessionOwner,
  ) {
    this.held = core.chunks.pin();
    this.uploads = new Uploads(core, owner.budget);
    this.transport = new FrameTransport({
      send: (frame) => this.send(frame),
      close: (code, reason) => this.close(code, reason),
    });
    this.daemon = openAuthoritySession(this.transport, this.authority());
  }

  get heldBytes(): number {
    return this.transport.heldBytes + (this.held.hashes.size + this.uploads.pin.hashes.size) * PINNED_HASH_BYTES;
  }

  get isUploading(): boolean {
    return this.uploads.pin.hashes.size > 0;
  }

  shed(): void {
    this.hangUp("the daemons together hold too much memory");
  }

  hangUp(reason: string): void {
    this.close(GOING_AWAY, reason);
  }

  deliver(message: unknown): void {
    if (message instanceof ArrayBuffer) this.transport.deliver(new Uint8Array(message));
    else if (message instanceof Uint8Array) this.transport.deliver(message);
    else this.transport.abort(new Error("frames must be binary"));
    this.owner.budget.enforce();
  }

  pokeIfBehind(head: Revision): void {
    if (!this.peer || this.poked || (this.cursor ?? -1) >= head) return;
    this.poked = true;
    this.daemon.poke().catch(() => {
      this.poked = false;
    });
  }

  close(code: number, reason: string): void {
    if (this.closed) return;
    this.closed = true;
    this.held.release();
    this.uploads.pin.release();
    this.transport.fail(new WireError("ECONNRESET", `the daemon's socket closed (${reason})`));
    closeSocket(this.socket, code, reason);
    this.owner.ended(this);
  }

  private send(frame: Uint8Array): void {
    this.owner.budget.enforce();
    if (this.closed) return;
    try {
      this.socket.send(frame);
    } catch {
      this.close(INTERNAL_ERROR, "a send failed");
    }
  }

  private greeted(): SessionPeer {
    if (!this.peer) throw new WireError("EPROTO", "hello must come first");
    if (this.closed) throw new WireError("ECONNRESET", "the session is over");
    return this.peer;
  }

  private working(): SessionPeer {
    this.lastWork = Date.now();
    return this.greeted();
  }

  private authority(): AuthorityApi {
    const { uploads } = this;
    const downloads = new Downloads(this.core, this.owner.budget);
    return {
      hello: async (hello) => this.hello(hello),
      sync: async (request) => {
        const underWay = uploads.underWayFor(request.commit);
        if (underWay) await underWay;
        return this.sync(request);
      },
      syncAbridged: async (request, abridged) => {
        await uploads.underWayFor(request.commit);
        this.greeted();
        const commit = request.commit && expandWrites(this.core.store, { commit: request.commit, abridged });
        return commit ? this.sync({ ...request, commit }) : null;
      },
      lacking: (hashes) => this.moving(async () => uploads.lacking(hashes)),
      putPacks: (packs, patches) => this.timed(() => uploads.putPacks(packs, patches)),
      getPacks: (hashes) => this.timed(() => downloads.getPacks(hashes)),
      putChunks: (arrived) => this.moving(() => uploads.putChunks(arrived)),
      getChunks: (hashes) => this.moving(() => downloads.getChunks(hashes)),
      report: async (exec, reports) => this.greeted().channel?.report(exec, reports),
    };
  }

  private async sync(request: SyncRequest): Promise<SyncReply> {
    const { store, chunks } = this.core;
    const peer = this.working();
    this.poked = false;
    this.held.hashes.clear();
    for (const hash of request.held) this.held.hashes.add(hash);
    const { originOf, applied } = this.owner.attribution.of(request.commit, peer, this.owner);
    const reply = exchange(store, { replica: peer.number, originOf }, request);
    if (reply.outcome?.status === "applied") applied();
    if (request.commit && reply.outcome?.status === "applied") {
      this.progressAt = Date.now();
      this.uploads.committed(request.commit);
    }
    // A daemon's first request for rows. It holds nothing from before.
    if (!request.commit && request.cursor === undefined) this.owner.mounts.markSettled(peer.number, reply.head);
    this.cursor = reply.cursor;
    // Answers leave in the order of the calls, also when one has to wait for room.
    const roomMade = this.roomMade.then(() =>
      chunks.makeRoom(Math.max(chunks.lowWaterBytes, request.room ?? 0), { patient: false }),
    );
    this.roomMade = Promise.allSettled([roomMade]);
    await roomMade;
    return { ...reply, freeBytes: chunks.roomForMounts };
  }

  /** Serves a call about chunks, which counts as progress if it succeeds. */
  private async moving<T>(work: () => Promise<T>): Promise<T> {
    this.working();
    const result = await work();
    this.progressAt = Date.now();
    return result;
  }

  private async timed<T>(work: () => Promise<T>): Promise<T & Timed> {
    const start = Date.now();
    const result = await this.moving(work);
    return { ...result, storageMs: Math.max(0, Date.now() - start) };
  }

  private hello(hello: Hello): Welcome {
    if (this.peer || this.closed) throw new WireError("EPROTO", "hello comes once on each socket");
    const { identity } = this.core.store;
    const protocol = Math.max(0, ...hello.protocols.filter((version) => PROTOCOL_VERSIONS.includes(version)));
    if (protocol === 0) {
      const versions = `wsd speaks protocol ${hello.protocols.join(", ")} and the workspace ${PROTOCOL_VERSIONS.join(", ")}`;
      throw new WireError("EPROTO", `${versions}; upgrade the older of the two`);
    }
    if (hello.workspace !== undefined && hello.workspace !== identity) {
      throw new WireError("EFOREIGN", "the cache belongs to another workspace; give wsd an empty --cache folder");
    }
    this.peer = this.owner.admit(this, hello);
    this.peer.channel?.attach(this, this.peer);
    if (hello.backend !== undefined) this.owner.attached(hello.backend);
    return { protocol, workspace: identity, replica: this.peer.number };
  }
}

export function closeSocket(socket: WebSocket, code: number, reason: string): void {
  try {
    socket.close(code, reason);
  } catch {
    // workerd throws for a socket that is closed already, which is the state that was wanted.
  }
}
