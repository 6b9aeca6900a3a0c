import type { Tool } from "../../../../process/src/tool.ts";

export const nl: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-b, --body-numbering=STYLE",
    "-d, --section-delimiter=CC",
    "-f, --footer-numbering=STYLE",
    "-h, --header-numbering=STYLE",
    "-i, --line-increment=NUMBER",
    "-l, --join-blank-lines=NUMBER",
    "-n, --number-format=FORMAT",
    "-p, --no-renumber",
    "-s, --number-separator=STRING",
    "-v, --starting-line-number=NUMBER",
    "-w, --number-width=NUMBER",
  ],
  run: async (call) => (await import("./number-lines.ts")).run(call),
};
