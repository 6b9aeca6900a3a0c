/** Server-sent events, as the routes for commands, watching and forks send them. */

/** Compression would hold events back. */
export const EVENT_STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "content-encoding": "identity",
};

export const wantsEvents = ({ headers }: Request): boolean => /text\/event-stream/.test(headers.get("accept") ?? "");

export const serverEvent = (name: string, data: unknown, id?: number): Uint8Array =>
  new TextEncoder().encode(`${id === undefined ? "" : `id: ${id}\n`}event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
