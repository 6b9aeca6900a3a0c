import { type Invocation, type Tool, ToolError } from "./tool.ts";

const TAKES_A_VALUE = /^(-[0rtx]*[adILnPs]|--(arg-file|delimiter|max-args|max-lines|max-procs))$/;
const WORD_PARTS = /'([^'\n]*)'|"([^"\n]*)"|\\(.)|([ \t\n])|(['"])|[^'"\\ \t\n]+/gs;
const DELIMITERS: Record<string, string> = { "\\n": "\n", "\\t": "\t", "\\0": "\0" };
const SOME_FAILED = 123;

export const xargs: Tool = {
  usage: "[-0rt] [-a FILE] [-d DELIMITER] [-I TEXT] [-L LINES] [-n WORDS] [-P JOBS] [COMMAND...]",
  letters: "0a:d:I:L:n:P:rs:tx",
  long: {
    "arg-file": "a",
    delimiter: "d",
    "max-args": "n",
    "max-lines": "L",
    "max-procs": "P",
    "no-run-if-empty": "r",
    null: "0",
    verbose: "t",
  },
  /** Options after the command's name are the command's. */
  prepare(args) {
    let at = 0;
    while (args[at]?.startsWith("-") && args[at] !== "--") at += TAKES_A_VALUE.test(args[at] ?? "") ? 2 : 1;
    return at >= args.length || args[at] === "--" ? args : args.toSpliced(at, 0, "--");
  },
  async run(call) {
    const file = call.options.get("a");
    const lines = linesOf(call, file === undefined ? call.stdin : await call.fs.readFile(call.path(file)));
    let failure = 0;
    for (const command of commandsOf(call, lines)) {
      if (call.context.signal?.aborted) break;
      if (call.has("t")) call.stderr += `${command.join(" ")}\n`;
      const exitCode = await call.spawn(command);
      if (exitCode !== 0)
        failure = exitCode === 255 ? 124 : exitCode === 126 || exitCode === 127 ? exitCode : SOME_FAILED;
      if (failure > SOME_FAILED) break;
    }
    call.exitCode = failure;
  },
};

/** The words of each line that has any. */
function linesOf(call: Invocation, input: string): string[][] {
  const delimiter = call.has("0") ? "\0" : call.options.get("d");
  if (delimiter !== undefined) {
    const items = input.split(DELIMITERS[delimiter] ?? delimiter);
    if (items.at(-1) === "") items.pop();
    return items.map((item) => [item]);
  }
  const wholeLines = call.has("I");
  const lines: string[][] = [[]];
  let word: string | undefined;
  for (const [part, single, double, escaped, blank, unmatched] of `${input}\n`.matchAll(WORD_PARTS)) {
    if (unmatched) throw new ToolError(`unmatched ${unmatched}; quotes are special unless you use -0 or -d`);
    if (!blank || (wholeLines && blank !== "\n" && word !== undefined)) {
      word = (word ?? "") + (single ?? double ?? escaped ?? part);
      continue;
    }
    if (word !== undefined) lines.at(-1)?.push(word);
    word = undefined;
    if (blank === "\n") lines.push([]);
  }
  return lines.filter((words) => words.length > 0);
}

function commandsOf(call: Invocation, lines: string[][]): string[][] {
  const command = call.operands.length > 0 ? call.operands : ["echo"];
  const marker = call.options.get("I");
  if (marker) return lines.map(([line = ""]) => command.map((word) => word.replaceAll(marker, () => line)));
  if (lines.length === 0) return call.has("r") ? [] : [command];
  const units = call.has("L") ? lines : lines.flat().map((word) => [word]);
  const size = Number(call.options.get("L") ?? call.options.get("n") ?? units.length);
  if (!Number.isInteger(size) || size < 1) throw new ToolError("-L and -n take a whole number from 1");
  return Array.from({ length: Math.ceil(units.length / size) }, (_, i) =>
    command.concat(units.slice(i * size, (i + 1) * size).flat()),
  );
}
