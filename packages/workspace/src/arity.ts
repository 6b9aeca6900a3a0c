/**
 * How many arguments each public method reads. JavaScript drops the rest in silence, so without this
 * `fs.rename(a, b, { overwrite: false })` would overwrite, and `memory.purge(filter, { dryRun: true })` would purge.
 */
import { WorkspaceError } from "../../core/src/errors.ts";
import { checkSurplus } from "../../core/src/options.ts";
import { Fs } from "../../vfs/src/fs.ts";
import type { WorkspaceView } from "./workspace.ts";

type PartName = "fs" | "shell" | "history" | "archive" | "events" | "memory" | "projections" | "watchers" | "ports";
type Method = (this: unknown, ...given: unknown[]) => unknown;

/** The type makes the table complete. */
const ARITIES: { [Part in PartName]: Record<keyof WorkspaceView[Part], number> } = {
  fs: {
    readFile: 2,
    writeFile: 3,
    appendFile: 3,
    truncate: 2,
    stat: 2,
    lstat: 2,
    exists: 2,
    realpath: 2,
    readlink: 2,
    readdir: 2,
    mkdir: 2,
    rm: 2,
    rmdir: 2,
    unlink: 1,
    rename: 2,
    cp: 3,
    symlink: 3,
    link: 2,
    chmod: 2,
    utimes: 3,
    lutimes: 3,
    find: 2,
    grep: 3,
    watch: 2,
    batch: 1,
  },
  shell: { exec: 2, get: 2, info: 1, list: 1, backends: 0 },
  history: {
    snapshot: 2,
    list: 1,
    delete: 2,
    checkpoints: 1,
    log: 1,
    diff: 1,
    restore: 2,
    undo: 2,
    fork: 2,
    gc: 1,
    fsck: 1,
  },
  archive: { import: 2, export: 1 },
  events: { append: 1, appendBatch: 1, query: 1, latest: 1, archive: 1 },
  memory: {
    commit: 1,
    recall: 1,
    purge: 1,
    introspect: 1,
    personaUpdate: 1,
    personaClear: 1,
    taskCreate: 1,
    taskSetState: 1,
    taskLinkInfo: 1,
    taskDelete: 1,
    run: 2,
  },
  projections: { register: 1, get: 1, list: 0, reset: 2, remove: 1 },
  watchers: { register: 1, list: 0, remove: 1 },
  ports: { wait: 2, fetch: 3 },
};

/** These throw, where the others reject. */
const SYNCHRONOUS = ["fs.watch", "watchers.register"];

function checkedMethods(part: PartName, api: object): Record<string, Method> {
  const methods: Record<string, Method> = {};
  for (const [name, arity] of Object.entries(ARITIES[part])) {
    const method: Method = Reflect.get(api, name);
    methods[name] = function (...given) {
      try {
        if (given.length > arity) checkSurplus(`${part}.${name}`, ...given.slice(arity));
      } catch (error) {
        if (SYNCHRONOUS.includes(`${part}.${name}`)) throw error;
        return Promise.reject(error);
      }
      return method.apply(this, given);
    };
  }
  return methods;
}

export const withArity = <Api extends object>(part: PartName, api: Api): Api => ({
  ...api,
  ...checkedMethods(part, api),
});

/** Each use of `workspace.fs` makes one, so its methods are wrapped once, on the prototype. */
export class PublicFs extends Fs {}
Object.assign(PublicFs.prototype, checkedMethods("fs", Fs.prototype));

export function checkBackendId(call: string, id: unknown, ...surplus: unknown[]): void {
  checkSurplus(call, id, ...surplus);
  if (id !== undefined && typeof id !== "string") throw new WorkspaceError("EINVAL", `${call} takes a backend's id`);
}
