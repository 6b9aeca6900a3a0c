import { createPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { identify } from "../../workspace/src/http/access.ts";
import { Passes } from "../../workspace/src/inspector/passes.ts";
import { LogWindow } from "../src/client/event-window.ts";
import { applyPatch, changedPart, pairUp, parsePatch } from "../src/page/history/patch.ts";
import { decodePath, encodePath } from "../src/page/path-encoding.ts";
import { printable, printableLines, startOf } from "../src/page/text.ts";
import { FOLD_COMMITS, writersOf } from "../src/page/timeline/folding.ts";

test("a pass stops working when its time is over", () => {
  let now = 0;
  const store = { meta: new Map(), identity: "a", now: () => now, codec: { hash: (bytes) => bytes.join() } };
  const passes = new Passes({ store }, "token", "codes", 1000, () => undefined);
  const { secret } = passes.issue();
  now = 999;
  expect(passes.find(secret)).toBeDefined();
  now = 1000;
  expect(passes.find(secret)).toBeUndefined();
});

test("on plain HTTP, where browsers send no Sec-Fetch-Site, a cookie needs proof of its origin", async () => {
  const ask = (headers) =>
    identify(new Request("http://box.test:80/c/a/status", { headers }), { token: "token" }, undefined, {
      accessOf: () => "cookie",
    });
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

test.each(["😀", "e\u0301", "👩‍👩‍👧", "🇳🇴"])("text is never cut inside %s", (character) => {
  const text = `ab${character}cd`;
  for (let length = 2; length < 2 + character.length; length++) expect(startOf(text, length)).toBe("ab");
  expect(startOf(text, 2 + character.length)).toBe(`ab${character}`);
});

test("side by side, each deleted line faces the added one that took its place", () => {
  const [{ lines }] = parsePatch("diff --git a/f b/f\n@@ -1,4 +1,5 @@\n-a\n-b\n+A\n same\n+new\n-c\n+C\n+D");
  const rows = pairUp(lines.slice(1)).pairs.map((pair) => pair.map((line) => line?.text ?? "").join("|"));
  expect(rows).toEqual(["a|A", "b|", "same|same", "|new", "c|C", "|D"]);
  expect(changedPart("let total = 😀 + 1;", "let total = 😁 + 1;")).toEqual([12, 14]);
});

test("a window that folds commits counts each once, however far it pages either way", async () => {
  const commit = { changes: [{ path: "/workspace/log", type: "modified" }], changeCount: 1 };
  const log = Array.from({ length: 6000 }, (_, i) => {
    const isStep = i % 1500 < 100 && i % 2 === 0;
    return { seq: i + 1, time: 0, kind: isStep ? "step" : "commit", actor: `writer ${i % 3}`, data: commit };
  });
  const read = async ({ before, after, limit }) =>
    before === undefined ? log.slice(after, after + limit) : log.slice(0, before - 1).slice(-limit);
  const window = new LogWindow(60, read, FOLD_COMMITS);
  window.take({ events: log.slice(-60), through: 6000, tail: true });
  for (const [more, load] of [
    ["hasOlder", window.loadOlder],
    ["hasNewer", window.loadNewer],
  ] as const) {
    expect(window.getSnapshot()[more]).toBe(true);
    while (window.getSnapshot()[more]) {
      await load(20);
      const { events } = window.getSnapshot();
      const counts = events.flatMap((event) => writersOf(event)?.map(({ data }) => data.commits) ?? 1);
      expect(counts.reduce((sum, count) => sum + count)).toBe(
        events.at(-1).seq - (events[0].since ?? events[0].seq) + 1,
      );
      expect(counts.length).toBeLessThan(64);
    }
  }
  expect(window.getSnapshot().events.at(-1).seq).toBe(6000);
});

test("a patch applies to the exact text, whatever its line ends", () => {
  const text = fc.array(fc.constantFrom("a", "b", "\n", "\n", "\r\n", "\r", "-", "\\"), { maxLength: 60, size: "max" });
  fc.assert(
    fc.property(text, text, (old, fresh) => {
      const [before, after] = [old.join(""), fresh.join("")];
      const [patch] = parsePatch(`diff --git a/f b/f\n${createPatch("f", before, after)}`);
      expect(applyPatch(before, patch)).toBe(after);
    }),
    { seed: 20, numRuns: 500 },
  );
});
