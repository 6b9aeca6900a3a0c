/** Curl's exit codes. */
export const Code = {
  protocol: 1,
  usage: 2,
  badUrl: 3,
  noHost: 6,
  noConnection: 7,
  partial: 18,
  httpError: 22,
  cannotWrite: 23,
  cannotRead: 26,
  timeout: 28,
  redirects: 47,
  emptyReply: 52,
  certificate: 60,
} as const;

/** Ends one transfer. It is printed as `curl: (code) message`. */
export class Failure extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}
