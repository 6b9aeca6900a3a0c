import type { Part, PartHost } from "../part.ts";
import type { MemoryApi } from "./types.ts";

export function openMemory(_host: PartHost): Part<MemoryApi> {
  return { api: () => ({}) };
}
