/** `tar -t` and `tar -x`: goes through an archive, and picks the members that were asked for. */

import { decodeName } from "../../../../dofs/src/bytes.ts";
import { fileType, isDirectory, isFile } from "../../../../dofs/src/model.ts";
import { ByteReader } from "../../../../formats/src/byte-reader.ts";
import { compressionOf } from "../../../../formats/src/gzip.ts";
import { BLOCK, type TarEntry } from "../../../../formats/src/tar/format.ts";
import { type Flaw, readTar, startsLikeTar } from "../../../../formats/src/tar/read.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { absolutePath } from "../../../../process/src/paths.ts";
import { unpackBzip2 } from "../bzip2/read.ts";
import { expectGzip, hasGarbage, members, zeros } from "../streams.ts";
import { fatal, fatally, misuse, TROUBLE } from "./errors.ts";
import { climbs, Extractor } from "./extract.ts";
import { BZIP2_SUFFIX, checkCompression } from "./limits.ts";
import { type Names, Pattern } from "./names.ts";
import { LONGEST_NAME, Transform } from "./transform.ts";
import { shown, type Voice } from "./voice.ts";

/** Where a run of -C options leads. */
export async function enter(call: Call, directories: string[]): Promise<string> {
  let directory = call.process.cwd;
  for (const name of directories) {
    const path = absolutePath(directory, name);
    directory = await fatally(`${shown(name)}: Cannot open`, async () => {
      if (!isDirectory(await call.files.stat(path))) throw new FileError("ENOTDIR", path);
      return call.files.realpath(path);
    });
  }
  return directory;
}

export function entriesOf(call: Call, voice: Voice, reader: ByteReader): AsyncGenerator<TarEntry> {
  const report = (flaw: Flaw): void => {
    if (flaw === "lone zero block") voice.warn("alone-zero-block", `A lone zero block at ${reader.position / BLOCK}`);
    else
      call.fail(flaw === "bad header" ? "Skipping to next header" : "This does not look like a tar archive", TROUBLE);
  };
  return readTar(reader, { report });
}

/** The archive's blocks. As GNU's does, it looks for compression only in a file, and wants -z or -j for a pipe. */
async function* blocksOf(call: Call, archive: string, raw: ByteReader): AsyncGenerator<Uint8Array> {
  const start = await raw.peek(BLOCK);
  if (call.args.has("j")) return yield* unpackBzip2(call, raw);
  if (!call.args.has("z")) {
    if (startsLikeTar(start)) return yield* raw.rest();
    checkCompression(start);
    const gzip = compressionOf(start) === "gzip";
    if (gzip && archive === "-") throw fatal("Archive is compressed. Use -z option");
    const bzip2 = compressionOf(start) === "bzip2";
    if (bzip2 && archive === "-") throw fatal("Archive is compressed. Use -j option");
    if (bzip2 || (!gzip && BZIP2_SUFFIX.test(archive))) return yield* unpackBzip2(call, raw);
    if (!gzip && !/\.(gz|tgz|taz)$/.test(archive)) return yield* raw.rest();
  }
  await expectGzip(raw);
  yield* members(call, raw);
  if (await hasGarbage(raw)) {
    call.print("\ngzip: stdin: decompression OK, trailing garbage ignored\n", 2);
    throw fatal("Child returned status 2");
  }
}

/** With zeros for its holes. The pieces are views of what `blocksOf` gave, which nothing overwrites. */
async function* contentOf(call: Call, reader: ByteReader, entry: TarEntry): AsyncGenerator<Uint8Array> {
  let at = 0;
  for (const { offset, length } of [...entry.regions, { offset: entry.size, length: 0 }]) {
    for (const hole of zeros(offset - at)) {
      yield hole;
      if (call.due(hole.length)) await call.rest();
    }
    yield* reader.pieces(length);
    at = offset + length;
  }
}

/** Empty if the name has no more parts than that. */
function stripped(name: string, count: number): string {
  if (count === 0) return name;
  const parts = name.split("/").filter(Boolean);
  return parts.slice(count).join("/");
}

export async function readArchive(call: Call, voice: Voice, { names, exclusions, directories }: Names): Promise<void> {
  const { args } = call;
  const strip = args.value("strip-components") ?? "0";
  if (!/^\d+$/.test(strip)) throw misuse(`${strip}: Invalid number of elements`);
  const wanted = names.map((name) => ({
    ...name,
    pattern: new Pattern(name.text, { anchored: true, ...name.switches }),
    found: false,
  }));
  const transform = new Transform(call);
  const archive = args.value("f") ?? "-";
  const file = await fatally(`${shown(archive)}: Cannot open`, () => call.open(archive));
  const source = call.pieces(file);
  const extractor = args.has("x") && !args.has("O") ? new Extractor(call, voice) : undefined;
  const entered = new Map<string[], string>();
  try {
    const raw = new ByteReader(source);
    const reader = new ByteReader(blocksOf(call, archive, raw));
    for await (const entry of entriesOf(call, voice, reader)) {
      const [whole, target] = [decodeName(entry.path), decodeName(entry.link)];
      if (Math.max(whole.length, target.length) > LONGEST_NAME)
        throw new Refusal(`this shell takes names of at most ${LONGEST_NAME} bytes`);
      if (call.due(1500 + (wanted.length + exclusions.length) * (10 + whole.length))) await call.rest();
      const bare = whole.replace(/(?<=[^/])\/+$/, "");
      const match = wanted.find(({ text, pattern }) => text === "" || pattern.matches(bare));
      if (match) match.found = true;
      if ((!match && wanted.length > 0) || exclusions.some((pattern) => pattern.matches(bare))) continue;
      const placed = async (text: string, role: "r" | "h"): Promise<string> =>
        stripped(voice.safeName(await transform.apply(text, role), role === "h"), Number(strip));
      const name = await placed(bare, "r");
      const link = fileType(entry) === 0 ? await placed(target, "h") : await transform.apply(target, "s");
      const title = args.has("show-transformed-names") ? name + (bare === whole ? "" : "/") : whole;
      if (args.has("t")) {
        voice.announce(entry, title, link);
        continue;
      }
      if (name === "") continue;
      if (!args.has("P") && climbs(bare)) {
        voice.fail(bare, "Member name contains '..'");
        continue;
      }
      const route = match?.directories ?? directories;
      const directory = entered.get(route) ?? (await enter(call, route));
      entered.set(route, directory);
      voice.announce(entry, title, link);
      const content = contentOf(call, reader, entry);
      if (extractor) await extractor.extract({ entry, name, link, directory, content });
      else if (isFile(entry)) for await (const piece of content) call.print(piece);
    }
    // gzip's checksum comes last, and a writer into a pipe must be able to finish.
    for await (const _ of reader.rest());
  } finally {
    await source.return();
    await file.release();
    if (!call.process.signal.aborted) await extractor?.finish();
  }
  let hinted = false;
  for (const { text, switches, found } of wanted) {
    if (found) continue;
    if (!hinted && switches.wildcards === undefined && /[*?[]/.test(text)) {
      call.warn("Pattern matching characters used in file names");
      call.warn("Use --wildcards to enable pattern matching, or --no-wildcards to suppress this warning");
      hinted = true;
    }
    voice.fail(text.replace(/(?<=[^/])\/+$/, ""), "Not found in archive");
  }
}
