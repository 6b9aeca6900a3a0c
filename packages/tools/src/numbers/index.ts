import type { Tools } from "../../../process/src/tool.ts";

const TAKES_VALUE = /^(?:-w*[fs]|--[fs][a-z]*)$/;

/** A negative number is no option. */
function endOptionsAtNumber(words: string[]): string[] {
  for (let at = 0; /^-(?!-?$)/.test(words[at] ?? ""); at += TAKES_VALUE.test(words[at] ?? "") ? 2 : 1) {
    if (/^-[\d.]/.test(words[at] ?? "")) return words.toSpliced(at, 0, "--");
  }
  return words;
}

export const NUMBER_TOOLS: Tools = {
  expr: {
    usage: "EXPRESSION",
    options: [],
    order: "own",
    failure: 2,
    run: async (call) => (await import("./expr.ts")).run(call),
  },
  printf: {
    usage: "FORMAT [ARGUMENT]...",
    options: [],
    order: "own",
    run: async (call) => (await import("./printf.ts")).run(call),
  },
  seq: {
    usage: "[OPTION]... [FIRST [INCREMENT]] LAST",
    options: ["-f, --format=FORMAT", "-s, --separator=STRING", "-w, --equal-width"],
    order: "first",
    prepare: endOptionsAtNumber,
    run: async (call) => (await import("./seq.ts")).run(call),
  },
};
