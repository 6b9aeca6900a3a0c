import type { Tool } from "../../../process/src/tool.ts";
import { PLACING_OPTIONS } from "./destinations.ts";

export const cp: Tool = {
  usage: "[OPTION]... SOURCE... DESTINATION",
  options: [
    ...PLACING_OPTIONS,
    "-a, --archive",
    "-d",
    "-f, --force",
    "-H",
    "-i, --interactive",
    "-l, --link",
    "-L, --dereference",
    "-n, --no-clobber",
    "-P, --no-dereference",
    "-p",
    "--preserve[=ATTRIBUTES]",
    "--no-preserve=ATTRIBUTES",
    "--parents",
    "-r, -R, --recursive",
    "--reflink[=WHEN]",
    "--remove-destination",
    "--sparse=WHEN",
    "--strip-trailing-slashes",
    "-s, --symbolic-link",
    "-u, --update",
  ],
  refused: ["--attributes-only", "--copy-contents", "-x, --one-file-system", "-Z", "--context[=CONTEXT]"],
  notes: "A copy shares its bytes with its source, so it takes no time and next to no room.",
  run: async (call) => (await import("./copying.ts")).copyAll(call),
};
