export type EventsApi = object;
export type EventsOptions = object;
