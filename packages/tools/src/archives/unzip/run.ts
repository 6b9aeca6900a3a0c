import { decodeName } from "../../../../dofs/src/bytes.ts";
import { isDirectory, isFile } from "../../../../dofs/src/model.ts";
import type { ZipEntry } from "../../../../formats/src/zip/entry.ts";
import type { ZipArchive } from "../../../../formats/src/zip/read.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { Glob } from "../../../../regex/src/glob.ts";
import { Exit, Extraction } from "./extract.ts";
import { list, printComment } from "./list.ts";
import { checkReadable, openZip, sourceOf } from "./open.ts";

const NO_DIRECTORY = `  End-of-central-directory signature not found.  Either this file is not
  a zipfile, or it constitutes one disk of a multi-part archive.  In the
  latter case the central directory and zipfile comment will be found on
  the last disk(s) of this archive.
`;

class Unzip {
  private readonly quiet: number;
  private readonly mode: string | undefined;
  /** With -t, complaints are part of the report. */
  private readonly errors: number;

  constructor(private readonly call: Call) {
    const { args } = call;
    this.quiet = args.given.reduce((sum, [key]) => sum + (key === "q" ? 1 : key === "p" ? 2 : 0), 0);
    const modes = [..."zvltpc"].filter((letter) => args.has(letter));
    if (modes.length > 1 && !["vl", "pc"].includes(modes.join(""))) {
      throw new Refusal(`this shell does not have -${modes.join(" together with -")}`);
    }
    [this.mode] = modes;
    this.errors = this.mode === "t" ? 1 : 2;
  }

  async run(given: string): Promise<void> {
    const { call } = this;
    if (call.args.has("n") && call.args.has("o")) call.print("caution:  both -n and -o specified; ignoring -o\n", 2);
    if (call.args.has("d") && this.mode) call.print("caution:  not extracting; -d ignored\n", this.errors);
    let tried = false;
    for (const name of [given, `${given}.zip`, `${given}.ZIP`]) {
      const info = await ifPresent(call.files.stat(call.path(name), true, call.process.descriptors));
      if (!info || isDirectory(info)) continue;
      const file = await call.open(call.path(name));
      try {
        const opened = isFile(info) ? await openZip(sourceOf(call, file, info.size), call) : undefined;
        if (opened) return await this.process(name, ...opened);
      } finally {
        await file.release();
      }
      if (this.quiet === 0) call.print(`Archive:  ${name}\n`);
      call.print(`${this.quiet > 0 ? `[${name}]\n` : ""}${NO_DIRECTORY}`, this.errors);
      tried = true;
    }
    const why = tried
      ? `cannot find zipfile directory in one of ${given} or\n        ${given}.zip, and cannot find ${given}.ZIP, period.`
      : `cannot find or open ${given}, ${given}.zip or ${given}.ZIP.`;
    if (this.quiet < 3 && this.mode !== "p") call.print(`unzip:  ${why}\n`, this.errors);
    call.exitCode = Exit.noArchive;
  }

  private async process(name: string, archive: ZipArchive, entries: ZipEntry[]): Promise<void> {
    const { call, quiet, mode } = this;
    const [chosen, unmatched] = await this.choose(entries);
    if (mode !== "l" && mode !== "z") checkReadable(chosen);
    if (quiet === 0) call.print(`Archive:  ${name}\n`);
    if (quiet === 0 || mode === "z") printComment(call, archive.comment);
    if (mode === "z") return;
    const extra = `${archive.prefix} extra byte${archive.prefix > 1 ? "s" : ""} at beginning or within zipfile`;
    if (archive.prefix > 0) this.warn(name, `${extra}\n  (attempting to process anyway)`);
    if (entries.length === 0) return this.warn(name, "zipfile is empty");
    if (mode === "l" || mode === "v") await list(call, chosen, quiet);
    else {
      const prefix = mode ? "" : await this.makeDestination();
      if (prefix === undefined) return;
      const extraction = new Extraction(call, archive, name, quiet, prefix);
      try {
        for (const entry of chosen) {
          await extraction[mode === "t" ? "test" : mode ? "print" : "extract"](entry);
          if (call.due(2000)) await call.rest();
        }
        await extraction.finish();
      } catch (error) {
        throw error instanceof FileError ? new ToolError(`${error.path}: ${error.reason}`, Exit.cannotWrite) : error;
      }
      for (const caution of unmatched) call.print(`caution: ${caution}\n`, this.errors);
      if (call.exitCode <= Exit.warning && unmatched.some((text) => text.startsWith("filename"))) {
        call.exitCode = Exit.noMatch;
      }
      if (mode === "t") this.sumUp(name, chosen.length);
    }
    if (chosen.length === 0 && call.exitCode <= Exit.warning) call.exitCode = Exit.noMatch;
  }

  private warn(name: string, message: string): void {
    this.call.print(`warning [${name}]:  ${message}\n`, this.errors);
    this.call.exitCode = Exit.warning;
  }

  /** Also gives a caution for each pattern that matched nothing. */
  private async choose(entries: ZipEntry[]): Promise<[ZipEntry[], string[]]> {
    const { call } = this;
    const patterns = (texts: string[], kind: string) =>
      texts.map((text) => ({
        glob: new Glob(text, { ignoreCase: call.args.has("C") }),
        caution: `${kind} not matched:  ${text}`,
        used: false,
      }));
    const wanted = patterns(call.args.operands.slice(1), "filename");
    const unwanted = patterns(call.args.values("x"), "excluded filename");
    const chosen: ZipEntry[] = [];
    for (const entry of entries) {
      const name = decodeName(entry.path);
      const hits = (list: typeof wanted): boolean => {
        const first = list.find(({ glob }) => glob.test(name));
        if (first) first.used = true;
        return first !== undefined;
      };
      if ((wanted.length === 0 || hits(wanted)) && !hits(unwanted)) chosen.push(entry);
      if (call.due(50 + (wanted.length + unwanted.length) * name.length)) await call.rest();
    }
    return [chosen, [...wanted, ...unwanted].filter(({ used }) => !used).map(({ caution }) => caution)];
  }

  /** Makes the directory of -d, but none above it. Gives it with a slash, or undefined after a failure. */
  private async makeDestination(): Promise<string | undefined> {
    const { call } = this;
    const name = call.args.value("d")?.replace(/\/$/, "");
    if (name === undefined) return "";
    try {
      const info = await ifPresent(call.files.stat(call.path(name || "/")));
      if (!info || !isDirectory(info)) await call.files.mkdir(call.path(name), 0o777 & ~call.process.umask);
      return `${name}/`;
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      call.print(`checkdir:  cannot create extraction directory: ${name}\n           ${error.reason}\n`, 2);
      call.exitCode = Exit.error;
      return undefined;
    }
  }

  private sumUp(name: string, count: number): void {
    const { args, exitCode } = this.call;
    let verdict = `No errors detected in ${name} for the ${count} file${count === 1 ? "" : "s"} tested.`;
    if (args.operands.length === 1 && !args.has("x")) verdict = `No errors detected in compressed data of ${name}.`;
    if (count === 0) verdict = `Caution:  zero files tested in ${name}.`;
    if (exitCode > Exit.warning) verdict = `At least one error was detected in ${name}.`;
    if (this.quiet < 2) this.call.print(`${verdict}\n`);
  }
}

export async function run(call: Call): Promise<void> {
  const [name] = call.args.operands;
  if (name === undefined) {
    // With no words, or with -v alone, Info-ZIP's describes itself.
    const describes = call.process.argv.length === 1 || call.args.has("v");
    throw new (describes ? Refusal : ToolError)("it needs the name of an archive");
  }
  if (/[*?[]/.test(name)) throw new Refusal("this shell's unzip takes one archive, and no pattern for several");
  if (call.args.values("d").length > 1) throw new ToolError("-d option used more than once (only one exdir allowed)");
  for (const variable of ["UNZIP", "UNZIPOPT"]) {
    if (call.process.env.get(variable)) throw new Refusal(`this shell's unzip does not read $${variable}`);
  }
  await new Unzip(call).run(name);
}
