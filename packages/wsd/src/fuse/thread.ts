/**
 * The `kernel` driver's thread. It owns the replica and never returns to its event loop: it reads a request,
 * answers it from memory and writes the reply, with no promise or thread hop between.
 */
import { availableParallelism, constants } from "node:os";
import { type MessagePort, parentPort, receiveMessageOnPort } from "node:worker_threads";
import { nativeCodec } from "../codec.ts";
import { Owners } from "../exec/owners.ts";
import { PROGRESS } from "../replica/messages.ts";
import { Owner } from "../replica/owner.ts";
import { Replica } from "../replica/replica.ts";
import { Dispatcher } from "./dispatcher.ts";
import * as libc from "./libc.ts";
import { Message } from "./message.ts";
import type { DriverSetup, FromDriver, ToDriver } from "./messages.ts";
import { InHeader, MESSAGE_BYTES, Opcode } from "./protocol.ts";
import { Session } from "./session.ts";

const { EAGAIN, EINTR, ENODEV, ENOENT, ECONNABORTED } = constants.errno;
/**
 * A program's next request usually follows its last within microseconds, and going to sleep and being woken
 * costs more than that. So the loop looks this many more times before it sleeps, if a core is likely to be spare.
 */
const LOOKS_BEFORE_SLEEP = availableParallelism() > 1 ? 60 : 0;

class RequestLoop {
  private readonly request = new Message(Buffer.alloc(MESSAGE_BYTES));
  private readonly owners = new Owners(libc.getsid);
  private readonly replica: Replica;
  private readonly session: Session;
  private readonly dispatcher: Dispatcher;
  private readonly pollFds: Int32Array;
  private readonly wakeCount = new BigInt64Array(1);
  private received = 0;
  private mounted = true;
  private stopped = false;

  constructor(
    private readonly port: MessagePort,
    private readonly setup: DriverSetup,
  ) {
    const send = (message: FromDriver): void => port.postMessage(message);
    const owner = new Owner(process.getuid?.() ?? 0, process.getgid?.() ?? 0);
    this.replica = new Replica(setup.replica, send, nativeCodec.hash);
    this.session = new Session(this.replica, owner, this.owners, send);
    this.dispatcher = new Dispatcher(this.session, (length) => this.sendReply(length), setup.timeoutMs);
    this.pollFds = Int32Array.of(setup.wakeFd, libc.POLLIN, setup.fuseFd, libc.POLLIN);
  }

  run(): void {
    let idleLooks = 0;
    while (!this.stopped) {
      if (Atomics.load(this.setup.posted, 0) !== this.received) this.receive();
      else if (this.mounted && this.serve()) idleLooks = 0;
      else if (idleLooks++ < LOOKS_BEFORE_SLEEP && !this.replica.sending) continue;
      else this.sleep();
      if (this.dispatcher.dueAt !== Infinity && this.dispatcher.dueAt <= Date.now()) this.dispatcher.check();
      this.session.pageWriters.advance();
      // Notices go first: a barrier that `advance` ends relies on the main thread having them.
      this.session.remote.flush();
      this.replica.advance();
    }
    this.replica.close();
  }

  /** Returns false if no request was waiting. */
  private serve(): boolean {
    if (libc.read(this.setup.fuseFd, this.request.bytes, MESSAGE_BYTES) < 0) {
      const errno = libc.errno();
      if (errno === ENODEV || errno === ECONNABORTED) {
        this.mounted = false;
        this.session.send({ type: "unmounted" });
      } else if (errno !== EAGAIN && errno !== EINTR && errno !== ENOENT) {
        throw new Error(`cannot read /dev/fuse: ${libc.errnoName(errno)}`);
      }
      return false;
    }
    this.dispatcher.dispatch(this.request);
    if (this.request.u32(InHeader.opcode) === Opcode.init) this.session.send({ type: "ready" });
    return true;
  }

  private sendReply(length: number): void {
    if (libc.write(this.setup.fuseFd, this.session.reply.bytes, length) >= 0) return;
    const errno = libc.errno();
    // The caller has gone, or the mount has.
    if (errno === ENOENT || errno === ENODEV) return;
    this.session.send({ type: "fault", message: `the kernel refused a reply: ${libc.errnoName(errno)}` });
  }

  private sleep(): void {
    const dueAt = Math.min(this.replica.dueAt, this.dispatcher.dueAt);
    libc.poll(this.pollFds, this.mounted ? 2 : 1, dueAt === Infinity ? -1 : Math.max(0, dueAt - Date.now()));
    if (libc.hasEvents(this.pollFds, 0)) libc.read(this.setup.wakeFd, this.wakeCount, this.wakeCount.byteLength);
  }

  private receive(): void {
    this.received = Atomics.load(this.setup.posted, 0);
    for (let next = receiveMessageOnPort(this.port); next; next = receiveMessageOnPort(this.port)) {
      this.handle(next.message);
    }
    this.dispatcher.retry();
  }

  private handle(message: ToDriver): void {
    if (message.type === "stop") this.stopped = true;
    else if (message.type === "freeze") this.mounted = false;
    else if (message.type === "noticed") this.session.remote.noticed(message.id);
    else if (message.type === "mapped") this.session.mapped.set(message.question, message.mapped);
    else if (message.type === "mappers") this.session.pageWriters.found(message.mappers);
    else if (message.type === "command") this.owners.hear(message.news);
    else if (message.type === "count") {
      const counts = Object.entries(Opcode).map(([name, opcode]) => [name, this.dispatcher.counts[opcode]]);
      this.session.send({ type: "counts", requests: Object.fromEntries(counts) });
    } else {
      if (PROGRESS.includes(message.type)) this.dispatcher.noteProgress();
      this.replica.receive(message);
    }
  }
}

if (parentPort) {
  const port = parentPort;
  port.once("message", (setup: DriverSetup) => new RequestLoop(port, setup).run());
}
