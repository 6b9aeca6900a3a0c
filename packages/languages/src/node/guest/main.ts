/** Runs inside QuickJS, before any script. It sets up Node's globals, and gives the host one function to call. */
import "./language.ts";
import { Buffer } from "node:buffer";
import type { Start } from "../protocol.ts";
import { AbortController, AbortSignal } from "./abort.ts";
import { BUILT_IN, performance } from "./built-in.ts";
import { atob, btoa, TextDecoder, TextEncoder } from "./bytes.ts";
import { console } from "./console.ts";
import { webcrypto } from "./crypto.ts";
import { ask, type Callback, callable, coded, define } from "./host.ts";
import { inspect } from "./inspect.ts";
import { complete, realNames } from "./lacking.ts";
import { seedRandom, structuredClone } from "./language.ts";
import { isAlive, timerFunctions, turn } from "./loop.ts";
import * as modules from "./modules.ts";
import { ticks } from "./next-tick.ts";
import { path } from "./path.ts";
import { process, startProcess, uncaught } from "./process.ts";
import { readText, resolveFile } from "./resolve.ts";

declare const serve: (guest: (name: keyof typeof FOR_HOST, ...args: unknown[]) => unknown) => void;

/** Node's exit code when the main module still waits for something that can never come. */
const UNSETTLED_AWAIT = 13;

let callbacks: Iterator<() => unknown, void> | undefined;
let mainIsPending = false;
let saidBeforeExit = false;

function guarded(work: () => unknown): void {
  try {
    work();
  } catch (error) {
    uncaught(error);
  }
}

function runModule(file: string, source?: string): void {
  mainIsPending = true;
  modules
    .importMain(file, source)
    .finally(() => {
      mainIsPending = false;
    })
    .catch(uncaught);
}

function runSource({ source = "", label, inputType, print, check }: Start): void {
  const file = path.resolve(label);
  const asModule = inputType ? inputType === "module" : modules.looksLikeModule(source, file);
  if (check) {
    modules.checkSyntax(source, file, asModule);
    return;
  }
  if (asModule && print) throw coded(Error, "ERR_EVAL_ESM_CANNOT_PRINT", "--print cannot be used with ESM input");
  const module = new modules.Module(label, file);
  const require = modules.requireFor(module);
  // Only for such a program are the built-in modules globals too.
  for (const name of realNames("modules").filter(
    (each) => /^[a-z]\w*$/.test(each) && (each === "crypto" || !(each in globalThis)),
  )) {
    const set = (value: unknown) =>
      Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
    Object.defineProperty(globalThis, name, { configurable: true, get: () => require(name), set });
  }
  if (asModule) {
    runModule(path.resolve("[eval1]"), source);
    return;
  }
  Object.assign(globalThis, { module, exports: module.exports, require, __filename: label, __dirname: "." });
  const result = modules.evaluate(source, file);
  if (print) console.log(result);
}

function start(settings: Start): void {
  seedRandom(settings.seed);
  startProcess(settings);
  const script = settings.script && path.resolve(settings.script);
  if (script) process.argv.splice(1, 0, script);
  for (const request of settings.preload) new modules.Module(path.resolve("[preload]")).require(request);
  if (!script) {
    runSource(settings);
    return;
  }
  const file = script.startsWith("/dev/") ? script : resolveFile(script, "/", "require");
  if (file.startsWith("/dev/")) runSource({ ...settings, source: readText(file) });
  else if (settings.check) modules.checkSyntax(readText(file), file, modules.isModule(file));
  else if (modules.isModule(file)) runModule(file);
  else modules.loadCommonJs(file, null, true);
}

/** Does the next thing after which the microtasks must run. */
function step(): void {
  if (ticks.length > 0 || ask("deliverRejection")) return;
  let next = callbacks?.next();
  while (!next || next.done) {
    if (!isAlive()) {
      finish();
      return;
    }
    saidBeforeExit = false;
    callbacks = turn();
    next = callbacks.next();
  }
  guarded(next.value);
}

function finish(): void {
  if (saidBeforeExit) guarded(() => process.exit(Number(process.exitCode ?? (mainIsPending ? UNSETTLED_AWAIT : 0))));
  saidBeforeExit = true;
  guarded(() => process.emit("beforeExit", process.exitCode ?? 0));
}

function rejected(reason: unknown, promise: unknown): void {
  if (process.emit("unhandledRejection", reason, promise)) return;
  const message = `A promise was rejected with the reason "${inspect(reason)}", and nothing handled it.`;
  uncaught(reason instanceof Error ? reason : coded(Error, "ERR_UNHANDLED_REJECTION", message), "unhandledRejection");
}

function queueMicrotask(callback: Callback): void {
  callable("callback", callback);
  void Promise.resolve().then(() => guarded(callback));
}

function thenTicks(work: () => unknown): void {
  guarded(work);
  while (ticks.length > 0) for (const tick of ticks.splice(0)) guarded(tick);
}

const FOR_HOST = {
  start: (settings: string) => thenTicks(() => start(JSON.parse(settings))),
  step: () => thenTicks(step),
  rejected: (reason: unknown, promise: unknown) => guarded(() => rejected(reason, promise)),
  resolve: modules.resolveImport,
  load: modules.sourceOfImport,
};

define(globalThis, { console, process, Buffer, TextEncoder, TextDecoder, AbortController, AbortSignal });
Object.assign(globalThis, timerFunctions, {
  global: globalThis,
  queueMicrotask,
  structuredClone,
  atob,
  btoa,
  performance,
  crypto: webcrypto,
});
Reflect.deleteProperty(globalThis, "Atomics");
complete("global", globalThis);
for (const [name, module] of BUILT_IN) complete(name, module);
serve((name, ...args) => (FOR_HOST[name] as Callback)(...args));
