import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../bash/test/shell.ts";

const shell = new TestShell();

const SAMPLES = [
  ...[
    "",
    "x",
    "text",
    "a\r\nb\n",
    "a\rb\r",
    "caf\xc3\xa9\n",
    "caf\xe9\n",
    "a\x80b\n",
    "\xef\xbb\xbfhi\r\n",
    "\xff\xfeh\0i\0\n\0",
  ],
  ...[
    `${"long ".repeat(70)}\n`,
    "a\x1b[1m\bb\n",
    '{"a":[1]}\n',
    '{"a":1}\n{"a":2}\n',
    "a,b\n1,2\n3,4\n",
    "[section]\nkey=1\n",
  ],
  ...[
    "#!/bin/sh\necho\r\n",
    "#!/usr/bin/env bash\n",
    "#!/usr/bin/env python3\n",
    "#!/usr/bin/env node\n",
    "from a import b\n",
  ],
  ...[
    "export const a = 1;\n",
    "#include <a.h>\n",
    "<!DOCTYPE html>\n",
    '<?xml version="1.0"?>\n<a/>\n',
    "%PDF-1.4\n/Count 3\n",
  ],
  "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x02\0\0\x01\0\x08\x06\0\0\0\0\0\0\0",
  "GIF89a\x02\0\x03\0\0\0\0;",
];

describe.runIf(needs(hasReal("file", /file-5\.44/) && hasReal("zip"), "file 5.44 and zip"))(
  "file says what the real one says",
  () => {
    test.each(["", "-b", "-i", "--mime-type -N", "--mime-encoding", "-L -F ,"])("with `%s`", async (options) => {
      const files = {
        ...Object.fromEntries(SAMPLES.map((text, i) => [`f${i}`, Buffer.from(text, "latin1")])),
        "é.gz": gzipSync("text"),
        "d/program": readFileSync("/bin/true"),
        zip: Buffer.from(playOnDisk({ command: "seq 99 > n; zip -q - n" }).stdout, "latin1"),
      };
      const command = `ln -s f2 link; seq 9 > n; touch -d 2020-01-02 n; gzip -9 n; tar cf t f2; file ${options} * d/* none - < f3; rm t`;
      expect(comparable(await shell.play({ command, files }))).toEqual(comparable(playOnDisk({ command, files })));
    });
  },
);

test("file refuses what it cannot be sure of, and prints nothing", async () => {
  const outcome = await shell.play({ command: "file a b", files: { a: "text\n", b: "\0\x01\x02\x03" } });
  expect(wasRefused(outcome)).toBe(true);
  expect(outcome.stdout).toBe("");
});

test.each([
  ["Avro", "Object.keys(a);\n"],
  ["Nim", "It imports most files, and lets you choose when.\n"],
  ["REXX", `${"Some words.\n".repeat(10)}  say "so"\n`],
  ["C", "\tchar* name = 0;\n"],
  ["Python twice over", "from a import b\ntry:\n  b()\nexcept E:\n  pass\nfinally:\n  b()\n"],
  ["Python in spite of its markup", 'from a import b\npage = """<!DOCTYPE html>\n<html>"""\n'],
])("file refuses a text that the real one may take for %s", async (_, text) => {
  expect(wasRefused(await shell.play({ command: ["file", "a"], files: { a: text } }))).toBe(true);
});
