import type { Call } from "../../../process/src/call.ts";
import { ToolError } from "../../../process/src/errors.ts";
import { FileError, ifPresent, orFailure } from "../../../process/src/files/file-error.ts";
import { joinPath } from "../../../process/src/paths.ts";
import { quoteWord } from "../../../process/src/quoting.ts";
import type { Tool } from "../../../process/src/tool.ts";
import { withoutEndSlashes } from "./operands.ts";

const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
const MAX_LETTERS = 255;
const MAX_TRIES = 1000;

const randomLetter = (): string =>
  LETTERS.charAt((crypto.getRandomValues(new Uint32Array(1))[0] ?? 0) % LETTERS.length);

/** The parts of the name around its run of X's, with the directory. */
function templateOf(call: Call): [before: string, letters: string, after: string] {
  const { args } = call;
  const [given, extra] = args.operands;
  if (extra !== undefined) throw new ToolError("too many templates");
  const template = given ?? "tmp.XXXXXXXXXX";
  const shown = quoteWord(template);
  if (args.has("suffix") && !template.endsWith("X"))
    throw new ToolError(`with --suffix, template ${shown} must end in X`);
  const end = template.lastIndexOf("X") + 1;
  let start = end;
  while (template[start - 1] === "X") start--;
  const after = args.value("suffix") ?? template.slice(end);
  if (end > 0 && after.includes("/"))
    throw new ToolError(`invalid suffix ${quoteWord(after)}, contains directory separator`);
  if (end - start < 3) throw new ToolError(`too few X's in template ${shown}`);
  if (end - start > MAX_LETTERS) throw new ToolError(`failed to create file via template ${shown}: File name too long`);
  let before = template.slice(0, start);
  if (given === undefined || args.has("p", "tmpdir", "t")) {
    const [option, variable] = [args.value("p", "tmpdir"), call.process.env.get("TMPDIR")];
    if (args.has("t") && template.includes("/"))
      throw new ToolError(`invalid template, ${shown}, contains directory separator`);
    if (template.startsWith("/"))
      throw new ToolError(`invalid template, ${shown}; with --tmpdir, it may not be absolute`);
    before = joinPath(withoutEndSlashes((args.has("t") ? variable || option : option || variable) || "/tmp"), before);
  }
  return [before, template.slice(start, end), after];
}

export const mktemp: Tool = {
  usage: "[OPTION]... [TEMPLATE]",
  options: [
    "-d, --directory",
    "-p DIRECTORY",
    "-q, --quiet",
    "--suffix=SUFFIX",
    "-t",
    "--tmpdir[=DIRECTORY]",
    "-u, --dry-run",
  ],
  async run(call) {
    const { args, files } = call;
    const [before, letters, after] = templateOf(call);
    const make = async (path: string): Promise<void> => {
      const { umask } = call.process;
      if (!args.has("u")) return args.has("d") ? files.mkdir(path, 0o700 & ~umask) : files.create(path, 0o600 & ~umask);
      if (await ifPresent(files.stat(path, false))) throw new FileError("EEXIST", path);
    };
    for (let tries = 1; ; tries++) {
      const name = before + letters.replace(/X/g, randomLetter) + after;
      const failure = await orFailure(make(call.path(name)));
      if (!failure) call.print(`${name}\n`);
      else if (failure.code === "EEXIST" && tries < MAX_TRIES) continue;
      else if (args.has("q")) call.exitCode = 1;
      else {
        const template = quoteWord(before + letters + after);
        call.fail(
          `failed to create ${args.has("d") ? "directory" : "file"} via template ${template}: ${failure.reason}`,
        );
      }
      return;
    }
  },
};
