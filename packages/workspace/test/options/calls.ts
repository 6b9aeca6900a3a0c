/** Every public method, with arguments that it accepts. It runs in Node on a workspace, and in workerd on a stub. */

const triplet = { subject: "a", relation: "b", object: "c" };
const event = { kind: "note" };
const projection = { name: "p", initial: 0, fold: "$value" };

/** All the arguments that a method reads. If the last is an object, it is the options. */
export const CALLS = {
  "fs.readFile": ["f", {}],
  "fs.writeFile": ["f", "new", {}],
  "fs.appendFile": ["f", "new", {}],
  "fs.truncate": ["f", 0],
  "fs.stat": ["f", {}],
  "fs.lstat": ["f", {}],
  "fs.exists": ["f", {}],
  "fs.realpath": ["f", {}],
  "fs.readlink": ["l", {}],
  "fs.readdir": ["d", {}],
  "fs.mkdir": ["n", {}],
  "fs.rm": ["f", {}],
  "fs.rmdir": ["d", {}],
  "fs.unlink": ["f"],
  "fs.rename": ["f", "n"],
  "fs.cp": ["f", "n", {}],
  "fs.symlink": ["f", "n", {}],
  "fs.link": ["f", "n"],
  "fs.chmod": ["f", 0o600],
  "fs.utimes": ["f", 1, 1],
  "fs.lutimes": ["l", 1, 1],
  "fs.find": [".", {}],
  "fs.grep": ["old", ".", {}],
  "fs.watch": [".", {}],
  "fs.batch": [[{ op: "rm", path: "f" }], undefined],
  "shell.exec": ["true", {}],
  "shell.terminal": [{}],
  "shell.write": ["id", "x", {}],
  "shell.resize": ["id", { cols: 80, rows: 24 }],
  "shell.choose": ["true", {}],
  "shell.get": ["id", {}],
  "shell.info": ["id"],
  "shell.logs": ["id", {}],
  "shell.waitFor": ["id", "ready", {}],
  "shell.list": [{}],
  "shell.backends": [],
  "git.run": [["status"], {}],
  ...Object.fromEntries(
    ["init", "fetch", "pull", "push", "status", "add", "diff", "log", "show", "branchList"].map((name) => [
      `git.${name}`,
      [{}],
    ]),
  ),
  "git.clone": [{ url: "d" }],
  "git.commit": [{ message: "m" }],
  "git.checkout": [{ ref: "main" }],
  "git.branch": [{ name: "b" }],
  // The history tests try these methods' options, so here only an argument too many is.
  "history.snapshot": ["s", undefined],
  "history.list": [undefined],
  "history.delete": ["s", undefined],
  "history.checkpoints": [undefined],
  "history.log": [undefined],
  "history.diff": [undefined],
  "history.restore": ["s", undefined],
  "history.undo": [undefined, undefined],
  "history.fork": ["other", undefined],
  "history.forks": [undefined],
  "history.merge": [undefined],
  "history.detach": ["other", undefined],
  "history.gc": [undefined],
  "history.fsck": [undefined],
  "archive.import": [new Uint8Array(1024), {}],
  "archive.export": [{}],
  "events.append": [event],
  "events.appendBatch": [[event]],
  "events.query": [{}],
  "events.latest": [{}],
  "events.archive": [{ keepLast: 0 }],
  "objects.register": [{ type: "t", schema: {} }],
  "objects.create": [{ type: "t" }],
  "objects.get": ["id"],
  "objects.list": [{}],
  "values.put": [1],
  "values.get": ["hash"],
  "memory.commit": [{ triplets: [triplet] }],
  "memory.recall": [{ query: "a" }],
  "memory.purge": [{ subject: "a" }],
  "memory.introspect": [{}],
  "memory.personaUpdate": [{ attributes: { tone: "dry" } }],
  "memory.personaClear": [{}],
  "memory.taskCreate": [{ id: "t", description: "d" }],
  "memory.taskSetState": [{ id: "t", state: "done" }],
  "memory.taskLinkInfo": [{ id: "t", entities: ["a"] }],
  "memory.taskDelete": [{ id: "t" }],
  "memory.run": ["introspect", {}],
  "projections.register": [projection],
  "projections.get": ["usage", {}],
  "projections.list": [],
  "projections.reset": ["usage", {}],
  "projections.remove": ["p"],
  "watchers.register": [{ name: "w", kinds: ["note"], handle() {} }],
  "watchers.list": [],
  "watchers.remove": ["w"],
  "ports.wait": [3000, {}],
  "ports.fetch": [3000, "/", {}],
  "grants.create": [{ can: ["read"], ttlMs: 1000 }],
  "grants.list": [],
  "grants.revoke": ["id"],
  "grants.self": [],
  as: [{}],
  setTitle: ["title"],
  ready: ["worker"],
  push: ["worker"],
  pull: ["worker"],
  status: [],
  meter: [],
  stub: [],
  close: [],
  destroy: [{}],
};

/** Each is the call, the option, and a value that would be read as another. */
const MISREAD = [
  ...["writeFile", "readdir", "mkdir", "rm", "cp", "watch"].map((name) => [`fs.${name}`, "recursive", "false"]),
  ["fs.rm", "force", "false"],
  ["fs.cp", "force", "false"],
  ["fs.cp", "dereference", 1],
  ["fs.readdir", "withFileTypes", "false"],
  ["fs.readdir", "after", 5],
  ["fs.readFile", "signal", { signal: {} }],
  ["fs.grep", "literal", "false"],
  ["fs.grep", "ignoreCase", "no"],
  ["fs.grep", "type", "file"],
  ["fs.find", "at", "now"],
  ["shell.exec", "signal", "SIGKILL"],
  ["shell.list", "all", "false"],
  ["archive.export", "gzip", "false"],
  ["events.query", "reverse", "false"],
  ["projections.reset", "baseline", "false"],
  ["ports.wait", "timeoutMs", "5"],
  ["as", "actor", 5],
  ["destroy", "permanent", "false"],
];

/** Makes each call wrongly, and gives those that were not refused with the wrong name in the message. */
export async function unrefused(workspace, names: string[]): Promise<string[]> {
  await workspace.fs.writeFile("f", "old");
  await workspace.fs.mkdir("d");
  await workspace.fs.symlink("f", "l");
  const before = await workspace.events.latest();
  const failures = [];

  async function attempt(name, args, named) {
    const [part, method] = name.split(".");
    const call = async () => (method ? workspace[part][method](...args) : workspace[part](...args));
    const outcome = await call().then(
      () => "accepted",
      ({ message }) => message,
    );
    if (!(/(EINVAL|BAD_REQUEST): /.test(outcome) && named.test(outcome))) failures.push(`${name} ${named}: ${outcome}`);
  }
  const withOptions = (name, options) => [...CALLS[name].slice(0, -1), options];

  for (const name of names) {
    await attempt(name, [...CALLS[name], { bogus: true }], /"bogus"/);
    const last = CALLS[name].at(-1);
    if (Array.isArray(last)) await attempt(name, [[{ ...last[0], bogus: true }]], /\.0\.bogus"/);
    if (last?.constructor !== Object) continue;
    await attempt(name, withOptions(name, { ...last, bogus: true }), /"bogus"/);
    for (const wrong of [true, [], new Map()]) await attempt(name, withOptions(name, wrong), /./);
  }
  for (const [name, option, value] of MISREAD) {
    await attempt(name, withOptions(name, { [option]: value }), new RegExp(option));
  }
  if ((await workspace.events.latest()).seq !== before.seq) failures.push("a refused call changed the workspace");
  return failures;
}

export const nestedText = (depth: number): string => `${"[".repeat(depth)}${"]".repeat(depth)}`;
