export type PortsApi = object;
