import { Buffer } from "node:buffer";
import { isDirectory } from "../../../../dofs/src/model.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { tooLarge } from "../../../../process/src/files/capture.ts";
import { NO_BYTES, type OpenFile } from "../../../../process/src/files/open-file.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { quoteIfNeeded, quoteName } from "../../../../process/src/quoting.ts";
import { sleep } from "../../../../process/src/signals.ts";
import { concat } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { eachInput, firstBytes, inputsOf, isPipe, lineEndOf, skipBytes } from "../streams.ts";
import { sizeOf } from "../values.ts";

/** GNU's head reads this much at a time, and cannot give back to a pipe what it did not need. */
const READ_SIZE = 8192;
const FOLLOW_MS = 100;
const BACKWARD_STEP = 262_144;
const OPTIONS = [
  "-c, --bytes=NUM",
  "-n, --lines=NUM",
  "-q, --quiet, --silent",
  "-v, --verbose",
  "-z, --zero-terminated",
];

interface Amount {
  sign: string;
  count: number;
  /** The byte that ends a line, or undefined where bytes are counted. */
  end: number | undefined;
}

function amountOf(call: Call): Amount {
  let amount: Amount = { sign: "", count: 10, end: lineEndOf(call).charCodeAt(0) };
  const { end } = amount;
  for (const [key, text = ""] of call.args.given) {
    if (key !== "c" && key !== "n") continue;
    const count = sizeOf(text.replace(/^-/, ""), `invalid number of ${key === "c" ? "bytes" : "lines"}`);
    amount = { sign: text.charAt(0), count, end: key === "c" ? undefined : end };
  }
  return amount;
}

/** How many of the first `most` line ends are in `bytes`, and the offset after the last of them. */
export function findEnds(bytes: Uint8Array, end: number, most: number): [found: number, offset: number] {
  let [found, offset] = [0, 0];
  for (; found < most; found++) {
    const at = Buffer.prototype.indexOf.call(bytes, end, offset);
    if (at < 0) break;
    offset = at + 1;
  }
  return [found, offset];
}

async function readLines(call: Call, file: OpenFile, count: number, end: number, use?: (bytes: Uint8Array) => void) {
  for (let left = count; left > 0; ) {
    const bytes = await call.read(file);
    if (bytes.length === 0) return;
    const [found, offset] = findEnds(bytes, end, left);
    left -= found;
    use?.(left > 0 ? bytes : bytes.subarray(0, offset));
    if (left === 0)
      file.unread(bytes.subarray(file.seekable || !use ? offset : Math.ceil(offset / READ_SIZE) * READ_SIZE));
  }
}

/** Reads to the end, and resolves to the last lines or bytes. What comes before them goes to `use`. */
async function readLast(call: Call, file: OpenFile, { count, end }: Amount, use?: (bytes: Uint8Array) => void) {
  const held: { bytes: Uint8Array; units: number }[] = [];
  let [first, total, size] = [0, 0, 0];
  for await (const bytes of call.pieces(file)) {
    const units = end === undefined ? bytes.length : findEnds(bytes, end, Infinity)[0];
    held.push({ bytes, units });
    total += units;
    size += bytes.length;
    for (let oldest = held[first]; oldest && total - oldest.units > count; oldest = held[++first]) {
      use?.(oldest.bytes);
      total -= oldest.units;
      size -= oldest.bytes.length;
    }
    if (first > held.length / 2) first -= held.splice(0, first).length;
    if (size > MAX_DATA_BYTES) throw tooLarge("the end of the input");
    if (call.due(end === undefined ? 0 : 5 * units)) await call.rest();
  }
  const isUnended = end !== undefined && size > 0 && held.at(-1)?.bytes.at(-1) !== end;
  let excess = total + Number(isUnended) - count;
  return held.slice(first).map(({ bytes, units }) => {
    if (excess <= 0) return bytes;
    const offset = excess > units ? bytes.length : end === undefined ? excess : findEnds(bytes, end, excess)[1];
    excess -= units;
    use?.(bytes.subarray(0, offset));
    return bytes.subarray(offset);
  });
}

/** Where the last lines or bytes of a regular file start. It reads backwards, so the file may be of any size. */
async function startOfLast(call: Call, file: OpenFile, { count, end }: Amount): Promise<number> {
  const [first, { size }] = [file.position, await file.info()];
  if (end === undefined) return Math.max(size - count, first);
  let left = count;
  // A line end in the last byte starts no line.
  for (let to = size - 1; to > first; to -= BACKWARD_STEP) {
    const from = Math.max(to - BACKWARD_STEP, first);
    const pieces: Uint8Array[] = [];
    file.seek(from);
    for await (const bytes of firstBytes(call, file, to - from)) pieces.push(bytes);
    const block = concat(pieces);
    for (let at = block.length - 1; at >= 0; at--) if (block[at] === end && --left === 0) return from + at + 1;
  }
  return first;
}

function eachWithHeading(call: Call, work: (file: OpenFile, name: string) => Promise<void>): Promise<void> {
  const hasHeadings = (call.args.last("q", "v") ?? (inputsOf(call).length > 1 ? "v" : "q")) === "v";
  let gap = "";
  const headed = (file: OpenFile, name: string): Promise<void> => {
    if (hasHeadings) call.print(`${gap}==> ${name === "-" ? "standard input" : name} <==\n`);
    gap = "\n";
    return work(file, name);
  };
  return eachInput(call, headed, { cannotOpen: (name) => `cannot open ${quoteName(name)} for reading` });
}

export const head: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: OPTIONS,
  prepare(words) {
    const [, digits, letters = ""] = /^-(\d+)([cbkmlqvz]*)$/.exec(words[0] ?? "") ?? [];
    if (!digits) return words;
    const unit = /([cbkm])[^cbkm]*$/.exec(letters)?.[1]?.replace("c", "") ?? "";
    const flags = [...letters.replace(/[cbkml]/g, "")].map((letter) => `-${letter}`);
    return [/[cbkm][qvz]*$/.test(letters) ? "-c" : "-n", digits + unit, ...flags, ...words.slice(1)];
  },
  run(call) {
    const amount = amountOf(call);
    const print = (bytes: Uint8Array): void => call.print(bytes);
    return eachWithHeading(call, async (file) => {
      if (amount.sign === "-") {
        const rest = await readLast(call, file, amount, print);
        if (file.seekable) for (const bytes of rest.reverse()) file.unread(bytes);
      } else if (amount.end !== undefined) await readLines(call, file, amount.count, amount.end, print);
      else for await (const bytes of firstBytes(call, file, amount.count)) print(bytes);
    });
  },
};

async function printTail(call: Call, file: OpenFile, name: string, amount: Amount, isFromStart: boolean) {
  // Where it looks for no line end, GNU's tail gives up altogether at a directory.
  if ((amount.end === undefined || (isFromStart && amount.count <= 1)) && isDirectory(await file.identity())) {
    throw new ToolError(`error reading ${quoteName(name)}: Is a directory`);
  }
  if (!isFromStart && !file.seekable) for (const bytes of await readLast(call, file, amount)) call.print(bytes);
  else {
    if (!isFromStart) file.seek(await startOfLast(call, file, amount));
    else if (amount.end === undefined) await skipBytes(call, file, amount.count - 1);
    else await readLines(call, file, amount.count - 1, amount.end);
    for await (const bytes of call.pieces(file)) call.print(bytes);
  }
}

/** Looking at them in turn would not tell which of several files grew first. */
function checkFollowing({ args }: Pick<Call, "args">): void {
  if (args.has("f") && args.operands.length > 1) throw new Refusal("this shell follows only one file at a time");
}

/** Prints what is added to a file, until it is killed. */
async function follow(call: Call, file: OpenFile, name: string): Promise<void> {
  for (;;) {
    await call.flush();
    await sleep(FOLLOW_MS, call.process.signal);
    // This ends it once nobody reads its pipe, as in `tail -f log | grep -m1 ready`.
    await call.descriptor(1).write(NO_BYTES, call.process.signal);
    if (file.seekable && (await file.info()).size < file.position) {
      call.warn(`${quoteIfNeeded(name)}: file truncated`);
      file.seek(0);
    }
    for await (const bytes of call.pieces(file)) call.print(bytes);
  }
}

export const tail: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [...OPTIONS, "-f"],
  notes: "-f takes one file, and looks at it ten times a second.",
  refused: ["--follow", "-F", "--max-unchanged-stats", "--pid", "--retry", "-s, --sleep-interval"],
  prepare(words) {
    const [first = "", ...rest] = words;
    const [, sign, digits, unit, follow] = /^([+-])(\d*)([bcl]?)(f?)$/.exec(first) ?? [];
    const isAlone = rest[0] === "--" ? rest.length <= 2 : rest.length <= 1 && !/^-./s.test(rest[0] ?? "");
    if (!sign || !isAlone || first === "-" || first === "-c") return words;
    const count = `${sign}${digits || 10}${unit === "b" ? unit : ""}`;
    return [unit === "b" || unit === "c" ? "-c" : "-n", count, ...(follow ? ["-f"] : []), ...rest];
  },
  foresee: checkFollowing,
  async run(call) {
    checkFollowing(call);
    const [amount, follows] = [amountOf(call), call.args.has("f")];
    const isFromStart = call.args.values("c", "n").some((text) => text.startsWith("+"));
    if (amount.count === 0 && !isFromStart && !follows) return;
    await eachWithHeading(call, async (file, name) => {
      await printTail(call, file, name, amount, isFromStart);
      if (follows && !(name === "-" && (await isPipe(file)))) await follow(call, file, name);
    });
  },
};
