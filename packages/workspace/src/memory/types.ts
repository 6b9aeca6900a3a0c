export type MemoryApi = object;
