import { Refusal } from "../../../../process/src/errors.ts";
import type { Tool } from "../../../../process/src/tool.ts";

export const sort: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-b, --ignore-leading-blanks",
    "-d, --dictionary-order",
    "-f, --ignore-case",
    "-g, --general-numeric-sort",
    "-i, --ignore-nonprinting",
    "-M, --month-sort",
    "-h, --human-numeric-sort",
    "-n, --numeric-sort",
    "-R, --random-sort",
    "-r, --reverse",
    "--sort=WORD",
    "-V, --version-sort",
    "-c",
    "-C",
    "--check[=WHEN]",
    "-k, --key=KEYDEF",
    "-m, --merge",
    "-o, --output=FILE",
    "-s, --stable",
    "-S, --buffer-size=SIZE",
    "-t, --field-separator=SEP",
    "-T, --temporary-directory=DIR",
    "--parallel=N",
    "-u, --unique",
    "-z, --zero-terminated",
  ],
  refused: ["--random-source", "--batch-size", "--compress-program", "--debug", "--files0-from", "-y"],
  failure: 2,
  prepare(words) {
    const isOldKey = (word: string, at: number): boolean =>
      /^\+\d/.test(word) && !/^-[a-zA-Z]*[kto]$/.test(words[at - 1] ?? "");
    if (words.some(isOldKey)) throw new Refusal("this shell has no keys of the form +POS: use -k");
    return words;
  },
  run: async (call) => (await import("./run.ts")).run(call),
};
