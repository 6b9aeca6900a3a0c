import type { Tool, Tools } from "../../../process/src/tool.ts";

const awk: Tool = {
  usage: "[OPTION]... PROGRAM [FILE | NAME=VALUE]...",
  order: "first",
  options: [
    "-F, --field-separator=FS",
    "-v, --assign=NAME=VALUE",
    "-f, --file=PROGRAM_FILE",
    "-e, --source=PROGRAM",
    "-i, --include=inplace",
    "-b, --characters-as-bytes",
    "-r, --re-interval",
    "-O, --optimize",
  ],
  refused: [
    ...["-c, --traditional", "-C, --copyright", "-d, --dump-variables", "-D, --debug", "-E, --exec", "-g, --gen-pot"],
    ...["-h", "-I, --trace", "-l, --load", "-L, --lint", "-M, --bignum", "-N, --use-lc-numeric"],
    ...["-n, --non-decimal-data", "-o, --pretty-print", "-p, --profile", "-P, --posix", "-s, --no-optimize"],
    ...["-S, --sandbox", "-t, --lint-old", "-V", "-W"],
  ],
  notes:
    "The language of gawk 5.2, without what starts with `@`, coprocesses, namespaces, SYMTAB and FUNCTAB. " +
    'PROCINFO has only "sorted_in".',
  foresee: async (call) => (await import("./foresee.ts")).foresee(call),
  run: async (call) => (await import("./run.ts")).run(call),
};

export const AWK_TOOLS: Tools = { awk, gawk: awk };
