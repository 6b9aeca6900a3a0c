/** The least that can store bytes from a WebSocket in a Durable Object, and send them back. */
import { DurableObject } from "cloudflare:workers";

export class BareStore extends DurableObject {
  override async fetch(): Promise<Response> {
    this.ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS pieces (id INTEGER PRIMARY KEY, data BLOB)");
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server);
    return new Response(null, { status: 101, webSocket: client });
  }

  /** Bytes are stored and acknowledged. Text asks for the piece of that number. */
  override webSocketMessage(socket: WebSocket, message: string | ArrayBuffer): void {
    const { sql } = this.ctx.storage;
    if (typeof message === "string") {
      socket.send(sql.exec<{ data: ArrayBuffer }>("SELECT data FROM pieces WHERE id = ?", Number(message)).one().data);
      return;
    }
    sql.exec("INSERT INTO pieces (data) VALUES (?)", message);
    socket.send("stored");
  }
}

export default {
  fetch: (request, { STORE }) => STORE.getByName(request.url).fetch(request),
} satisfies ExportedHandler<{ STORE: DurableObjectNamespace<BareStore> }>;
