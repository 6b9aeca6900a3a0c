/** How a browser's WebSocket carries a token. */

const BEARER_PROTOCOL = /^dws\.bearer\.((?:[0-9a-f]{2})+)$/;

export const protocolsOf = ({ headers }: Request): string[] =>
  headers.get("sec-websocket-protocol")?.split(/\s*,\s*/) ?? [];

/** A browser cannot set headers on a WebSocket, so it sends the token as a subprotocol. */
export function withSocketToken(request: Request): Request {
  const hex = protocolsOf(request).flatMap((protocol) => BEARER_PROTOCOL.exec(protocol)?.[1] ?? [])[0];
  const token = hex?.replace(/../g, (byte) => String.fromCharCode(Number.parseInt(byte, 16)));
  if (token === undefined || !/^[ -~]+$/.test(token) || request.headers.has("authorization")) return request;
  const headers = new Headers(request.headers);
  headers.set("authorization", `Bearer ${token}`);
  return new Request(request, { headers });
}
