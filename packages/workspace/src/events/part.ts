import type { Part, PartHost } from "../part.ts";
import type { EventsApi } from "./types.ts";

export function openEvents(_host: PartHost): Part<EventsApi> {
  return { api: () => ({}) };
}
