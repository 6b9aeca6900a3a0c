import { WorkspaceError } from "../../../../core/src/errors.ts";
import { decodeName } from "../../../../dofs/src/bytes.ts";
import { isFile } from "../../../../dofs/src/model.ts";
import { ByteReader } from "../../../../formats/src/byte-reader.ts";
import { FormatError } from "../../../../formats/src/errors.ts";
import { compressionOf } from "../../../../formats/src/gzip.ts";
import { BLOCK, paddingOf } from "../../../../formats/src/tar/format.ts";
import { startsLikeTar } from "../../../../formats/src/tar/read.ts";
import { END_BYTES } from "../../../../formats/src/tar/write.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { concat } from "../../../../process/src/text.ts";
import { Bzip2Failure } from "../bzip2/read.ts";
import { packBzip2 } from "../bzip2/write.ts";
import { compressed, GzipFailure, zeros } from "../streams.ts";
import { identityOf, Packer } from "./create.ts";
import { fatal, fatally, misuse, TROUBLE } from "./errors.ts";
import { BZIP2_SUFFIX, checkValues } from "./limits.ts";
import { type Names, readNames } from "./names.ts";
import { enter, entriesOf, readArchive } from "./read.ts";
import { shown, Voice } from "./voice.ts";

/** An archive is a whole number of these. */
const RECORD = 20 * BLOCK;
const GATHERED = 256 * 1024;

/** Finds where new members go: over the blank blocks at the end. */
async function findEnd(call: Call, voice: Voice, file: OpenFile, packer: Packer): Promise<number> {
  const source = call.pieces(file);
  try {
    const reader = new ByteReader(source);
    const start = await reader.peek(BLOCK);
    if (!startsLikeTar(start) && compressionOf(start)) throw fatal("Cannot update compressed archives");
    let end = 0;
    for await (const entry of start.length > 0 ? entriesOf(call, voice, reader) : []) {
      end = entry.regions.reduce((sum, { length }) => sum + length, reader.position);
      if (call.args.has("u")) packer.present.set(decodeName(entry.path).replace(/\/$/, ""), entry.mtime[0]);
      if (call.due(1500)) await call.rest();
    }
    if (call.exitCode !== 0) throw new Refusal("this shell adds nothing to a file that is not a sound archive");
    return end + paddingOf(end);
  } finally {
    await source.return();
  }
}

/** With -a, the archive's name comes before the options. */
function packed(call: Call, archive: string, blocks: AsyncGenerator<Uint8Array>): AsyncGenerator<Uint8Array> {
  const named = /\.(gz|tgz|taz)$/.test(archive) ? "z" : BZIP2_SUFFIX.test(archive) ? "j" : undefined;
  const letter = (call.args.has("a") && named) || call.args.last("z", "j");
  if (letter === "z") return compressed(call, blocks, { level: 6, origin: { mtime: 0 } });
  return letter === "j" ? packBzip2(call, blocks) : blocks;
}

async function writeArchive(call: Call, voice: Voice, { names, exclusions, idle }: Names): Promise<void> {
  const { args } = call;
  const archive = args.value("f") ?? "-";
  const creates = args.has("c");
  if (creates && !args.has("add-file", "T")) throw misuse("Cowardly refusing to create an empty archive");
  if (!creates && archive === "-") throw misuse("Options '-Aru' are incompatible with '-f -'");
  if (!creates && args.has("z", "j")) throw misuse("Cannot update compressed archives");
  const packer = new Packer(call, voice, exclusions);
  const file = await fatally(`${shown(archive)}: Cannot open`, async () =>
    archive === "-" ? call.descriptor(1).retain() : call.open(archive, creates ? "write" : "update"),
  );
  async function* blocks(start: number): AsyncGenerator<Uint8Array> {
    let [size, sent] = [start, start];
    const gathered: Uint8Array[] = [];
    for (const name of names) {
      for await (const piece of packer.pack(name, await enter(call, name.directories))) {
        gathered.push(piece);
        size += piece.length;
        if (size - sent < GATHERED) continue;
        sent = size;
        yield concat(gathered.splice(0));
      }
    }
    yield concat([...gathered, ...zeros(Math.ceil((size + END_BYTES) / RECORD) * RECORD - size)]);
  }
  await fatally(`${shown(archive)}: Cannot write`, async () => {
    try {
      const info = await file.identity();
      if (isFile(info)) packer.archive = identityOf(info);
      const start = creates ? 0 : await findEnd(call, voice, file, packer);
      if (!creates) file.seek(start);
      for await (const piece of creates ? packed(call, archive, blocks(start)) : blocks(start)) {
        await file.write(piece, call.process.signal);
      }
      await file.flush();
    } finally {
      await file.release();
    }
  });
  // Only now is it certain that the archive holds them.
  for (const path of packer.packed) {
    await call.files.remove(path, "either").catch((error) => {
      if (!(error instanceof FileError)) throw error;
      if (error.code !== "ENOENT") voice.fail(path, `Cannot remove: ${error.reason}`);
    });
  }
  if (idle.length === 0 || !creates) return;
  call.fail(
    "The following options were used after any non-optional arguments in archive create or update mode.  These options are positional and affect only arguments that follow them.  Please, rearrange them properly.",
    TROUBLE,
  );
  for (const option of idle) call.warn(`${option} has no effect`);
}

/** In tar's words. What the reader cannot do, and real tar could, is a refusal. */
function explained(call: Call, error: unknown): unknown {
  if (error instanceof GzipFailure) {
    call.print(`\ngzip: stdin: ${error.message}\n`, 2);
    return fatal("Child returned status 1");
  }
  if (error instanceof Bzip2Failure) {
    call.print(`bzip2: ${error.message}\n`, 2);
    return fatal("Child returned status 2");
  }
  if (error instanceof FormatError) return fatal(error.why ?? "Unexpected EOF in archive");
  if (error instanceof FileError) return fatal(`${shown(error.path)}: Cannot write: ${error.reason}`);
  return error instanceof WorkspaceError ? new Refusal(error.message.replace(/^\w+: /, "")) : error;
}

export async function run(call: Call): Promise<void> {
  const { args, process } = call;
  const [mode, other] = new Set(args.given.map(([key]) => key).filter((key) => /^[cxtru]$/.test(key)));
  const modes = "'-Acdtrux', '--delete' or '--test-label'";
  if (!mode) throw misuse(`You must specify one of the ${modes} options`);
  if (other) throw misuse(`You may not specify more than one ${modes} option`);
  if (args.values("f").length > 1) throw misuse("Multiple archive files require '-M' option");
  if (args.has("z") && args.has("j")) throw misuse("Conflicting compression options");
  checkValues(args);
  for (const name of ["TAR_OPTIONS", "TAPE"]) {
    if (process.env.get(name)) throw new Refusal(`this shell's tar does not read $${name}`);
  }
  const reads = mode === "x" || mode === "t";
  const voice = new Voice(call, args.has("O") || (!reads && (args.value("f") ?? "-") === "-") ? 2 : 1);
  try {
    await (reads ? readArchive : writeArchive)(call, voice, await readNames(call));
  } catch (error) {
    throw explained(call, error);
  }
  if (call.exitCode === TROUBLE) call.warn("Exiting with failure status due to previous errors");
}
