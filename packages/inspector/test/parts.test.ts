import { expect, test } from "vitest";
import { authorize } from "../../workspace/src/http/access.ts";
import { Passes } from "../../workspace/src/inspector/passes.ts";
import { parsePatch } from "../src/page/history/patch.ts";
import { decodePath, encodePath } from "../src/page/path-encoding.ts";
import { printable, printableLines } from "../src/page/text.ts";

test("a pass stops working when its time is over", () => {
  let now = 0;
  const store = { meta: new Map(), identity: "a", now: () => now, codec: { hash: (bytes) => bytes.join() } };
  const passes = new Passes(store, "token", "codes", 1000);
  const { secret } = passes.issue();
  now = 999;
  expect(passes.has(secret)).toBe(true);
  now = 1000;
  expect(passes.has(secret)).toBe(false);
});

test("on plain HTTP, where browsers send no Sec-Fetch-Site, a cookie needs proof of its origin", async () => {
  const ask = (headers) =>
    authorize(new Request("http://box.test:80/c/a/status", { headers }), "token", undefined, { knows: () => true });
  await expect(ask({ referer: "http://box.test/c/a/" })).resolves.toBe("cookie");
  for (const headers of [{}, { origin: "http://box.test:8080" }, { referer: "http://box.test.other.test/" }]) {
    await expect(ask(headers)).rejects.toMatchObject({ code: "FORBIDDEN" });
  }
});

test.each(["/a b/%41#?.txt", "/日本語/😀", "/latin-\udce9\udcff", "/\udcc0\udc80", "/a\\b\n"])(
  "the path %j survives a URL",
  (path) => expect(decodePath(new URL(`http://a.test${encodePath(path)}`).pathname)).toBe(path),
);

test("escapes, marks that reorder text and stray bytes are spelled out", () => {
  expect(printable("\x1b[2J\u202egnp.\udce9\n😀")).toBe("\\x1b[2J\\u202egnp.\\xe9\\x0a😀");
  expect(printableLines("a\tb\r\nc\rd\x9b")).toBe("a\tb\nc\\x0dd\\x9b");
});

test("a patch is split by file, whatever its names and lines look like", () => {
  const patch = [
    'diff --git "a/caf\\303\\251 \\"x\\"" "b/caf\\303\\251 \\"x\\""',
    "@@ -4,2 +4,2 @@",
    " same",
    "--- a/looks-like-a-header",
    "+++ b/looks-like-a-header",
    "diff --git a/old b/new name",
    "rename from old",
    "rename to new name",
    "# binary file added, not shown: logo.png",
    "# utf-16le file changed, shown as comments: wide.txt",
    "# @@ -0,0 +1 @@",
    "# +café",
  ];
  const [edited, renamed, binary, wide] = parsePatch(patch.join("\n"));
  expect([wide.path, wide.lines.at(-1)]).toEqual(["/workspace/wide.txt", { kind: "added", text: "café", after: 1 }]);
  expect(edited).toMatchObject({ path: '/workspace/café "x"', added: 1, deleted: 1 });
  expect(edited.lines.at(-1)).toEqual({ kind: "added", text: "++ b/looks-like-a-header", after: 5 });
  expect(renamed).toMatchObject({ path: "/workspace/new name", lines: [] });
  expect(binary).toMatchObject({ path: "/workspace/logo.png", lines: [{ kind: "remark" }] });
});
