export { WireError } from "./frame.ts";
export * from "./protocol.ts";
export { openAuthoritySession, openDaemonSession } from "./session.ts";
export { type FrameSocket, FrameTransport } from "./transport.ts";
