/**
 * What the adapters import from their optional peers, which are too heavy to install here. This file is not published:
 * users get the real types, and test/slow/frameworks.slow.ts checks the adapters against those.
 */
declare module "@openai/agents-core/sandbox" {
  export type ManifestInput = object;
  export interface Entry {
    type: string;
    content?: string | Uint8Array;
    permissions?: object;
    group?: object;
  }
  export class Manifest {
    constructor(init?: ManifestInput);
    root: string;
    users: unknown[];
    groups: unknown[];
    iterEntries(): Iterable<{ logicalPath: string; entry: Entry }>;
    resolveEnvironment(): Promise<Record<string, string>>;
  }
  export class Permissions {
    constructor(init: object);
    toMode(): number;
  }
}

declare module "@mastra/core/workspace" {
  type PathError = new (path: string) => Error;
  export const FileNotFoundError: PathError;
  export const DirectoryNotFoundError: PathError;
  export const FileExistsError: PathError;
  export const IsDirectoryError: PathError;
  export const NotDirectoryError: PathError;
  export const DirectoryNotEmptyError: PathError;
  export const StaleFileError: new (path: string, expected: Date, actual: Date) => Error;

  export type ProviderStatus = "pending" | "ready";
  export interface SpawnProcessOptions {
    timeout?: number;
    env?: Record<string, string | undefined>;
    cwd?: string;
    abortSignal?: AbortSignal;
    stdinMode?: "pipe" | "ignore";
  }
  export abstract class ProcessHandle {
    constructor(options?: SpawnProcessOptions);
    abstract readonly pid: string;
    abstract readonly exitCode: number | undefined;
    command?: string;
    get stdout(): string;
    get stderr(): string;
    emitStdout(data: string): void;
    emitStderr(data: string): void;
    abstract kill(): Promise<boolean>;
    abstract sendStdin(data: string): Promise<void>;
    closeStdin(): Promise<void>;
    wait(): Promise<object>;
  }
  export abstract class SandboxProcessManager {
    protected readonly _tracked: Map<string, ProcessHandle>;
    spawn(command: string, options?: SpawnProcessOptions): Promise<ProcessHandle>;
    list(): Promise<object[]>;
  }
  export abstract class MastraSandbox {
    constructor(options: { name: string; processes: SandboxProcessManager });
    abstract readonly id: string;
    abstract readonly name: string;
    abstract readonly provider: string;
    abstract status: ProviderStatus;
    getInstructions(): string;
    start(): Promise<void>;
    stop(): Promise<void>;
    destroy(): Promise<void>;
  }
}
