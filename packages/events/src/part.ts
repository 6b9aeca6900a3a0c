import { LargeData } from "../../core/src/large-data.ts";
import type { Origin } from "../../dofs/src/index.ts";
import type { Part, PartHost } from "../../exec/src/part.ts";
import { Appender } from "./append.ts";
import { Objects } from "./objects.ts";
import { readPage } from "./pages.ts";
import { Retention } from "./retention.ts";
import { eventRoutes, objectRoutes, valueRoutes } from "./routes.ts";
import type {
  EventFilter,
  EventInput,
  EventPage,
  EventQuery,
  EventReceipt,
  EventsApi,
  EventsOptions,
  ObjectInput,
  ObjectPage,
  ObjectsApi,
  ValuesApi,
  WorkspaceEvent,
  WorkspaceObject,
} from "./types.ts";
import { Values } from "./values.ts";

export interface LogApi {
  events: EventsApi;
  objects: ObjectsApi;
  values: ValuesApi;
}

export function openEvents({ core, options }: PartHost<EventsOptions>): Part<LogApi> {
  const large = new LargeData(core);
  core.chunks.keepers.add((hash) => large.holds(hash));
  const objects = new Objects(core, options.objectTypes ?? []);
  const values = new Values(core);
  const appender = new Appender(core, large, objects, values, options.events?.schemas);
  const retention = new Retention(core, large, options.events?.retention ?? []);

  const append = (events: readonly EventInput[], origin: Origin): Promise<EventReceipt[]> =>
    appender.append(
      events.map((event) => ({ ...event, version: event.version ?? 1 })),
      origin,
    );

  const eventsApi = (origin: Origin): EventsApi => ({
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
  const objectsApi = (origin: Origin): ObjectsApi => ({
    register: (type) => objects.register(type),
    create: async <Data>(object: ObjectInput) => (await objects.create(object, origin)) as WorkspaceObject<Data>,
    get: async <Data>(id: string) => objects.get(id) as WorkspaceObject<Data>,
    list: async <Data>(query = {}) => objects.list(query) as ObjectPage<Data>,
  });
  const valuesApi: ValuesApi = {
    put: async (value) => ({ hash: await values.put(value) }),
    get: async <Value>(hash: string) => ({ value: (await values.get(hash)) as Value }),
  };
  return {
    api: (origin) => ({ events: eventsApi(origin), objects: objectsApi(origin), values: valuesApi }),
    routes: [...eventRoutes(eventsApi), ...objectRoutes(objectsApi), ...valueRoutes(valuesApi)],
  };
}
