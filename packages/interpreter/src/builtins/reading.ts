/** `read` and `mapfile`. Neither takes a byte more than it needs, since the next command reads on from there. */
import { Buffer } from "node:buffer";
import { Killed, Refusal } from "../../../process/src/errors.ts";
import { tooLarge } from "../../../process/src/files/capture.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { badDescriptor, type OpenFile } from "../../../process/src/files/open-file.ts";
import { MAX_DATA_BYTES } from "../../../process/src/protocol.ts";
import { SIGNALS } from "../../../process/src/signals.ts";
import { concat, decodeText, encodeText } from "../../../process/src/text.ts";
import { checkCount, isBlank, separatorsOf } from "../expansion/pieces.ts";
import { ShellError } from "../state/errors.ts";
import type { Shell } from "../state/shell.ts";
import { waitWithTraps } from "../state/traps.ts";
import { assign, assignArray, assignList, isAssociative, placeNamed } from "../state/values.ts";
import { singleQuoted } from "../syntax/quoting.ts";
import { NAME } from "../syntax/tree.ts";
import { type Builtin, type BuiltinCall, notAName } from "./builtin.ts";

const BACKSLASH = 92;
const NEWLINE = 10;
const TIMED_OUT = new Killed(SIGNALS.indexOf("ALRM") + 1);
/** Stands before a character that a backslash protects. No value can hold it. */
const PROTECTED = "\0";
/** So that a long line is read in steps, between which other work can run. */
const PIECE = 262_144;
/** Files that were given bytes back, so that their next read will not wait. */
const ready = new WeakSet<OpenFile>();

interface Request {
  /** -1 for none. */
  delimiter: number;
  raw: boolean;
  /** The most characters to take. */
  limit: number;
}

/** One line, as it is read. */
class Line {
  isComplete = false;
  private readonly pieces: Uint8Array[] = [];
  private size = 0;
  private count = 0;
  private isEscaped = false;
  /** How many bytes the last character lacks. */
  private lacking = 0;

  constructor(
    private readonly shell: Shell,
    private readonly request: Request,
  ) {}

  get text(): string {
    return decodeText(concat(this.pieces));
  }

  async read(file: OpenFile, signal: AbortSignal): Promise<void> {
    const { shell } = this;
    for (this.isComplete = this.request.limit === 0; !this.isComplete; ) {
      const bytes = await (ready.delete(file) || file.seekable
        ? file.read(signal)
        : waitWithTraps(shell, file.read(signal)));
      if (bytes.length === 0) return;
      const used = this.take(bytes.length > PIECE ? bytes.subarray(0, PIECE) : bytes);
      file.unread(bytes.subarray(used));
      if (used < bytes.length) ready.add(file);
      this.size += used;
      if (this.size > MAX_DATA_BYTES) throw tooLarge("a line");
      if (shell.due(50 + used)) await shell.rest();
    }
  }

  /** Gives the number of bytes that it used. */
  private take(bytes: Uint8Array): number {
    const { delimiter, raw, limit } = this.request;
    if (raw && limit === Infinity) {
      const end = Buffer.prototype.indexOf.call(bytes, delimiter);
      this.isComplete = end >= 0;
      this.pieces.push(end < 0 ? bytes : bytes.subarray(0, end));
      return end < 0 ? bytes.length : end + 1;
    }
    const { utf8 } = this.shell;
    const kept: number[] = [];
    let at = 0;
    for (; at < bytes.length && !this.isComplete; at++) {
      const byte = bytes[at] ?? 0;
      const { isEscaped } = this;
      this.isEscaped = byte === BACKSLASH && !raw && !isEscaped;
      if (this.isEscaped || (isEscaped && byte === NEWLINE)) continue;
      if (byte === delimiter && !isEscaped) this.isComplete = true;
      else if (byte !== 0) {
        if (isEscaped) kept.push(0);
        kept.push(byte);
        if (this.lacking > 0) this.lacking--;
        else if (utf8 && byte >= 0xc2 && byte <= 0xf4) this.lacking = byte < 0xe0 ? 1 : byte < 0xf0 ? 2 : 3;
        if (this.lacking === 0) this.isComplete = ++this.count >= limit;
      }
    }
    this.pieces.push(Uint8Array.from(kept));
    return at;
  }
}

const unprotected = (text: string): string => text.replaceAll(PROTECTED, "");

/** Splits into at most `count` fields. The last takes the rest of the line. */
function splitLine(line: string, separators: string, count: number): string[] {
  if (separators === "") return line === "" ? [] : [unprotected(line)];
  const fields: string[] = [];
  const isSpace = (at: number): boolean =>
    at < line.length && separators.includes(line.charAt(at)) && isBlank(line.charAt(at));
  let at = 0;
  const separatorLength = (): number => {
    const character = String.fromCodePoint(line.codePointAt(at) ?? 0);
    return separators.includes(character) ? character.length : 0;
  };
  while (isSpace(at)) at++;
  while (at < line.length) {
    const start = at;
    while (at < line.length && separatorLength() === 0) at += line[at] === PROTECTED ? 2 : 1;
    let end = at;
    while (isSpace(at)) at++;
    at += separatorLength();
    while (isSpace(at)) at++;
    if (fields.length === count - 1 && at < line.length) {
      for (
        at = end = line.length;
        end > start + 1 && (isSpace(end - 1) || (line[end - 1] === PROTECTED && isSpace(end)));
      )
        end--;
      // Bash 5.2 leaves its own mark, the byte 1, in the value.
      if (end === start + 1 && line[start] === PROTECTED)
        throw new Refusal("this shell's read cannot end in quoted blanks alone");
    }
    fields.push(unprotected(line.slice(start, end)));
    checkCount(fields);
  }
  return fields;
}

function inputOf(call: BuiltinCall): OpenFile {
  const number = call.count("u", "file descriptor specification") ?? 0;
  const file = call.shell.descriptors.get(number);
  if (!file) throw new ShellError(`${number}: invalid file descriptor: ${badDescriptor().reason}`);
  return file;
}

const delimiterOf = (call: BuiltinCall): number =>
  call.has("d") ? (encodeText(call.value("d") ?? "")[0] ?? 0) : NEWLINE;

/** Says whether the time ran out. */
async function readWithin(shell: Shell, seconds: number | undefined, work: (signal: AbortSignal) => Promise<void>) {
  const { signal } = shell.task;
  const limit = seconds === undefined ? undefined : new AbortController();
  const pass = (): void => limit?.abort(signal.reason);
  const timer = limit && setTimeout(() => limit.abort(TIMED_OUT), Math.min(1000 * (seconds ?? 0), 2 ** 31 - 1));
  if (limit) signal.addEventListener("abort", pass);
  try {
    await work(limit?.signal ?? signal);
    return false;
  } catch (error) {
    if (error === TIMED_OUT) return true;
    throw error instanceof FileError ? new ShellError(`read error: 0: ${error.reason}`) : error;
  } finally {
    if (timer !== undefined) clearTimeout(timer);
    if (limit) signal.removeEventListener("abort", pass);
  }
}

const read: Builtin = {
  usage: "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] [name ...]",
  // With no terminal, -e, -i, -p and -s do nothing in bash either.
  options: "ersa:d:i:n:N:p:t:u:",
  async run(call) {
    const { shell, operands } = call;
    const timeout = call.value("t");
    if (timeout !== undefined && !/^\+?\d*\.?\d*$/.test(timeout))
      throw new ShellError(`${timeout}: invalid timeout specification`);
    const seconds = timeout === undefined ? undefined : Number(timeout) || 0;
    const limit = call.count(call.last("nN") ?? "n", "number") ?? Infinity;
    const file = inputOf(call);
    if (seconds === 0)
      return Number(await readWithin(shell, 0.005, async (signal) => file.unread(await file.read(signal))));
    if (operands[0] !== undefined && !placeNamed(shell, operands[0])) throw notAName(operands[0]);
    const raw = call.has("r");
    const line = new Line(shell, { delimiter: call.has("N") ? -1 : delimiterOf(call), raw, limit });
    const timedOut = await readWithin(shell, seconds, (signal) => line.read(file, signal));
    const text = raw ? line.text.replaceAll("\0", "") : line.text;
    const separators = call.has("N") ? "" : separatorsOf(shell);
    const array = call.value("a");
    if (array !== undefined) assignList(shell, checkedArray(shell, array), splitLine(text, separators, Infinity));
    else if (operands.length === 0) assign(shell, "REPLY", unprotected(text));
    else {
      const fields = splitLine(text, separators, operands.length);
      for (const [i, name] of operands.entries()) {
        const place = placeNamed(shell, name);
        if (!place) throw notAName(name);
        assign(shell, place, fields[i] ?? "");
      }
    }
    return timedOut ? TIMED_OUT.exitCode : Number(!line.isComplete);
  },
};

function checkedArray(shell: Shell, name: string): string {
  if (!NAME.test(name)) throw notAName(name);
  if (isAssociative(shell, name)) throw new ShellError(`${name}: not an indexed array`);
  return name;
}

const mapfile: Builtin = {
  usage: "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]",
  options: "d:n:O:s:tu:C:c:",
  async run(call) {
    const { shell } = call;
    const file = inputOf(call);
    const [limit, skipped] = [call.count("n", "line count") || Infinity, call.count("s", "line count") ?? 0];
    const origin = call.count("O", "array origin");
    const quantum = call.count("c", "callback quantum") ?? 5000;
    if (quantum === 0) throw new ShellError("0: invalid callback quantum");
    const name = checkedArray(shell, call.operands[0] ?? "MAPFILE");
    const request = { delimiter: delimiterOf(call), raw: true, limit: Infinity };
    if (request.delimiter > 127) throw new Refusal("this shell's mapfile takes only an ASCII delimiter");
    const ending = call.has("t") ? "" : String.fromCharCode(request.delimiter);
    assignArray(shell, { name }, [], origin !== undefined);
    for (let count = -skipped; count < limit; count++) {
      const line = new Line(shell, request);
      // To bash's mapfile, a read that fails is the end of the file.
      await orFailure(line.read(file, shell.task.signal));
      const text = line.text + (line.isComplete ? ending : "");
      if (text === "" && !line.isComplete) break;
      if (count < 0) continue;
      const [key, value = ""] = [String((origin ?? 0) + count), text.includes("\0") ? text.split("\0", 1)[0] : text];
      if (call.has("C") && (count + 1) % quantum === 0) {
        await shell.engine.runText(shell, `${call.value("C")} ${key} ${singleQuoted(value)}`, call.name);
      }
      assign(shell, { name, key }, value);
    }
  },
};

export const READING: Record<string, Builtin> = { read, mapfile, readarray: mapfile };
