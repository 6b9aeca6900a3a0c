/** Node's modules by name, and the smallest of them. */
import { Buffer } from "node:buffer";
import { EventEmitter } from "node:events";
import stream from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { assert, strict } from "./assert.ts";
import { atob, btoa, isUtf8 } from "./bytes.ts";
import { console } from "./console.ts";
import { crypto } from "./crypto.ts";
import { fs, promises } from "./fs.ts";
import { ask, define, forJson, onlyOptions, refuse } from "./host.ts";
import { complete } from "./lacking.ts";
import { timerFunctions } from "./loop.ts";
import { path } from "./path.ts";
import { process, sinceStart, startTime } from "./process.ts";
import { on, readline, readlinePromises } from "./readline.ts";
import { fileURLToPath, pathToFileURL, URL, URLSearchParams } from "./url.ts";
import { PROMISIFIED, types, util } from "./util.ts";

export const performance = complete("performance", {
  now: sinceStart,
  get timeOrigin() {
    return startTime();
  },
});

const timerPromises = {
  async setTimeout(delay?: number, value?: unknown, options?: object): Promise<unknown> {
    onlyOptions("timers/promises", options && { ...options, ref: "ref" in options && !options.ref }, "");
    return new Promise((resolve) => timerFunctions.setTimeout(resolve, delay, value));
  },
  setImmediate: (value?: unknown) => new Promise((resolve) => timerFunctions.setImmediate(resolve, value)),
};
define(timerFunctions.setTimeout, { [PROMISIFIED]: timerPromises.setTimeout });
define(timerFunctions.setImmediate, { [PROMISIFIED]: timerPromises.setImmediate });

const os = {
  EOL: "\n",
  devNull: "/dev/null",
  platform: () => process.platform,
  arch: () => process.arch,
  type: () => "Linux",
  endianness: () => "LE",
  homedir: () => process.env.HOME ?? "/tmp",
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || "/tmp").replace(/(.)\/$/, "$1"),
};

function query(name: string, args: unknown[]): unknown {
  if (args.slice(1).some((arg) => typeof arg === "object" && arg !== null))
    refuse(`the options of querystring.${name}`);
  return ask("querystring", [name, args.map(forJson)]);
}
const parse = (...args: unknown[]) => Object.assign(Object.create(null), query("parse", args));
const stringify = (...args: unknown[]) => query("stringify", args);
const querystring = {
  parse,
  stringify,
  decode: parse,
  encode: stringify,
  escape: (text: unknown) => query("escape", [text]),
  unescape: (text: unknown) => query("unescape", [text]),
};

export const BUILT_IN = new Map<string, object>(
  Object.entries({
    assert,
    "assert/strict": strict,
    buffer: {
      Buffer,
      atob,
      btoa,
      isUtf8,
      kMaxLength: 2 ** 32,
      constants: { MAX_LENGTH: 2 ** 32, MAX_STRING_LENGTH: 2 ** 29 - 24 },
    },
    console,
    crypto,
    events: Object.assign(EventEmitter, { on }),
    fs,
    "fs/promises": promises,
    os,
    path,
    "path/posix": path,
    "path/win32": path.win32,
    perf_hooks: { performance },
    process,
    querystring,
    readline,
    "readline/promises": readlinePromises,
    stream,
    "stream/promises": stream.promises,
    string_decoder: { StringDecoder },
    timers: { ...timerFunctions, promises: timerPromises },
    "timers/promises": timerPromises,
    tty: { isatty: () => false },
    url: { URL, URLSearchParams, fileURLToPath, pathToFileURL },
    util,
    "util/types": types,
  }),
);
