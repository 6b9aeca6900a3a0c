import { constants, existsSync } from "node:fs";
import * as disk from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { createTools } from "../../agent/src/index.ts";
import { createMcpServer, mcpRoutes } from "../../agent/src/mcp.ts";
import { DaemonBackend } from "../../exec/src/daemon-backend.ts";
import { createClient } from "../../inspector/src/client/index.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { InProcessBackend, Workspace } from "../src/node/index.ts";
import { BaseWorkspace, WorkspaceView } from "../src/workspace.ts";
import { localStorage } from "./local-workspace.ts";
import { CALLS, nestedText, unrefused } from "./options/calls.ts";

function open(options = {}) {
  const workspace = new BaseWorkspace({ storage: localStorage(), ...options }, { codec: nativeCodec });
  onTestFinished(() => workspace.close());
  return workspace;
}

async function folder() {
  const path = await disk.mkdtemp(join(tmpdir(), "dws-options-"));
  onTestFinished(() => disk.rm(path, { recursive: true }));
  return path;
}

describe("every public method", () => {
  test("is in the table of calls", () => {
    const workspace = open();
    const members = Object.entries(Object.getOwnPropertyDescriptors(WorkspaceView.prototype));
    const names = members.flatMap(([name, { get }]) => {
      if (name === "constructor") return [];
      const part = name === "fs" ? workspace.stub().fs : workspace[name];
      return get ? Object.keys(part).map((method) => `${name}.${method}`) : [name];
    });
    expect(Object.keys(CALLS).sort()).toEqual(names.filter((name) => name !== "history._peer").sort());
  });

  test("refuses an unknown option by name, and changes nothing", async () => {
    expect(await unrefused(open(), Object.keys(CALLS))).toEqual([]);
  });

  test("takes an undefined option for absent, and can be handed to `map`", async () => {
    const { fs, events, memory } = open().as({ actor: "ann", other: undefined });
    await fs.writeFile("f", "x", { other: undefined });
    await fs.batch([{ op: "mkdir", path: "d", other: undefined }]);
    await memory.introspect({ other: undefined });
    await Promise.all([{ kind: "note", other: undefined }].map(events.append));
    expect(await events.latest({ other: undefined })).toMatchObject({ kind: "note", actor: "ann" });
  });
});

test("constructors refuse an unknown option and a wrong type, before they make anything", async () => {
  const file = join(await folder(), "workspace.db");
  const workspace = open();
  const url = "http://127.0.0.1/c/w";
  const fetch = () => new Promise(() => {});
  const attempts = [
    [() => open({ checkpoints: { kep: 1 } }), '"checkpoints.kep"'],
    [() => open({ checkpoints: 5 }), "checkpoints"],
    [() => open({ events: { schema: {} } }), '"events.schema"'],
    [() => open({ backends: new InProcessBackend() }), "backends"],
    [() => open({ bucket: "CHUNKS" }), "bucket"],
    [() => open({ extensions: [(view) => view({ acter: "ann" })] }), '"acter"'],
    [() => new Workspace({ file, readOnly: true }), '"readOnly"'],
    [() => new Workspace({ file, storage: localStorage() }), '"storage"'],
    [() => new InProcessBackend({ timeoutMs: 5 }), '"timeoutMs"'],
    [() => new DaemonBackend({ id: "box", start() {} }), '"start"'],
    [() => new DaemonBackend({ id: "box", startTimeoutMs: "5" }), "startTimeoutMs"],
    [() => workspace.ready({ backend: "box" }), '"backend"'],
    [() => createTools(workspace, { readonly: true }), '"readonly"'],
    [() => createTools(workspace, { readOnly: "false" }), "readOnly"],
    [() => createMcpServer(workspace, { readonly: true }), '"readonly"'],
    [() => mcpRoutes({ readonly: true }), '"readonly"'],
    [() => createClient({ url, fetch, WebSocket: null, tokn: "t" }), '"tokn"'],
    [() => createClient({ url, fetch, WebSocket: null, headers: new Headers() }), "headers"],
  ];
  for (const [attempt, words] of attempts) {
    await expect(async () => attempt(), words).rejects.toMatchObject({
      code: "EINVAL",
      message: expect.stringContaining(words),
    });
  }
  expect(existsSync(file)).toBe(false);
});

describe("the options of node:fs", () => {
  const retries = { maxRetries: 3, retryDelay: 10 };
  const writeFlags = ["w", "w+", "wx", "wx+", "xw", "a", "a+", "ax", "ax+", "as", "as+"];
  const OBEYED = {
    "readFile, with a flag that only reads": (fs, at) => fs.readFile(at("f"), { encoding: "hex", flag: "rs+" }),
    "stat, with its defaults": async (fs, at) => (await fs.stat(at("f"), { bigint: false, throwIfNoEntry: true })).size,
    "readdir, with an encoding": (fs, at) => fs.readdir(at("d"), "utf8"),
    "readlink, with an encoding": (fs, at) => fs.readlink(at("l"), { encoding: "utf-8" }),
    "mkdir, with a mode alone": (fs, at) => fs.mkdir(at("n"), 0o700),
    "mkdir, with a mode as text": (fs, at) => fs.mkdir(at("n"), "700"),
    "rm, with retries": (fs, at) => fs.rm(at("d"), { recursive: true, ...retries }),
    "rmdir, with retries": (fs, at) => fs.rmdir(at("d"), retries),
    "symlink, with a type": (fs, at) => fs.symlink("d", at("n"), "dir"),
    "cp, with verbatimSymlinks": (fs, at) => fs.cp(at("l"), at("n"), { verbatimSymlinks: true }),
    "cp, as a clone": (fs, at) => fs.cp(at("f"), at("n"), { mode: constants.COPYFILE_FICLONE }),
    "cp, without force": (fs, at) => fs.cp(at("f"), at("d/g"), { force: false }),
    "null for options": (fs, at) => fs.readdir(at("d"), null),
    "a signal that aborts after the call": (fs, at) => {
      const controller = new AbortController();
      const written = fs.writeFile(at("f"), "new", { signal: controller.signal });
      controller.abort();
      // Node has emptied the file by then.
      return written.finally(() => fs.writeFile(at("f"), "old"));
    },
    ...Object.fromEntries(
      writeFlags.flatMap((flag) =>
        ["f", "n"].map((name) => [
          `the flag ${flag} on ${name === "f" ? "a file" : "a new name"}`,
          (fs, at) => fs.writeFile(at(name), "new", { flag, flush: true, mode: 0o600 }).then(() => undefined),
        ]),
      ),
    ),
  };

  async function outcome(fs, root, work) {
    const at = (name) => join(root, name);
    await fs.mkdir(at("d"), { mode: 0o700 });
    for (const name of ["f", "d/g"]) await fs.writeFile(at(name), `old ${name}`, { mode: 0o600 });
    await fs.symlink("f", at("l"));
    const result = await work(fs, at).catch(({ code }) => code);
    const tree = {};
    for (const name of ["f", "d", "d/g", "l", "n"]) {
      const stats = await fs.lstat(at(name)).catch(({ code }) => ({ code }));
      if (stats.isSymbolicLink?.()) tree[name] = await fs.readlink(at(name));
      else tree[name] = stats.code ?? [stats.mode, stats.isFile() && (await fs.readFile(at(name), "utf8"))];
    }
    return { result, tree };
  }

  test.each(Object.entries(OBEYED))("%s does what it does on the disk", async (_, work) => {
    expect(await outcome(open().fs, "/workspace", work)).toEqual(await outcome(disk, await folder(), work));
  });

  test.each([
    ["readFile", { flag: "a+" }],
    ["readFile", { encoding: "utf16le" }],
    ["writeFile", { flag: "r+" }],
    ["stat", { bigint: true }],
    ["lstat", { throwIfNoEntry: false }],
    ["readdir", { encoding: "buffer" }],
    ["realpath", { encoding: "hex" }],
    ["rmdir", { recursive: true }],
    ["cp", { filter: () => false }],
    ["cp", { verbatimSymlinks: false }],
    ["cp", { mode: constants.COPYFILE_EXCL }],
    ["watch", { ignore: "*.log" }],
  ])("%s refuses %o by name", async (method, options) => {
    const call = async () => open().fs[method](...CALLS[`fs.${method}`].slice(0, -1), options);
    await expect(call).rejects.toThrow(new RegExp(`^EINVAL: fs.${method}: .*${Object.keys(options)[0]}`));
  });

  test("the vfs provider obeys or refuses them too, and passes over other keys as Node does", async () => {
    const workspace = new Workspace({ file: ":memory:" });
    onTestFinished(() => workspace.close());
    const provider = workspace.vfsProvider(class {});
    provider.mkdirSync("/d", 0o700);
    for (const text of ["a", "b"]) provider.writeFileSync("/d/f", text, { flag: "a+", other: 1 });
    expect(provider.readFileSync("/d/f", "utf8")).toBe("ab");
    expect(provider.statSync("/d").mode & 0o777).toBe(0o700);
    expect(provider.readdirSync("/", { recursive: true })).toEqual(["d", "d/f"]);
    expect(provider.readdirSync("/", { recursive: true, withFileTypes: true })[1]).toMatchObject({ path: "/d/f" });
    expect(() => provider.statSync("/d", { bigint: true })).toThrow(/^EINVAL: .*bigint/);
    expect(() => provider.writeFileSync("/d/f", "", { flag: "r+" })).toThrow(/^EINVAL: .*flag/);
  });

  test("realpath reads the past with `at`", async () => {
    const { fs, history } = open();
    await fs.mkdir("d");
    await history.snapshot("then");
    await fs.rmdir("d");
    expect(await fs.realpath("d", { at: "then" })).toBe("/workspace/d");
  });
});

describe("nested JSON", () => {
  const deep = JSON.parse(nestedText(8000));

  test("is refused before an event's schema sees it, and after it", async () => {
    const schema = (validate) => ({ 1: { "~standard": { validate } } });
    const schemas = {
      before: schema((value) => ({ value: JSON.stringify(value) })),
      after: schema(() => ({ value: deep })),
    };
    const { events } = open({ events: { schemas } });
    for (const event of [
      { kind: "before", data: deep },
      { kind: "after" },
      { kind: "x", data: { toJSON: () => deep } },
    ]) {
      await expect(events.append(event)).rejects.toThrow(/^EINVAL: .* nested more than 512 deep/);
    }
  });

  test("stops a projection that outgrows the limit, at its last good value", async () => {
    const { events, projections } = open({ projections: [{ name: "p", initial: 0, fold: (value) => [value] }] });
    await events.appendBatch(Array.from({ length: 513 }, () => ({ kind: "note" })));
    expect(await projections.get("p")).toMatchObject({ seq: 512, error: expect.stringContaining("nested more") });
  });

  test("in a projection that was stored before the limit leaves it stopped and removable", async () => {
    const storage = localStorage();
    await open({ storage }).projections.register({ name: "p", initial: "deep", fold: "$value" });
    storage.sql.exec(`UPDATE dws_live SET data = replace(data, '"deep"', ?)`, nestedText(2000));
    const { projections } = open({ storage });
    expect(await projections.list()).toContainEqual(
      expect.objectContaining({ name: "p", error: expect.stringContaining("nested more") }),
    );
    await projections.remove("p");
  });
});

describe("the quota holds for names and small files", () => {
  const maxBytes = 1024 * 1024;
  const many = (count, operation) => Array.from({ length: count }, (_, i) => operation(i));
  const small = "x".repeat(500);
  const GROWTH = {
    "cp of a tree into itself": async (fs, round) => {
      await fs.cp("t", "u", { recursive: true });
      await fs.rename("u", `t/${round}`);
    },
    "one large batch": (fs, round) =>
      fs.batch(many(9000, (i) => ({ op: "writeFile", path: `t/${round}-${i}`, data: small }))),
    mkdir: (fs, round) => fs.mkdir(`t/${round}/${"a/".repeat(500)}`, { recursive: true }),
    "hard links": (fs, round) => fs.batch(many(1000, (i) => ({ op: "link", from: "t/f", to: `t/${round}-${i}` }))),
    "files that were empty": (fs, round) =>
      fs.batch(many(1000, (i) => ({ op: "writeFile", path: `t/${round % 3}-${i}`, data: round < 3 ? "" : small }))),
  };

  test.each(Object.entries(GROWTH))("%s ends in ENOSPC, and deleting makes room again", async (_, grow) => {
    const workspace = open({ maxBytes });
    const { fs } = workspace;
    await fs.writeFile("t/f", small, { recursive: true });
    const rounds = async () => {
      for (let round = 0; round < 32; round++) await grow(fs, round);
    };
    await expect(rounds).rejects.toMatchObject({ code: "ENOSPC" });
    expect((await workspace.status()).databaseBytes).toBeLessThan(1.4 * maxBytes);
    for (const name of ["t", "u"]) await fs.rm(name, { recursive: true, force: true });
    await fs.mkdir("t");
  });
});
