import { createHash } from "node:crypto";
import type { Call } from "../../../../process/src/call.ts";
import { ToolError } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import type { OpenFile } from "../../../../process/src/files/open-file.ts";
import { quoteIfNeeded } from "../../../../process/src/quoting.ts";
import { decodeText, fromLatin1 } from "../../../../process/src/text.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { eachInput, lineEndOf, linesOf } from "../streams.ts";

const CHECK_OPTIONS = ["ignore-missing", "quiet", "status", "strict", "w"];
const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r" };
const escapeName = (name: string): string => name.replace(/[\\\n\r]/g, (character) => ESCAPES[character] ?? "");

async function digestOf(call: Call, input: string | OpenFile, algorithm: string): Promise<string> {
  const hash = createHash(algorithm);
  for await (const bytes of call.pieces(input)) hash.update(bytes);
  return hash.digest("hex");
}

function unescapeName(name: string): string | undefined {
  let isValid = true;
  const plain = name.replace(/\\.?/gs, (sequence) => {
    const character = Object.keys(ESCAPES).find((key) => ESCAPES[key] === sequence);
    isValid &&= character !== undefined;
    return character ?? "";
  });
  return isValid ? plain : undefined;
}

/** Verifies the files that a list of sums names. */
class Checker {
  /** Whether one blank stands before each name, and no `*` or second space. The first line decides it for all. */
  private isTerse: boolean | undefined;
  private readonly tag: string;
  private readonly noise: string | undefined;

  constructor(
    private readonly call: Call,
    private readonly algorithm: string,
    private readonly digits: number,
  ) {
    this.tag = algorithm.toUpperCase();
    this.noise = call.args.last("quiet", "status", "w");
  }

  private parse(line: string): [sum: string, name: string | undefined] {
    const [start = "", backslash] = /^[ \t]*(\\?)/.exec(line) ?? [];
    const rest = line.slice(start.length);
    let [sum, name] = ["", ""];
    if (rest.startsWith(this.tag)) {
      const close = rest.lastIndexOf(")");
      const [opening] = /^ ?\(/.exec(rest.slice(this.tag.length)) ?? [];
      if (opening && close >= 0) sum = /^[ \t]*=[ \t]*(.*)/s.exec(rest.slice(close + 1))?.[1] ?? "";
      name = rest.slice(this.tag.length + (opening?.length ?? 0), close);
    } else if (/^[ \t]./s.test(rest.slice(this.digits)) && /^[\da-f]*$/i.test(rest.slice(0, this.digits))) {
      [sum, name] = [rest.slice(0, this.digits), rest.slice(this.digits + 1)];
      const isTerse = !/^[ *]./s.test(name);
      this.isTerse ??= isTerse;
      if (!this.isTerse) [sum, name] = [isTerse ? "" : sum, name.slice(1)];
    }
    if (sum.length !== this.digits || !/^[\da-f]*$/i.test(sum)) return ["", undefined];
    return [sum.toLowerCase(), backslash ? unescapeName(name) : name];
  }

  private async verify(sum: string, name: string): Promise<"OK" | "FAILED" | "FAILED open or read" | undefined> {
    try {
      return (await digestOf(this.call, name, this.algorithm)) === sum ? "OK" : "FAILED";
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      if (error.code === "ENOENT" && this.call.args.has("ignore-missing")) return undefined;
      this.call.fail(`${quoteIfNeeded(name)}: ${error.reason}`);
      return "FAILED open or read";
    }
  }

  async check(file: OpenFile, listName: string): Promise<void> {
    const { call, noise } = this;
    const list = quoteIfNeeded(listName === "-" ? "standard input" : listName);
    const counts = { lines: 0, proper: 0, improper: 0, OK: 0, FAILED: 0, "FAILED open or read": 0 };
    for await (const lines of linesOf(call, file, "\n")) {
      for (const line of lines) {
        counts.lines++;
        if (call.due(1000)) await call.rest();
        if (/^(#|\r?$)/.test(line)) continue;
        const [sum, name] = this.parse(decodeText(fromLatin1(line)).replace(/\r$/, ""));
        if (name === undefined || (name === "-" && listName === "-")) {
          counts.improper++;
          if (noise === "w") call.warn(`${list}: ${counts.lines}: improperly formatted ${this.tag} checksum line`);
          continue;
        }
        counts.proper++;
        const verdict = await this.verify(sum, name);
        if (!verdict) continue;
        counts[verdict]++;
        if (noise === "status" || (noise === "quiet" && verdict === "OK")) continue;
        call.print(`${name.includes("\n") ? `\\${escapeName(name)}` : name}: ${verdict}\n`);
      }
    }
    if (counts.proper === 0) return call.fail(`${list}: no properly formatted checksum lines found`);
    if (counts.OK === 0 || counts.FAILED > 0 || (counts.improper > 0 && call.args.has("strict"))) call.exitCode = 1;
    if (noise === "status") return;
    const warn = (count: number, one: string, many: string, what: string): void => {
      if (count > 0) call.warn(`WARNING: ${count} ${count === 1 ? one : many} ${what}`);
    };
    warn(counts.improper, "line is", "lines are", "improperly formatted");
    warn(counts["FAILED open or read"], "listed file", "listed files", "could not be read");
    warn(counts.FAILED, "computed checksum", "computed checksums", "did NOT match");
    if (counts.OK === 0 && call.args.has("ignore-missing")) call.warn(`${list}: no file was verified`);
  }
}

export const sumTool = (algorithm: string, bits: number): Tool => ({
  usage: "[OPTION]... [FILE]...",
  options: [
    "-b, --binary",
    "-c, --check",
    "--tag",
    "-t, --text",
    "-z, --zero",
    "--ignore-missing",
    "--quiet",
    "--status",
    "--strict",
    "-w, --warn",
  ],
  run(call) {
    const { args } = call;
    if (args.has("c")) {
      if (args.has("b", "t", "tag", "z"))
        throw new ToolError("-b, -t, -z and --tag are meaningless when verifying checksums");
      const checker = new Checker(call, algorithm, bits / 4);
      return eachInput(call, (file, name) => checker.check(file, name));
    }
    if (args.has(...CHECK_OPTIONS)) throw new ToolError("that option is meaningful only when verifying checksums");
    const isText = (args.last("b", "t", "tag") ?? "t") === "t";
    if (isText && args.has("tag")) throw new ToolError("--tag does not support --text mode");
    return eachInput(call, async (file, name) => {
      const sum = await digestOf(call, file, algorithm);
      const shown = args.has("z") ? name : escapeName(name);
      const line = args.has("tag")
        ? `${algorithm.toUpperCase()} (${shown}) = ${sum}`
        : `${sum} ${isText ? " " : "*"}${shown}`;
      call.print((shown === name ? "" : "\\") + line + lineEndOf(call));
    });
  },
});

/** POSIX's CRC, which is not that of gzip: its bits go the other way. */
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 24;
  for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc < 0 ? 0x04c11db7 : 0);
  return crc;
});
const addToCrc = (crc: number, byte: number): number => (crc << 8) ^ (CRC_TABLE[(crc >>> 24) ^ byte] ?? 0);

export const cksum: Tool = {
  usage: "[FILE]...",
  options: ["-z, --zero"],
  refused: [
    "-a, --algorithm",
    "-c, --check",
    "-l, --length",
    "--tag",
    "--untagged",
    "--ignore-missing",
    "--quiet",
    "--status",
    "--strict",
    "-w, --warn",
    "--debug",
  ],
  run: (call) =>
    eachInput(call, async (file, name) => {
      let [crc, size] = [0, 0];
      for await (const bytes of call.pieces(file)) {
        for (let at = 0; at < bytes.length; at++) crc = addToCrc(crc, bytes[at] ?? 0);
        size += bytes.length;
      }
      for (let left = size; left > 0; left = Math.floor(left / 256)) crc = addToCrc(crc, left % 256);
      call.print(`${~crc >>> 0} ${size}${call.args.operands.length > 0 ? ` ${name}` : ""}${lineEndOf(call)}`);
    }),
};
