import { type Access, forbidden } from "../../core/src/access.ts";
import { errorDetail, publicCode, WorkspaceError } from "../../core/src/errors.ts";
import { checkValue } from "../../core/src/options.ts";
import type { PeerCalls, PeerEntry } from "../../core/src/peer.ts";
import { FsError, type Origin } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { afterMounts, whenSettled, withMounts } from "../../exec/src/present.ts";
import { ExecTable } from "../../exec/src/shell/exec-table.ts";
import { toCount } from "../../vfs/src/arguments.ts";
import { fenceOf } from "../../vfs/src/fence.ts";
import { isStringForm, resolvable } from "../../vfs/src/point.ts";
import { forkArguments, MERGE_BODY, restoreArguments, undoArguments } from "./arguments.ts";
import { check } from "./check.ts";
import { Collector } from "./collector.ts";
import { diffPage } from "./diff.ts";
import { FencedDiffs } from "./fenced-diff.ts";
import { FencedReverts } from "./fenced-reverts.ts";
import { Kin } from "./fork/kin.ts";
import { Forks } from "./fork/make.ts";
import { registryCalls } from "./fork/registry.ts";
import { forkTargetCalls } from "./fork/target.ts";
import { readLog } from "./log.ts";
import { Merges } from "./merge/merges.ts";
import { mergeSourceCalls } from "./merge/source.ts";
import { Reverts } from "./reverts.ts";
import { historyRoutes } from "./routes.ts";
import type { DiffResult, HistoryApi, HistoryOptions } from "./types.ts";

const MAX_PAGE = 1000;
const MAX_LOG_PAGE = 100;

function checkName(name: string): string {
  if (typeof name === "string" && !isStringForm(name)) return name;
  throw new FsError("EINVAL", `a snapshot's name is a string that does not start like "before:" or "after-label:"`);
}

const publicError = (error: unknown): unknown =>
  error instanceof FsError ? new WorkspaceError(publicCode(error), errorDetail(error)) : error;

function checked<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw publicError(error);
  }
}

export function openHistory(host: PartHost<HistoryOptions>): Part<HistoryApi> {
  const { core, hub } = host;
  const { store } = core;
  const { history } = store;
  const collector = new Collector(core, hub);
  const reverts = new Reverts(core);
  const fencedDiffs = new FencedDiffs(core);
  const kin = new Kin(host);
  const forks = new Forks(host, kin);
  const merges = new Merges(host, kin, reverts);
  const peer: PeerCalls = {
    ...forkTargetCalls(host),
    ...registryCalls(host),
    ...kin.calls,
    ...mergeSourceCalls(host, kin),
  };

  async function call<T>(work: () => T | Promise<T>, { whole = true } = {}): Promise<T> {
    try {
      core.closed.throwIfAborted();
      if (whole) store.checkWhole();
      return await work();
    } catch (error) {
      throw publicError(error);
    }
  }

  const current = <T extends object>(work: () => T | Promise<T>): Promise<T> => afterMounts(host, () => call(work));
  const settled = <T extends object>(work: () => T | Promise<T>): Promise<T> => whenSettled(host, () => call(work));
  const followed = <T extends object>(work: () => Promise<T>): Promise<T> => withMounts(host, () => call(work));

  function revertsFor(access: Access): Pick<Reverts, "restore" | "undo"> {
    const [fence, id] = [fenceOf(access), access.grant?.id];
    const isOwn = (exec: string): boolean => exec.startsWith(`${id}/`) || host.shell.grantOf(exec) === id;
    return fence ? new FencedReverts(store, reverts, fence, access, isOwn) : reverts;
  }

  const api = (origin: Origin, access: Access): HistoryApi & PeerEntry => ({
    async snapshot(name, { at } = {}) {
      return settled(() => history.snapshot(checkName(name), origin, resolvable(store, at ?? "now")));
    },
    list: ({ after = "", limit = MAX_PAGE } = {}) =>
      call(() => history.snapshots(after, toCount("limit", limit, 1, MAX_PAGE))),
    delete: (name) => call(() => void history.deleteSnapshot(checkName(name), origin)),
    checkpoints: ({ limit = MAX_PAGE } = {}) =>
      call(() => {
        return history.checkpoints(toCount("limit", limit, 1, MAX_PAGE)).map(({ kind, name, ...rest }) => {
          return { work: kind === "exec" ? { exec: name } : { label: name }, ...rest };
        });
      }),
    log: ({ before = Number.MAX_SAFE_INTEGER, limit = 20 } = {}) =>
      call(() => {
        const execs = new ExecTable(core.sql);
        return readLog(store, execs, toCount("before", before), toCount("limit", limit, 1, MAX_LOG_PAGE));
      }),
    async diff(options) {
      const fence = fenceOf(access);
      const read = (): Promise<DiffResult> =>
        fence ? fencedDiffs.page(options, fence, access) : diffPage(core, options);
      const page = await (options.cursor ? call(read) : current(read));
      if (page.cursor) collector.schedule();
      return page;
    },
    async restore(target, given) {
      const [to, options] = checked(() => restoreArguments(target, given));
      return followed(() => revertsFor(access).restore(to, options, origin));
    },
    async undo(request, extra?: unknown) {
      const [work, options] = checked(() => undoArguments(request, extra));
      return followed(() => revertsFor(access).undo(work, options, origin));
    },
    async fork(target, given) {
      const options = forkArguments(target, given);
      if (access.signIn && (await host.options.cookieMayFork?.(options.name)) !== true) {
        throw forbidden(`a signed-in browser may not fork onto ${JSON.stringify(options.name)}; see \`cookieMayFork\``);
      }
      return settled(() => forks.make({ ...options, grant: access.grant }, origin));
    },
    forks: ({ after = "", limit = MAX_PAGE } = {}) => call(() => kin.list(after, toCount("limit", limit, 1, MAX_PAGE))),
    merge: (options) => call(() => merges.merge(options, origin)),
    detach: (name) => call(() => kin.detach(checkValue("detach's name", MERGE_BODY.shape.from, name))),
    gc: (options = {}) => current(() => collector.collect(options)),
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

  async function destroy(): Promise<void> {
    await kin.leave();
    await core.chunks.tier.destroy();
  }

  return { api, routes: historyRoutes(api), destroy };
}
