import { Buffer } from "node:buffer";
import { expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { hasReal, playOnDisk, TestShell } from "../../bash/test/shell.ts";

const STARTS = {
  bz2: "BZh91AY&SY",
  wasm: "\0asm\x01\0\0\0",
  xz: "\xfd7zXZ\0\0\x04",
  zst: "(\xb5/\xfd\x04X",
  "7z": "7z\xbc\xaf'\x1c\0\x04",
  webp: "RIFF\x40\0\0\0WEBPVP8L",
  wav: "RIFF\x40\0\0\0WAVEfmt \x10\0\0\0\x01\0\x01",
  bmp: "BM\x46\0\0\0\0\0\0\0\x36\0\0\0(\0\0\0\x02\0\0\0\x02\0\0\0\x01\0\x18",
  flac: 'fLaC\0\0\0"',
  mp4: "\0\0\0\x20ftypisom",
  mov: "\0\0\0\x14ftypqt  ",
  avif: "\0\0\0\x20ftypavif",
  woff: "wOFF\0\x01\0\0",
  woff2: "wOF2\0\x01\0\0",
};

test.runIf(needs(hasReal("file", /file-5\.44/), "file 5.44"))(
  "file knows media and archives by their starts",
  async () => {
    const files = Object.entries(STARTS).map(([name, start]) => [name, Buffer.from(start.padEnd(80, "\0"), "latin1")]);
    const given = { command: "file -i *; file bz2 wasm", files: Object.fromEntries(files) };
    expect(await new TestShell().play(given)).toEqual(playOnDisk(given));
  },
);
