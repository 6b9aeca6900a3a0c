import { expect, test } from "vitest";
import { localFs } from "./local-workspace.ts";

async function withFiles(files) {
  const { fs } = localFs();
  await fs.batch(Object.entries(files).map(([path, data]) => ({ op: "writeFile", path, data, recursive: true })));
  return fs;
}

async function allPages(search, key) {
  const all = [];
  let cursor: string | undefined;
  do {
    const page = await search(cursor);
    all.push(...page[key]);
    cursor = page.cursor;
  } while (cursor);
  return all;
}

const TREE = { ".env": "", "a.ts": "", "lib/[id].js": "", "lib/b.ts": "", "lib/deep/c.tsx": "", "skip/d.ts": "" };

test.each([
  [{ glob: "*.ts" }, ["a.ts", "lib/b.ts", "skip/d.ts"]],
  [{ glob: "./*.ts" }, ["a.ts"]],
  [{ glob: "**/*.{ts,tsx}", exclude: "skip/" }, ["a.ts", "lib/b.ts", "lib/deep/c.tsx"]],
  [{ glob: "lib/**", type: "file" }, ["lib/[id].js", "lib/b.ts", "lib/deep/c.tsx"]],
  [{ glob: "/workspace/lib/*.ts" }, ["lib/b.ts"]],
  [{ glob: "lib/?.*" }, ["lib/b.ts"]],
  [{ glob: ["\\[id].js", "[!a-c].ts"] }, ["lib/[id].js", "skip/d.ts"]],
  [{ glob: "*", maxDepth: 1 }, [".env", "a.ts", "lib", "skip"]],
])("find with %j gives the same entries whole and one by one", async (options, expected) => {
  const fs = await withFiles(TREE);
  for (const limit of [1, 100]) {
    const entries = await allPages((cursor) => fs.find(".", { ...options, limit, cursor }), "entries");
    expect(entries.map(({ path }) => path)).toEqual(expected.map((path) => `/workspace/${path}`));
  }
});

test("grep gives lines and context, reads CRLF, and skips binary files", async () => {
  const fs = await withFiles({ "a.txt": "one\r\nTwo\r\nthree\r\n", "b.bin": "two\0\x01", "c.txt": "a.b\naxb" });
  expect((await fs.grep(/^two$/i, ".", { context: 1 })).matches).toEqual([
    { path: "/workspace/a.txt", line: 2, text: "Two", before: ["one"], after: ["three"] },
  ]);
  expect((await fs.grep("two")).matches).toEqual([]);
  expect((await fs.grep("a.b", "c.txt")).matches).toHaveLength(2);
  expect((await fs.grep("a.b", "c.txt", { literal: true })).matches).toHaveLength(1);
  expect((await fs.grep("a.b", "c.txt", { maxPerFile: 1 })).matches).toHaveLength(1);
});

test("grep finds each line once, across chunks and pages", async () => {
  const lines = Array.from({ length: 60_000 }, (_, i) => `${i % 997 ? "hay" : "needle"} é ${i + 1} ............`);
  const fs = await withFiles({ "a/big": lines.join("\n"), z: "needle é 1" });
  const matches = await allPages((cursor) => fs.grep("ne+dle", ".", { limit: 7, cursor }), "matches");
  expect(matches.map(({ text }) => text)).toEqual([...lines.filter((line) => line.startsWith("n")), "needle é 1"]);
  for (const { line, text } of matches) expect(text).toContain(`é ${line}`);
});

test.each([
  ["UTF-16LE with CRLF", (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le")],
  ["UTF-16BE", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
  ["Windows-1252 with CR", (text) => Buffer.from(text.replaceAll("\n", "\r"), "latin1")],
])("grep pages through a large file in %s, whose first accent comes late", async (_, save) => {
  const lines = Array.from({ length: 60_000 }, (_, i) =>
    i > 40_000 && i % 997 === 0 ? `é ${i + 1}` : "hay ".repeat(4),
  );
  const fs = await withFiles({ big: save(lines.join("\n")) });
  const matches = await allPages((cursor) => fs.grep("^é", ".", { limit: 7, cursor }), "matches");
  expect(matches.map(({ line }) => `é ${line}`)).toEqual(lines.filter((line) => line.startsWith("é")));
});

test("a costly pattern stops at its budget and goes on from the cursor", async () => {
  const fs = await withFiles({ f: `${"a\n".repeat(100_000)}y\n` });
  const pattern = "y|x{1000}z{1000}";
  expect(await fs.grep(pattern)).toEqual({ matches: [], cursor: expect.any(String) });
  expect(await allPages((cursor) => fs.grep(pattern, ".", { cursor }), "matches")).toMatchObject([{ line: 100_001 }]);
});

test("a long line is cut around its match", async () => {
  const fs = await withFiles({ min: `${"x".repeat(700_000)}needle${"x".repeat(5000)}` });
  const [match] = (await fs.grep("needle")).matches;
  expect(match).toMatchObject({ truncated: true, text: expect.stringContaining("needle") });
  expect(match.text).toHaveLength(1000);
});

test("patterns that make a backtracking engine run for ever come to an end", async () => {
  const fs = await withFiles({ ["a".repeat(200)]: `${"a".repeat(5000)}!` });
  expect((await fs.grep("^(a+)+$")).matches).toEqual([]);
  expect((await fs.find(".", `${"*a".repeat(40)}b`)).entries).toEqual([]);
  expect((await fs.find(".", "{a,b}".repeat(40))).entries).toEqual([]);
});

test("a bad pattern, glob or cursor is refused by name", async () => {
  const fs = await withFiles({});
  await expect(fs.grep("(")).rejects.toThrow(/^EINVAL: the pattern/);
  await expect(fs.find(".", "{a")).rejects.toThrow(/^EINVAL: the glob/);
  await expect(fs.find(".", { cursor: "?" })).rejects.toThrow(/^EINVAL: the cursor/);
});
