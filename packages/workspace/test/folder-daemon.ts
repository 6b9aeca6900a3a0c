import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { tmpdir } from "node:os";
import WebSocket from "ws";
import { FrameTransport, openDaemonSession } from "../../rpc/src/index.ts";
import { Commands } from "../../wsd/src/exec/commands.ts";

/** The daemon's wire and commands with no mount and no replica. A test makes its commits by hand. */
export class FolderDaemon {
  key = randomUUID();
  pokes = 0;
  closeCodes = [];
  redials = true;
  barrier = async (_exec) => undefined;
  commands = new Commands({
    mount: tmpdir(),
    env: { PATH: process.env.PATH },
    before: async () => {},
    started() {},
    after: (exec) => this.barrier(exec),
    report: (exec, reports) => this.authority.report(exec, reports),
  });

  constructor(url, { token = "secret", ...hello } = {}) {
    Object.assign(this, { url, token, hello });
  }

  async dial() {
    const socket = new WebSocket(`${this.url}/sync`, { headers: { authorization: `Bearer ${this.token}` } });
    const transport = new FrameTransport(socket);
    this.socket = socket;
    socket.on("message", (frame) => transport.deliver(frame));
    socket.on("close", (code) => {
      transport.fail(new Error("closed"));
      this.closeCodes.push(code);
      // A failed dial closes its socket too, which dials again.
      if (code !== 4001) setTimeout(() => this.redials && this.dial().catch(() => {}), 20);
    });
    await once(socket, "open");
    const { commands } = this;
    this.authority = openDaemonSession(transport, {
      poke: async () => void this.pokes++,
      start: (request) => commands.start(request),
      writeStdin: (...args) => commands.writeStdin(...args),
      kill: (...args) => commands.kill(...args),
    });
    const hello = { protocols: [1], replica: this.key, execs: commands.ids(), driver: "none", host: "test" };
    this.welcome = await this.authority.hello({ ...hello, ...this.hello });
    commands.resend();
    return this;
  }

  sync(request = {}) {
    return this.authority.sync({ want: { inodes: [], entries: [] }, list: [], rows: 0, held: [], ...request });
  }

  async stop() {
    this.redials = false;
    this.socket.terminate();
    await this.commands.stop();
  }
}
