import { LargeData } from "../../core/src/large-data.ts";
import { checkOptions } from "../../core/src/options.ts";
import type { Marks } from "../../core/src/origin.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { Appender } from "./append.ts";
import { ARCHIVE, BATCH, EVENT, FILTER, QUERY } from "./arguments.ts";
import { readPage } from "./pages.ts";
import { Retention } from "./retention.ts";
import { eventRoutes } from "./routes.ts";
import type {
  EventFilter,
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

  const api = (marks: Marks): EventsApi => ({
    append: async (event) =>
      (await appender.append([checkOptions("events.append", EVENT, event)], marks))[0] as EventReceipt,
    appendBatch: async (events) => appender.append(checkOptions("events.appendBatch", BATCH, { events }).events, marks),
    async query<Data>(query: EventQuery = {}) {
      return (await readPage(core, checkOptions("events.query", QUERY, query))) as EventPage<Data>;
    },
    async latest<Data>(filter: EventFilter = {}) {
      const { events } = await readPage(core, {
        ...checkOptions("events.latest", FILTER, filter),
        reverse: true,
        limit: 1,
      });
      return events[0] as WorkspaceEvent<Data> | undefined;
    },
    archive: async (which) => ({ archived: await retention.archive(checkOptions("events.archive", ARCHIVE, which)) }),
  });
  return { api, routes: eventRoutes(api) };
}
