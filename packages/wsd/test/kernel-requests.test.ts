/** The kernel's requests, decoded and answered in process, over a real replica and a real store. */
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { isDirectory, S_IFDIR, S_IFIFO, S_IFREG, WORKSPACE } from "../../dofs/src/index.ts";
import { openStore } from "../../dofs/test/store-fixture.ts";
import { syncRequest } from "../../rpc/src/sync-shapes.ts";
import { Owners } from "../src/exec/owners.ts";
import { Dispatcher } from "../src/fuse/dispatcher.ts";
import { Message } from "../src/fuse/message.ts";
import * as fuse from "../src/fuse/protocol.ts";
import { Session } from "../src/fuse/session.ts";
import { Owner } from "../src/replica/owner.ts";
import { Machine } from "./simulator/machine.ts";
import { checkRows } from "./simulator/trees.ts";

const { InHeader, Opcode, OutHeader } = fuse;
const NO_BODY = { end: InHeader.end };
const BODIES = {
  ...{ forget: fuse.ForgetIn, batchForget: fuse.BatchForgetIn, interrupt: fuse.InterruptIn, init: fuse.InitIn },
  ...{ mknod: fuse.MknodIn, mkdir: fuse.MkdirIn, tmpfile: fuse.CreateIn, link: fuse.LinkIn },
  ...{ rename: fuse.RenameIn, rename2: fuse.Rename2In, readdir: fuse.ReadIn, readdirplus: fuse.ReadIn },
  ...{ read: fuse.ReadIn, write: fuse.WriteIn, fallocate: fuse.FallocateIn, lseek: fuse.LseekIn },
  ...{ copyFileRange: fuse.CopyIn, setattr: fuse.SetattrIn, setxattr: { size: 40, flags: 44, end: 48 } },
  ...{ getxattr: fuse.GetxattrIn, listxattr: fuse.GetxattrIn },
};
const UNANSWERED = [Opcode.forget, Opcode.batchForget, Opcode.interrupt];
const MAX_ERRNO = 511;

const folder = mkdtempSync(join(existsSync("/dev/shm") ? "/dev/shm" : tmpdir(), "dws-requests-"));
afterAll(() => rmSync(folder, { recursive: true }));

const mostly = (usual, odd) => fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...usual) }, odd);
const anyWord = fc.oneof(fc.nat(4096), fc.nat(2 ** 32 - 1), fc.constantFrom(2 ** 39, 2 ** 53, 2 ** 63, -1));
const handle = mostly([1, 1, 2, 3, 4, 5, 6], anyWord);
const VALUES = {
  ...{ nodeid: handle, newdir: handle, nodeidOut: handle },
  mode: mostly([S_IFREG | 0o644, S_IFDIR | 0o755, S_IFIFO, 0, 3], anyWord),
  valid: fc.nat(4095),
  size: mostly([0, 1, 5, 600, 4096], anyWord),
  offset: mostly([0, 0, 3, 600_000], anyWord),
  length: mostly([1, 600, 600_000], anyWord),
  whence: mostly([fuse.Whence.data, fuse.Whence.hole], anyWord),
};
const fieldsOf = (layout) => Object.keys(layout).filter((field) => field !== "end");
const oddName = fc.oneof(fc.constantFrom("", "..", "a/b", "n".repeat(300)), fc.string({ unit: "binary-ascii" }));
const fileName = mostly(["a", "b", "dir", "file", "new"], oddName);
const xattrName = mostly(["user.a", "user.b", "system.posix_acl_access", "system.posix_acl_default"], oddName);
const requestOf = (opcode, layout = NO_BODY, name = fileName) =>
  fc.record({
    ...{ opcode, layout: fc.constant(layout), nodeid: handle, uid: mostly([0, 1000], anyWord) },
    fields: fc.tuple(...fieldsOf(layout).map((field) => VALUES[field] ?? mostly([0, 0, 0, 1, 2], anyWord))),
    tail: fc.oneof(
      { weight: 9, arbitrary: fc.tuple(name, name).map((names) => Buffer.from(`${names.join("\0")}\0`, "latin1")) },
      fc.uint8Array({ maxLength: 80 }),
    ),
    /** How many of the body's bytes arrive. */
    cut: mostly([Infinity], fc.nat(60)),
  });
const request = fc.oneof(
  requestOf(fc.nat(70)),
  ...Object.entries(Opcode).map(([kind, opcode]) =>
    requestOf(fc.constant(opcode), BODIES[kind], kind.endsWith("xattr") ? xattrName : fileName),
  ),
);

/** The driver's loop. As there, every request is read into one buffer, over the remains of those before it. */
class Driver {
  readonly replies = [];
  readonly faults = [];
  readonly machine: Machine;
  private readonly session: Session;
  private readonly dispatcher: Dispatcher;
  private readonly request = new Message(Buffer.alloc(fuse.MESSAGE_BYTES));
  private unique = 0;

  constructor(store) {
    this.machine = new Machine("x", store, join(folder, "cache"), () => 1000);
    this.session = new Session(this.machine.replica, new Owner(0, 0), new Owners(), (message) => {
      if (message.type === "fault") this.faults.push(message.message);
      if (message.type === "isMapped") this.session.mapped.set(message.question, false);
    });
    const { reply } = this.session;
    const send = (sent) => {
      const [len, error] = [reply.u32(OutHeader.len), reply.u32(OutHeader.error) | 0];
      this.replies.push({ sent, len, error, unique: reply.u64(OutHeader.unique) });
    };
    this.dispatcher = new Dispatcher(this.session, send, 1000, () => 1000);
  }

  /** Returns the request's id and its replies, once nothing is parked. */
  ask({ opcode, nodeid, tail, layout = NO_BODY, fields = [], uid = 0, cut = Infinity }) {
    const whole = new Message(Buffer.concat([Buffer.alloc(layout.end), tail, Buffer.alloc(4)]));
    const len = Math.min(layout.end + tail.length, InHeader.end + cut);
    // In order, so the high word of a 32-bit field is overwritten by what follows it.
    for (const [field, value] of Object.entries({ len, opcode, unique: ++this.unique, nodeid, uid, gid: 0, pid: 0 })) {
      whole.set64(InHeader[field], value);
    }
    for (const [i, field] of fieldsOf(layout).entries()) whole.set64(layout[field], fields[i]);
    whole.bytes.set(tail, layout.end);
    whole.bytes.copy(this.request.bytes, 0, 0, len);
    this.dispatcher.dispatch(this.request);
    this.settle();
    return { unique: this.unique, replies: this.replies.splice(0) };
  }

  flush() {
    this.machine.post({ type: "flush", token: 0 });
    this.settle();
  }

  private settle() {
    const { machine, dispatcher } = this;
    do {
      dispatcher.retry();
      machine.replica.advance();
      for (const { json } of machine.journal.values()) {
        const sync = { commit: JSON.parse(json), want: { inodes: [], entries: [] }, list: [], rows: 0, held: [] };
        expect(syncRequest(sync), `the wire refuses ${json}`).toBe(true);
      }
    } while (machine.step());
  }
}

function listing(node, children, path = "") {
  const { id, mode, uid, gid, nlink, rdev, mtime, xattrs, content } = node;
  const below = isDirectory(node) ? children(node).sort(([a], [b]) => (a < b ? -1 : 1)) : [];
  return [
    {
      path,
      id,
      mode,
      uid,
      gid,
      nlink,
      rdev,
      mtime,
      xattrs,
      size: content.size,
      inline: content.inline,
      chunks: content.chunks,
    },
    ...below.flatMap(([name, child]) => listing(child, children, `${path}/${name}`)),
  ];
}

test("any request, whole or cut short, gets the reply that it is due, and the replica still syncs exactly", () => {
  const succeeded = new Set();
  const property = fc.property(fc.array(request, { minLength: 30, maxLength: 60 }), (requests) => {
    const { store, sql, edit } = openStore();
    edit({}, (fs) => {
      for (const path of ["a", "dir", "dir/dir"]) fs.mkdir(`/workspace/${path}`);
      fs.write("/workspace/dir/a", "short");
      fs.write("/workspace/file", "long ".repeat(200));
      fs.write("/workspace/b", "short");
      fs.tx.setAttributes(fs.tx.inode(WORKSPACE), { xattr: ["user.a", "1"] });
    });
    const driver = new Driver(store);
    const { machine } = driver;
    try {
      for (const name of ["dir", "file", "b"]) {
        driver.ask({ opcode: Opcode.lookup, nodeid: fuse.ROOT_HANDLE, tail: Buffer.from(`${name}\0`) });
      }
      for (const request of requests) {
        const { unique, replies } = driver.ask(request);
        const faults = driver.faults.splice(0);
        if (request.cut === Infinity && request.layout !== NO_BODY) expect(faults).toEqual([]);
        expect(replies.map((reply) => reply.unique)).toEqual(UNANSWERED.includes(request.opcode) ? [] : [unique]);
        for (const { sent, len, error } of replies) {
          const longest = error === 0 ? OutHeader.end + fuse.MAX_IO_BYTES : OutHeader.end;
          expect(len === sent && len >= OutHeader.end && len <= longest).toBe(true);
          expect(error <= 0 && error >= -MAX_ERRNO).toBe(true);
          if (error === 0) succeeded.add(request.opcode);
        }
      }
      driver.flush();
      checkRows(store);
      expect(sql.query("SELECT data FROM dws_events WHERE kind = 'conflict'")).toEqual([]);
      const stored = (dir) => store.dirents.listInodes(dir.id, "", 999).entries.map(({ name, inode }) => [name, inode]);
      const shown = (dir) =>
        machine
          .blocking(() => machine.replica.list(dir))
          .inOrder.flatMap(({ name, node }) => (node ? [[name, node]] : []));
      expect(listing(machine.replica.root, shown)).toEqual(listing(store.inode(WORKSPACE), stored));
    } finally {
      machine.stop();
      sql.db.close();
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
  const neverSucceeded = Object.keys(Opcode).filter((kind) => !succeeded.has(Opcode[kind]));
  expect(neverSucceeded).toEqual(["forget", "init", "interrupt", "batchForget"]);
});
