import type { Access } from "../../core/src/access.ts";
import { WorkspaceError } from "../../core/src/errors.ts";
import type { EventGroup, Origin } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { Channel } from "./channel.ts";
import { Frames } from "./frames.ts";
import { LogReader } from "./log-reader.ts";
import { Projections } from "./projections.ts";
import { liveRoutes } from "./routes.ts";
import { createTables, Records } from "./tables.ts";
import type { LiveApi, LiveOptions, ProjectionsApi, WatcherDefinition } from "./types.ts";
import { watchRoute } from "./watch-route.ts";
import { Watchers } from "./watchers.ts";

const MAX_TITLE_CHARACTERS = 1024;

export function openLive(host: PartHost<LiveOptions>): Part<LiveApi> {
  const { core, hub, options, view } = host;
  const { store, sql } = core;
  createTables(sql);
  const log = new LogReader(core);
  const changed = (): void => {
    watchers.poke();
    channel.poke();
  };
  const projections = new Projections(core, log, hub, options.projections ?? [], changed);
  const watchers = new Watchers({ core, log, projections, view, records: new Records(sql, "watcher") });
  const channel = new Channel(core, new Frames(store, log, projections));
  for (const definition of options.watchers ?? []) watchers.register(definition);
  core.closed.addEventListener("abort", store.events.subscribe(changed));
  core.beforeArchive.add(async (through = log.head, kind?: string) => {
    await watchers.saveCursors();
    await projections.keepBaselines(through, kind);
  });

  const get = ((which: string | { name: string }, group?: EventGroup) =>
    projections.get(typeof which === "object" ? which?.name : which, group)) as ProjectionsApi["get"];

  /** Code acts on its projections, as an agent does on who approved what. So `write` may not swap or empty one. */
  const protectCode = (name: string, access: Access): void => {
    if (projections.isInCode(name))
      access.demand({ right: "admin" }, `discarding the projection "${name}", which is code,`);
  };

  const api = (origin: Origin, access: Access): LiveApi => ({
    projections: {
      get,
      register: (definition) => projections.register(definition),
      list: () => projections.list(),
      async reset(name, given) {
        access.demand({ right: "read" }, "a projection's value");
        if (given?.baseline === false) protectCode(name, access);
        return projections.reset(name, given?.baseline ?? true);
      },
      async remove(name) {
        protectCode(name, access);
        return projections.remove(name);
      },
    },
    watchers: {
      register: (definition: WatcherDefinition) => watchers.register(definition),
      list: () => watchers.list(),
      remove: (name) => watchers.remove(name),
    },
    async setTitle(title) {
      core.closed.throwIfAborted();
      if (typeof title !== "string" || title.length > MAX_TITLE_CHARACTERS) {
        throw new WorkspaceError("EINVAL", `a title is a string of at most ${MAX_TITLE_CHARACTERS} characters`);
      }
      return { seq: store.events.append({ ...origin, kind: "title", data: { title } }), value: title };
    },
  });

  return {
    api,
    routes: [...liveRoutes(api, channel, (name) => projections.overview(name)), watchRoute(host)],
    socketMessage: (socket, message) => channel.message(socket, message),
    socketClosed: (socket) => channel.closed(socket),
    replicasMoved: () => channel.poke(),
  };
}
