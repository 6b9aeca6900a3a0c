import type { Tool } from "../../../../process/src/tool.ts";

/** Options stand before the archive. After it come the names of members, and only -d and -x mean anything. */
function inOrder(words: string[]): string[] {
  const [options, operands]: [string[], string[]] = [[], []];
  let excluding = false;
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? "";
    if (word === "-" && operands.length === 0) continue;
    if (word === "-x") excluding = operands.length > 0;
    else if (word.startsWith(operands.length === 0 ? "-" : "-d")) {
      options.push(word);
      if (/^-[^dP]*[dP]$/.test(word)) options.push(...words.slice(++at, at + 1));
      excluding = false;
    } else if (excluding) options.push("-x", word);
    else operands.push(word);
  }
  return operands.length > 0 ? [...options, "--", ...operands] : options;
}

export const unzip: Tool = {
  usage: "[OPTION]... ARCHIVE [MEMBER]... [-x MEMBER...] [-d DIR]",
  options: ["-l", "-v", "-t", "-p", "-c", "-z", "-o", "-n", "-q", "-j", "-C", "-D", "-d DIR", "-x MEMBER"],
  refused: [..."abBfhKLMTuUVWXZ:^".split("").map((letter) => `-${letter}`), "-P PASSWORD", "-O CHARSET", "-I CHARSET"],
  notes: "Members must be stored or deflated, and not encrypted.",
  /** Info-ZIP's code for a wrong command line. */
  failure: 10,
  prepare: inOrder,
  foresee: async (call) => (await import("./open.ts")).foresee(call),
  run: async (call) => (await import("./run.ts")).run(call),
};
