/** Files as people save them, pictures and notebooks, through the tools. */
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createAiTools } from "../src/index.ts";
import { pictureIn } from "../src/picture.ts";
import { withEndingsOf } from "../src/text/endings.ts";
import { PNG, png } from "./fixtures/picture.ts";
import { SAVED } from "./fixtures/saved.ts";
import { withTools } from "./fixtures/tools.ts";

describe.each(Object.entries(SAVED))("a file that is saved with %s", (_, save) => {
  const TEXT = "café one\ntwo\nnaïve two\n";

  test("is found by grep where read shows it, and shown by diff", async () => {
    const { call } = await withTools({ f: save(TEXT) });
    expect((await call("grep", { pattern: "^(naïve|café)" })).matches).toEqual([
      { path: "f", line: 1, text: "café one" },
      { path: "f", line: 3, text: "naïve two" },
    ]);
    const { undo } = await call("edit", { path: "f", oldText: "naïve", newText: "naïf" });
    expect((await call("diff", undo)).patch).toContain("naïf two");
  });

  test("keeps that through write, replaceAll and both forms of patch", async () => {
    const { call, bytesOf } = await withTools({ f: save(TEXT) });
    await call("write", { path: "f", content: (await call("read", { path: "f" })).content });
    expect(await bytesOf("f")).toEqual(save(TEXT));
    expect(await call("edit", { path: "f", oldText: "two", newText: "2\n2", replaceAll: true })).toMatchObject({
      replaced: 2,
    });
    await call("apply_patch", { patch: "--- a/f\n+++ b/f\n@@ -1,2 +1,3 @@\n+über\n café one\n 2\n" });
    await call("apply_patch", { patch: "*** Begin Patch\n*** Update File: f\n@@\n-über\n+à\n+b\n*** End Patch" });
    expect(await bytesOf("f")).toEqual(save("à\nb\ncafé one\n2\n2\nnaïve 2\n2\n"));
  });
});

test("write changes a file's form only when it is told to", async () => {
  const { call, bytesOf } = await withTools({ a: "\ufeffa\r\n", b: Buffer.from("é\r\n", "latin1") });
  await expect(call("write", { path: "b", content: "中\n" })).rejects.toThrow(/"中".*encoding "utf-8"/);
  await call("write", { path: "b", content: "中\n", encoding: "utf-8" });
  await call("write", { path: "a", content: "x\n", bom: false, lineEndings: "lf" });
  await call("write", { path: "c", content: "x\r\ny\n" });
  expect((await Promise.all(["a", "b", "c"].map(bytesOf))).map(String)).toEqual(["x\n", "中\r\n", "x\r\ny\n"]);
});

test("writing back what read showed keeps any mix of line endings, and no other text loses a line", () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 12 });
  const lf = (value) => value.replace(/\r\n?/g, "\n");
  const property = fc.property(text("a", "b", "\n", "\r\n", "\r"), text("a", "\n"), (old, fresh) => {
    expect(withEndingsOf(old, lf(old))).toBe(old);
    expect(lf(withEndingsOf(old, fresh))).toBe(fresh);
  });
  fc.assert(property, { seed: 18, numRuns: 500 });
});

test("an edit that misses shows the nearest lines", async () => {
  const { call } = await withTools({ f: "a\nfunction sum(a, b) {\n  return a + b;\n}\nz\n" });
  const edit = call("edit", { path: "f", oldText: "function sum(a, b) {\n  return a - b;", newText: "" });
  await expect(edit).rejects.toThrow(/line 3 is not " {2}return a - b;":\n1: a\n2: function.*\n3: {3}return a \+ b;/);
});

describe("a picture", () => {
  test("comes as an image, for the AI SDK too", async () => {
    const { ws, call } = await withTools({ shot: PNG });
    const output = await call("read", { path: "shot" });
    const image = { mediaType: "image/png", data: PNG.toString("base64") };
    expect(output).toMatchObject({ images: [image], note: expect.stringContaining("3 by 2") });
    expect((await createAiTools(ws)).read.toModelOutput({ output }).value[1]).toEqual({ type: "image-data", ...image });
  });

  test("that is damaged anywhere is never an error", () => {
    const starts = [PNG.subarray(0, 16), "GIF89a", "\xff\xd8\xff\xc0", "RIFF\0\0\0\0WEBPVP8X", "\0\0\0\x10ftypavif"];
    const property = fc.property(
      fc.constantFrom(...starts),
      fc.uint8Array({ maxLength: 40, size: "max" }),
      (start, rest) => {
        expect(() => pictureIn(Buffer.concat([Buffer.from(start, "latin1"), rest]))).not.toThrow();
      },
    );
    fc.assert(property, { seed: 18, numRuns: 2000 });
  });

  test.each([
    ["is cut short", PNG.subarray(0, -20), "cut short"],
    ["is too wide", png(9000, 1), "too large"],
    ["is too heavy", Buffer.concat([PNG, Buffer.alloc(4_000_000)]), "too large"],
  ])("that %s is described and not sent", async (_, bytes, why) => {
    const output = await (await withTools({ "a.png": bytes })).call("read", { path: "a.png" });
    expect([output.images, output.note]).toEqual([undefined, expect.stringContaining(why)]);
  });
});

describe("a notebook", () => {
  const notebook = (source) => {
    const outputs = [
      { output_type: "stream", name: "stdout", text: ["hi\n"] },
      { output_type: "display_data", data: { "image/png": `${PNG.toString("base64")}\n`, "text/plain": ["<Figure>"] } },
      { output_type: "error", ename: "E", evalue: "v", traceback: ["\x1b[31mKeyError\x1b[0m: 1"] },
    ];
    const cells = [
      { cell_type: "markdown", source: `# Plot ![](data:image/png;base64,${PNG.toString("base64")})` },
      { cell_type: "code", metadata: { scale: "ONE" }, outputs, source },
    ];
    // Python writes 1.0, which JSON.stringify would not give back.
    return `${JSON.stringify({ cells, nbformat: 4 }, null, 1).replace('"ONE"', "1.0")}\n`;
  };

  test("is read as its cells, with its pictures as images", async () => {
    const { call } = await withTools({ "n.ipynb": notebook(["x = 1\n", 'print("hi")']) });
    const { content, images } = await call("read", { path: "n.ipynb" });
    const picture = "[a PNG picture of 3 by 2 pixels]";
    expect(content.split("\n")).toEqual([
      ...[
        "[cell 1: markdown]",
        "# Plot ![](data:image/png;base64,…)",
        picture,
        "[cell 2: code]",
        "x = 1",
        'print("hi")',
      ],
      ...["[output of cell 2: stdout]", "hi", "[output of cell 2: display_data]", picture],
      ...["[output of cell 2: error]", "KeyError: 1", ""],
    ]);
    expect(images).toHaveLength(2);
    expect((await call("read", { path: "n.ipynb", offset: 4, limit: 3 })).images).toBeUndefined();
    expect((await call("read", { path: "n.ipynb", raw: true })).content).toContain('"cell_type"');
  });

  test("is edited by the text that read shows, and no other byte changes", async () => {
    const { call, bytesOf } = await withTools({ "n.ipynb": notebook(["x = 1\n", 'print("hi")']) });
    const edit = { path: "n.ipynb", oldText: '1\nprint("hi")', newText: '"é"\ny = 2\nprint(x)' };
    expect(await call("edit", edit)).toMatchObject({ cell: 2, line: 1 });
    expect(String(await bytesOf("n.ipynb"))).toBe(notebook(['x = "é"\n', "y = 2\n", "print(x)"]));
  });

  test("that is not valid is read as text", async () => {
    const { call } = await withTools({ "n.ipynb": "<<<<<<< ours\n" });
    expect((await call("read", { path: "n.ipynb" })).content).toBe("<<<<<<< ours\n");
  });
});
