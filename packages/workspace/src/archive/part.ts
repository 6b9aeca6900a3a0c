import type { Part, PartHost } from "../part.ts";
import type { ArchiveApi } from "./types.ts";

export function openArchive(_host: PartHost): Part<ArchiveApi> {
  return { api: () => ({}) };
}
