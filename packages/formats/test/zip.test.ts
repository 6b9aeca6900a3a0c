import { Buffer } from "node:buffer";
import { describe, expect, test } from "vitest";
import { needs } from "../../../test/harness/needs.ts";
import { hasReal, playOnDisk } from "../../bash/test/shell.ts";
import { decodeName } from "../../dofs/src/bytes.ts";
import { Central } from "../src/zip/format.ts";
import { ZipArchive } from "../src/zip/read.ts";

const zipped = (): Buffer =>
  Buffer.from(playOnDisk({ command: "echo one > cafX; echo two > b; zip -q - cafX b" }).stdout, "latin1");

async function entriesOf(bytes: Buffer) {
  const archive = await ZipArchive.open({
    size: bytes.length,
    read: async (at, size) => bytes.subarray(at, at + size),
  });
  return archive && [...archive.entries()];
}

describe.runIf(needs(hasReal("zip", /Info-ZIP/), "zip"))("the zip reader", () => {
  test("turns a name from DOS into UTF-8", async () => {
    const bytes = zipped();
    const entry = bytes.indexOf(Central.signature);
    bytes[entry + Central.host[0]] = 0;
    bytes[entry + Central.size + 3] = 0x82;
    expect((await entriesOf(bytes))?.map(({ path }) => decodeName(path))).toEqual(["café", "b"]);
  });

  test("rejects entries that share their data", async () => {
    const bytes = zipped();
    bytes.writeUInt32LE(0, bytes.lastIndexOf(Central.signature) + Central.offset[0]);
    await expect(entriesOf(bytes)).rejects.toThrow("overlap");
  });

  test("takes an archive that was cut short for none", async () => {
    expect(await entriesOf(zipped().subarray(0, -10))).toBeUndefined();
  });
});
