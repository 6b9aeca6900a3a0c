import { LargeData } from "../../core/src/large-data.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { Appender } from "./append.ts";
import { readPage } from "./pages.ts";
import { Retention } from "./retention.ts";
import { eventRoutes } from "./routes.ts";
import type {
  EventFilter,
  EventInput,
  EventPage,
  EventQuery,
  EventReceipt,
  EventsApi,
  EventsOptions,
  WorkspaceEvent,
} from "./types.ts";

export function openEvents({ core, options }: PartHost<EventsOptions>): Part<EventsApi> {
  const large = new LargeData(core);
  core.chunks.keepers.add((hash) => large.holds(hash));
  const appender = new Appender(core, large, options.events?.schemas);
  const retention = new Retention(core, large, options.events?.retention ?? []);

  const append = (events: readonly EventInput[], origin: Origin): Promise<EventReceipt[]> =>
    appender.append(
      events.map((event) => ({ ...event, version: event.version ?? 1 })),
      origin,
    );

  const api = (origin: Origin): EventsApi => ({
    append: async (event) => (await append([event], origin))[0] as EventReceipt,
    appendBatch: (events) => append(events, origin),
    async query<Data>(query: EventQuery = {}) {
      return (await readPage(core, query)) as EventPage<Data>;
    },
    async latest<Data>(filter: EventFilter = {}) {
      const { events } = await readPage(core, { ...filter, reverse: true, limit: 1 });
      return events[0] as WorkspaceEvent<Data> | undefined;
    },
    archive: async (which) => ({ archived: await retention.archive(which) }),
  });
  return { api, routes: eventRoutes(api) };
}
