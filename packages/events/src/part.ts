import { type Access, forbidden } from "../../core/src/access.ts";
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

/** An agent obeys events of these kinds, so appending one must take every right that the agent uses. */
function checkKinds(events: readonly EventInput[], access: Access): void {
  const steering = events.find(({ kind }) => kind.startsWith("loop."));
  if (!steering || (access.has("exec") && !access.isConfined)) return;
  throw forbidden(
    `a ${JSON.stringify(steering.kind)} event steers a loop, so it needs the rights read, write and exec`,
  );
}

export function openEvents({ core, options }: PartHost<EventsOptions>): Part<LogApi> {
  const large = new LargeData(core);
  core.chunks.keepers.add((hash) => large.holds(hash));
  const objects = new Objects(core, options.objectTypes ?? []);
  const values = new Values(core);
  const appender = new Appender(core, large, objects, values, options.events?.schemas);
  const retention = new Retention(core, large, options.events?.retention ?? []);

  async function append(events: readonly EventInput[], origin: Origin, access: Access): Promise<EventReceipt[]> {
    checkKinds(events, access);
    return appender.append(
      events.map((event) => ({ ...event, version: event.version ?? 1 })),
      origin,
    );
  }

  const eventsApi = (origin: Origin, access: Access): EventsApi => ({
    append: async (event) => (await append([event], origin, access))[0] as EventReceipt,
    appendBatch: (events) => append(events, origin, access),
    async query<Data>(query: EventQuery = {}) {
      return (await readPage(core, query)) as EventPage<Data>;
    },
    async latest<Data>(filter: EventFilter = {}) {
      const { events } = await readPage(core, { ...filter, reverse: true, limit: 1 });
      return events[0] as WorkspaceEvent<Data> | undefined;
    },
    archive: async (which) => ({ archived: await retention.archive(which) }),
  });
  const objectsApi = (origin: Origin, access: Access): ObjectsApi => ({
    register: (type) => objects.register(type),
    async create<Data>(input: ObjectInput) {
      const object = (await objects.create(input, origin)) as WorkspaceObject<Data>;
      // It may have existed already, so this would be a way to read it.
      if (!access.has("read")) delete object.data;
      return object;
    },
    get: async <Data>(id: string) => objects.get(id) as WorkspaceObject<Data>,
    list: async <Data>(query = {}) => objects.list(query) as ObjectPage<Data>,
  });
  const valuesApi: ValuesApi = {
    put: async (value) => ({ hash: await values.put(value) }),
    get: async <Value>(hash: string) => ({ value: (await values.get(hash)) as Value }),
  };
  return {
    api: (origin, access) => ({
      events: eventsApi(origin, access),
      objects: objectsApi(origin, access),
      values: valuesApi,
    }),
    routes: [...eventRoutes(eventsApi), ...objectRoutes(objectsApi), ...valueRoutes(valuesApi)],
  };
}
