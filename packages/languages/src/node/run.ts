/** Starts a script, and turns its event loop. */
import { Buffer } from "node:buffer";
import type { Call } from "../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import { requireUtc } from "../wasm/clock.ts";
import { paused } from "../wasm/instance.ts";
import { Engine } from "./engine.ts";
import { FileCalls } from "./file-calls.ts";
import { NODE_VERSION, type Reply, type Start } from "./protocol.ts";
import { BorrowedFailure, type Service, services } from "./services.ts";

const UNITS_PER_CALL = 500;
const EVAL_MODULE = 1;
const EVAL_COMPILE_ONLY = 32;

class Exit {
  constructor(readonly code: number) {}
}

/** An answer that is a value of the engine's already. */
class Handle {
  constructor(readonly address: number) {}
}

async function startOf(call: Call): Promise<Start> {
  const { args, process } = call;
  const operands = [...args.operands];
  const given = args.value("e") ?? (args.has("p") ? operands.shift() : undefined);
  const name = given === undefined ? operands[0] : undefined;
  const script = name === undefined || name === "-" ? undefined : absolutePath(process.cwd, operands.shift() ?? "");
  const inputType = args.value("input-type");
  if (inputType !== undefined && !["module", "commonjs"].includes(inputType)) {
    throw new ToolError('--input-type must be "commonjs" or "module"');
  }
  if (args.has("c") && given !== undefined) throw new ToolError("either --check or --eval can be used, not both");
  if (process.env.get("NODE_OPTIONS")) throw new Refusal("this shell's node does not read NODE_OPTIONS");
  requireUtc(process.env.get("TZ"));
  return {
    script,
    source: script ? undefined : (given ?? (await call.readText("-"))),
    label: given === undefined ? "[stdin]" : "[eval]",
    inputType,
    print: args.has("p"),
    check: args.has("c"),
    warnings: !args.has("no-warnings"),
    preload: args.values("r"),
    execArgv: process.argv.slice(1, process.argv.length - operands.length - (script ? 1 : 0)),
    args: operands,
    env: Object.fromEntries(process.env),
    cwd: process.cwd,
    umask: process.umask,
    seed: [...crypto.getRandomValues(new Uint32Array(4))],
  };
}

function controls(engine: Engine): Record<string, Service> {
  return {
    exit(code: number) {
      throw new Exit(code);
    },
    refuse(what: string) {
      throw new Refusal(`this shell's node does not have ${what}`);
    },
    async evaluate(source: string, file: string, isModule: boolean, onlyCompile: boolean) {
      await paused();
      const flags = (isModule ? EVAL_MODULE : 0) | (onlyCompile ? EVAL_COMPILE_ONLY : 0);
      return new Handle(await engine.evaluate(source, file, flags));
    },
    promiseState: (promise: number) => engine.promiseState(promise),
    promiseResult: (promise: number) => new Handle(engine.promiseResult(promise)),
    deliverRejection() {
      const [id, first] = engine.rejections.entries().next().value ?? [];
      if (id === undefined || !first) return false;
      engine.rejections.delete(id);
      return paused()
        .then(() => engine.tell("rejected", first.reason, first.promise))
        .then(() => true);
    },
  };
}

/** The library passes a request as JSON, and then perhaps bytes or one of its own values, which come last here. */
function answerCalls(engine: Engine, call: Call, all: Record<string, Service>): void {
  const reply = (message: Reply): number => engine.string(JSON.stringify(message));
  const succeed = (value: unknown): number =>
    value instanceof Handle
      ? value.address
      : value instanceof Uint8Array
        ? engine.arrayBuffer(value)
        : reply({ value });
  const fail = (error: unknown): number => {
    if (error instanceof FileError)
      return reply({ failure: { name: "FileError", message: error.reason, code: error.code } });
    if (error instanceof BorrowedFailure) return reply({ failure: error.failure });
    throw error;
  };
  engine.onCall = ([request = 0, extra]) => {
    const text = engine.textOf(request);
    const [name, ...args] = JSON.parse(text) as [string, ...unknown[]];
    if (extra) args.push(name.startsWith("promise") ? extra : Buffer.from(engine.bytesOf(extra).buffer));
    try {
      const result = (all[name] as (...args: unknown[]) => unknown)(...args);
      const mustRest = call.due(UNITS_PER_CALL + text.length);
      if (!(result instanceof Promise) && !mustRest) return succeed(result);
      return Promise.resolve(result)
        .finally(() => call.rest())
        .then(succeed, fail);
    } catch (error) {
      return fail(error);
    }
  };
}

export async function run(call: Call): Promise<number> {
  if (call.args.has("v")) {
    call.print(`v${NODE_VERSION}\n`);
    return 0;
  }
  const start = await startOf(call);
  const engine = new Engine(call);
  const files = new FileCalls(call);
  try {
    answerCalls(engine, call, { ...services(), ...files.services, ...controls(engine) });
    await engine.boot();
    await engine.tell("start", engine.string(JSON.stringify(start)));
    // The library ends this, by asking to exit.
    for (;;) {
      await engine.runMicrotasks();
      await engine.tell("step");
    }
  } catch (error) {
    if (error instanceof Exit) return error.code & 0xff;
    throw error;
  } finally {
    engine.release();
    await files.closeAll();
  }
}
