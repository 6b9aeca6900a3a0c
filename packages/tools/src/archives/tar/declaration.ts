import { operandPlaces } from "../../../../process/src/operand-places.ts";
import type { Tool } from "../../../../process/src/tool.ts";
import { misuse } from "./errors.ts";

const LETTERS_WITH_VALUES = "bCfFgHIKLNTVX";

/** `tar cvf a.tar` is `tar -c -v -f a.tar`. */
function withDashes([first, ...rest]: string[]): string[] {
  if (first === undefined || first.startsWith("-")) return first === undefined ? [] : [first, ...rest];
  const options = [...first].flatMap((letter) => {
    if (!LETTERS_WITH_VALUES.includes(letter)) return [`-${letter}`];
    const value = rest.shift();
    if (value === undefined) throw misuse(`Old option '${letter}' requires an argument.`);
    return [`-${letter}`, value];
  });
  return [...options, ...rest];
}

const OTHERS =
  `--delete --test-label --check-device --no-check-device --hole-detection=X --level=X --no-seek --occurrence[=X]
  --sparse-version=X --exclude-backups --exclude-caches --exclude-caches-all --exclude-caches-under --exclude-ignore=X
  --exclude-ignore-recursive=X --exclude-tag=X --exclude-tag-all=X --exclude-tag-under=X --exclude-vcs-ignores
  --keep-directory-symlink --keep-newer-files --no-overwrite-dir --one-top-level[=X] --overwrite-dir --recursive-unlink
  --ignore-command-error --no-ignore-command-error --to-command=X --atime-preserve[=X] --delay-directory-restore
  --no-delay-directory-restore --group-map=X --owner-map=X --same-owner --acls --selinux --xattrs --xattrs-exclude=X
  --xattrs-include=X --rmt-command=X --rsh-command=X --volno-file=X --record-size=X --old-archive --portability
  --pax-option=X --posix --lzip --lzma --lzop --zstd --no-auto-compress --backup[=X] --newer-mtime=X --one-file-system
  --suffix=X --checkpoint[=X] --checkpoint-action=X --index-file=X --no-quote-chars=X
  --quote-chars=X --quoting-style=X --show-defaults --show-omitted-dirs --show-snapshot-field-ranges
  --totals[=X] --restrict --usage --version -?`.split(/\s+/);

export const tar: Tool = {
  usage: "[OPTION]... [FILE]...",
  options: [
    "-c, --create",
    "-x, --extract, --get",
    "-t, --list",
    "-r, --append",
    "-u, --update",
    "-f, --file=ARCHIVE",
    "-z, --gzip, --gunzip, --ungzip",
    "-j, --bzip2",
    "-a, --auto-compress",
    "-v, --verbose",
    "-C, --directory=DIR",
    "--add-file=FILE",
    "-T, --files-from=FILE",
    "--null",
    "--no-null",
    "--verbatim-files-from",
    "--no-verbatim-files-from",
    "--unquote",
    "--no-unquote",
    "--exclude=PATTERN",
    "-X, --exclude-from=FILE",
    "--exclude-vcs",
    "--wildcards",
    "--no-wildcards",
    "--anchored",
    "--no-anchored",
    "--ignore-case",
    "--no-ignore-case",
    "--wildcards-match-slash",
    "--no-wildcards-match-slash",
    "--recursion",
    "--no-recursion",
    "--strip-components=NUMBER",
    "--transform, --xform=EXPRESSION",
    "--show-transformed-names, --show-stored-names",
    "-O, --to-stdout",
    "-k, --keep-old-files",
    "--skip-old-files",
    "--overwrite",
    "-m, --touch",
    "-p, --preserve-permissions, --same-permissions",
    "--no-same-permissions",
    "-o",
    "--no-same-owner",
    "-P, --absolute-names",
    "-h, --dereference",
    "--hard-dereference",
    "--ignore-failed-read",
    "--remove-files",
    "--owner=NAME",
    "--group=NAME",
    "--numeric-owner",
    "--mode=CHANGES",
    "--mtime=DATE",
    "--clamp-mtime",
    "--sort=ORDER",
    "-H, --format=FORMAT",
    "--full-time",
    "--utc",
    "--warning=KEYWORD",
    "--force-local",
    "--no-acls",
    "--no-selinux",
    "--no-xattrs",
  ],
  refused: [
    "-A, --catenate, --concatenate",
    "-d, --diff, --compare",
    "-g, --listed-incremental=FILE",
    "-G, --incremental",
    "-n, --seek",
    "-S, --sparse",
    "-U, --unlink-first",
    "-W, --verify",
    "-s, --preserve-order, --same-order",
    "-F, --info-script, --new-volume-script=NAME",
    "-L, --tape-length=NUMBER",
    "-M, --multi-volume",
    "-b, --blocking-factor=BLOCKS",
    "-B, --read-full-records",
    "-i, --ignore-zeros",
    "-V, --label=TEXT",
    "-I, --use-compress-program=PROG",
    "-J, --xz",
    "-Z, --compress, --uncompress",
    "-K, --starting-file=NAME",
    "-N, --newer, --after-date=DATE",
    "-l, --check-links",
    "-R, --block-number",
    "-w, --interactive, --confirmation",
    ...OTHERS,
  ],
  notes:
    "It writes GNU's format in the order of names. Its bzip2 packs less tightly. No xz or zstd, and it unpacks no devices or pipes.",
  /** Only for an option that it does not know. */
  failure: 64,
  /** Options such as -C apply to the names after them, so names become options too, and keep their places. */
  prepare(given) {
    const words = withDashes(given);
    const names = operandPlaces(words, tar);
    const separator = words.findIndex((word, i) => word === "--" && words.every((_, j) => j <= i || names.has(j)));
    return words.flatMap((word, i) => (names.has(i) ? [`--add-file=${word}`] : i === separator ? [] : [word]));
  },
  foresee: async (call) => (await import("./limits.ts")).foresee(call),
  run: async (call) => (await import("./run.ts")).run(call),
};
