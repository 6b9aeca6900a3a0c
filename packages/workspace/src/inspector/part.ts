import type { Part, PartHost } from "../part.ts";

export function openInspector(_host: PartHost): Part {
  return { api: () => undefined };
}
