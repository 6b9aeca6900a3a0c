/** The two objects of a session. docs/internals/protocol.md tells the whole conversation. */
import type { Hash, Pack, PackedChunk, Patch, Revision, SyncReply, SyncRequest } from "../../dofs/src/index.ts";
import type { PortMessage, PortRequest } from "./ports.ts";
import type { SessionEnd, SessionVariables } from "./session-state.ts";

/** The versions of the wire that this release speaks. A session uses the highest that both sides know. */
export const PROTOCOL_VERSIONS: readonly number[] = [1, 2];

export const MAX_MESSAGE_BYTES = 8 * 1024 * 1024;
/** The unpacked bytes, and the count, of the chunks in one call or reply. */
export const MAX_CHUNK_BATCH_BYTES = 4 * 1024 * 1024;
export const MAX_CHUNK_BATCH = 2048;
/** A `getPacks` reply holds less, so that many fit in a socket's window with room left for an urgent one. */
export const MAX_DOWNLOAD_BYTES = 2 * 1024 * 1024;
export const MAX_PATCHES_PER_CALL = 128;
export const MAX_HASHES_PER_CALL = 8192;
/** The bytes of one piece of a command's output or input. */
export const MAX_PIECE_BYTES = 256 * 1024;
export const MAX_REPORTS_PER_CALL = 1024;
/** The commands that one backend holds, running or queued. */
export const MAX_COMMANDS = 256;
/** The commands that one commit names as its possible authors. */
export const MAX_DOUBTS = 2048;

/** WebSocket close codes with a meaning. After any other, the daemon dials again with back-off. */
export const CloseCode = {
  /** The object woke and has lost the session: dial again at once. */
  restart: 4000,
  /** A newer daemon took this backend id, or the workspace was destroyed: stop. */
  dismissed: 4001,
  /** A frame was malformed or too large. */
  badFrame: 4002,
} as const;

/** What a daemon can do beyond running a command. An older one would drop the request's field, and say nothing. */
export type Feature = "sessions" | "network" | "terminals" | "ports" | "jobs";

/** The reasons for a close that the other side acts on. */
export const CloseReason = {
  stopping: "the daemon is stopping",
  destroyed: "the workspace was destroyed",
} as const;

/** A daemon sends it when it dials again, so that it does not make a new workspace where its own was destroyed. */
export const REDIAL_HEADER = "x-dws-redial";

export interface Hello {
  protocols: readonly number[];
  /** A secret that names this run of the daemon, and stays the same across its sockets. */
  replica: string;
  /** The identity of the workspace that the daemon's cache belongs to, if it has one. */
  workspace?: string;
  /** Set when the daemon runs commands. */
  backend?: string;
  /** The commands whose exit the authority has not yet acknowledged. */
  execs: string[];
  /** Set by a daemon whose commits list `doubts`, so that a change with no command is known to be none's. */
  reportsDoubts?: boolean;
  /** Each is a `Feature`, of this release or a later one. */
  features?: string[];
  driver: string;
  host: string;
}

export interface Welcome {
  protocol: number;
  workspace: string;
  /** The replica's number, which is also its lease of inode ids. */
  replica: number;
}

export interface TerminalSize {
  cols: number;
  rows: number;
}

export interface ExecRequest {
  id: string;
  /** A bash script, or an argument vector. */
  command: string | string[];
  /** An absolute path in the workspace. */
  cwd: string;
  env: Record<string, string>;
  /** If true, input follows in `writeStdin` calls. Otherwise the command reads an empty input. */
  stdin: boolean;
  timeoutMs?: number;
  /** The command must see every revision up to this one. */
  rev: Revision;
  /** Laid under `env`. With it, the exit says what the command leaves to its session. */
  session?: SessionVariables;
  /** Its HTTP requests go through the workspace. */
  proxy?: boolean;
  /** It runs on a pseudo-terminal of this size, and all of its output is `stdout`. */
  pty?: TerminalSize;
  /** The id of the grant that it runs under, for `killJobs`. */
  grant?: string;
}

export interface ExecFailure {
  code: string;
  message: string;
}

/** `seq` counts from 1 for each command. `exit` is last, and follows the commit of all that the command wrote. */
export type ExecReport =
  | { seq: number; name: "stdout" | "stderr"; value: Uint8Array }
  | { seq: number; name: "exit"; value: number; timedOut?: boolean; failure?: ExecFailure; session?: SessionEnd };

export interface Timed {
  /** How long the call waited for storage. The rest of its time was the link's. */
  storageMs: number;
}

export interface Uploaded extends Timed {
  /** The results of the patches that did not apply, as when a base is gone. Send these chunks whole. */
  unpatched: Hash[];
}

export interface Downloaded extends Timed {
  /** How many of the hashes, from the first on, this answers. One of those that is in no pack is gone. */
  answered: number;
  packs: Pack[];
}

/** What the Durable Object offers. Every call but `hello` is refused until `hello` has succeeded. */
export interface AuthorityApi {
  hello(hello: Hello): Promise<Welcome>;
  sync(request: SyncRequest): Promise<SyncReply>;
  /**
   * Since version 2. The writes at these positions of the commit name only the windows that they changed. Null, with
   * nothing done, if one of their files has other content than it started from: send the commit in full.
   */
  syncAbridged(request: SyncRequest, abridged: number[]): Promise<SyncReply | null>;
  /** Which of these chunks are not stored. */
  lacking(hashes: Hash[]): Promise<Hash[]>;
  /** Since version 2. Fails with ENOSPC when the workspace is full. A later `sync` that needs these waits for them. */
  putPacks(packs: Pack[], patches: Patch[]): Promise<Uploaded>;
  /** Since version 2. The packs hold no chunk that was not asked for. */
  getPacks(hashes: Hash[]): Promise<Downloaded>;
  /** Version 1's upload. */
  putChunks(chunks: PackedChunk[]): Promise<void>;
  /** Version 1's download. It answers in order, with null for a chunk that is gone, and stops early when the batch is full. */
  getChunks(hashes: Hash[]): Promise<(PackedChunk | null)[]>;
  /** Reports that were already taken are ignored, so the daemon resends after a dropped socket. */
  report(exec: string, reports: ExecReport[]): Promise<void>;
}

/** What the daemon offers. */
export interface DaemonApi {
  /** There is a revision past the replica's cursor. Not sent again until the replica has synced. */
  poke(): Promise<void>;
  /** Resolves once the mount shows every revision up to `rev`. */
  catchUp(rev: Revision): Promise<void>;
  /** Resolves once everything written on the mount so far is committed. */
  flush(): Promise<void>;
  /** Resolves once the command is queued. A known id starts nothing. */
  start(request: ExecRequest): Promise<void>;
  /** Input from `offset` on, so a repeat is harmless; null ends it. Resolves once the command has room for more. */
  writeStdin(exec: string, offset: number, data: Uint8Array | null): Promise<void>;
  kill(exec: string, signal: string): Promise<void>;
  /** Resolves once the processes that this grant's commands have left are killed. */
  killJobs(grant: string): Promise<void>;
  /** A terminal's input, from `offset` of what this writer has sent, so a repeat is harmless. */
  type(exec: string, data: Uint8Array, writer: string, offset: number): Promise<void>;
  resize(exec: string, size: TerminalSize): Promise<void>;
  /** Sends a request to a loopback port, and then does as `readPort`. A link ends with its socket. */
  openPort(link: string, request: PortRequest): Promise<PortMessage[]>;
  /** Waits for the next messages of the answer. */
  readPort(link: string): Promise<PortMessage[]>;
  writePort(link: string, message: PortMessage): Promise<void>;
  closePort(link: string): Promise<void>;
}
