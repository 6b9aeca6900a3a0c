import type { Tools } from "../../../process/src/tool.ts";

export const SED_TOOLS: Tools = {
  sed: {
    usage: "[OPTION]... {SCRIPT | -e SCRIPT | -f FILE} [FILE]...",
    options: [
      "-n, --quiet, --silent",
      "-e, --expression=SCRIPT",
      "-f, --file=FILE",
      "-E, -r, --regexp-extended",
      "-i, --in-place[=SUFFIX]",
      "-l, --line-length=N",
      "-s, --separate",
      "-u, --unbuffered",
      "-z, --null-data, --zero-terminated",
      "-b, --binary",
      "--follow-symlinks",
      "--sandbox",
    ],
    refused: ["--debug", "--posix"],
    notes:
      "The whole language of GNU sed 4.9. With -i, each file gets all of its new content at once, or stays as it was.",
    foresee: async (call) => (await import("./run.ts")).foresee(call),
    run: async (call) => (await import("./run.ts")).run(call),
  },
};
