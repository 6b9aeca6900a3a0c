/**
 * `node instrument.mjs FROM TO [RECURSIVE]` makes a program built by Emscripten fit for the languages package: it
 * counts its steps, and can pause at any of them or in a call to the host.
 */
import { readFileSync, writeFileSync } from "node:fs";
import binaryen from "binaryen";
import { changeSection, meter } from "./metering.mjs";

const [from = "", to = "", recursive] = process.argv.slice(2);
const { Features, i32, i64, none, createType } = binaryen;

const [IMPORT_SECTION, MEMORY_SECTION] = [2, 5];

/** @param {Uint8Array} bytes */
function read(bytes) {
  const { MutableGlobals, SignExt, NontrappingFPToInt, BulkMemory, BulkMemoryOpt } = Features;
  const module = binaryen.readBinary(bytes);
  module.setFeatures(MutableGlobals | SignExt | NontrappingFPToInt | BulkMemory | BulkMemoryOpt);
  return module;
}

/**
 * Adds a function through which all calls of a recursive one will go. When `room` has run out, it has the host make
 * the call on an empty stack. Node 20 gives QuickJS's interpreter frames of 40 KB, so only about twenty would fit.
 * @param {binaryen.Module} module @param {binaryen.FunctionRef} callee
 */
function addDetour(module, callee) {
  const { name, params, results } = binaryen.getFunctionInfo(callee);
  const types = binaryen.expandType(params);
  const call = (/** @type {string} */ target) =>
    module.call(
      target,
      types.map((type, i) => module.local.get(i, type)),
      results,
    );
  const room = () => module.global.get("room", i32);
  const add = (/** @type {number} */ amount) =>
    module.global.set("room", module.i32.add(room(), module.i32.const(amount)));
  module.addFunctionImport("descend", "host", "descend", params, results);
  module.addFunctionExport(name, "recursive");
  const steps = [
    module.if(module.i32.le_s(room(), module.i32.const(0)), module.return(call("descend"))),
    add(-1),
    module.local.set(types.length, call(name)),
    add(1),
    module.local.get(types.length, results),
  ];
  module.addFunction("detour", params, results, [results], module.block(null, steps, results));
}

/**
 * Emscripten asks for 16 MiB at the start, and so many a call would keep the garbage collector busy.
 * This asks only for what the static data needs. The host adds the rest.
 * @param {Uint8Array} module
 */
function startSmall(module) {
  // In pages: the least, 256, then the start of the most. The new least is 8, padded to the same length.
  const [limits, smaller] = [Buffer.of(0x80, 0x02, 0x80), Buffer.of(0x88, 0x00)];
  /** @param {Uint8Array} section */
  const shrink = (section) => {
    const bytes = Buffer.from(section);
    if (bytes.includes(limits)) smaller.copy(bytes, bytes.indexOf(limits));
    return bytes;
  };
  return changeSection(changeSection(module, IMPORT_SECTION, shrink), MEMORY_SECTION, shrink);
}

const plain = read(readFileSync(from));
if (plain.getNumGlobals() !== 1) throw new Error(`${from} has globals besides the stack pointer`);
plain.addFunctionImport("tick", "host", "tick", none, none);
plain.addGlobalExport(binaryen.getGlobalInfo(plain.getGlobalByIndex(0)).name, "stackPointer");
for (const name of ["fuel", "scratch", "stackLimit", "room"]) {
  plain.addGlobal(name, i32, true, plain.i32.const(0));
  plain.addGlobalExport(name, name);
}
// A table holds only WebAssembly's functions. An import that is exported again is one, so QuickJS can call the host.
plain.addFunctionImport("rejected", "host", "rejected", createType([i32, i64, i64, i32, i32]), none);
plain.addFunctionExport("rejected", "rejected");
plain.addTableExport(binaryen.getTableInfo(plain.getTableByIndex(0)).name, "table");

if (recursive) addDetour(plain, plain.getFunctionByIndex(Number(recursive)));

const extended = plain.emitBinary();
// @ts-expect-error The Workers types leave the constructor out.
const imports = WebAssembly.Module.imports(new WebAssembly.Module(extended)).filter(({ kind }) => kind === "function");
const tick = imports.findIndex(({ name }) => name === "tick");
// The imports that were added come before every function with code.
const detour = recursive
  ? { from: Number(recursive) + imports.length - tick, to: plain.getNumFunctions() - 1 }
  : undefined;
const metered = read(meter(extended, { tick, detour, stackPointer: 0, fuel: 1, scratch: 2, stackLimit: 3 }));

binaryen.setOptimizeLevel(1);
binaryen.setShrinkLevel(0);
metered.runPasses(["asyncify"]);
writeFileSync(to, startSmall(metered.emitBinary()));
