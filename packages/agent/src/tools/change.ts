/** `write` and `edit`. Each commits under an id of its own, so it is undone alone and keeps the view's label. */
import { z } from "zod";
import { errorCode } from "../../../core/src/errors.ts";
import { detectFormat } from "../text/encoding.ts";
import { replaceOnce } from "../text/replace.ts";
import { defineTool, pathField, ToolError } from "../tool.ts";
import { WHOLE_FILE_BYTES } from "./read.ts";

/** Each lost attempt means that another edit landed, so this many can be sent at once. */
const ATTEMPTS = 32;

const newId = (tool: string): string => `${tool}-${crypto.randomUUID().replaceAll("-", "").slice(0, 12)}`;

const wellFormed = z.string().refine((text) => !/\p{Cs}/u.test(text), "holds half of a surrogate pair");

export const write = defineTool({
  name: "write",
  access: "destroy",
  description:
    "Create a file, with its parent directories, or replace all of it, as UTF-8. To change part of a file, use " +
    "edit. The result's `undo` is the input for the undo and diff tools.",
  input: z.strictObject({ path: pathField, content: wellFormed }),
  async run({ path, content }, { workspace: { fs } }) {
    const exec = newId("write");
    const created = !(await fs.exists(path));
    const { size } = await fs.writeFile(path, content, { recursive: true, exec });
    return { path, size, created, undo: { exec } };
  },
  logged: ({ path }, output) => ({ path, exec: output?.undo.exec }),
});

export const edit = defineTool({
  name: "edit",
  access: "destroy",
  description:
    "Replace one piece of a text file. oldText must match exactly once, with its indentation, so include enough " +
    "text around the change. The file keeps its encoding, line endings and mode. The result's `undo` is the input " +
    "for the undo and diff tools.",
  input: z.strictObject({
    path: pathField,
    oldText: wellFormed.min(1, "must not be empty; to make a file, use write"),
    newText: wellFormed.describe("Empty to delete oldText"),
  }),
  async run(input, { workspace: { fs } }) {
    const { path } = input;
    const exec = newId("edit");
    for (let attempt = 1; ; attempt++) {
      // The tag is taken first, so that it is never newer than the bytes.
      const { etag, size } = await fs.stat(path);
      if (size > WHOLE_FILE_BYTES) {
        throw new ToolError("EFBIG", `${path} is over ${WHOLE_FILE_BYTES} bytes; change it with a command such as sed`);
      }
      const before = await fs.readFile(path, "bytes");
      const format = detectFormat(before);
      if (!format) throw new ToolError("EINVAL", `path: ${path} is a binary file; change it with a command`);
      const { bytes, line } = replaceOnce(before, format, input);
      try {
        await fs.writeFile(path, bytes, { ifMatch: etag, exec });
        return { path, line, size: bytes.length, undo: { exec } };
      } catch (error) {
        if (errorCode(error) !== "ETAG_MISMATCH" || attempt === ATTEMPTS) throw error;
      }
    }
  },
  logged: ({ path }, output) => ({ path, exec: output?.undo.exec }),
});
