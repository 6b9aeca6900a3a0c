/**
 * Rewrites a module's code so that it counts its own work. Binaryen's pass for this calls an import at every step,
 * which nearly triples the time. This one counts in a global, and calls the import only when that has run out.
 */

const OP = {
  unreachable: 0x00,
  block: 0x02,
  loop: 0x03,
  if: 0x04,
  end: 0x0b,
  branchTable: 0x0e,
  call: 0x10,
  callIndirect: 0x11,
  globalGet: 0x23,
  globalSet: 0x24,
  constant: 0x41,
  float: 0x43,
  double: 0x44,
  less: 0x48,
  subtract: 0x6b,
  shiftRight: 0x76,
  prefix: 0xfc,
};
const MEMORY_COPY = 10;
const MEMORY_FILL = 11;
const NO_RESULT = 0x40;
const CODE_SECTION = 10;
const HEADER_BYTES = 8;
/** Copying or filling 2 to this power of bytes counts as one step. */
const BYTES_PER_STEP_LOG = 4;

/** Ranges of opcodes, and how many numbers follow each. @type {[first: number, last: number, numbers: number][]} */
const IMMEDIATES = [
  [0x00, 0x01, 0], // unreachable, nop
  [0x02, 0x04, 1], // block, loop, if
  [0x05, 0x05, 0], // else
  [0x0b, 0x0b, 0], // end
  [0x0c, 0x0d, 1], // branches
  [0x0f, 0x0f, 0], // return
  [0x10, 0x10, 1], // call
  [0x11, 0x11, 2], // call_indirect
  [0x1a, 0x1b, 0], // drop, select
  [0x20, 0x24, 1], // locals and globals
  [0x28, 0x3e, 2], // loads and stores
  [0x3f, 0x42, 1], // the memory's size, integer constants
  [0x45, 0xc4, 0], // arithmetic
];

/** @param {number} value @returns {number[]} as LEB128, which reads the same whether it is taken as signed or not */
const encode = (value) => (value < 64 ? [value] : [(value & 127) | 128, ...encode(value >>> 7)]);

/** @param {Uint8Array} bytes */
const sized = (bytes) => Buffer.concat([Uint8Array.from(encode(bytes.length)), bytes]);

class Reader {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  get done() {
    return this.at >= this.bytes.length;
  }

  byte() {
    return this.bytes[this.at++] ?? 0;
  }

  number() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  /** @param {number} length */
  take(length) {
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  /** Steps over one instruction. @returns {[opcode: number, firstNumber: number]} */
  instruction() {
    const opcode = this.byte();
    if (opcode === OP.float || opcode === OP.double) return [opcode, this.take(opcode === OP.float ? 4 : 8).length];
    let count = IMMEDIATES.find(([first, last]) => opcode >= first && opcode <= last)?.[2];
    if (count === 0) return [opcode, 0];
    const first = this.number();
    if (opcode === OP.branchTable) count = first + 2;
    if (opcode === OP.prefix) count = first === MEMORY_COPY ? 3 : first === MEMORY_FILL ? 2 : first < 8 ? 1 : undefined;
    if (count === undefined) throw new Error(`cannot meter the WebAssembly instruction 0x${opcode.toString(16)}`);
    while (--count > 0) this.number();
    return [opcode, first];
  }
}

/**
 * @typedef {object} Indices
 * @property {number} tick the function to call when `fuel` is below zero
 * @property {{ from: number, to: number }} [detour] calls of one function go to the other, which is the last
 * @property {number} fuel
 * @property {number} scratch
 * @property {number} stackPointer
 * @property {number} stackLimit C's stack would overwrite the data below this, so the code traps instead
 */

/** @param {Uint8Array} body @param {Indices} indices */
function meterFunction(body, { tick, detour, fuel, scratch, stackPointer, stackLimit }) {
  const [get, set] = [OP.globalGet, OP.globalSet];
  const spend = [get, fuel, OP.constant, 1, OP.subtract, set, fuel];
  const check = [get, fuel, OP.constant, 0, OP.less, OP.if, NO_RESULT, OP.call, ...encode(tick), OP.end];
  const steps = [get, scratch, OP.constant, BYTES_PER_STEP_LOG, OP.shiftRight];
  const spendOnLength = [set, scratch, get, fuel, ...steps, OP.subtract, set, fuel, get, scratch];
  const guard = [get, stackPointer, get, stackLimit, OP.less, OP.if, NO_RESULT, OP.unreachable, OP.end];

  const reader = new Reader(body);
  // The locals come first, as pairs of a count and a type.
  for (let numbers = 2 * reader.number(); numbers > 0; numbers--) reader.number();
  /** @type {{ at: number, code: number[], until?: number }[]} */
  const additions = [];
  /** The open blocks. A loop is there as the code added to it. @type {({ code: number[] } | undefined)[]} */
  const open = [];
  while (!reader.done) {
    const start = reader.at;
    const [opcode, first] = reader.instruction();
    // A loop with no call or loop in it is soon over. It need not pause, which keeps its function small and fast.
    if (opcode === OP.call || opcode === OP.callIndirect || opcode === OP.loop) {
      const loop = open.findLast(Boolean);
      if (loop) loop.code = [...spend, ...check];
    }
    if (opcode === OP.loop) {
      const addition = { at: reader.at, code: spend };
      additions.push(addition);
      open.push(addition);
    } else if (opcode === OP.block || opcode === OP.if) open.push(undefined);
    else if (opcode === OP.end) open.pop();
    else if (opcode === OP.call && first === detour?.from)
      additions.push({ at: start + 1, code: encode(detour.to), until: reader.at });
    else if (opcode === OP.prefix && first >= MEMORY_COPY) additions.push({ at: start, code: spendOnLength });
    else if (opcode === set && first === stackPointer) additions.push({ at: reader.at, code: guard });
  }
  const ends = additions.map(({ at, until = at }) => until);
  const pieces = additions.flatMap(({ at, code }, i) => [body.subarray(ends[i - 1], at), Buffer.from(code)]);
  return Buffer.concat([...pieces, body.subarray(ends.at(-1))]);
}

/** @param {Uint8Array} module @param {number} id @param {(section: Uint8Array) => Uint8Array} change */
export function changeSection(module, id, change) {
  const reader = new Reader(module);
  const pieces = [reader.take(HEADER_BYTES)];
  while (!reader.done) {
    const found = reader.byte();
    const section = reader.take(reader.number());
    pieces.push(Uint8Array.of(found), sized(found === id ? change(section) : section));
  }
  return Buffer.concat(pieces);
}

/** @param {Uint8Array} module @param {Indices} indices */
export const meter = (module, indices) =>
  changeSection(module, CODE_SECTION, (section) => {
    const code = new Reader(section);
    const count = code.number();
    const bodies = Array.from({ length: count }, (_, i) =>
      sized(meterFunction(code.take(code.number()), i === count - 1 ? { ...indices, detour: undefined } : indices)),
    );
    return Buffer.concat([Uint8Array.from(encode(count)), ...bodies]);
  });
