/** What the shell asks of a place where commands run. */

import type { Core } from "../../core/src/core.ts";
import type { Feature, TerminalSize } from "../../rpc/src/protocol.ts";
import type { Command, CommandExit, OutputSink, Script, Verdict } from "./command.ts";
import type { NetworkPolicy } from "./network/policy.ts";
import type { ReplicaHub } from "./replicas/hub.ts";

export type * from "./command.ts";
export type { Feature, TerminalSize };

export interface BackendHost {
  core: Core;
  /** The daemons' side of the workspace, for a backend that runs its commands on a mount. */
  replicas: ReplicaHub;
  /** With it, only a backend that offers "network" gets commands, and it must hold them to this. */
  network?: NetworkPolicy;
  /** Every backend that the workspace has now, attached daemons included. */
  backendIds(): string[];
}

export interface Backend {
  readonly id: string;
  /** Tells a model what runs here and what it costs, in a sentence or two. */
  readonly description: string;
  /** It holds a command to the paths and rights of `confinedTo`. Any other backend is closed to such a grant. */
  readonly confines?: true;
  /** Called as the workspace opens, which may be for an alarm. It must start nothing. */
  open?(host: BackendHost): void;
  /** Reads a script for `backend: "auto"`, and runs none of it. A backend without this can run anything. */
  judge?(script: Script, host: BackendHost): Promise<Verdict>;
  /** Called before each `run`, `push` and `pull`, also concurrently, so it is quick once the backend is up. */
  connect(host: BackendHost): Promise<void>;
  /** Asked after `connect`. A command that needs what the backend lacks is refused. */
  offers?(feature: Feature): boolean;
  /** Asked after `connect`. It changes when the backend's own disk and processes were lost, which ends its sessions. */
  machine?(): number | undefined;
  /**
   * Resolves once the command is over and all that it wrote is committed, and otherwise rejects with an error
   * that has a `code`. Takes at least 32 commands at once, queued if need be.
   */
  run(command: Command, output: OutputSink): Promise<CommandExit>;
  /** `signal` is a name such as "SIGTERM". Works as soon as `run` was called, and ignores a command that is over. */
  kill(exec: string, signal: string): Promise<void>;
  /** Gives a terminal input. It drops what it has had already of this writer's, and input for a command that is over. */
  type?(exec: string, data: Uint8Array, writer: string, offset: number): Promise<void>;
  resize?(exec: string, size: TerminalSize): Promise<void>;
  /** Resolves once the backend sees every revision so far. */
  push(): Promise<void>;
  /** Resolves once everything written on the backend so far is committed. */
  pull(): Promise<void>;
  /** Sends a request to a server that a command started, and rejects if none listens. */
  fetchPort?(port: number, request: Request): Promise<Response>;
  /** Stops what `connect` started. Called also on a backend that never connected. */
  close(): Promise<void>;
}
