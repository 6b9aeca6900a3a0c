/** `rm` and `unlink`. */

import { isDirectory } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, orFailure } from "../../../process/src/files/file-error.ts";
import { joinPath } from "../../../process/src/paths.ts";
import type { FileInfo, Write } from "../../../process/src/protocol.ts";
import { quoteName } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { choiceOf, operandsOf } from "../text/values.ts";
import { isStoredFile, typeName } from "./attributes.ts";
import { confirm, endsInDots, orExit, parentOf, statOperand, step, withoutEndSlashes } from "./operands.ts";

export const rm: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-d, --dir",
    "-f, --force",
    "-i",
    "-I",
    "--interactive[=WHEN]",
    "--one-file-system",
    "--preserve-root",
    "-r, -R, --recursive",
    "-v, --verbose",
  ],
  refused: ["--no-preserve-root"],
  run: (call) => new Removal(call).run(),
};

class Removal {
  private readonly asks: string;
  private readonly forces: boolean;

  constructor(private readonly call: Call) {
    const { args } = call;
    const last = args.last("f", "i", "I", "interactive");
    const when = choiceOf(args.value("interactive") ?? "always", "--interactive", [
      "never",
      "no",
      "none",
      "once",
      "always",
      "yes",
    ]);
    this.asks =
      last === "I"
        ? "once"
        : last === "i"
          ? "always"
          : last === "interactive"
            ? when.replace("yes", "always")
            : "never";
    this.forces = args.has("f") && this.asks.startsWith("n");
  }

  async run(): Promise<void> {
    const { call } = this;
    const { args } = call;
    const { operands } = args;
    if (operands.length === 0 && !this.forces) throw new ToolError("missing operand");
    if (this.asks === "once" && (args.has("r") || operands.length > 3)) {
      const question = `remove ${operands.length} argument${operands.length > 1 ? "s" : ""}${args.has("r") ? " recursively" : ""}`;
      if (!(await confirm(call, question))) return;
    }
    const isQuiet = !args.has("v") && this.asks !== "always";
    // Most operands are files, and all of those go in one commit. The rest fail here, and get a closer look.
    // That puts directories last, which is right only if no operand is found through another.
    const parents = new Set(operands.map(parentOf));
    const batches =
      isQuiet && (!args.has("r", "d") || (parents.size === 1 && !operands.some((name) => name.endsWith("/"))));
    const writes = batches
      ? operands.map((name): Write => ({ type: "remove", path: call.path(name), what: "file" }))
      : [];
    const results = await call.files.writeMany(writes);
    for (const [i, operand] of operands.entries()) {
      const failure = results[i];
      if (failure instanceof FileError && failure.code === "ENOTDIR" && !args.has("r")) this.report(operand, failure);
      else if (!batches || failure) await this.removeOperand(operand, isQuiet);
      await step(call);
    }
  }

  private async removeOperand(operand: string, isQuiet: boolean): Promise<void> {
    const { call } = this;
    const info = await orFailure(statOperand(call, operand, false));
    if (info instanceof FileError) return void this.report(operand, info);
    if (isDirectory(info) && call.args.has("r", "d") && endsInDots(operand)) {
      return call.fail(`refusing to remove '.' or '..' directory: skipping ${quoteName(operand)}`);
    }
    if (!isDirectory(info) || !call.args.has("r")) return void (await this.remove(operand, info));
    if (withoutEndSlashes(operand) === "/") return call.fail("it is dangerous to operate recursively on '/'");
    if (!isQuiet) return void (await this.remove(operand.replace(/\/+$/, "/"), info));
    const path = call.path(operand);
    const failure = await orFailure(call.files.remove(path, "tree"));
    if (!failure) return;
    // `link/` and a mount point cannot go, but what is in them does.
    if (isStoredFile(info) && (failure.code === "ENOTDIR" || failure.code === "EBUSY")) {
      for (const { name } of await call.files.list(path)) {
        await this.removeOperand(joinPath(operand, name), true);
        await step(call);
      }
    }
    this.report(operand, failure);
  }

  /** Resolves to whether it is gone. */
  private async remove(name: string, info: FileInfo): Promise<boolean> {
    const { call } = this;
    const { args, files } = call;
    const [path, shown] = [call.path(name), quoteName(name)];
    await step(call);
    if (isDirectory(info)) {
      if (!args.has("r", "d")) return this.report(name, new FileError("EISDIR", path));
      const entries = await files.list(path);
      if (entries.length > 0 && !args.has("r")) return this.report(name, new FileError("ENOTEMPTY", path));
      if (entries.length > 0 && this.asks === "always" && !(await confirm(call, `descend into directory ${shown}`)))
        return false;
      const { exitCode } = call;
      for (const entry of entries) await this.remove(joinPath(name, entry.name), entry);
      if (call.exitCode !== exitCode) return false;
    }
    if (this.asks === "always" && !(await confirm(call, `remove ${typeName(info)} ${shown}`))) return false;
    const failure = await orFailure(files.remove(path, isDirectory(info) ? "directory" : "file"));
    if (failure) return this.report(name, failure);
    if (args.has("v")) call.print(`removed ${isDirectory(info) ? "directory " : ""}${shown}\n`);
    return true;
  }

  private report(name: string, { code, reason }: FileError): false {
    if (!this.forces || (code !== "ENOENT" && code !== "ENOTDIR"))
      this.call.fail(`cannot remove ${quoteName(name)}: ${reason}`);
    return false;
  }
}

export const unlink: Tool = {
  usage: "FILE",
  options: [],
  async run(call) {
    const [name = ""] = operandsOf(call, 1, 1);
    await orExit(`cannot unlink ${quoteName(name)}`, call.files.remove(call.path(name), "file"));
  },
};
