/** Every method of the wire, with what its arguments and its result must look like. */
import { MAX_COMMIT_OPERATIONS } from "../../dofs/src/index.ts";
import {
  boolean,
  bytes,
  type Check,
  either,
  integer,
  isObject,
  list,
  nullable,
  object,
  oneOf,
  optional,
  tagged,
  text,
  tuple,
} from "./check.ts";
import { chunksDown, chunksUp, downloaded, packsUp, patches, uploaded } from "./chunk-shapes.ts";
import { portMessage, portMessages, portRequest } from "./port-shapes.ts";
import {
  type AuthorityApi,
  type DaemonApi,
  type ExecFailure,
  type ExecReport,
  type ExecRequest,
  type Hello,
  MAX_COMMANDS,
  MAX_HASHES_PER_CALL,
  MAX_MESSAGE_BYTES,
  MAX_PIECE_BYTES,
  MAX_REPORTS_PER_CALL,
  type TerminalSize,
  type Welcome,
} from "./protocol.ts";
import type { SessionEnd, SessionVariables } from "./session-state.ts";
import { count, execId, hash, replicaKey, syncReply, syncRequest } from "./sync-shapes.ts";

export interface Method<Arguments = unknown[], Result = unknown> {
  arguments: Check<Arguments>;
  /** Absent when the method returns nothing. */
  result?: Check<Result>;
  /** Which of the two holds byte arrays. */
  bytesIn?: "arguments" | "result";
}

export type Methods<Api> = {
  [Name in keyof Api]: Api[Name] extends (...args: infer A) => Promise<infer R> ? Method<A, R> : never;
};

const label = text(0, 256);
const grantId = text(1, 64, /[^\w-]/);
const hashes = list(hash, MAX_HASHES_PER_CALL);
const argument = text(0, MAX_MESSAGE_BYTES, /\0/);
const environment = (value: unknown): value is Record<string, string> =>
  isObject(value) && Object.entries(value).flat().every(argument);
const variables = (value: unknown): value is SessionVariables =>
  isObject(value) &&
  Object.entries(value).every(([name, held]) => /^[^=\0]+$/.test(name) && (held === null || argument(held)));

const size = object<TerminalSize>({ cols: integer(1, 65_535), rows: integer(1, 65_535) });

const output = object<Exclude<ExecReport, { name: "exit" }>>({
  seq: integer(1),
  name: oneOf("stdout", "stderr"),
  value: bytes(1, MAX_PIECE_BYTES),
});
const exit = object<Extract<ExecReport, { name: "exit" }>>({
  seq: integer(1),
  name: oneOf("exit"),
  value: integer(0, 255),
  timedOut: optional(boolean),
  failure: optional(object<ExecFailure>({ code: text(1, 64), message: text(0, 4096) })),
  session: optional(object<SessionEnd>({ cwd: argument, changes: variables, secret: list(argument, 65_536) })),
});
const report = tagged<ExecReport>("name", { stdout: output, stderr: output, exit });

export const AUTHORITY_METHODS: Methods<AuthorityApi> = {
  hello: {
    arguments: tuple(
      object<Hello>({
        protocols: list(count, 64),
        replica: replicaKey,
        workspace: optional(label),
        backend: optional(text(1, 128)),
        execs: list(execId, 4 * MAX_COMMANDS),
        reportsDoubts: optional(boolean),
        features: optional(list(label, 64)),
        driver: label,
        host: label,
      }),
    ),
    result: object<Welcome>({ protocol: count, workspace: label, replica: integer(1) }),
  },
  sync: { arguments: tuple(syncRequest), result: syncReply },
  syncAbridged: { arguments: tuple(syncRequest, list(count, MAX_COMMIT_OPERATIONS)), result: nullable(syncReply) },
  lacking: { arguments: tuple(hashes), result: hashes },
  putPacks: { arguments: tuple(packsUp, patches), result: uploaded, bytesIn: "arguments" },
  getPacks: { arguments: tuple(hashes), result: downloaded, bytesIn: "result" },
  putChunks: { arguments: tuple(chunksUp), bytesIn: "arguments" },
  getChunks: { arguments: tuple(hashes), result: chunksDown, bytesIn: "result" },
  report: { arguments: tuple(execId, list(report, MAX_REPORTS_PER_CALL)), bytesIn: "arguments" },
};

export const DAEMON_METHODS: Methods<DaemonApi> = {
  poke: { arguments: tuple() },
  catchUp: { arguments: tuple(count) },
  flush: { arguments: tuple() },
  start: {
    arguments: tuple(
      object<ExecRequest>({
        id: execId,
        command: either(argument, list(argument, 65_536)),
        cwd: argument,
        env: environment,
        stdin: boolean,
        timeoutMs: optional(integer(1, 2 ** 31 - 1)),
        rev: count,
        session: optional(variables),
        proxy: optional(boolean),
        pty: optional(size),
        grant: optional(grantId),
      }),
    ),
  },
  writeStdin: { arguments: tuple(execId, count, nullable(bytes(0, MAX_PIECE_BYTES))), bytesIn: "arguments" },
  kill: { arguments: tuple(execId, text(1, 16)) },
  killJobs: { arguments: tuple(grantId) },
  type: { arguments: tuple(execId, bytes(0, MAX_PIECE_BYTES), label, count), bytesIn: "arguments" },
  resize: { arguments: tuple(execId, size) },
  openPort: { arguments: tuple(label, portRequest), result: portMessages, bytesIn: "result" },
  readPort: { arguments: tuple(label), result: portMessages, bytesIn: "result" },
  writePort: { arguments: tuple(label, portMessage), bytesIn: "arguments" },
  closePort: { arguments: tuple(label) },
};
