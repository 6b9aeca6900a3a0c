/** Programs and libraries for 64-bit Linux. */
import { Buffer } from "node:buffer";
import { type Kind, UNSURE } from "./languages.ts";

const Header = {
  abi: 7,
  type: 16,
  machine: 18,
  segments: 32,
  sections: 40,
  segmentCount: 56,
  sectionCount: 60,
  names: 62,
};
const Segment = { offset: 8, size: 32, length: 56, dynamic: 2, interpreter: 3 };
const Section = { type: 4, offset: 24, size: 32, length: 64, symbols: 2, notes: 7 };
const Dynamic = { needed: 1, flags: 0x6ffffffb, pie: 0x08000000, length: 16 };
const Note = { abi: 1, buildId: 3, header: 12 };

const MACHINES: Record<number, string> = { 62: "x86-64", 183: "ARM aarch64" };
const ABIS: Record<number, string> = { 0: "SYSV", 3: "GNU/Linux" };
const HASHES: Record<number, string> = { 8: "xxHash", 16: "md5/uuid", 20: "sha1" };
const TYPES: Record<string, string> = {
  relocatable: "object",
  executable: "executable",
  "shared object": "sharedlib",
  "pie executable": "pie-executable",
};

/** Undefined for a note from another maker than GNU, of which real file may have something to say. */
function notesIn(notes: Buffer): string[] | undefined {
  const found: string[] = [];
  const aligned = (size: number): number => Math.ceil(size / 4) * 4;
  for (let at = 0; at + Note.header < notes.length && found.length < 10; ) {
    const [nameSize = 0, size = 0, type] = [0, 4, 8].map((field) => notes.readUInt32LE(at + field));
    const name = notes.toString("latin1", at + Note.header, at + Note.header + nameSize);
    const start = at + Note.header + aligned(nameSize);
    const data = notes.subarray(start, start + size);
    if (!["GNU\0", "stapsdt\0", "FDO\0"].includes(name)) return undefined;
    if (name === "GNU\0" && type === Note.buildId) found.push(`BuildID[${HASHES[size]}]=${data.toString("hex")}`);
    if (name === "GNU\0" && type === Note.abi)
      found.push(`for GNU/Linux ${[4, 8, 12].map((i) => data.readUInt32LE(i)).join(".")}`);
    at = start + aligned(size);
  }
  return found;
}

function describe(file: Buffer): Kind {
  const word = (at: number): number => Number(file.readBigUInt64LE(at));
  const table = (start: number, count: number, { length, offset, size }: typeof Segment | typeof Section) =>
    Array.from({ length: Math.min(file.readUInt16LE(count), 256) }, (_, i) => {
      const at = word(start) + i * length;
      return { at, content: file.subarray(word(at + offset), word(at + offset) + word(at + size)) };
    });
  const segments = table(Header.segments, Header.segmentCount, Segment);
  const segment = (type: number) => segments.find(({ at }) => file.readUInt32LE(at) === type)?.content;
  const dynamic = segment(Segment.dynamic);
  const tags = new Map<number, number>();
  for (let at = 0; dynamic && at < Math.min(dynamic.length, 65_536); at += Dynamic.length) {
    tags.set(dynamic.readUInt32LE(at), dynamic.readUInt32LE(at + 8));
  }
  const pie = Boolean((tags.get(Dynamic.flags) ?? 0) & Dynamic.pie);
  const kind = ["", "relocatable", "executable", pie ? "pie executable" : "shared object"][
    file.readUInt16LE(Header.type)
  ];
  const [machine, abi] = [MACHINES[file.readUInt16LE(Header.machine)], ABIS[file.readUInt8(Header.abi)]];
  if (!kind || !machine || !abi) return UNSURE;
  const type = `application/x-${TYPES[kind]}`;

  const sections = table(Header.sections, Header.sectionCount, Section);
  const ofType = (wanted: number) => sections.filter(({ at }) => file.readUInt32LE(at + Section.type) === wanted);
  const names = sections[file.readUInt16LE(Header.names)]?.content;
  const notes = ofType(Section.notes).map(({ content }) => notesIn(content.subarray(0, 4096)));
  if (!names || notes.includes(undefined)) return { words: undefined, type };
  const debug = names.includes("\0.debug_info\0") || names.includes(".rela.debug_info\0");
  const linking = !dynamic ? "statically" : pie && !tags.has(Dynamic.needed) ? "static-pie" : "dynamically";
  const interpreter = segment(Segment.interpreter)?.toString("latin1", 0, 256).split("\0")[0];
  const parts = [
    `ELF 64-bit LSB ${kind}, ${machine}, version 1 (${abi})`,
    kind !== "relocatable" && `${linking} linked`,
    interpreter && `interpreter ${interpreter}`,
    ...notes.flat(),
    debug && "with debug_info",
    debug || ofType(Section.symbols).length > 0 ? "not stripped" : "stripped",
  ];
  return { words: parts.filter(Boolean).join(", "), type };
}

export function elf(bytes: Uint8Array): Kind | undefined {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (file.toString("latin1", 0, 7) !== "\x7fELF\x02\x01\x01") return undefined;
  try {
    return describe(file);
  } catch (error) {
    // A table lies beyond what was read.
    if (error instanceof RangeError) return UNSURE;
    throw error;
  }
}
