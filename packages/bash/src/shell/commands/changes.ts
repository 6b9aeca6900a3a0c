/** `rm`, `mv`, `cp` and `ln`. Each operand is one operation on the host, however large its tree. */
import { isDirectory } from "../../../../dofs/src/model.ts";
import { FileError, ifPresent } from "../../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../../process/src/paths.ts";
import { type Invocation, type Tool, ToolError } from "./tool.ts";

const lastName = (operand: string): string => splitPath(operand.replace(/\/+$/, ""))[1];
const isDots = (operand: string): boolean => /^\.\.?$/.test(lastName(operand));

/** Each source with its exact destination, by the rules that `mv`, `cp` and `ln` share. */
async function destinations(call: Invocation, followLast = true): Promise<[source: string, destination: string][]> {
  const sources = [...call.operands];
  const last = call.options.get("t") ?? sources.pop();
  if (last === undefined) throw new ToolError("missing file operand");
  if (sources.length === 0) throw new ToolError(`missing destination file operand after '${last}'`);
  const found = call.has("T") ? undefined : await ifPresent(call.fs.info(call.path(last), followLast));
  if (found && isDirectory(found)) {
    return sources.map((source) => [source, isDots(source) ? last : joinPath(last, lastName(source))]);
  }
  if (sources.length > 1 || call.has("t")) throw new ToolError(`target '${last}' is not a directory`);
  return sources.map((source) => [source, last]);
}

/** Runs `work` on each source that exists. */
async function transfer(
  call: Invocation,
  verb: string,
  follow: boolean,
  work: (from: string, to: string, source: string, directory: boolean) => Promise<boolean>,
): Promise<void> {
  for (const [source, destination] of await destinations(call)) {
    await call.attempt(`cannot stat '${source}'`, async () => {
      const directory = isDirectory(await call.fs.info(call.path(source), follow || source.endsWith("/")));
      await call.attempt(`cannot ${verb} '${source}' to '${destination}'`, async () => {
        if (!directory && (source.endsWith("/") || destination.endsWith("/")))
          throw new FileError("ENOTDIR", destination);
        const done = await work(call.path(source), call.path(destination), source, directory);
        if (done && call.has("v"))
          call.stdout += `${verb === "move" ? "renamed " : ""}'${source}' -> '${destination}'\n`;
      });
    });
  }
}

export const rm: Tool = {
  usage: "[-dfrv] FILE...",
  letters: "dfrRv",
  long: { dir: "d", force: "f", recursive: "r", verbose: "v" },
  async run(call) {
    if (call.operands.length === 0 && !call.has("f")) throw new ToolError("missing operand");
    const what = call.has("rR") ? "tree" : call.has("d") ? "either" : "file";
    for (const operand of call.operands) {
      await call.attempt(`cannot remove '${operand}'`, async () => {
        if (isDots(operand)) throw new ToolError(`refusing to remove '.' or '..' directory: skipping '${operand}'`);
        const remove = async (): Promise<void> => {
          const path = call.path(operand);
          if (operand.endsWith("/") && !isDirectory(await call.fs.info(path, false)))
            throw new FileError("ENOTDIR", path);
          await call.fs.remove(path, what);
          if (call.has("v")) call.stdout += `removed '${operand}'\n`;
        };
        await (call.has("f") ? ifPresent(remove()) : remove());
      });
    }
  },
};

export const mv: Tool = {
  usage: "[-fnTv] [-t DIRECTORY] SOURCE... DESTINATION",
  letters: "fnt:Tv",
  long: { force: "f", "no-clobber": "n", "target-directory": "t", "no-target-directory": "T", verbose: "v" },
  run: (call) =>
    transfer(call, "move", false, async (from, to, source) => {
      if (isDots(source)) throw new FileError("EBUSY", from);
      if (call.has("n") && (await ifPresent(call.fs.info(to, false)))) return false;
      await call.fs.mv(from, to);
      return true;
    }),
};

export const cp: Tool = {
  usage: "[-adfnpPrTv] [-t DIRECTORY] SOURCE... DESTINATION",
  letters: "adfnpPrRt:Tv",
  long: {
    archive: "a",
    force: "f",
    "no-clobber": "n",
    "no-dereference": "P",
    "no-target-directory": "T",
    preserve: "p",
    recursive: "r",
    reflink: "",
    "target-directory": "t",
    verbose: "v",
  },
  run(call) {
    const options = { recursive: call.has("arR"), preserve: call.has("ap"), keep: call.has("n") };
    const follow = !call.has("adPrR");
    return transfer(call, "copy", follow, async (from, to, source, directory) => {
      if (directory && !options.recursive) throw new ToolError(`-r not specified; omitting directory '${source}'`);
      await call.fs.copy(from, to, { ...options, follow: follow || directory || isDots(source) });
      return true;
    });
  },
};

export const ln: Tool = {
  usage: "[-fnsTv] [-t DIRECTORY] TARGET... [NAME]",
  letters: "fnst:Tv",
  long: {
    force: "f",
    "no-dereference": "n",
    "no-target-directory": "T",
    symbolic: "s",
    "target-directory": "t",
    verbose: "v",
  },
  async run(call) {
    if (call.operands.length === 1 && !call.has("t")) call.operands.push(".");
    const symbolic = call.has("s");
    for (const [target, name] of await destinations(call, !call.has("n"))) {
      await call.attempt(`failed to create ${symbolic ? "symbolic" : "hard"} link '${name}'`, async () => {
        const path = call.path(name);
        if (symbolic && call.has("f") && splitPath(path)[1] === target) {
          throw new ToolError(`'${target}' and '${name}' are the same file`);
        }
        await (symbolic
          ? call.fs.symlink(target, path, call.has("f"))
          : call.fs.link(call.path(target), path, call.has("f")));
        if (call.has("v")) call.stdout += `'${name}' ${symbolic ? "->" : "=>"} '${target}'\n`;
      });
    }
  },
};
