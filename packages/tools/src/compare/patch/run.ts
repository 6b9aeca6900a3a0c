import { isDirectory } from "../../../../dofs/src/model.ts";
import type { Call } from "../../../../process/src/call.ts";
import { Lines } from "../../../../process/src/diff/index.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { FileError } from "../../../../process/src/files/file-error.ts";
import { NO_BYTES } from "../../../../process/src/files/open-file.ts";
import { absolutePath } from "../../../../process/src/paths.ts";
import { Application, type Run } from "./application.ts";
import { readPatches } from "./read.ts";
import { fatally, Tree } from "./tree.ts";

const FORMATS: Record<string, string> = { u: "unified", c: "context", n: "normal" };

function countOf(text: string | undefined, what: string): number | undefined {
  if (text === undefined) return undefined;
  if (!/^[+-]?\d+$/.test(text)) throw new ToolError(`**** ${what} ${text} is not a number`);
  if (Number(text) < 0) throw new ToolError(`**** ${what} ${text} is negative`);
  return Number(text);
}

async function workingDirectory(call: Call): Promise<string> {
  let directory = call.process.cwd;
  for (const name of call.args.values("d")) {
    const path = absolutePath(directory, name);
    directory = await fatally(`Can't change to directory ${name}`, async () => {
      if (!isDirectory(await call.files.stat(path))) throw new FileError("ENOTDIR", path);
      return call.files.realpath(path);
    });
  }
  return directory;
}

export async function run(call: Call): Promise<number> {
  const { args } = call;
  if (call.process.env.has("POSIXLY_CORRECT")) throw new Refusal("this shell's patch does not obey POSIXLY_CORRECT");
  const [named, patchName = args.value("i") ?? "-", extra] = args.operands;
  if (extra !== undefined) throw new ToolError(`${extra}: extra operand`);
  if (!/^(unified|context)$/.test(args.value("reject-format") ?? "unified")) {
    throw new ToolError("--reject-format takes 'context' or 'unified'");
  }
  const strip = countOf(args.value("p"), "strip count");
  const maxFuzz = countOf(args.value("F"), "fuzz factor") ?? 2;
  const tree = new Tree(call, await workingDirectory(call));
  const text = await fatally(`Can't open patch file ${patchName}`, () =>
    call.readAll(patchName === "-" ? "-" : tree.path(patchName)),
  );
  const options = {
    strip,
    named: named !== undefined,
    format: FORMATS[args.last("u", "c", "n") ?? ""],
    binary: args.has("binary"),
  };
  const patches = await readPatches(await Lines.of(text, call), options, call);

  const begun = new Set<string>();
  const add = (name: string, bytes: Uint8Array): Promise<void> =>
    fatally(`Can't create file ${name}`, async () => {
      // GNU's leaves the file of -o readable by its owner alone.
      const opener = { ...call.process, umask: call.process.umask | (name === args.value("o") ? 0o077 : 0) };
      const file = await call.files.open(tree.path(name), begun.has(name) ? "append" : "write", opener);
      begun.add(name);
      await file.write(bytes, call.process.signal).finally(() => file.release());
    });
  const outputName = args.value("o");
  const shared: Run = {
    call,
    tree,
    maxFuzz,
    say: (words) => call.print(words, outputName === "-" ? 2 : 1),
    async output(bytes) {
      if (outputName === "-") call.print(bytes);
      else if (outputName !== undefined) await add(outputName, bytes);
    },
    saveRejects: add,
  };
  await shared.output(NO_BYTES);
  if (patches.length === 0 && text.length > 0) {
    if (text.at(-1) !== 10) shared.say("patch unexpectedly ends in middle of line\n");
    throw new ToolError("**** Only garbage was found in the patch input.");
  }
  let exitCode = 0;
  try {
    for (const patch of patches) {
      if (!patch.git) await tree.writeWaiting();
      if (!(await new Application(shared, patch).apply())) exitCode = 1;
      if (call.due(1000)) await call.rest();
    }
  } catch (error) {
    if (error instanceof ToolError) await tree.writeWaiting();
    throw error;
  }
  await tree.writeWaiting();
  await tree.removeDoomed();
  return exitCode;
}
