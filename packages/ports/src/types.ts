export interface PortOptions {
  /** The default is the first backend that has ports, and of those one that is up. */
  backend?: string;
}

export interface PortWaitOptions extends PortOptions {
  /** The default is a minute. */
  timeoutMs?: number;
}

/** Reaches a server that a command started in a container or on a daemon. Neither call starts a backend. */
export interface PortsApi {
  /** Resolves once the port answers an HTTP request, with any status. Fails with TIMEOUT. */
  wait(port: number, options?: PortWaitOptions): Promise<void>;
  /**
   * Passes on a request, or a GET of a path, and gives the answer as it is: a redirect, a stream or a WebSocket.
   * Fails with PORT_UNREACHABLE.
   */
  fetch(port: number, request?: Request | string, options?: PortOptions): Promise<Response>;
}
