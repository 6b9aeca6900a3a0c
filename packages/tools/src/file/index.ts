import type { Tool, Tools } from "../../../process/src/tool.ts";

const file: Tool = {
  usage: "[OPTION]... FILE...",
  options: [
    "-b, --brief",
    "-i, --mime",
    "--mime-type",
    "--mime-encoding",
    "-L, --dereference",
    "-h, --no-dereference",
    "-F, --separator=STRING",
    "-N, --no-pad",
  ],
  refused: [
    ...[
      "-v, --version",
      "-m, --magic-file=LIST",
      "-z, --uncompress",
      "-Z, --uncompress-noreport",
      "-c, --checking-printout",
    ],
    ...[
      "-e, --exclude=TEST",
      "--exclude-quiet=TEST",
      "-f, --files-from=FILE",
      "--apple",
      "--extension",
      "-k, --keep-going",
    ],
    ...["-l, --list", "-n, --no-buffer", "-0, --print0", "-p, --preserve-date", "-P, --parameter=SETTING", "-r, --raw"],
    ...["-s, --special-files", "-S, --no-sandbox", "-C, --compile", "-d, --debug", "-E"],
  ],
  notes:
    "It knows text and its encodings, scripts, JSON, CSV, the commonest languages, PNG, GIF, gzip, zip, tar, PDF and " +
    "64-bit ELF, and the MIME types of JPEG and other common media and archives. It refuses a file that real file might call something else, except for --mime-encoding.",
  foresee: async (call) => (await import("./run.ts")).foresee(call),
  run: async (call) => (await import("./run.ts")).run(call),
};

export const FILE_TYPE_TOOLS: Tools = { file };
