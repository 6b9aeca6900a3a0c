/** A small write stores about its own size, by every way in. */
import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { TestShell } from "../../bash/test/shell.ts";
import { CHUNK_SIZE, EMPTY_CONTENT } from "../../dofs/src/index.ts";
import { extendNow } from "../../vfs/src/bytes-in.ts";
import { Committer } from "../../vfs/src/committer.ts";
import { lookup } from "../../vfs/src/paths.ts";

const line = () => `${randomBytes(75).toString("base64").slice(1)}\n`;
const LINES = Array.from({ length: 2000 }, line);

async function growth({ core }, work) {
  const before = core.sql.size();
  await work();
  return core.sql.size() - before;
}

async function run(shell, command) {
  expect(await shell.run(command, { timeoutMs: 300_000 })).toMatchObject({ exitCode: 0, stderr: "" });
}

/** As the Node provider writes, which cannot wait. */
function writeNow({ core }, path, text, appends) {
  const previous = lookup(core.store, path).node.content;
  const extension = { base: appends ? previous : EMPTY_CONTENT, bytes: Buffer.from(text), previous };
  new Committer(core, {}).now((edit) => edit.write(path, extendNow(core.store, extension), {}));
}

test.each<[string, (shell: TestShell) => unknown]>([
  [
    "fs",
    async ({ fs }) => {
      for (const text of LINES) await fs.appendFile("log", text);
    },
  ],
  ["the worker shell", (shell) => run(shell, 'while read -r line; do echo "$line" >> log; done < lines')],
])("2,000 appends of 100 bytes through %s store at most 10 bytes for each byte", async (_, append) => {
  const shell = new TestShell();
  const text = LINES.join("");
  await shell.fs.writeFile("lines", text);
  expect(await growth(shell, () => append(shell))).toBeLessThanOrEqual(10 * text.length);
  expect(await shell.fs.readFile("log", "utf8")).toBe(text);
});

const MORE = "one more line\n";
const OLD = randomBytes(CHUNK_SIZE).toString("hex").concat(LINES.join(""));
const AT = CHUNK_SIZE - 2;
const EDITED = `${OLD.slice(0, AT)}EDIT${OLD.slice(AT + 4)}`;

test.each<[string, string, (shell: TestShell) => unknown]>([
  ["writeFile", EDITED, ({ fs }) => fs.writeFile("file", EDITED)],
  ["a stream", EDITED, ({ fs }) => fs.writeFile("file", new Blob([EDITED]).stream())],
  ["an appended stream", OLD + MORE, ({ fs }) => fs.appendFile("file", new Blob([MORE]).stream())],
  ["a batch", EDITED, ({ fs }) => fs.batch([{ op: "writeFile", path: "file", data: EDITED }])],
  ["truncate", OLD.slice(0, -100), ({ fs }) => fs.truncate("file", OLD.length - 100)],
  ["a synchronous write", EDITED, (shell) => writeNow(shell, "file", EDITED, false)],
  ["a synchronous append", OLD + MORE, (shell) => writeNow(shell, "file", MORE, true)],
  ["dd", EDITED, (shell) => run(shell, `printf EDIT | dd of=file bs=1 seek=${AT} conv=notrunc status=none`)],
  [
    "a redirection",
    OLD + MORE,
    (shell) => run(shell, `cp file /tmp/a; echo one more line >> /tmp/a; cat /tmp/a > file`),
  ],
  ["sed -i", OLD + MORE, (shell) => run(shell, "sed -i '$a one more line' file")],
])("a small change to a large file by %s stores a few pages", async (_, wanted, change) => {
  const shell = new TestShell();
  await shell.fs.writeFile("file", OLD);
  expect(await growth(shell, () => change(shell))).toBeLessThanOrEqual(16 * 1024);
  expect((await shell.fs.readFile("file", "utf8")) === wanted).toBe(true);
});
