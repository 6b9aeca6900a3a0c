import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { decodeFrame, encodeFrame } from "../src/frame.ts";
import {
  CloseCode,
  FrameTransport,
  MAX_MESSAGE_BYTES,
  openAuthoritySession,
  openDaemonSession,
  WireError,
} from "../src/index.ts";

const HASH = "ab".repeat(32);
const NOW = [1, 2];
const REPLY = {
  ...{ cursor: 0, head: 0, reset: false, freeBytes: 1, totalBytes: 1 },
  ...{ inodes: [], gone: [], entries: [], listings: [], deferred: { inodes: [], entries: [] } },
};

function pair(authorityApi, daemonApi = {}) {
  const frames = [];
  const closes = [];
  const socket = (peer) => ({
    send(frame) {
      frames.push(frame);
      queueMicrotask(() => peer().deliver(frame));
    },
    close: (code, reason) => closes.push({ code, reason }),
  });
  const near = new FrameTransport(socket(() => far));
  const far = new FrameTransport(socket(() => near));
  const authority = openDaemonSession(near, daemonApi);
  return { authority, daemon: openAuthoritySession(far, authorityApi), near, far, frames, closes };
}

function creating(change = {}, attributes = {}) {
  const operation = {
    ...{ op: "create", time: NOW, id: 9, parent: 2, name: "a\xff", content: { size: 0, inline: "", chunks: [] } },
    attributes: { mode: 0o100644, uid: -1, gid: 0, rdev: 0, atime: NOW, mtime: NOW, ctime: NOW, xattrs: [] },
    ...change,
  };
  Object.assign(operation.attributes, attributes);
  const commit = { replica: "r", sequence: 1, parts: [{ operations: [operation] }], whereabouts: [] };
  return { commit, want: { inodes: [], entries: [] }, list: [], rows: 0, held: [] };
}

describe("a session", () => {
  test("carries bytes raw, both ways", async () => {
    const chunk = { hash: HASH, size: 100_000, data: new Uint8Array(100_000).fill(200) };
    let stored = [];
    const { authority, frames } = pair({
      putChunks: async (chunks) => {
        stored = chunks;
      },
      getChunks: async () => [null, ...stored],
    });
    await authority.putChunks([{ ...chunk, data: Buffer.from(chunk.data) }]);
    expect(await authority.getChunks([HASH, HASH])).toEqual([null, chunk]);
    expect(Math.max(...frames.map((frame) => frame.length))).toBeLessThan(100_300);
  });

  test.each([
    ["bytes", 8, 512 * 1024],
    ["parts", 2048, 1000],
  ])("sends calls that are made in one tick in frames that fit, however many %s they have", async (_, count, size) => {
    const putChunks = vi.fn(async () => {});
    const { authority, frames, closes } = pair({ putChunks });
    const batch = Array(count).fill({ hash: HASH, size, data: new Uint8Array(size) });
    await Promise.all(Array.from({ length: 4 }, () => authority.putChunks(batch)));
    expect([putChunks.mock.calls.length, closes]).toEqual([4, []]);
    expect(Math.max(...frames.map((frame) => frame.length))).toBeLessThanOrEqual(MAX_MESSAGE_BYTES);
  });

  test("keeps an error's code, and every name in an environment", async () => {
    const start = vi.fn(() => Promise.reject(Object.assign(new Error("full"), { code: "ENOSPC", leak: () => 1 })));
    const request = { id: "x", command: "true", cwd: "/", env: { toJSON: "1", valueOf: "2" }, stdin: false, rev: 0 };
    await expect(pair({}, { start }).daemon.start(request)).rejects.toMatchObject({ code: "ENOSPC", message: "full" });
    expect(start).toHaveBeenCalledWith(request);
  });

  test("drops fields that it does not know", async () => {
    const sync = vi.fn(async () => REPLY);
    expect(await pair({ sync }).authority.sync(creating({}, { nlink: 7 }))).toEqual(REPLY);
    expect(sync).toHaveBeenCalledWith(creating());
  });

  test.each([
    ["name", creating({ name: "\u0100" })],
    ["id", creating({ id: 2 ** 53 })],
    ["time", creating({ time: [0, 1e9] })],
    ["op", creating({ op: "constructor" })],
    ["parent", creating({ parent: undefined })],
    ["chunks", creating({ content: { size: 1, inline: "", chunks: [[0, HASH.toUpperCase()]] } })],
    ["mode", creating({}, { mode: 0o644 })],
    ["xattrs", creating({}, { xattrs: ["b", "a"].map((name) => [name, ""]) })],
    ["rows", { ...creating(), rows: 1e6 }],
  ])("refuses a bad %s and names it", async (field, request) => {
    const sync = vi.fn();
    const refusal = { code: "EPROTO", message: expect.stringContaining(`.${field}`) };
    await expect(pair({ sync }).authority.sync(request)).rejects.toMatchObject(refusal);
    expect(sync).not.toHaveBeenCalled();
  });

  test("refuses a bad reply", async () => {
    const { authority } = pair({ sync: async () => ({ ...REPLY, head: -1 }) });
    await expect(authority.sync(creating())).rejects.toMatchObject({ code: "EPROTO" });
  });

  test("holds back calls past the window, and releases every result", async () => {
    const { authority, far, closes } = pair({ getChunks: async () => [null], lacking: () => Promise.reject("no") });
    const calls = Array.from({ length: 1500 }, () => [
      authority.getChunks([HASH]),
      authority.lacking([]).catch(String),
    ]);
    await Promise.all(calls.flat());
    await expect.poll(() => far.served.size).toBe(0);
    expect(closes).toEqual([]);
  });

  test("rejects open and later calls once the socket is gone", async () => {
    const { authority, near } = pair({ lacking: () => new Promise(() => {}) });
    const open = authority.lacking([]);
    near.fail(new Error("gone"));
    await expect(open).rejects.toThrow("gone");
    await expect(authority.lacking([])).rejects.toThrow("gone");
  });

  const call = ["push", ["pipeline", 0, ["getChunks"], [["bytes", Buffer.from(JSON.stringify([[HASH]]))]]]];
  test.each([
    ["results that are never released", Array(100).fill(call)],
    ["a release before the answer", [call, ["release", 1, 1]]],
    ["a stub", [["push", ["pipeline", 0, ["sync"], [["export", -1]]]]]],
    ["a pipelined call", [call, ["push", ["pipeline", 1, ["length"], []]]]],
    ["a stream", [["pipe"]]],
  ])("hangs up on %s", (_, messages) => {
    const { far, closes } = pair({ getChunks: async () => [] });
    far.deliver(encodeFrame(messages));
    expect(closes).toMatchObject([{ code: CloseCode.badFrame }]);
  });

  test("either hangs up on arbitrary messages or goes on serving, and passes on no unchecked argument", async () => {
    const payload = fc.oneof(fc.constant([[HASH]]), fc.jsonValue()).map((value) => Buffer.from(JSON.stringify(value)));
    const parts = fc.array(fc.tuple(fc.constant("bytes"), fc.oneof(payload, fc.uint8Array())), { maxLength: 2 });
    const method = fc.constantFrom("lacking", "lacking", "sync", "putChunks", "constructor", "__proto__", "then");
    const kind = fc.constantFrom("push", "pull", "release", "resolve", "reject", "abort", "stream");
    const message = fc.oneof(
      { weight: 4, arbitrary: fc.tuple(method, parts).map(([name, args]) => ["push", ["pipeline", 0, [name], args]]) },
      fc.tuple(kind, fc.integer({ min: -1, max: 3 }), fc.oneof(fc.tuple(parts), fc.jsonValue())),
    );
    const endings = new Set();
    const property = fc.asyncProperty(fc.array(message, { maxLength: 4 }), async (messages) => {
      const [lacking, other, sent, closes] = [vi.fn(async () => []), vi.fn(), [], []];
      const far = new FrameTransport({ send: (frame) => sent.push(frame), close: (code) => closes.push(code) });
      openAuthoritySession(far, { lacking, sync: other, putChunks: other });
      const id = messages.filter(([kind]) => kind === "push").length + 1;
      far.deliver(encodeFrame([...messages, ["push", ["pipeline", 0, ["lacking"], call[1][3]]], ["pull", id]]));
      await new Promise(setImmediate);
      const answered = sent.flatMap(decodeFrame).some(([kind, to]) => kind === "resolve" && to === id);
      expect(closes).toEqual(answered ? [] : [CloseCode.badFrame]);
      for (const args of lacking.mock.calls) expect([[[HASH]], [[]]]).toContainEqual(args);
      for (const args of other.mock.calls) expect(args).toEqual([[]]);
      endings.add(answered);
    });
    await fc.assert(property, { seed: 3, numRuns: 300 });
    expect(endings.size).toBe(2);
  });
});

describe("the frame decoder", () => {
  const messages = fc.array(
    fc.tuple(fc.constant("resolve"), fc.nat(), fc.array(fc.tuple(fc.constant("bytes"), fc.uint8Array()))),
  );

  test("gives back what was encoded", () => {
    const property = fc.property(messages, (sent) => void expect(decodeFrame(encodeFrame(sent))).toEqual(sent));
    fc.assert(property, { seed: 1 });
  });

  test("answers a damaged frame with messages or a WireError, and a cut one always with the error", () => {
    const property = fc.property(messages, fc.nat(), fc.nat(255), (sent, at, byte) => {
      const frame = encodeFrame(sent);
      expect(() => decodeFrame(frame.subarray(0, at % frame.length))).toThrow(WireError);
      frame[at % frame.length] = byte;
      try {
        expect(decodeFrame(frame)).toBeInstanceOf(Array);
      } catch (error) {
        expect(error).toBeInstanceOf(WireError);
      }
    });
    fc.assert(property, { seed: 2, numRuns: 1000 });
  });
});
