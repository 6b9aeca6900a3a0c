import fc from "fast-check";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { BaseWorkspace } from "../../workspace/src/workspace.ts";
import { localStorage } from "../../workspace/test/local-workspace.ts";
import { nativeCodec } from "../../wsd/src/codec.ts";
import { createTools, registerTools } from "../src/index.ts";
import { Pager } from "../src/text/pager.ts";
import { replaceIn } from "../src/text/replace.ts";
import { SAVED } from "./fixtures/saved.ts";

const ws = new BaseWorkspace({ storage: localStorage() }, { codec: nativeCodec });
let call;

async function toolsOf(workspace, options) {
  const handlers = new Map();
  await registerTools({ register: (tool) => handlers.set(tool.name, tool.handler) }, workspace, options);
  return (name, input) => handlers.get(name)(input);
}

beforeAll(async () => {
  call = await toolsOf(ws, { maxOutputChars: 1000 });
});

const bytesOf = async (path) => Buffer.from(await ws.fs.readFile(path, "bytes"));

describe("read and edit", () => {
  it.each(Object.keys(SAVED))("keep a file that is saved with %s and no last newline", async (form) => {
    await ws.fs.writeFile("saved", SAVED[form]("café\nnaïve\nend"));
    await ws.fs.chmod("saved", 0o751);
    expect(await call("read", { path: "saved" })).toMatchObject({ content: "café\nnaïve\nend", totalLines: 3 });
    await call("edit", { path: "saved", oldText: "é\nnaïve", newText: "è\nnew\nnaïf" });
    await call("edit", { path: "saved", oldText: "end", newText: "end\nmore" });
    expect(await bytesOf("saved")).toEqual(SAVED[form]("cafè\nnew\nnaïf\nend\nmore"));
    expect((await ws.fs.stat("saved")).mode & 0o777).toBe(0o751);
  });

  it.each([
    ["mixed endings", "a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "a\nB\nC\nd", "a\r\nB\nC\r\nd\n"],
    ["a line added among mixed endings", "a\r\nb\nc\r\n", "a\nb\n", "a\nx\ny\nb\n", "a\r\nx\ny\nb\nc\r\n"],
    ["CRLF in the input", "a\r\nb\r\n", "a\r\nb", "a\r\nc\r\nd", "a\r\nc\r\nd\r\n"],
    ["a stray byte in UTF-8", "\xc3\xa9 \xff x", "é", "è", "\xc3\xa8 \xff x"],
    ["Windows quotes", "\x93hi\x94 \x81", "“hi”", "‘5 €’", "\x915 \x80\x92 \x81"],
    ["an odd byte after UTF-16", "\xff\xfea\0\0\xd8!", "a", "b", "\xff\xfeb\0\0\xd8!"],
    ["replacement patterns", "a b", "a", "$& $1", "$& $1 b"],
  ])("change no other byte, given %s", async (_, before, oldText, newText, after) => {
    await ws.fs.writeFile("odd", before, "latin1");
    await call("edit", { path: "odd", oldText, newText });
    expect(await ws.fs.readFile("odd", "latin1")).toBe(after);
  });

  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 12 });
  const lf = (value) => value.replace(/\r\n?/g, "\n");

  it("keep all around a random edit, and give the text that was asked for", () => {
    const around = text("a", "é", "😀", "\n", "\r\n", "b\rb");
    const property = fc.property(around, around, around, text("a", "è", "\n"), (head, old, tail, fresh) => {
      const edit = { path: "f", oldText: `<${lf(old)}>`, newText: `${fresh}!` };
      const after = replaceIn(`${head}<${old}>${tail}`, edit).text;
      expect([after.startsWith(head), after.endsWith(`!${tail}`)]).toEqual([true, true]);
      expect(lf(after)).toBe(`${lf(head)}${fresh}!${lf(tail)}`);
    });
    fc.assert(property, { seed: 7, numRuns: 300 });
  });

  it("page through any text, however it arrives, with nothing lost or repeated", () => {
    const pieces = fc.array(text("a", "😀", "\n", "\r"), { maxLength: 5 });
    const property = fc.property(
      pieces,
      fc.integer({ min: 1, max: 4 }),
      fc.integer({ min: 3, max: 9 }),
      (all, n, max) => {
        let seen = "";
        for (let next = { offset: 1, column: 1 }; next; ) {
          const pager = new Pager(next, n, max);
          for (const piece of [...all, undefined]) pager.push(piece);
          expect(pager.content.length).toBeLessThanOrEqual(max);
          seen += pager.content;
          next = pager.next;
        }
        expect(seen).toBe(lf(all.join("")));
      },
    );
    fc.assert(property, { seed: 7, numRuns: 300 });
  });

  it("cut one very long line, say how to go on, and edit inside it", async () => {
    const line = `${"x".repeat(600_000)}needle${"y".repeat(600_000)}`;
    await ws.fs.writeFile("long", line);
    expect((await call("read", { path: "long" })).note).toContain("offset 1 and column 1001");
    expect((await call("read", { path: "long", column: 600_001 })).content).toBe(`needle${"y".repeat(994)}`);
    await call("edit", { path: "long", oldText: "needle", newText: "pin" });
    expect((await bytesOf("long")).equals(Buffer.from(line.replace("needle", "pin")))).toBe(true);
  });

  it("page a file that is too large to edit", async () => {
    await ws.fs.writeFile("large", `${`${"x".repeat(99_999)}\n`.repeat(100)}last\n`);
    expect(await call("read", { path: "large" })).not.toHaveProperty("totalLines");
    expect(await call("read", { path: "large", offset: 101 })).toMatchObject({ content: "last\n", totalLines: 101 });
    await expect(call("edit", { path: "large", oldText: "last", newText: "" })).rejects.toThrow(/EFBIG.*sed/);
  });

  it("know a binary file", async () => {
    await ws.fs.writeFile("a.png", "89504e470d0a1a0a0000000d4948445200000001", "hex");
    expect(await call("read", { path: "a.png" })).toMatchObject({ binary: true, size: 20, content: "" });
    await expect(call("edit", { path: "a.png", oldText: "PNG", newText: "GIF" })).rejects.toThrow("binary");
  });

  it("keep every one of several edits that are sent at once", async () => {
    await ws.fs.writeFile("shared", "abcdef");
    await Promise.all([..."abcdef"].map((x) => call("edit", { path: "shared", oldText: x, newText: x.toUpperCase() })));
    expect(await ws.fs.readFile("shared", "utf8")).toBe("ABCDEF");
  });
});

it.each([
  ["edit", { oldText: "same", newText: "x" }, /matches 2 times.*lines 1, 3/],
  ["edit", { oldText: "  if (x)", newText: "x" }, /line 2 differs only in spaces/],
  ["edit", { oldText: "é", newText: "中" }, /newText holds "中".*Latin-1/],
  ["edit", { oldText: "", newText: "x" }, /oldText/],
  ["edit", { old_text: "é", newText: "x" }, /oldText.*old_text/],
  ["write", { content: 5 }, /content/],
  ["read", { offset: 9 }, /offset 9 is past the end.*3 lines/],
  ["read", { path: "missing" }, /ENOENT.*list or find/],
  ["read", { path: "." }, /EISDIR.*list/],
  ["grep", { pattern: "(" }, /pattern/],
])("refuses %s of %j with the cause, and changes nothing", async (tool, input, cause) => {
  const { rev } = await ws.fs.writeFile("strict", "same\n\tif (x)\nsame é\n", "latin1");
  await expect(call(tool, { path: "strict", ...input })).rejects.toThrow(cause);
  expect((await ws.status()).rev).toBe(rev);
});

it.each([
  ["list", {}, "entries"],
  ["find", { glob: "*.txt" }, "entries"],
  ["grep", { pattern: "hit" }, "matches"],
])("pages %s within the bound, and skips nothing", async (tool, input, field) => {
  const names = Array.from({ length: 40 }, (_, i) => `${i + 10}.txt`);
  await ws.fs.batch(names.map((name) => ({ op: "writeFile", path: `many/${name}`, data: "hit", recursive: true })));
  const seen = [];
  let cursor;
  do {
    const page = await call(tool, { ...input, path: "many", cursor });
    expect(JSON.stringify(page[field]).length).toBeLessThan(1010);
    seen.push(...page[field].map(({ path }) => path.replace("many/", "")));
    cursor = page.cursor;
  } while (cursor);
  expect(seen).toEqual(names);
});

it("undoes one edit or write under a label, and the label still covers the rest", async () => {
  const turn = await toolsOf(ws.as({ label: "turn" }));
  await turn("write", { path: "u/a", content: "one" });
  const edited = await turn("edit", { path: "u/a", oldText: "one", newText: "two" });
  const written = await turn("write", { path: "u/b", content: "b" });
  expect((await turn("diff", {})).changes).toMatchObject([{ path: "/workspace/u/b" }]);
  expect(await turn("undo", edited.undo)).toMatchObject({ conflicts: [] });
  expect([await ws.fs.readFile("u/a", "utf8"), await ws.fs.exists("u/b")]).toEqual(["one", true]);
  await turn("undo", written.undo);
  expect(await ws.fs.exists("u/b")).toBe(false);
  await turn("undo", { label: "turn" });
  expect(await ws.fs.exists("u")).toBe(false);
});

it("undoes the latest edits one by one when given no input", async () => {
  await call("write", { path: "steps", content: "1" });
  await call("edit", { path: "steps", oldText: "1", newText: "2" });
  await call("edit", { path: "steps", oldText: "2", newText: "3" });
  await call("undo", {});
  await call("undo", {});
  expect(await ws.fs.readFile("steps", "utf8")).toBe("1");
});

it("pages a long patch, and goes back to a snapshot without touching memory", async () => {
  await call("snapshot", { name: "clean" });
  await call("write", { path: "patched", content: "a line of text\n".repeat(200) });
  await call("memory", { action: "commit", params: { triplets: [{ subject: "a", relation: "is", object: "b" }] } });
  let patch = "";
  for (let next = {}; next; ) {
    const page = await call("diff", { from: "clean", ...next });
    expect(page.patch.length).toBeLessThanOrEqual(1000);
    patch += page.patch;
    next = page.next;
  }
  expect(patch).toBe((await ws.history.diff({ from: "clean", patch: true })).patch);
  await call("undo", { snapshot: "clean" });
  expect([await ws.fs.exists("patched"), (await ws.memory.introspect()).facts]).toEqual([false, 1]);
});

it("pages a diff of several long patches, for a caller that keeps its other fields as it is told to", async () => {
  await call("snapshot", { name: "few" });
  for (let i = 0; i < 12; i++) await call("write", { path: `paged/${i}`, content: "a line of text\n".repeat(60) });
  let patch = "";
  for (let input = { from: "few" }; input; ) {
    const page = await call("diff", input);
    patch += page.patch;
    input = page.next && { ...input, ...page.next };
  }
  const files = (text) => text.split(/^(?=diff )/m).sort();
  expect(files(patch)).toEqual(files((await ws.history.diff({ from: "few", patch: true })).patch));
});

it("logs each call, and none of its content", async () => {
  const logged = await toolsOf(ws.as({ label: "logged" }));
  await logged("write", { path: ".env", content: " KEY=hunter2" });
  await logged("grep", { pattern: "hunter2", path: ".env" });
  await expect(logged("edit", { path: ".env", oldText: "KEY = hunter2", newText: "" })).rejects.toThrow("hunter2");
  const { events } = await ws.events.query({ kind: "tool", label: "logged" });
  expect(events.map(({ data }) => data)).toMatchObject([
    { tool: "write", ok: true, path: ".env" },
    { tool: "grep", ok: true },
    { tool: "edit", ok: false, error: "NO_MATCH" },
  ]);
  expect(JSON.stringify(events)).not.toContain("hunter2");
});

it("runs nothing for a call that is cancelled while its backend starts", async () => {
  const abort = new AbortController();
  const run = vi.fn(async () => ({ exitCode: 0 }));
  const backend = { id: "slow", description: "", connect: async () => abort.abort(), run, kill: async () => {} };
  const starting = new BaseWorkspace({ storage: localStorage(), backends: [backend] }, { codec: nativeCodec });
  const exec = (await createTools(starting)).find(({ name }) => name === "exec");
  await expect(exec.handler({ command: "rm -r src" }, abort)).rejects.toThrow("ABORT_ERR");
  expect(run).not.toHaveBeenCalled();
});

it("leaves out all that writes when read-only, and exec when there is no backend", async () => {
  const names = async (options) => (await createTools(ws, options)).map(({ name }) => name);
  expect(await names({ readOnly: true })).toEqual(["read", "list", "find", "grep", "diff", "memory"]);
  expect(await names()).not.toContain("exec");
  const reader = await toolsOf(ws, { readOnly: true });
  await expect(reader("memory", { action: "purge", params: { subject: "a" } })).rejects.toThrow("action");
});
