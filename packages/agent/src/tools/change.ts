/** `write` and `edit`. Each commits under an id of its own, so it is undone alone and keeps the view's label. */
import * as z from "zod";
import { errorCode } from "../../../core/src/errors.ts";
import { FILE_ENCODINGS, PLAIN, readText, withLf } from "../../../core/src/text.ts";
import { writablePlace } from "../paths.ts";
import { withEndingsOf } from "../text/endings.ts";
import { cellsIn, isNotebook, replaceInCells } from "../text/notebook.ts";
import { replaceIn } from "../text/replace.ts";
import { bytesFor, checkSize, storedText } from "../text/stored.ts";
import { defineTool, newId, pathField, ToolError, textField } from "../tool.ts";

/** Each lost attempt means that another edit landed, so this many can be sent at once. */
const ATTEMPTS = 32;
const ENDINGS = { lf: "\n", crlf: "\r\n", cr: "\r" };

/** Runs `attempt` again while it fails because someone else wrote between its read and its write. */
export async function untilUncontested<T>(attempt: () => Promise<T>, codes = ["ETAG_MISMATCH"]): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof ToolError || !codes.includes(errorCode(error) ?? "") || count === ATTEMPTS) throw error;
    }
  }
}

export const write = defineTool({
  name: "write",
  access: "destroy",
  description:
    "Create a file in /workspace, with its parent directories, or replace all of it. A file that exists keeps its " +
    "encoding, BOM and line endings, and a new one is UTF-8. To change part of a file, use edit. The result's `undo` " +
    "is the input for the undo and diff tools.",
  input: z.strictObject({
    path: pathField,
    content: textField,
    encoding: z.enum(FILE_ENCODINGS).optional().describe("Only to change it"),
    bom: z.boolean().optional().describe("Only to add or drop one"),
    lineEndings: z.enum(["lf", "crlf", "cr"]).optional().describe("Only to change them"),
  }),
  async run({ path, content, ...told }, { workspace: { fs } }) {
    await writablePlace(fs, path);
    const before = await storedText(fs, path);
    const old = before ?? { text: "", format: PLAIN };
    const encoding = told.encoding ?? old.format.encoding;
    const usualBom = encoding === old.format.encoding ? old.format.bom : encoding.startsWith("utf-16");
    const bom = told.bom ?? (content.startsWith("\ufeff") || usualBom);
    if (told.bom && encoding === "windows-1252")
      throw new ToolError("EINVAL", "Windows-1252 has no BOM; give an `encoding` too");
    let text = content.replace(/^\ufeff/, "");
    if (told.lineEndings) text = withLf(text).replaceAll("\n", ENDINGS[told.lineEndings]);
    // `read` never shows a CR, so content that has one means its line endings.
    else if (!text.includes("\r")) text = withEndingsOf(old.text, text);
    const exec = newId("write");
    const { size } = await fs.writeFile(path, bytesFor(path, text, { encoding, bom }, "content"), {
      recursive: true,
      exec,
    });
    return { path, size, created: !before, undo: { exec } };
  },
  logged: ({ path }, output) => ({ path, exec: output?.undo.exec }),
});

export const edit = defineTool({
  name: "edit",
  access: "destroy",
  description:
    "Replace one piece of a text file, or of a notebook's cell. oldText must match exactly once, with its " +
    "indentation, so include enough text around the change. The file keeps its encoding, line endings and mode. The " +
    "result's `undo` is the input for the undo and diff tools.",
  input: z.strictObject({
    path: pathField,
    oldText: textField.min(1, "must not be empty; to make a file, use write"),
    newText: textField.describe("Empty to delete oldText"),
    replaceAll: z.boolean().optional().describe("Replace every match"),
    raw: z.boolean().optional().describe("In a notebook's JSON, and not in its cells"),
  }),
  async run(input, { workspace: { fs } }) {
    const { path } = input;
    const exec = newId("edit");
    await writablePlace(fs, path);
    return untilUncontested(async () => {
      // The tag is taken first, so that it is never newer than the bytes.
      const { etag, size } = await fs.stat(path);
      checkSize(path, size);
      const before = readText(await fs.readFile(path, "bytes"));
      if (!before) throw new ToolError("EINVAL", `path: ${path} is a binary file; change it with a command`);
      const typed = (text: string): string => (before.format.bom ? text.replace(/^\ufeff/, "") : text);
      const change = { ...input, oldText: typed(input.oldText), newText: typed(input.newText) };
      const cells = isNotebook(path) && !input.raw ? cellsIn(before.text) : undefined;
      const { text, ...where } =
        (cells && replaceInCells(before.text, cells, change)) ?? replaceIn(before.text, change);
      const bytes = bytesFor(path, text, before.format, "newText");
      await fs.writeFile(path, bytes, { ifMatch: etag, exec });
      return { path, ...where, size: bytes.length, undo: { exec } };
    });
  },
  logged: ({ path }, output) => ({ path, exec: output?.undo.exec }),
});
