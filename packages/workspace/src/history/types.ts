export type HistoryOptions = object;
export type HistoryApi = object;
