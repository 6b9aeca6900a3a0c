import type { Part, PartHost } from "../part.ts";
import type { LiveApi } from "./types.ts";

export function openLive(_host: PartHost): Part<LiveApi> {
  return { api: () => ({ projections: {}, watchers: {} }) };
}
