/** Every public call, declared once. The checks of arguments, the stub and the connection are all made from this. */

import * as z from "zod";
import * as archive from "../../../archive/src/arguments.ts";
import { WorkspaceError } from "../../../core/src/errors.ts";
import { EVENT_GROUP } from "../../../core/src/event-group.ts";
import { checkOptions, checkSurplus, checkValue, NO_OPTIONS } from "../../../core/src/options.ts";
import { RIGHTS } from "../../../core/src/rights.ts";
import * as events from "../../../events/src/arguments.ts";
import * as shell from "../../../exec/src/shell/options.ts";
import { GRANT } from "../../../grants/src/arguments.ts";
import * as history from "../../../history/src/arguments.ts";
import { RESET } from "../../../live/src/definitions.ts";
import { type Action, checkParams } from "../../../memory/src/params.ts";
import type { CallName } from "../api.ts";
import * as git from "../git/arguments.ts";
import { DESTROY } from "../tombstone.ts";
import type { Traits } from "./traits.ts";

/** Throws, or gives what the implementation gets for this argument. */
type Argument = (given: unknown, call: string) => unknown;

export interface Call extends Traits {
  /** One for each argument that the call reads. Options or a callback after the last are refused. */
  args: Argument[];
  /** In the object it gives its result at once, and throws where the others reject. */
  synchronous?: true;
}

/** The implementation checks it where it uses it. `Fs` does so for all of its own, so that the error names the path. */
const later: Argument = (given) => given;
const options =
  (schema: z.ZodType): Argument =>
  (given, call) =>
    checkOptions(call, schema, given);
const params =
  (action: Action): Argument =>
  (given) =>
    checkParams(action, given);
const command: Argument = (given) => checkValue("command", shell.commandSchema, given);
const line: Argument = (given) => checkValue("shell.waitFor's line", shell.lineSchema, given);
const keys: Argument = (given) => checkValue("shell.write's data", shell.keysSchema, given);
const gitWords: Argument = (given) => checkValue("git.run's arguments", git.WORDS, given);
const eventList: Argument = (given, call) => checkOptions(call, events.BATCH, { events: given }).events;
const backend: Argument = (given, call) => {
  checkSurplus(call, given);
  if (given === undefined || typeof given === "string") return given;
  throw new WorkspaceError("EINVAL", `${call} takes a backend's id`);
};
/** `names.map(projections.get)` passes an index here. */
const eventGroup: Argument = (given, call) => checkOptions(call, EVENT_GROUP, typeof given === "number" ? {} : given);
const PORT = z.strictObject({ backend: z.string().optional() });

const read = { right: "read", repeat: true } as const;
const write = { right: "write" } as const;
const exec = { right: "exec" } as const;
const admin = { right: "admin" } as const;
/** Whoever may run a command may follow it, and whoever may read the log may read its commands. */
const follow = { right: ["read", "exec"], repeat: true, narrows: true } as const;
/** The call keeps to a grant's paths. Any other is closed to a grant that has some. */
const narrows = true;

export const CALLS: Record<CallName, Call> = {
  "fs.readFile": { ...read, narrows, args: [later, later], signal: 1, gives: "stream" },
  "fs.writeFile": { ...write, narrows, args: [later, later, later], input: [1], signal: 2 },
  "fs.appendFile": { ...write, narrows, args: [later, later, later], input: [1], signal: 2 },
  "fs.truncate": { ...write, narrows, args: [later, later] },
  "fs.stat": { ...read, narrows, args: [later, later], gives: "entries" },
  "fs.lstat": { ...read, narrows, args: [later, later], gives: "entries" },
  "fs.exists": { ...read, narrows, args: [later, later] },
  "fs.realpath": { ...read, narrows, args: [later, later] },
  "fs.readlink": { ...read, narrows, args: [later, later] },
  "fs.readdir": { ...read, narrows, args: [later, later], gives: "entries" },
  "fs.mkdir": { ...write, narrows, args: [later, later] },
  "fs.rm": { ...write, narrows, args: [later, later] },
  "fs.rmdir": { ...write, narrows, args: [later, later] },
  "fs.unlink": { ...write, narrows, args: [later] },
  "fs.rename": { ...write, narrows, args: [later, later] },
  "fs.cp": { ...write, narrows, args: [later, later, later] },
  "fs.symlink": { ...write, narrows, args: [later, later, later] },
  "fs.link": { ...write, narrows, args: [later, later] },
  "fs.chmod": { ...write, narrows, args: [later, later] },
  "fs.utimes": { ...write, narrows, args: [later, later, later] },
  "fs.lutimes": { ...write, narrows, args: [later, later, later] },
  "fs.find": { ...read, narrows, args: [later, later], gives: "entries" },
  "fs.grep": { ...read, narrows, args: [later, later, later] },
  "fs.watch": { ...read, narrows, args: [later, later], signal: 1, gives: "watcher", synchronous: true },
  "fs.batch": { ...write, narrows, args: [later, later] },

  // A remote caller always gives the command an id, and a second `exec` with that id starts nothing.
  "shell.exec": {
    ...exec,
    narrows,
    repeat: true,
    args: [command, options(shell.EXEC)],
    input: [1, "stdin"],
    signal: 1,
    gives: "command",
  },
  "shell.terminal": { ...exec, repeat: true, args: [options(shell.TERMINAL)], gives: "command" },
  // A remote caller always gives its input a place.
  "shell.write": { ...exec, repeat: true, args: [later, keys, options(shell.PLACE)] },
  "shell.resize": { ...exec, repeat: true, args: [later, options(shell.SIZE)] },
  "shell.choose": { ...exec, narrows, repeat: true, args: [command, options(shell.CHOOSE)] },
  "shell.get": { ...follow, args: [later, options(shell.ATTACH)], gives: "command" },
  "shell.info": { ...follow, args: [later] },
  "shell.logs": { ...follow, args: [later, options(shell.LOGS)] },
  "shell.waitFor": { ...follow, args: [later, line, options(shell.WAIT_FOR)] },
  "shell.list": { ...follow, args: [options(shell.LIST)] },
  "shell.backends": { ...follow, args: [] },

  // Even those that only read start a command, and on a mount git runs what the repository's settings name.
  "git.run": { ...exec, narrows, args: [gitWords, options(git.RUN)] },
  "git.init": { ...exec, narrows, args: [options(git.INIT)] },
  "git.clone": { ...exec, narrows, args: [options(git.CLONE)] },
  "git.fetch": { ...exec, narrows, args: [options(git.FETCH)] },
  "git.pull": { ...exec, narrows, args: [options(git.PULL)] },
  "git.push": { ...exec, narrows, args: [options(git.PUSH)] },
  "git.status": { ...exec, narrows, repeat: true, args: [options(git.PLACE)] },
  "git.add": { ...exec, narrows, args: [options(git.ADD)] },
  "git.commit": { ...exec, narrows, args: [options(git.COMMIT)] },
  "git.diff": { ...exec, narrows, repeat: true, args: [options(git.DIFF)] },
  "git.log": { ...exec, narrows, repeat: true, args: [options(git.LOG)] },
  "git.show": { ...exec, narrows, repeat: true, args: [options(git.SHOW)] },
  "git.checkout": { ...exec, narrows, args: [options(git.CHECKOUT)] },
  "git.branch": { ...exec, narrows, args: [options(git.BRANCH)] },
  "git.branchList": { ...exec, narrows, repeat: true, args: [options(git.PLACE)] },

  "history.snapshot": { ...write, args: [later, options(history.SNAPSHOT)] },
  "history.list": { ...read, args: [options(history.LIST)] },
  "history.delete": { ...write, args: [later, options(NO_OPTIONS)] },
  "history.checkpoints": { ...read, args: [options(history.CHECKPOINTS)] },
  "history.log": { ...read, args: [options(history.LOG)] },
  "history.diff": { ...read, narrows, args: [options(history.DIFF)] },
  // These three may have options in either argument, so history/src/arguments.ts reads the two together.
  "history.restore": { ...write, narrows, args: [later, later] },
  "history.undo": { ...write, narrows, args: [later, later] },
  "history.fork": { ...admin, args: [later, later], callback: true },
  "history.forks": { right: ["merge", "admin"], repeat: true, args: [options(history.LIST)] },
  "history.merge": { right: ["merge", "admin"], args: [options(history.MERGE)], callback: true },
  "history.detach": { ...admin, args: [later, options(NO_OPTIONS)] },
  "history.gc": { ...admin, args: [options(history.GC)] },
  "history.fsck": { ...read, args: [options(NO_OPTIONS)] },
  "history._peer": { ...admin, args: [later, later], only: "stub" },

  "archive.import": { ...write, narrows, args: [later, options(archive.IMPORT)], input: [0] },
  "archive.export": { ...read, narrows, args: [options(archive.EXPORT)], callback: true, gives: "stream" },

  "events.append": { ...write, args: [options(events.EVENT)] },
  "events.appendBatch": { ...write, args: [eventList] },
  "events.query": { ...read, args: [options(events.QUERY)] },
  "events.latest": { ...read, args: [options(events.FILTER)] },
  "events.archive": { ...write, args: [options(events.ARCHIVE)] },

  // A schema's patterns run in the object, and nothing bounds their time.
  "objects.register": { ...admin, repeat: true, args: [options(events.OBJECT_TYPE)] },
  "objects.create": { ...write, args: [options(events.OBJECT)] },
  "objects.get": { ...read, args: [(given) => checkValue("an object's id", z.string(), given)] },
  "objects.list": { ...read, args: [options(events.OBJECT_QUERY)] },
  "values.put": { ...write, repeat: true, args: [later] },
  "values.get": { ...read, args: [(given) => checkValue("a value's hash", z.string(), given)] },

  "memory.commit": { ...write, args: [params("commit")] },
  "memory.recall": { ...read, args: [params("recall")] },
  "memory.purge": { ...write, args: [params("purge")] },
  "memory.introspect": { ...read, args: [params("introspect")] },
  "memory.personaUpdate": { ...write, args: [params("persona_update")] },
  "memory.personaClear": { ...write, args: [params("persona_clear")] },
  "memory.taskCreate": { ...write, args: [params("task_create")] },
  "memory.taskSetState": { ...write, args: [params("task_set_state")] },
  "memory.taskLinkInfo": { ...write, args: [params("task_link_info")] },
  "memory.taskDelete": { ...write, args: [params("task_delete")] },
  // Each action checks for the one of these that it needs.
  "memory.run": { right: ["read", "write"], args: [later, later] },

  "projections.register": { ...write, args: [later] },
  "projections.get": { ...read, args: [later, eventGroup] },
  "projections.list": { ...read, args: [] },
  "projections.reset": { ...write, args: [later, options(RESET)] },
  "projections.remove": { ...write, args: [later] },

  "watchers.register": { ...admin, args: [later], only: "local", synchronous: true },
  "watchers.list": { ...read, args: [] },
  "watchers.remove": { ...admin, args: [later] },

  "ports.wait": { ...exec, repeat: true, args: [later, options(PORT.extend({ timeoutMs: z.number().nullish() }))] },
  "ports.fetch": { ...exec, args: [later, later, options(PORT)], gives: "stream" },

  // A cookie that could make tokens would outlast its own sign-out.
  "grants.create": { ...admin, narrows, tokenOnly: true, args: [options(GRANT)] },
  "grants.list": { ...admin, narrows, repeat: true, args: [] },
  "grants.revoke": { ...admin, narrows, args: [(given) => checkValue("a grant's id", z.string(), given)] },
  "grants.self": { right: RIGHTS, narrows, repeat: true, args: [] },

  setTitle: { ...write, args: [later] },
  ready: { ...exec, narrows, repeat: true, args: [backend] },
  push: { ...exec, narrows, repeat: true, args: [backend] },
  pull: { ...exec, narrows, repeat: true, args: [backend] },
  status: { ...read, args: [] },
  meter: { ...read, args: [] },
  // A connection's `close` ends only the connection. Its `destroy` is the DELETE route, which a Worker may act on too.
  close: { ...admin, args: [], only: "stub" },
  destroy: { ...admin, args: [options(DESTROY)], only: "stub" },
};

export const callsWhere = (wanted: (call: Call) => boolean): Record<string, Call> =>
  Object.fromEntries(Object.entries(CALLS).filter(([, call]) => wanted(call)));
