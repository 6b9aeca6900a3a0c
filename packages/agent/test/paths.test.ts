/** Globs and paths as models write them. */
import { expect, test } from "vitest";
import { callerOf, withTools } from "./fixtures/tools.ts";

const PATHS = [
  "app/(shop)/page.tsx",
  "app/[[...slug]]/page.tsx",
  "app/[lang]/[post-id]/v1.ts",
  "app/[lang]/page.tsx",
  "app/l/page.tsx",
  "docs/a.md",
  "docs/deep/b.md",
  "node_modules/ms/index.js",
  "{{name}}/x.py",
];
const project = () => withTools(Object.fromEntries(PATHS.map((path) => [path, "hit"])));

test.each([
  [{ glob: "/workspace/docs/*.md" }, [5]],
  [{ glob: "/workspace/**/*.md", path: "docs/deep" }, [6]],
  [{ glob: "/docs/*.md" }, [5]],
  [{ glob: "./docs/**/*.md" }, [5, 6]],
  [{ glob: "docs/*.md", path: "docs" }, [5]],
  [{ glob: "../docs/*.md", path: "docs" }, [5]],
  [{ glob: "!*.tsx" }, [2, 5, 6, 8]],
  [{ glob: ["*.md", "!/workspace/docs/deep/**"] }, [5]],
  [{ glob: "*.py, *.ts" }, [2, 8]],
  [{ glob: "**/*.{py,md}", exclude: ["deep"] }, [5, 8]],
  [{ glob: "*.@(py|ts)" }, [2, 8]],
  [{ glob: "v{0..3}.ts" }, [2]],
  [{ glob: "app/[lang]/**" }, [2, 3]],
  [{ glob: "app/\\[lang\\]/*.tsx" }, [3]],
  [{ glob: "/workspace/app/[lang]/*.tsx", path: "app/[lang]" }, [3]],
  [{ glob: "**/[post-id]/v[0-9].ts" }, [2]],
  [{ glob: "app/[k-m]/*" }, [4]],
  [{ glob: "app/{(shop),[[...slug]]}/*" }, [0, 1]],
  [{ glob: "{{name}}/*.{py}" }, [8]],
  [{ glob: "node_modules/ms/*" }, [7]],
])("find and grep with %j give the same files", async (input, indexes) => {
  const { call } = await project();
  const paths = (found) => found.map(({ path }) => path);
  const expected = indexes.map((index) => PATHS[index]);
  expect(paths((await call("find", { ...input, type: "file" })).entries)).toEqual(expected);
  expect(paths((await call("grep", { ...input, pattern: "hit" })).matches)).toEqual(expected);
});

test("an empty result says what was searched and what was skipped", async () => {
  const { ws, call } = await withTools({ "src/a.ts": "a", "src/b.ts": "\0\x01", "src/c.js": "z" });
  await ws.fs.symlink("c.js", "src/d.ts");
  expect((await call("grep", { pattern: "z", path: "src", glob: "*.ts" })).note).toBe(
    "No matches. Searched 1 file in /workspace/src with the glob *.ts. Skipped node_modules, .git, 1 binary file, 1 symlink.",
  );
  expect((await call("find", { glob: "*.py", maxDepth: 2 })).note).toMatch(
    /\*\.py to a depth of 2\. Skipped node_modules/,
  );
});

test.each([
  ["read", { path: "src/Parser.ts" }],
  ["read", { path: "scr/parser.js" }],
  ["read", { path: "parser.ts" }],
  ["edit", { path: "src/parsr.ts", oldText: "a", newText: "b" }],
  ["grep", { path: "lib/parser.ts", pattern: "a" }],
  ["apply_patch", { patch: "*** Begin Patch\n*** Delete File: src/parsers.ts\n*** End Patch" }],
])("%s of a missing path, %j, names the near match", async (tool, input) => {
  const { call } = await withTools({ "src/parser.ts": "a", "src/lexer.ts": "a" });
  await expect(call(tool, input)).rejects.toThrow(/^ENOENT.*Did you mean src\/parser\.ts\?/);
});

test("a name that only looks like the typed one is read, and is spelled out for the other tools", async () => {
  const { call } = await withTools({ "cafe\u0301/9.41\u202fPM.txt": "shot" });
  const path = "café/9.41 PM.txt";
  expect(await call("read", { path })).toMatchObject({ content: "shot", path: "cafe\u0301/9.41\u202fPM.txt" });
  await expect(call("edit", { path, oldText: "shot", newText: "" })).rejects.toThrow("cafe\\u0301/9.41\\u202fPM.txt");
});

test.each(["/tmp/check.py", "../check.py", "new/../../check.py", "out/check.py", "dangling", "/workspace2/a"])(
  "no tool writes to %s, which no command would see",
  async (path) => {
    const { ws, call } = await withTools({ "/etc/there": "a" });
    await ws.fs.symlink("/etc", "out");
    await ws.fs.symlink("/nowhere", "dangling");
    const { rev } = await ws.status();
    const patch = `*** Begin Patch\n*** Add File: ${path}\n+a\n*** End Patch`;
    await expect(call("write", { path, content: "a" })).rejects.toThrow(/^EACCES.*outside \/workspace/);
    await expect(call("edit", { path: "out/there", oldText: "a", newText: "b" })).rejects.toThrow(/^EACCES/);
    await expect(call("apply_patch", { patch })).rejects.toThrow(/^(EACCES|EEXIST)/);
    expect((await ws.status()).rev).toBe(rev);
  },
);

test("undo with no input refuses to take back another's work, and names the actor's own", async () => {
  const { ws, call } = await withTools();
  const user = await callerOf(ws.as({ actor: "ada" }));
  await ws.fs.writeFile("first", "a", { exec: "save-1" });
  await expect(call("undo", {})).rejects.toThrow(/^EPERM.*no change left/);
  const { undo } = await call("write", { path: "mine", content: "a" });
  await user("write", { path: "theirs", content: "a" });
  await expect(call("undo", {})).rejects.toThrow(new RegExp(`by ada.*${undo.exec}`));
  expect(await ws.fs.readdir(".")).toEqual(["first", "mine", "theirs"]);
  await user("undo", {});
  await call("undo", {});
  expect(await ws.fs.readdir(".")).toEqual(["first"]);
});

test("under a grant for one folder, the tools change and search that folder, and name nothing outside it", async () => {
  const { ws } = await withTools({ "a/pub/only.txt": "a\n", "a/secret.txt": "a\n" });
  const { token } = await ws.grants.create({ can: ["read", "write"], paths: ["a/pub"], actor: "guest", ttlMs: 60_000 });
  const call = await callerOf(ws.as({ grant: token }));
  for (const path of ["a/pub/secret.txt", "a/secrets.txt"]) {
    await expect(call("read", { path })).rejects.toThrow(/^(?!.*a\/secret\.txt)(ENOENT|EACCES|FORBIDDEN)/);
  }
  await call("apply_patch", { patch: "*** Begin Patch\n*** Delete File: a/pub/only.txt\n*** End Patch" });
  const { undo } = await call("write", { path: "a/pub/[id]/new.txt", content: "a\n" });
  await expect(call("diff", {})).rejects.toThrow("must name what to compare");
  expect((await call("diff", undo)).patch).toContain("+++ b/a/pub/[id]/new.txt");
  expect((await call("undo", { ...undo, dryRun: true })).changeCount).toBeGreaterThan(0);
  await call("apply_patch", { patch: "--- a/pub/[id]/new.txt\n+++ a/pub/[id]/new.txt\n@@\n-a\n+b\n" });
  expect((await call("grep", { pattern: ".", glob: "**/[id]/*" })).matches).toEqual([
    { path: "a/pub/[id]/new.txt", line: 1, text: "b" },
  ]);
});

test("a write through a symlink that leads back to itself by a missing folder is refused", async () => {
  const { ws, call } = await withTools();
  await ws.fs.symlink("missing/../loop", "loop");
  await expect(call("write", { path: "loop", content: "" })).rejects.toThrow(/^ELOOP/);
});
