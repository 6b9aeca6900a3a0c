import type { Part, PartHost } from "../part.ts";
import type { HistoryApi } from "./types.ts";

export function openHistory(_host: PartHost): Part<HistoryApi> {
  return { api: () => ({}) as HistoryApi };
}
