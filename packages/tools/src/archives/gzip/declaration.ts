import type { Tool } from "../../../../process/src/tool.ts";

const declare = (implied: string[]): Tool => ({
  usage: "[OPTION]... [FILE]...",
  options: [
    "-c, --stdout, --to-stdout",
    "-d, --decompress, --uncompress",
    "-f, --force",
    "-k, --keep",
    "-l, --list",
    "-n, --no-name",
    "-N, --name",
    "-q, --quiet, --silent",
    "-r, --recursive",
    "-S, --suffix=SUFFIX",
    "-t, --test",
    "-v, --verbose",
    "-1, --fast",
    ..."2345678".split("").map((level) => `-${level}`),
    "-9, --best",
  ],
  refused: [
    "-a, --ascii",
    "-b, --bits=BITS",
    "-h, -H",
    "-L, --license",
    "-m",
    "-M",
    "--rsyncable",
    "--synchronous",
    "-V, --version",
    "-Z, --lzw",
  ],
  notes:
    "Only the gzip format. Above some tens of kilobytes, the compressed bytes and their size differ a little from GNU's.",
  prepare: (words) => [...implied, ...words],
  run: async (call) => (await import("./run.ts")).run(call),
});

export const gzip = declare([]);
export const gunzip = declare(["-d"]);
export const zcat = declare(["-cd"]);
