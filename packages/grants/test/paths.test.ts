import fc from "fast-check";
import { expect, test } from "vitest";
import { open, run } from "./workspace.ts";

const ALL = ["read", "write", "exec", "merge", "admin"];
const RUNS = Number(process.env.DWS_TEST_CASES ?? 20);

/** The same `pub/`, with the same past, beside names and content that tell the two workspaces apart. */
async function build(side: string, extras: string[]) {
  const rig = open();
  const sh = async (script, label) => expect(await run(rig.ws.as({ label }), script)).toMatchObject({ stderr: "" });
  const hush = `HUSH-${side}`;
  await sh(
    `mkdir -p pub/d ${hush}/dir; echo one > pub/a; echo two > pub/d/b; echo leaving > pub/out; echo mine > /tmp/${hush}
    ln -s ../secret pub/up; ln -s /workspace/secret/s pub/abs; ln -s ../pub/a pub/back; ln -s / pub/root
    for f in in shared dir/c; do echo ${hush} > ${hush}/$f; done; ln ${hush}/shared pub/hard; ln pub/a pub/d/twin
    ${extras.map((extra) => `{ ${extra.replaceAll("HUSH", hush)}; } 2> /dev/null`).join("\n")}
    true`,
    "setup",
  );
  await rig.ws.fs.writeFile(`/${hush}`, hush);
  await rig.ws.history.snapshot("then");
  await sh(`echo arrived > ${hush}/in; echo arrived > ${hush}/dir/c; echo more >> ${hush}/shared`, "edit");
  await sh(`mv ${hush}/in ${hush}/dir pub; mv pub/out ${hush}/; echo ${hush} >> ${hush}/out; echo 1 >> pub/a`, "move");
  return { ...rig, ...(await rig.grant(ALL, { paths: ["pub"] })) };
}

const EXTRAS = [
  "mkdir secret && echo HUSH > secret/s",
  "echo HUSH > secret",
  "ln -sT pub secret",
  "ln -sT secret secret",
  "mkdir -p public/HUSH",
  "printf 'a\\n*b\\n' > .gitignore",
  "git init -q .",
  "touch a && mkdir secret && mkdir -p secret/s/HUSH",
];

const path = fc.constantFrom(
  ...[
    "pub",
    "pub/a",
    "pub/d",
    "pub/d/b",
    "pub/new",
    "pub/d/new",
    "pub/in",
    "pub/out",
    "pub/dir",
    "pub/hard",
    "pub/back",
  ],
  ...["pub/up", "pub/up/s", "pub/abs", "pub/root", "pub/root/workspace/secret", "pub/new/s", "pub/../secret/s"],
  ...[
    "secret",
    "secret/s",
    "secret/../pub/a",
    "public",
    "a",
    ".gitignore",
    ".",
    "/",
    "..",
    "/workspace/",
    "pub/d/../..",
  ],
);
const at = fc.constantFrom(undefined, "then", "before-label:edit", "after-label:edit", "before-label:move");
const label = fc.constantFrom("edit", "move", "setup");

async function allPages(history, options) {
  const [changes, patches] = [[], []];
  for (let cursor, more = true; more; more = cursor !== undefined) {
    const page = await history.diff({ ...options, cursor });
    changes.push(...page.changes.map((change) => JSON.stringify(change)));
    patches.push(...(page.patch ?? "").split(/^(?=diff --git )/m).filter(Boolean));
    cursor = page.cursor;
    expect(cursor ?? "").toMatch(/^[0-9a-f-]*$/);
  }
  return [changes.sort(), patches.sort()];
}

/** The names and the text of an archive, without its times. */
async function listing(stream) {
  const { ws } = open({ backends: [] });
  await ws.archive.import(stream);
  return [await ws.fs.readdir(".", { recursive: true }), (await ws.fs.grep(".")).matches];
}

const shell =
  (template) =>
  async ({ view }, a, b) =>
    run(
      view,
      template.replace(/\b[AB]\b/g, (name) => (name === "A" ? a : b)),
    );
const STEPS = {
  ...Object.fromEntries(
    ["stat", "lstat", "exists", "realpath", "readlink"].map((name) => [
      name,
      ({ view }, a, _, at) => view.fs[name](a, { at }),
    ]),
  ),
  ...Object.fromEntries(["rename", "link", "symlink"].map((name) => [name, ({ view }, a, b) => view.fs[name](a, b)])),
  read: ({ view }, a, _, at) => view.fs.readFile(a, { encoding: "utf8", at }),
  readdir: ({ view }, a, _, at) => view.fs.readdir(a, { recursive: true, withFileTypes: true, at }),
  after: ({ view }, a, b) => view.fs.readdir(a, { recursive: true, after: b, limit: 2 }).then((all) => all),
  find: ({ view }, a) => view.fs.find(a),
  grep: ({ view }, a) => view.fs.grep(".", a),
  write: ({ view }, a) => view.fs.writeFile(a, "w", { recursive: true }),
  append: ({ view }, a) => view.fs.appendFile(a, "+"),
  mkdir: ({ view }, a) => view.fs.mkdir(a, { recursive: true }),
  rm: ({ view }, a) => view.fs.rm(a, { recursive: true, force: true }),
  cp: ({ view }, a, b, at) => view.fs.cp(a, b, { recursive: true, dereference: at !== undefined }),
  chmod: ({ view }, a) => view.fs.chmod(a, 0o700),
  batch: ({ view }, a, b) =>
    view.fs.batch([
      { op: "symlink", target: a, path: "pub/tmp" },
      { op: "writeFile", path: "pub/tmp", data: b },
    ]),
  get: async ({ request }, a, _, at) =>
    (await request("GET", `/file/workspace/${encodeURIComponent(a).replace(/^\.+$/, "%2F$&")}?at=${at ?? ""}`)).text(),
  diff: ({ view }, path, b, from = "then") =>
    allPages(view.history, { from, path, patch: b.length % 2 === 0, gitignore: true, limit: 1 + (b.length % 3) }),
  own: ({ view }, _a, _b, _at, label) => allPages(view.history, { label, own: true, patch: true }),
  export: async ({ view }, path, _, at) => listing(await view.archive.export({ path, at })),
  import: async ({ view }, path) =>
    view.archive.import(await view.archive.export({ path: "pub/d", at: "then" }), { path }),
  restore: ({ view }, path, _, to = "then") => view.history.restore(to, { path }),
  undo: ({ view }, a, _b, _at, label) => view.history.undo({ label, paths: [a] }),
  async watch({ view }, a) {
    const watcher = view.fs.watch(a, { after: 0 });
    const seen = [];
    const reading = (async () => {
      for await (const { changes } of watcher) seen.push(...changes);
    })();
    await expect.poll(() => watcher.cursor, { interval: 1 }).toBe(view.lifetime.parts.core.store.events.head().seq);
    watcher.close();
    return reading.then(() => seen.map((change) => JSON.stringify(change)).sort());
  },
  ...Object.fromEntries(
    [
      "cat A; ls -AR A; stat -c '%n %h %s' A; echo A/* A/.* /tmp/*",
      "grep -r . A; rg --hidden . A | sort; find -L A -maxdepth 2 -not -path '*/bin*' | sort; du -sb A",
      "echo x >> A; mkdir -p B; touch A/t",
      "cp -rL A B; mv A B",
      "ln A B; ln -sf A B; chmod -R 700 A",
      "rm -rf A",
      "cd A && git status --short && git add -A",
      "tar cf - A | tar tf -; cp -r A /tmp/c; cat /tmp/c/*; rm -rf /tmp/c",
    ].map((template) => [template, shell(template)]),
  ),
};

/** Counters and clocks differ between any two workspaces. Names, content, sizes and errors must not. */
const VOLATILE = /^(id|ino|rev|seq|[acm]time(Ms)?)$/;
const comparable = (value) =>
  JSON.stringify(value, (key, field) => (VOLATILE.test(key) ? undefined : field))?.replace(/\\"mtimeMs\\":[\d.]+/g, "");

async function outside({ ws }) {
  const { entries } = await ws.fs.find("/", { limit: 10_000 });
  const others = entries.filter(({ path }) => !/^\/workspace(\/pub(\/|$)|$)/.test(path));
  return Promise.all(others.map(async ({ path }) => [path, { ...(await ws.fs.lstat(path)) }]));
}

test("two workspaces that differ only outside a grant's paths give it the same replies, and keep the rest", async () => {
  const extras = fc.shuffledSubarray(EXTRAS, { maxLength: 4 });
  const step = fc.tuple(fc.constantFrom(...Object.keys(STEPS)), path, path, at, label);
  const steps = fc.array(step, { minLength: 30, maxLength: 30 });
  const worked = new Set();
  const property = fc.asyncProperty(extras, extras, steps, async (left, right, all) => {
    const sides = [await build("left", left), await build("rightmost", right)];
    const before = await Promise.all(sides.map(outside));
    for (const [name, ...args] of all) {
      const replies = [];
      for (const side of sides) {
        const attempt = async () => [await STEPS[name](side, ...args), worked.add(name)][0];
        replies.push(comparable(await attempt().catch(({ message }) => message)));
      }
      expect(replies[0], `${name} ${args}`).toBe(replies[1]);
      expect(replies[0] ?? "", `${name} ${args}`).not.toContain("HUSH");
    }
    expect(await Promise.all(sides.map(outside))).toEqual(before);
  });
  await fc.assert(property, { seed: 17, numRuns: RUNS, endOnFailure: true });
  // A fence that refused everything would pass all of the above.
  expect(worked.size).toBeGreaterThan(0.85 * Object.keys(STEPS).length);
}, 600_000);

test("inside its paths a grant works as the owner does, and sees the way to them", async () => {
  const { view, request } = await build("left", EXTRAS);
  expect(await view.fs.readdir(".")).toEqual(["pub"]);
  expect(await view.fs.readdir("pub")).toEqual(["a", "abs", "back", "d", "dir", "in", "root", "up"]);
  expect(await view.fs.readFile("pub/back", "utf8")).toBe("one\n1\n");
  for (const path of ["secret/s", "missing", "pub/abs", "pub/hard"]) {
    const response = await request("GET", `/file/workspace/${path}`);
    expect([response.status, (await response.json()).error.code]).toEqual([403, "FORBIDDEN"]);
  }
  const { changes, patch } = await view.history.diff({ from: "then", patch: true });
  expect(changes.map(({ type, path }) => `${type} ${path.slice(15)}`)).toEqual(
    expect.arrayContaining(["modified a", "added dir", "added dir/c", "added in", "deleted out"]),
  );
  expect(patch).toContain("+++ b/pub/in\n@@ -0,0 +1 @@\n+arrived\n");

  const script = "cd pub && git init -q && echo new > a && git add a && git status --short -uno";
  expect(await run(view, script, { id: "work" })).toMatchObject({ id: "work", stdout: "A  a\n", stderr: "" });
  expect((await view.shell.list({ all: true })).map(({ id }) => id)).toEqual(["work"]);
  expect(await view.fs.readFile("pub/a", { encoding: "utf8", at: "before:work" })).toBe("one\n1\n");
  expect(await view.history.undo({ exec: "work" })).toMatchObject({ undone: { exec: "work" }, conflicts: [] });
  await view.history.restore("then", { path: "pub/a" });
  expect(await view.fs.readFile("pub/a", "utf8")).toBe("one\n");
  for (const whole of [
    () => view.history.undo(),
    () => view.history.undo({ label: "move" }),
    () => view.history.restore("then"),
  ]) {
    await expect(whole).rejects.toMatchObject({ code: "FORBIDDEN" });
  }
});

test("a grant for one file, and for a folder that is not there yet, can make them and nothing beside them", async () => {
  const { ws, grant } = open();
  const { view } = await grant(ALL, { paths: ["notes.md", "out/ann"] });
  await view.fs.writeFile("notes.md", "a");
  await view.fs.writeFile("out/ann/f", "b", { recursive: true });
  await ws.fs.writeFile("out/bob", "c");
  for (const call of [
    () => view.fs.rm("out", { recursive: true }),
    () => view.fs.rename("out", "notes.md"),
    () => view.fs.chmod("out", 0),
  ]) {
    await expect(call).rejects.toMatchObject({ code: "FORBIDDEN" });
  }
  expect((await run(view, "find . | sort; echo > other")).stdout).toBe(
    ".\n./notes.md\n./out\n./out/ann\n./out/ann/f\n",
  );
  expect(await ws.fs.readdir(".", { recursive: true })).toEqual(["notes.md", "out", "out/ann", "out/ann/f", "out/bob"]);
});

test("an import replaces no file that also has a name outside, and moves none that comes to stand in its way", async () => {
  const { ws, grant } = open();
  await run(ws, "mkdir pub from; echo HUSH > secret; ln secret pub/hard; echo new > from/hard");
  const { view } = await grant(ALL, { paths: ["pub", "out/ann"] });
  const tar = new Uint8Array(await new Response(await ws.archive.export({ path: "from" })).arrayBuffer());
  await expect(view.archive.import(tar, { path: "pub" })).rejects.toMatchObject({ code: "FORBIDDEN" });
  expect(await ws.fs.stat("secret")).toMatchObject({ nlink: 2 });

  // Enough entries that the first are staged before the last has arrived.
  await run(ws, "touch from/{1..600}");
  const many = new Uint8Array(await new Response(await ws.archive.export({ path: "from" })).arrayBuffer());
  async function* upload() {
    yield many.subarray(0, -20_000);
    await ws.fs.writeFile("out", "the owner's");
    yield many.subarray(-20_000);
  }
  await expect(view.archive.import(upload(), { path: "out/ann" })).rejects.toMatchObject({ code: "FORBIDDEN" });
  expect(await ws.fs.readdir(".")).toEqual(["from", "out", "pub", "secret"]);
});

test("a command that has a file open loses it when the file is moved out", async () => {
  const { ws, grant } = open();
  await ws.fs.writeFile("pub/f", "", { recursive: true });
  const { view } = await grant(ALL, { paths: ["pub"] });
  const input = new TransformStream();
  const command = await view.shell.exec("exec 3<> pub/f; echo open; read; cat <&3; echo x >&3", {
    stdin: input.readable,
  });
  await view.shell.waitFor(command.id, "open");
  await ws.fs.rename("pub/f", "secret");
  await ws.fs.writeFile("secret", "HUSH");
  await input.writable.close();
  expect(Buffer.from((await command.result()).stdout).toString()).toBe("open\n");
  expect(await ws.fs.readFile("secret", "utf8")).toBe("HUSH");
});
