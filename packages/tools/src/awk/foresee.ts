import { ToolError } from "../../../process/src/errors.ts";
import { FileError } from "../../../process/src/files/file-error.ts";
import { absolutePath } from "../../../process/src/paths.ts";
import { decodeText } from "../../../process/src/text.ts";
import { type Foresight, UNKNOWN } from "../../../process/src/tool.ts";
import { Regex, RegexError } from "../../../regex/src/index.ts";
import { readCommandLine } from "./command-line.ts";
import { parse } from "./syntax/parse.ts";

const STAND_IN = "unknown_word";

async function sourcesOf({ args, cwd, files }: Foresight): Promise<string[]> {
  if (args.values("i").some((name) => name.includes(UNKNOWN))) return [UNKNOWN];
  const texts = readCommandLine(args).sources.map(async (source) => {
    if ("text" in source) return source.text;
    if (cwd === undefined || source.file.includes(UNKNOWN)) return UNKNOWN;
    return decodeText(await files.read(absolutePath(cwd, source.file)));
  });
  return Promise.all(texts);
}

export async function foresee(call: Foresight): Promise<void> {
  try {
    const sources = await sourcesOf(call);
    if (sources.includes(UNKNOWN)) call.doubt("the program of awk is not known yet");
    // What the shell puts into a program is nearly always a number, a name or part of a string.
    const { commands, patterns } = parse(
      sources.map((text) => ({ name: "", text: text.replaceAll(UNKNOWN, STAND_IN) })),
      () => {},
    );
    for (const pattern of patterns) new Regex(pattern, { syntax: "awk" });
    for (const command of commands) {
      if (command === undefined || command.includes(STAND_IN)) call.doubt("awk starts a command that it makes up");
      else call.runs(["sh", "-c", command]);
    }
  } catch (error) {
    // A mistake in the program is one on any machine, and the script may be about to write the program's file.
    if (!(error instanceof ToolError || error instanceof RegexError || error instanceof FileError)) throw error;
  }
}
