/** Starts the real jq's `main`. */
import module from "virtual:wasm/jq";
import type { Call } from "../../../process/src/call.ts";
import { Refusal } from "../../../process/src/errors.ts";
import { encodeText } from "../../../process/src/text.ts";
import { clock, readTime, writeTime } from "../wasm/clock.ts";
import { type HostFunction, Instance, type Program } from "../wasm/instance.ts";
import { mendBuiltins } from "./builtins.ts";
import { parseTime } from "./strptime.ts";
import { SystemCalls } from "./system-calls.ts";

/** The short names are those of jq-wasm 3.0.0-jq-1.8.2, which is why its version is pinned. */
const JQ: Program = {
  module,
  stackBytes: 1 << 20,
  memory: "F",
  imports: {
    assertionFailed: "a",
    exit: "b",
    close: "c",
    write: "d",
    fcntl: "e",
    open: "f",
    now: "g",
    read: "h",
    ioctl: "i",
    environment: "j",
    resizeHeap: "k",
    environmentSize: "l",
    readlink: "m",
    getcwd: "n",
    signal: "o",
    exitAtOnce: "p",
    clearKeepAlive: "q",
    gmtime: "r",
    localtime: "s",
    mktime: "t",
    timegm: "u",
    tzset: "v",
    strptime: "w",
    seek: "x",
    descriptorStatus: "y",
    random: "z",
    lstat: "A",
    fstatat: "B",
    stat: "C",
    fstat: "D",
    abort: "E",
  },
};
const CONSTRUCTORS = "G";
const MAIN = "H";

class Exit {
  constructor(readonly code: number) {}
}

const sizeOf = (strings: string[]): number => strings.reduce((size, text) => size + encodeText(text).length + 1, 0);

function writeStrings(instance: Instance, strings: string[], pointers: number, address: number): void {
  for (const [i, text] of strings.entries()) {
    instance.setWord(pointers + 4 * i, address);
    address = instance.setText(address, text);
  }
}

function library(instance: Instance, { process }: Call): Record<string, HostFunction> {
  const variables = [...process.env].map(([name, value]) => `${name}=${value}`);
  const exit = (code = 0): never => {
    throw new Exit(code);
  };
  return {
    ...clock(instance, process.env.get("TZ")),
    exit,
    exitAtOnce: exit,
    environmentSize(count = 0, size = 0) {
      instance.setWord(count, variables.length);
      instance.setWord(size, sizeOf(variables));
      return 0;
    },
    environment: (pointers = 0, address = 0) => void writeStrings(instance, variables, pointers, address),
    random: (address = 0, size = 0) => void instance.bytes.set(crypto.getRandomValues(new Uint8Array(size)), address),
    strptime(input = 0, format = 0, address = 0) {
      const time = readTime(instance, address);
      const text = instance.text(input);
      const length = parseTime(text, instance.text(format), time);
      writeTime(instance, address, time);
      return length === undefined ? 0 : input + encodeText(text.slice(0, length)).length;
    },
  };
}

export async function run(call: Call): Promise<number> {
  const argv = ["jq", ...call.args.operands];
  if (argv.includes("--build-configuration"))
    throw new Refusal("this shell does not have the option --build-configuration");
  const instance = new Instance(JQ, call);
  const system = new SystemCalls(instance, call);
  try {
    instance.host = { ...library(instance, call), ...system.functions };
    instance.callNow(CONSTRUCTORS);
    mendBuiltins(instance);
    const pointers = instance.reserve(4 * (argv.length + 1));
    writeStrings(instance, argv, pointers, instance.reserve(sizeOf(argv)));
    instance.setWord(pointers + 4 * argv.length, 0);
    return (await instance.run(MAIN, argv.length, pointers)) & 0xff;
  } catch (error) {
    if (error instanceof Exit) return error.code & 0xff;
    throw error;
  } finally {
    instance.release();
    await system.closeAll();
  }
}
