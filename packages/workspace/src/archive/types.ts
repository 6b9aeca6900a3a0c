export type ArchiveApi = object;
