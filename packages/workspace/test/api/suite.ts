/** The public API, tried the same way in the object, through a stub and over a connection. Each gets a new workspace. */
import assert from "node:assert/strict";
import { createTools } from "../../../agent/src/index.ts";

const { deepEqual, equal, ok, rejects } = assert;
const utf8 = { encoding: "utf8" };
const bytesOf = (text) => new TextEncoder().encode(text);
const textOf = (stream) => new Response(stream).text();
/** Without the `Symbol.dispose` that Workers RPC puts on a result. */
const plain = (value) => structuredClone(value);

export const SUITE = {
  async "bytes, dates and undefined come back as they were"({ fs, events }) {
    const bytes = Uint8Array.from({ length: 256 }, (_, i) => i);
    await fs.writeFile("b\udcff", bytes.subarray(1), { mtime: new Date(1234) });
    deepEqual([...(await fs.readFile("b\udcff", "bytes"))], [...bytes.subarray(1)]);
    deepEqual((await fs.stat("b\udcff")).mtime, new Date(1234));
    equal(await fs.mkdir("d"), undefined);
    equal(await fs.readFile("b\udcff", { encoding: "hex", start: 254, end: Infinity }), "ff");
    const data = JSON.parse('{"$":"date","v":{"$":1,"$bytes":2},"__proto__":[null,"\\n"]}');
    await events.append({ kind: "note", data });
    equal(JSON.stringify((await events.latest({ kind: "note" })).data), JSON.stringify(data));
    equal(await events.latest({ kind: "other" }), undefined);
  },

  async "objects, scopes and values work together"({ objects, values, events, projections }) {
    await objects.register({ type: "doc", schema: { type: "string" } });
    await rejects(objects.create({ type: "doc", data: 5 }), /EINVAL/);
    const doc = plain(await objects.create({ type: "doc", externalId: "d", data: "title" }));
    deepEqual([plain(await objects.get(doc.id)), plain(await objects.list())], [doc, { objects: [doc] }]);
    const { hash } = await values.put({ text: "draft" });
    await projections.register({ name: "draft", kinds: ["saved"], per: "object", initial: null, fold: "data" });
    await events.append({ kind: "saved", scope: "chat", object: doc.id, data: hash });
    const { value } = await projections.get("draft", { object: doc.id });
    deepEqual(plain(await values.get(value)), { value: { text: "draft" } });
    equal((await events.latest({ scope: "chat" })).object, doc.id);
  },

  async "stats and entries have their methods, and a search takes a RegExp"({ fs }) {
    await fs.batch([
      { op: "writeFile", path: "d/f", data: bytesOf("One/two\n"), recursive: true },
      { op: "symlink", target: "d", path: "l" },
    ]);
    ok((await fs.stat("l")).isDirectory() && (await fs.lstat("l")).isSymbolicLink());
    ok((await fs.readdir("d", { withFileTypes: true }))[0].isFile());
    ok((await fs.find(".", "f")).entries[0].isFile());
    equal((await fs.grep(/one\/t/i)).matches[0].path, "/workspace/d/f");
  },

  async "a grant's view has only its rights and paths, until it is revoked"(workspace) {
    await workspace.fs.writeFile("pub/f", "one", { recursive: true });
    const { id, token } = await workspace.grants.create({ can: ["read", "exec"], paths: ["pub"], ttlMs: 600_000 });
    const { fs, shell } = workspace.as({ grant: token });
    equal(await textOf(await fs.readFile("pub/f")), "one");
    equal((await (await shell.exec("cat pub/f", { id: "own", ...utf8 })).result()).stdout, "one");
    await rejects(fs.writeFile("pub/f", ""), { code: "FORBIDDEN" });
    await rejects(fs.stat("other"), { code: "FORBIDDEN" });
    const watcher = await fs.watch("pub");
    const ended = rejects(watcher.next(), { code: "UNAUTHORIZED" });
    await workspace.grants.revoke(id);
    await ended;
    await rejects(fs.stat("pub/f"), { code: "UNAUTHORIZED" });
  },

  async "an error has its code, path and syscall"({ fs }) {
    const where = { code: "ENOENT", syscall: "rename", path: "a", dest: "b" };
    await rejects(fs.rename("a", "b"), { ...where, name: "WorkspaceError", message: /^ENOENT: no such.*'a' -> 'b'$/ });
    await rejects(fs.writeFile("no/f", new Blob(["x"])), { code: "ENOENT" });
    await rejects(fs.readFile("f", { signal: AbortSignal.abort() }), { code: "ABORT_ERR" });
  },

  async "data may be large, a stream, a blob or an iterable"({ fs }) {
    const text = "é".repeat(4.2 * 1024 * 1024);
    await fs.writeFile("f", text);
    await fs.writeFile("copy", await fs.readFile("f"));
    await fs.appendFile("copy", new Blob(["!"]));
    async function* hex() {
      yield* ["3f", bytesOf(".")];
    }
    await fs.appendFile("copy", hex(), "hex");
    ok((await textOf(await fs.readFile("copy"))) === `${text}!?.`);
  },

  async "a source that fails, or is aborted, writes nothing"({ fs }) {
    const controller = new AbortController();
    async function* source(fail) {
      yield "part";
      fail();
      yield "more";
    }
    const broken = source(() => assert.fail("the source broke"));
    await rejects(fs.writeFile("f", broken), /the source broke/);
    const stopped = source(() => controller.abort());
    await rejects(fs.writeFile("f", stopped, { signal: controller.signal }), { code: "ABORT_ERR" });
    equal(await fs.exists("f"), false);
  },

  async "a watcher hears of each later write, with its marks"(workspace) {
    const watcher = workspace.fs.watch(".");
    await workspace.as({ actor: "ann" }).as({ label: "turn" }).fs.writeFile("f", "");
    for await (const { actor, label, changes, seq } of watcher) {
      deepEqual([actor, label, changes[0].path, watcher.cursor], ["ann", "turn", "/workspace/f", seq]);
      break;
    }
    const idle = await workspace.fs.watch();
    const next = idle.next();
    await idle.close();
    equal((await next).done, true);
    const controller = new AbortController();
    const stopped = (await workspace.fs.watch(".", { signal: controller.signal })).next();
    controller.abort();
    await rejects(stopped, { code: "ABORT_ERR" });
    await rejects(async () => workspace.fs.watch("nope"), { code: "ENOENT" });
  },

  async "a command gives live output, reads its input, and can be killed"({ shell }) {
    const sleeper = await shell.exec("echo up; sleep 600", { ...utf8, backend: await shell.choose("sleep 600") });
    const seen = [];
    for await (const { value } of sleeper) {
      if (seen.push(value) === 1) await sleeper.kill();
    }
    deepEqual(seen, ["up\n", 143]);
    const again = await shell.get(sleeper.id, { resume: 1 });
    equal((await again.getReader().read()).value.name, "exit");

    const { readable, writable } = new TransformStream();
    const cat = await shell.exec("cat > f; cat f", { stdin: readable });
    await new Blob(["sent later"]).stream().pipeTo(writable);
    const { stdout, changes } = await cat.result();
    deepEqual([[...stdout], changes[0].path], [[...bytesOf("sent later")], "/workspace/f"]);

    const controller = new AbortController();
    const stopped = await shell.exec("sleep 600", { signal: controller.signal });
    controller.abort();
    equal((await stopped.result()).exitCode, 143);
  },

  async "history undoes, and a fork tells of its progress"(workspace) {
    const { fs, history } = workspace;
    await fs.writeFile("f", "one");
    await workspace.as({ label: "turn" }).fs.writeFile("f", "two");
    equal((await history.undo({ label: "turn" })).changeCount, 1);
    equal(await fs.readFile("f", "utf8"), "one");
    const heard = [];
    const name = crypto.randomUUID();
    const { inodes } = await history.fork(name, { onProgress: (step) => void heard.push(step.inodes) });
    equal(heard.at(-1), inodes);
    equal((await history.forks()).forks.at(-1).name, name);
    equal((await history.merge({ from: name, resolutions: [], onProgress() {} })).merged, true);
    await history.detach(name);
    equal((await history.forks()).forks.length, 0);
  },

  async "an export can be imported"({ fs, archive }) {
    await fs.writeFile("d/f", "kept", { recursive: true });
    await archive.import(await archive.export({ path: "d", gzip: true }), { path: "e" });
    equal(await fs.readFile("e/f", "utf8"), "kept");
  },

  async "memory, projections, status and destroy answer"(workspace) {
    const { memory, projections, fs } = workspace;
    await memory.commit({ triplets: [{ subject: "Ada", relation: "likes", object: "tea" }] });
    equal((await memory.recall({ query: "Ada" })).facts[0].object, "tea");
    const { seq } = await workspace.setTitle("Tea");
    deepEqual(plain(await projections.get({ name: "title", fold() {} })), { seq, value: "Tea" });
    await fs.writeFile("f", "");
    ok((await workspace.status()).rev > seq);
    await workspace.destroy();
    equal(await workspace.fs.exists("f"), false);
  },

  async "git makes commits and reads them back, and logs no credentials"({ fs, git, shell }) {
    const [dir, author] = ["app", { name: "Ada", email: "ada@example.com" }];
    await git.init({ dir });
    await fs.writeFile("app/a b", "one\n");
    deepEqual([...(await git.status({ dir }))], [{ path: "a b", index: "?", worktree: "?" }]);
    await git.add({ dir });
    const { oid } = await git.commit({ dir, message: "First\n\nBody", author });
    await git.clone({ url: dir, dir: "copy" });
    await git.checkout({ dir, ref: "topic", create: true });
    await git.run(["mv", "a b", "c"], { dir });
    deepEqual([...(await git.status({ dir }))], [{ path: "c", from: "a b", index: "R", worktree: " " }]);
    ok((await git.diff({ dir, staged: true })).includes("rename to c"));
    await git.commit({ dir, message: "Second", author });
    await git.push({ dir, remote: "../copy" });
    await git.pull({ dir: "copy", ref: "topic" });
    const [second, first] = await git.log({ dir: "copy" });
    deepEqual([second.parents, first.message, first.author.name], [[oid], "First\n\nBody\n", "Ada"]);
    equal(await git.show({ dir, ref: oid, path: "a b" }), "one\n");
    deepEqual(
      [...(await git.branchList({ dir }))],
      [
        { name: "main", current: false },
        { name: "topic", current: true },
      ],
    );
    await rejects(git.branch({ dir, name: "main" }), { code: "GIT_FAILED" });
    await rejects(git.fetch({ dir, remote: "https://ada:s3cret@git.test/a.git" }), { code: "ENOTSUP" });
    await (await shell.exec("git clone https://s3cret@git.test/a.git")).result();
    const commands = JSON.stringify(await shell.list({ all: true }));
    deepEqual([commands.includes("s3cret"), commands.includes("https://***@git.test")], [false, true]);
  },

  async "a port gets a request, and its answer comes back"({ ports }) {
    const response = await ports.fetch(80, new Request("http://app/x", { method: "PUT", body: "sent" }));
    deepEqual([response.status, response.headers.get("x-method"), await response.text()], [201, "PUT", "sent"]);
  },

  async "the agent's tools work on it"(workspace) {
    const tools = Object.fromEntries((await createTools(workspace)).map(({ name, handler }) => [name, handler]));
    await tools.write({ path: "f", content: "text\n" });
    ok(JSON.stringify(await tools.read({ path: "f" })).includes("text"));
    equal((await tools.exec({ command: "cat f" })).stdout, "text\n");
  },
};
