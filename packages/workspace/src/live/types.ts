export type LiveOptions = object;
export type ProjectionsApi = object;
export type WatchersApi = object;
export interface LiveApi {
  projections: ProjectionsApi;
  watchers: WatchersApi;
}
