/** Reads the `name=value` words of `dd`. */
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { MAX_DATA_BYTES } from "../../../../process/src/protocol.ts";
import { invalid } from "../values.ts";

const NAMES = "if of bs ibs obs count skip iseek seek oseek conv iflag oflag status".split(" ");
/** For each list: the words that this shell has, and the real tool's others. */
const LISTS: Record<string, [known: string, refused: string]> = {
  conv: ["notrunc nocreat excl ucase lcase swab sync fsync fdatasync noerror", "ascii ebcdic ibm block unblock sparse"],
  iflag: [
    "fullblock skip_bytes count_bytes",
    "append binary text cio direct directory dsync noatime nocache noctty nofollow nolinks nonblock sync seek_bytes",
  ],
  oflag: [
    "append seek_bytes sync dsync",
    "binary text cio direct directory noatime nocache noctty nofollow nolinks nonblock skip_bytes count_bytes",
  ],
  status: ["none noxfer progress", ""],
};
const SMALL_UNITS: Record<string, number> = { c: 1, w: 2, b: 512 };

/** Such as `4K`, `1MB` or `2x512`. */
function numberOf(text: string): number {
  let product = 1;
  for (const factor of text.split("x")) {
    const [whole, digits = 1, small = "", power, base] =
      /^(?=.)(?!B)\s*\+?(\d+)?(?:([cwb])|([kKMGTPEZY])(iB|B)?|B)?$/.exec(factor) ?? [];
    if (!whole) throw invalid("invalid number", text);
    const unit = power
      ? (base === "B" ? 1000 : 1024) ** ("KMGTPEZY".indexOf(power.toUpperCase()) + 1)
      : (SMALL_UNITS[small] ?? 1);
    product *= Number(digits) * unit;
  }
  if (!Number.isSafeInteger(product) || /^0x|x.*x/.test(text))
    throw new Refusal(`this shell does not take the number ${text}`);
  return product;
}

export class Operands {
  private readonly given: [name: string, value: string][];
  /** Such as `conv=sync`, one for each word of a list. */
  private readonly flags = new Set<string>();
  readonly inputBlock: number;
  readonly outputBlock: number;

  constructor(words: string[]) {
    this.given = words.map((word) => {
      const [, name = "", value = ""] = /^([^=]*)=(.*)$/s.exec(word) ?? [];
      if (name === "cbs") throw new Refusal("this shell does not have cbs=");
      if (!NAMES.includes(name)) throw new ToolError(`unrecognized operand ‘${word}’`);
      if (name in LISTS) this.addFlags(name, value);
      else if (name !== "if" && name !== "of" && numberOf(value) === 0 && name.endsWith("bs"))
        throw invalid("invalid number", value);
      return [name, value];
    });
    for (const [one, other] of [
      ["lcase", "ucase"],
      ["excl", "nocreat"],
    ]) {
      if (this.has(`conv=${one}`) && this.has(`conv=${other}`))
        throw new ToolError(`cannot combine ${one} and ${other}`);
    }
    this.inputBlock = numberOf(this.value("bs") ?? this.value("ibs") ?? "512");
    this.outputBlock = numberOf(this.value("bs") ?? this.value("obs") ?? "512");
    if (this.has("conv=sync") && this.inputBlock > MAX_DATA_BYTES)
      throw new Refusal("this shell pads no block so large");
  }

  private addFlags(name: string, list: string): void {
    const [known = [], refused = []] = LISTS[name]?.map((words) => words.split(" ")) ?? [];
    for (const word of list.split(",")) {
      if (word && refused.includes(word)) throw new Refusal(`this shell does not have ${name}=${word}`);
      if (!known.includes(word)) throw invalid(`invalid ${name}`, word);
      this.flags.add(`${name}=${word}`);
    }
  }

  has(flag: string): boolean {
    return this.flags.has(flag);
  }

  value(...names: string[]): string | undefined {
    return this.given.findLast(([name]) => names.includes(name))?.[1];
  }

  /** An amount in bytes. It is given in blocks, unless it ends with `B` or a flag says otherwise. */
  bytes(names: string[], block: number, flag: string): number | undefined {
    const text = this.value(...names);
    return text === undefined ? undefined : numberOf(text) * (text.endsWith("B") || this.has(flag) ? 1 : block);
  }
}
