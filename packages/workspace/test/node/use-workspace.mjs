/** A user's program. It ends with a workspace open and an alarm set, so it also shows that neither keeps it alive. */
import assert from "node:assert/strict";
import { Workspace } from "durable-workspace/node";

const [file] = process.argv.slice(2);
const text = "héllo\n".repeat(200_000);
let ws = new Workspace({ file });
assert.throws(() => new Workspace({ file }), { code: "EBUSY" });
await ws.fs.writeFile("a.txt", text);
const run = await ws.shell.exec("wc -l < a.txt | tee n; tar -czf t.tgz n; tar -tzf t.tgz; echo [1] | jq .[0]", {
  encoding: "utf8",
});
const { stdout, stderr, changes } = await run.result();
assert.deepEqual([stdout, stderr, changes.length], ["200000\nn\n1\n", "", 2]);
const endless = await ws.shell.exec("while true; do :; done", { timeoutMs: 50 });
assert.equal((await endless.result()).exitCode, 124);
await ws.archive.import(await ws.archive.export({ gzip: true }), { path: "copy" });
await ws.userAlarm.setAlarm(Date.now() + 20);
await ws.close();
await ws.close();
await assert.rejects(async () => ws.fs.readdir("."), { code: "CLOSED" });

let ring;
const rung = new Promise((resolve) => {
  ring = resolve;
});
class Ringing extends Workspace {
  alarm(info) {
    return super.alarm(info, ring);
  }
}
const fork = new Workspace({ file: ":memory:" });
ws = new Ringing({ file, namespace: { getByName: () => fork } });
const alive = setInterval(() => {}, 1000);
await rung;
clearInterval(alive);
assert.equal(await ws.fs.readFile("copy/a.txt", "utf8"), text);
await ws.history.fork("fork");
assert.equal(await fork.fs.readFile("copy/a.txt", "utf8"), text);
const { etag } = await ws.fs.stat("a.txt");
await ws.destroy();
assert.deepEqual(await ws.fs.readdir("."), []);
await ws.userAlarm.setAlarm(Date.now() + 1e12);
console.log(ws.driver, etag);
