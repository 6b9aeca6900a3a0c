/** A user's program that reads and writes a workspace through `@platformatic/vfs`. */
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import library from "@platformatic/vfs";
import { Workspace } from "durable-workspace/node";

const ws = new Workspace({ file: ":memory:" });
const large = "0123456789".repeat(120_000);
await ws.fs.writeFile("lib/answer.cjs", "module.exports = require('./n.json') * 2", { recursive: true });
await ws.fs.writeFile("lib/n.json", "21");
await ws.fs.writeFile("lib/esm.mjs", "export default 'esm'");
await ws.fs.symlink("lib/n.json", "link");
const vfs = library.create(ws.vfsProvider(library.VirtualProvider, { actor: "vfs" }));
vfs.mount("/virtual");

assert.equal(createRequire(import.meta.url)("/virtual/lib/answer.cjs"), 42);
assert.equal((await import("/virtual/lib/esm.mjs")).default, "esm");
assert.equal(fs.readFileSync("/virtual/link", "utf8"), "21");
assert.equal(fs.realpathSync("/virtual/link"), "/virtual/lib/n.json");
assert.equal(fs.existsSync("/virtual/none"), false);
assert.throws(() => vfs.readFileSync("/virtual/lib"), { code: "EISDIR" });
assert.deepEqual(
  fs.readdirSync("/virtual", { withFileTypes: true }).map((entry) => [entry.name, entry.isDirectory()]),
  [
    ["lib", true],
    ["link", false],
  ],
);

vfs.mkdirSync("/virtual/a/b", { recursive: true });
vfs.writeFileSync("/virtual/a/b/f", "x");
await vfs.promises.appendFile("/virtual/a/b/f", large);
vfs.renameSync("/virtual/a/b/f", "/virtual/f");
vfs.copyFileSync("/virtual/f", "/virtual/g");
assert.equal(await ws.fs.readFile("g", "utf8"), `x${large}`);
await ws.fs.writeFile("h", `x${large}`);
assert.equal((await ws.fs.stat("h")).etag, (await ws.fs.stat("f")).etag);
// The library's stream stalls if it is read before it is ready, with any provider.
const stream = vfs.createReadStream("/virtual/f");
await once(stream, "ready");
assert.equal(await text(stream), `x${large}`);
const descriptor = vfs.openSync("/virtual/f");
const piece = Buffer.alloc(4);
assert.equal(vfs.readSync(descriptor, piece, 0, 4, 524_286), 4);
assert.equal(String(piece), "5678");
vfs.closeSync(descriptor);
vfs.unlinkSync("/virtual/f");
assert.equal((await ws.events.latest({ kind: "commit" })).actor, "vfs");
vfs.unmount();
await ws.close();
console.log("done");
