/** `realpath` and `readlink`. */

import { isDirectory, isSymlink } from "../../../dofs/src/model.ts";
import type { Call } from "../../../process/src/call.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { joinPath, splitPath } from "../../../process/src/paths.ts";
import { quoteIfNeeded } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { operandsOf } from "../text/values.ts";
import { orExit, step } from "./operands.ts";

/** Which names of a path must exist. */
export type Needed = "all" | "parents" | "none";

const MAX_HOPS = 40;

/** The absolute path with no `.` or `..` in it, and no symlink if `follow` is set. */
export async function canonical(call: Call, operand: string, needed: Needed, follow = true): Promise<string> {
  if (operand === "") throw new FileError("ENOENT", operand);
  const known = follow ? await ifPresent(call.files.realpath(call.path(operand))) : undefined;
  if (known !== undefined) return known;
  const pending = operand.split("/").reverse();
  let path = operand.startsWith("/") ? "/" : call.process.cwd;
  let hops = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === "..") path = splitPath(path)[0];
    if (/^\.{0,2}$/.test(name)) continue;
    await step(call);
    const next = joinPath(path, name);
    const found = follow || needed !== "none" ? await orFailure(call.files.stat(next, !follow)) : undefined;
    if (found instanceof FileError) {
      const mayLack =
        needed === "parents" && found.code === "ENOENT" && (!follow || pending.every((rest) => rest === ""));
      if (needed !== "none" && !mayLack) throw found;
    } else if (found?.target !== undefined && ++hops <= MAX_HOPS) {
      if (found.target.startsWith("/")) path = "/";
      pending.push(...found.target.split("/").reverse());
      continue;
    } else if (found && needed !== "none") {
      if (isSymlink(found)) throw new FileError("ELOOP", operand);
      if (!isDirectory(found) && pending.length > 0) throw new FileError("ENOTDIR", operand);
    }
    path = next;
  }
  return path;
}

/** The way from one canonical path to another. */
export function relativePath(from: string, to: string): string {
  const [start = [], end = []] = [from, to].map((path) => path.split("/").filter(Boolean));
  let shared = 0;
  while (shared < start.length && start[shared] === end[shared]) shared++;
  return [...start.slice(shared).map(() => ".."), ...end.slice(shared)].join("/") || ".";
}

const neededBy = (key: string | undefined): Needed => (key === "e" ? "all" : key === "m" ? "none" : "parents");

export const realpath: Tool = {
  usage: "[OPTION]... FILE...",
  options: [
    "-e, --canonicalize-existing",
    "-m, --canonicalize-missing",
    "-L, --logical",
    "-P, --physical",
    "-q, --quiet",
    "--relative-to=DIRECTORY",
    "--relative-base=DIRECTORY",
    "-s, --strip, --no-symlinks",
    "-z, --zero",
  ],
  async run(call) {
    const { args } = call;
    const operands = operandsOf(call, 1, Infinity);
    const needed = neededBy(args.last("e", "m"));
    const way = args.last("L", "P", "s") ?? "P";
    const resolve = async (operand: string): Promise<string> => {
      const path = await canonical(call, operand, needed, way === "P");
      return way === "L" ? canonical(call, path, needed) : path;
    };
    const directory = (name: string | undefined): Promise<string> | undefined =>
      name === undefined ? name : orExit(quoteIfNeeded(name), resolve(name && needed === "all" ? `${name}/` : name));
    const base = await directory(args.value("relative-base"));
    const from = (await directory(args.value("relative-to"))) ?? base;
    const isInBase = (path: string): boolean => base === undefined || `${path}/`.startsWith(joinPath(base, ""));
    for (const operand of operands) {
      await step(call);
      const path = await orFailure(resolve(operand));
      if (typeof path === "string") {
        const isRelative = from !== undefined && isInBase(from) && isInBase(path);
        call.print((isRelative ? relativePath(from, path) : path) + (args.has("z") ? "\0" : "\n"));
      } else if (args.has("q")) call.exitCode = 1;
      else call.fail(`${quoteIfNeeded(operand)}: ${path.reason}`);
    }
  },
};

export const readlink: Tool = {
  usage: "[OPTION]... FILE...",
  options: [
    "-f, --canonicalize",
    "-e, --canonicalize-existing",
    "-m, --canonicalize-missing",
    "-n, --no-newline",
    "-q, -s, --quiet, --silent",
    "-v, --verbose",
    "-z, --zero",
  ],
  async run(call) {
    const { args } = call;
    const operands = operandsOf(call, 1, Infinity);
    const mode = args.last("f", "e", "m");
    if (args.has("n") && operands.length > 1) call.warn("ignoring --no-newline with multiple arguments");
    const end = args.has("n") && operands.length === 1 ? "" : args.has("z") ? "\0" : "\n";
    for (const operand of operands) {
      await step(call);
      const path = await orFailure(
        mode ? canonical(call, operand, neededBy(mode)) : call.files.readlink(call.path(operand)),
      );
      if (typeof path === "string") call.print(path + end);
      else if (args.last("q", "v") === "v") call.fail(`${quoteIfNeeded(operand)}: ${path.reason}`);
      else call.exitCode = 1;
    }
  },
};
