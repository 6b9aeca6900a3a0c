import type { Part, PartHost } from "../part.ts";
import type { PortsApi } from "./types.ts";

export function openPorts(_host: PartHost): Part<PortsApi> {
  return { api: () => ({}) };
}
