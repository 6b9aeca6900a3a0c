import { FsError } from "../../../dofs/src/index.ts";
import { errorDetail, WorkspaceError } from "../errors.ts";
import { toCount } from "../fs/arguments.ts";
import type { Marks } from "../origin.ts";
import type { Part, PartHost } from "../part.ts";
import { ExecTable } from "../shell/exec-table.ts";
import { check } from "./check.ts";
import { Collector } from "./collector.ts";
import { diffPage } from "./diff.ts";
import { Forks } from "./fork.ts";
import { forkTargetCalls } from "./fork-target.ts";
import { readLog } from "./log.ts";
import type { PeerCalls, PeerEntry } from "./peer.ts";
import { isStringForm, resolvable, toWork } from "./point.ts";
import { afterMounts, whenSettled, withMounts } from "./present.ts";
import { registryCalls } from "./registry.ts";
import { Reverts } from "./reverts.ts";
import { historyRoutes } from "./routes.ts";
import type { HistoryApi } from "./types.ts";

const MAX_PAGE = 1000;
const MAX_LOG_PAGE = 100;

function checkName(name: string): string {
  if (typeof name === "string" && !isStringForm(name)) return name;
  throw new FsError("EINVAL", `a snapshot's name is a string that does not start like "before:" or "after-label:"`);
}

export function openHistory(host: PartHost): Part<HistoryApi> {
  const { core, hub } = host;
  const { store } = core;
  const { history } = store;
  const collector = new Collector(core, hub);
  const reverts = new Reverts(core);
  const forks = new Forks(host);
  const peer: PeerCalls = { ...forkTargetCalls(host), ...registryCalls(host) };

  async function call<T>(work: () => T | Promise<T>, { whole = true } = {}): Promise<T> {
    try {
      core.closed.throwIfAborted();
      if (whole) store.checkWhole();
      return await work();
    } catch (error) {
      throw error instanceof FsError ? new WorkspaceError(error.code, errorDetail(error)) : error;
    }
  }

  const current = <T>(work: () => T | Promise<T>): Promise<T> => afterMounts(host, () => call(work));
  const settled = <T>(work: () => T | Promise<T>): Promise<T> => whenSettled(host, () => call(work));
  const followed = <T>(work: () => Promise<T>): Promise<T> => withMounts(host, () => call(work));

  const api = (marks: Marks): HistoryApi & PeerEntry => ({
    snapshot: (name, options) =>
      settled(() => history.snapshot(checkName(name), marks, resolvable(store, options?.at ?? "now"))),
    list: ({ after = "", limit = MAX_PAGE } = {}) =>
      call(() => history.snapshots(String(after), toCount("limit", limit, 1, MAX_PAGE))),
    delete: (name) => call(() => history.deleteSnapshot(checkName(name), marks)),
    checkpoints: ({ limit = MAX_PAGE } = {}) =>
      call(() =>
        history.checkpoints(toCount("limit", limit, 1, MAX_PAGE)).map(({ kind, name, ...rest }) => {
          return { work: kind === "exec" ? { exec: name } : { label: name }, ...rest };
        }),
      ),
    log: ({ before = Number.MAX_SAFE_INTEGER, limit = 20 } = {}) =>
      call(() =>
        readLog(store, new ExecTable(core.sql), toCount("before", before), toCount("limit", limit, 1, MAX_LOG_PAGE)),
      ),
    async diff(options) {
      const page = await (options?.cursor ? call : current)(() => diffPage(core, options ?? {}));
      if (page.cursor) collector.schedule();
      return page;
    },
    restore(target, options) {
      const { to, path = options?.path } =
        typeof target === "object" && target && "to" in target ? target : { to: target };
      return followed(() => reverts.restore(to, path, marks));
    },
    undo: (work) => followed(() => reverts.undo(work === undefined ? undefined : toWork(Object(work)), marks)),
    fork: (target, options) =>
      settled(() => forks.make({ ...options, ...(typeof target === "string" ? { name: target } : target) }, marks)),
    gc: (options) => current(() => collector.collect(options ?? {})),
    fsck: () => call(() => check(core)),
    _peer: (method, values) =>
      call(
        () => {
          if (!Object.hasOwn(peer, method)) throw new WorkspaceError("ENOTSUP", `this release has no call ${method}`);
          return Reflect.apply(peer[method], peer, values);
        },
        { whole: false },
      ),
  });

  return { api, routes: historyRoutes(api), destroy: () => core.chunks.tier.destroy() };
}
