/** Makes calls of the text tools, with options and inputs at random. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import type { Case } from "../../bash/test/shell.ts";
import type { Random } from "./generated.ts";

/** Choices with `|` between them. In an option, `_` is a space within a word, and `''` an empty word. */
const list = (text: string): string[] => text.split("|");
const wordsOf = (option: string): string[] =>
  option.split(" ").map((word) => word.replaceAll("_", " ").replace("''", ""));
const utf8 = (text: string): string => Buffer.from(text).toString("latin1");

const PLAIN = list(utf8("a|b|B|ab|abc|Zed|x,y|a:b:|,|é|日本|e\u0301|😀|a longer one| |  |\t|        "));
const ODD = list(
  "\r|\0|\b|\x01|\x7f|\xff|\xc3|\xc2\xa0|\x0b|\x0c|\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0",
);
const NUMBERS = list(
  "0|1|2|10|007|-3|-0|+4|1.5|1.50|.5|-.5|1e2|1E-2|0x1f|inf|-inf|2K|1M|3k|-1G|0K|1.5G|3000|123456789012345678|123456789012345679|Jan|feb|DEC|v1.10|v1.9|1.2~rc1|a.tar.gz|a-1.tar|.hid|.a1|.|..|a|B|b|-|",
);

type Input = (random: Random) => string;

function linesOf(line: Input, most = 8): Input {
  return (random) => {
    const lines = random.several(0, most, () =>
      `${line(random)}\n`.repeat(random.chance(0.2) ? random.between(2, 3) : 1),
    );
    return lines.join("").slice(0, random.chance(0.2) ? -1 : undefined);
  };
}

const plain = linesOf((random) => random.several(0, 6, () => random.pick(PLAIN)).join(""));
const mixed = linesOf((random) => random.several(0, 6, () => random.pick(random.chance(0.15) ? ODD : PLAIN)).join(""));
const blanks = linesOf((random) => random.several(0, 9, () => random.pick(list("a|abc| | |  |     |\t|\b"))).join(""));
const numeric = linesOf(
  (random) => random.several(1, 3, () => random.pick(NUMBERS)).join(random.pick(list(" | |  |,|\t"))),
  14,
);
const sections = linesOf((random) => random.pick(list("a|b|ab||| |\\:|\\:\\:|\\:\\:\\:|@:|@:@:")), 12);
const binary: Input = (random) =>
  random
    .several(0, 40, () =>
      random.oneOf(
        () => String.fromCharCode(random.below(256)),
        () => random.pick([...ODD, ...PLAIN]),
      ),
    )
    .join("");
const keyed: Input = (random) => {
  const row = () => random.several(0, 3, () => random.pick(list("a|b|c|B|1|"))).join(random.pick(list(" | | |,|  ")));
  const rows = random.several(0, 7, () => `${row()}\n`);
  return (random.chance(0.7) ? rows.sort() : rows).join("");
};
const encoded: Input = (random) =>
  random
    .several(0, 4, () =>
      random.oneOf(
        () => btoa(binary(random)),
        () => random.pick(list("\n|\n|=|YQ|YQ=|Y|YWI| |\r\n|-|YR==")),
      ),
    )
    .join("");
const dumped: Input = (random) =>
  random
    .several(0, 4, () =>
      random.pick(
        list(
          "00000000: 6162 6364  abcd|00000010: 0a|4: 4142 43 44|61 62 6|616263|zz|0x41, 0x42,|00000002: 41  42   43|",
        ),
      ),
    )
    .join("\n");
const foreign: Input = (random) =>
  random.oneOf(
    () => binary(random),
    () => plain(random),
    () => utf8("\ufeffcafé “x” – ß€ñ…\n"),
    () => Buffer.from(random.pick(["\ufeffé😀", "ab"]), "utf16le").toString("latin1"),
  );

const sums = (algorithm: string): Input =>
  linesOf((random) => {
    const sum = createHash(algorithm)
      .update(random.chance(0.8) ? "fixed" : "")
      .digest("hex");
    const name = random.pick(list("d/f|d/f|d/f|none|d"));
    return random.pick([
      `${sum}  ${name}`,
      `${sum} *${name}\r`,
      `${sum.toUpperCase()} ${name}`,
      `${algorithm.toUpperCase()} (${name}) = ${sum}`,
      ` \\${sum}  ${name}`,
      "# note",
      "",
      "junk",
    ]);
  }, 3);

interface Recipe {
  options: string;
  /** One of these is always given. */
  needs?: string;
  operands?: string;
  inputs: Input[];
}

const FILES = "||f|f|f g|- f|f - g|none f|d f|/dev/null";
const ONE_FILE = "||f|f|-|none|d";
const COUNTS = "-n 0|-n1|-n 3|-n -2|-n -0|-n +2|-n +0|-c 5|-c -4|-c +3|-c0|-c 1K|--lines=2|-q|-v|-z|-2|-3c|-n x";
const STOPS = "-t 4|-t1|-t 2,5,9|-t 3,/4|-t 3,+4|-t +3|-t 2_6|-t 0|-t 5,2";
const SUMS = "-c|-c|-c|-c --quiet|-c --status|-c --strict|-c -w|-c --ignore-missing|--tag|-b|-t|-z";
const CHARSETS = list(
  "utf8|UTF-8|UTF-8|latin1|ascii|cp1252|UTF-16|UTF-16LE|UTF-16BE|UTF-32|UTF-32BE|ISO-8859-15|ISO-8859-2|CP1251|KOI8-R|CP1250",
);
const PATHS = "a|a/b.c|/|//|a//|/a|//a//b//|''|a/b.c .c|.c .c|a/ b/ c|-|";

export const RECIPES: Record<string, Recipe> = {
  cat: { options: "-A|-b|-e|-E|-n|-s|-t|-T|-u|-v", inputs: [mixed, binary, sections] },
  head: { options: COUNTS, inputs: [mixed] },
  tail: { options: `${COUNTS}|+2`, inputs: [mixed] },
  wc: { options: "-c|-l|-m|-w|-L", inputs: [mixed, plain] },
  sort: {
    options:
      "-b|-d|-f|-g|-i|-M|-h|-n|-r|-V|-V|-c|-C|-m|-s|-u|-z|-t,|-t _|-o f|-o out|-k2|-k2,2|-k1,1n|-k2,2nr|-k1.2,1.3|-k2.2b,3.1b|-k3,2|-k2V|-k2,2g|-k1,1h|-k1f|-k0|--sort=num",
    inputs: [numeric, numeric, numeric, mixed],
  },
  uniq: {
    options:
      "-c|-d|-D|-u|-i|-z|-f1|-1|-s 2|-w1|-w0|--group|--group=both|--group=append|--all-repeated=separate|--all-repeated=prepend",
    operands: `${ONE_FILE}|f out`,
    inputs: [mixed, keyed],
  },
  cut: {
    options: "-d,|-d _|-d :|-d \n|-d ''|-s|--complement|--output-delimiter=$&|-z|-n",
    needs: "-f1|-f2|-f 3,1|-f2-|-f-2|-f1-2,2-4|-f 1,3-|-c1|-c 2-4,5-6|-b3-|-c-2,4|-f0|-c 3-1|-f 1,",
    inputs: [mixed, keyed],
  },
  tr: {
    options: "-c|-d|-s|-t",
    operands: [
      "a-z A-Z",
      "ab x",
      "a-c",
      "[:lower:] [:upper:]",
      "[:upper:][:lower:] [:lower:][:upper:]",
      "[:alpha:] x",
      "[:space:]",
      "\\n _",
      "\\000-\\037 [x*]",
      "abc [x*2]y",
      "é e",
      "a- \\\\-",
      "[a-c] [A-C]",
      "[=a=]b 12",
      "a-z [:upper:]",
      "a ''",
      "z-a x",
      "[:alnum:]\\n \\n",
      "[:punct:][:blank:] [,*]:",
      "a\\ b",
      "[:nope:]",
      "aa xy",
    ].join("|"),
    inputs: [mixed],
  },
  od: {
    options:
      "-a|-b|-c|-d|-f|-i|-l|-o|-s|-x|-D|-F|-H|-I|-O|-An|-Ax|-Ad|-tx1|-tx1z|-tu1|-td1|-to4|-tx8|-tfD|-tcx2|-v|-w8|-w|-w3|-j3|-j 0x10|-N5|-N 020|--endian=big",
    inputs: [binary],
  },
  tac: { options: "-b|-s ,|-s ab|-s __|-s ''", inputs: [mixed] },
  rev: { options: "--", operands: "|f|f g|none f|d|- f", inputs: [plain] },
  nl: {
    options: "-ba|-ba|-bn|-bp^a|-bpb$|-ha|-ft|-d@|-d ''|-i 5|-l2|-nln|-nrz|-p|-s :_|-v -2|-v0|-w3|-w1|-bx",
    inputs: [sections, plain],
  },
  paste: {
    options: "-s|-z|-d,|-d ,;|-d \\n\\0x|-d ''|-d \\",
    operands: "|f|f g|- -|- f -|f none|g f g",
    inputs: [mixed],
  },
  join: {
    options:
      "-a1|-a2|-v1|-v 2|-e X|-i|-j2|-1 2|-2 2|-o auto|-o 0,1.2,2.2|-o 2.1_1.1|-t,|-t _|-t ''|--header|--check-order|--nocheck-order",
    operands: "f g|f g|- g|f none",
    inputs: [keyed],
  },
  comm: {
    options: "-1|-2|-3|--total|--output-delimiter=::|--check-order|--nocheck-order|-z",
    operands: "f g|f g|f -|f none|f",
    inputs: [keyed],
  },
  fold: { options: "-b|-s|-s", needs: "-w1|-w 5|-w10|-7|-w 20|-w0", inputs: [mixed, blanks] },
  expand: { options: `${STOPS}|-i|-4`, inputs: [blanks, mixed] },
  unexpand: { options: `${STOPS}|-a|-a|--first-only`, inputs: [blanks, mixed] },
  column: {
    options: "-t|-t|-t -s,|-t -s :,|-t -o _!_|-t -R 1|-t -N A,B,C,D,E,F,G,H,I|-t -N A|-x|-c 40|-c 10",
    operands: "|f|f g|none f|f -",
    inputs: [plain, keyed, numeric],
  },
  split: {
    options: "-d|-x|-a1|-a 3|-e|--verbose|--additional-suffix=.txt|--numeric-suffixes=8|-t,",
    needs: "-l2|-3|-b 7|-b 20|-C 12|-C 5|-n 3|-n l/3|-n 12|-n l/7|-l0",
    operands: "f|f|f part|- p|none|f no/x",
    inputs: [plain, keyed],
  },
  strings: {
    options: "-a|-f|-n2|-n 8|-3|-tx|-t d|-o|-w|-s ,|-eS",
    operands: "|f|f g|none f|d",
    inputs: [binary, mixed],
  },
  base64: { options: "-d|-d|-di|-w0|-w 5|-w4", operands: ONE_FILE, inputs: [encoded, encoded, binary] },
  md5sum: { options: SUMS, inputs: [sums("md5")] },
  sha1sum: { options: SUMS, inputs: [sums("sha1")] },
  sha224sum: { options: SUMS, inputs: [sums("sha224")] },
  sha384sum: { options: SUMS, inputs: [sums("sha384")] },
  sha256sum: { options: SUMS, inputs: [sums("sha256")] },
  sha512sum: { options: SUMS, inputs: [sums("sha512")] },
  // What GNU's cksum says of a directory depends on the processor.
  cksum: { options: "-z", operands: "|f|f g|none -", inputs: [binary] },
  basename: { options: "-a|-s .c|-z", operands: PATHS, inputs: [plain] },
  dirname: { options: "-z", operands: PATHS, inputs: [plain] },
  xxd: {
    options:
      "-a|-b|-e|-i|-p|-ps|-u|-d|-C|-c 8|-c5|-c 0|-g1|-g 4|-g0|-g3|-l 10|-l0x21|-s 3|-s -4|-s +2|-o 16|-n name|-r|-r|-r -p",
    operands: "||f|f|d/f|f out|f g|none|- out",
    inputs: [binary, binary, dumped],
  },
  iconv: {
    options: "-c|-s|-o out",
    needs: CHARSETS.flatMap((from) =>
      [...CHARSETS, "ASCII//TRANSLIT", "ascii//IGNORE", "utf-8//IGNORE"].map((to) => `-f ${from} -t ${to}`),
    ).join("|"),
    operands: "||f|f g|none f",
    inputs: [foreign],
  },
  dd: {
    options:
      "if=f|if=f|of=out|of=g|of=g|bs=4|bs=1|bs=1K|ibs=3|obs=5|count=2|count=0|count=5B|skip=1|skip=900|seek=2|seek=30|conv=notrunc|conv=ucase|conv=sync|conv=swab|conv=excl|conv=nocreat|conv=fsync,lcase|oflag=append conv=notrunc|iflag=skip_bytes,count_bytes|oflag=seek_bytes|iflag=fullblock|bs=2x3|count=_2|conv=noerror|if=none|bs=0",
    needs: "status=none|status=noxfer",
    operands: "",
    inputs: [plain],
  },
};

export function textCase(tool: string, random: Random): Case {
  const { options, needs, operands = FILES, inputs } = RECIPES[tool] as Recipe;
  const input = random.pick(inputs);
  const bytes = (): Buffer => Buffer.from(input(random), "latin1");
  const chosen = [
    ...random.several(0, tool === "dd" ? 6 : 3, () => random.pick(list(options))),
    random.pick(list(needs ?? "")),
    random.pick(list(operands)),
  ];
  return {
    command: [tool, ...chosen.filter(Boolean).flatMap(wordsOf)],
    stdin: bytes(),
    files: { f: bytes(), g: bytes(), "d/f": "fixed" },
    env: random.chance(0.05) ? { LC_ALL: "C" } : {},
  };
}

const DAYS = list(
  "2024-02-29|2023-02-29|1999-12-31|2021-1-3|24-03-10|20200105|3/31/2022|2020/12/28|5 Jan 2021|Jan 5, 2021|17-JUN-1998|sept 3|1 March|12/25|Oct-3-2010|2024-13-01",
);
const TIMES = list(
  "12:00|23:59:59|1:02:03.456|12am|3 pm|11:30 p.m.|24:00|0930|7|10:00 +0530|10:00-08:00|10:00Z|10:00 UTC|10:00 EST|10:00 CEST|10:00 utc+2|10:00:60",
);
const SHIFTS = list(
  "yesterday|tomorrow|today|+1 day|-2 weeks|3 months ago|next year|last month|20 minutes ago|1.5 sec|- 36 hours|fortnight|monday|last friday|next tue|third Sun,|(a note)|noon|2 days hence",
);
const WHOLE_DATES = list(
  '@0|@1700000000.123456789|@-1.5|@ 86400|@1e3|2024-03-10T12:34:56Z|2024-07-01T01:02:03.5+02:00|2024-07-01T12:00|Mon, 15 Jan 2024 10:00:00 +0000|Tue Mar  5 14:07:09 UTC 2019|Mar 5 14:07 2019|TZ="Asia/Tokyo" 2020-01-01 09:00|0099-01-01|12345-01-01',
);
const ZONES = list(
  "UTC|UTC|UTC|UTC0|utc|America/New_York|Europe/Berlin|Europe/London|Asia/Kolkata|Australia/Sydney|JST-9|<+0330>-3:30|Etc/GMT+5|CET-1CEST,M3.5.0,M10.5.0/3",
);

/** A relative date starts from a fixed day, so that both sides agree whenever they run. */
export function dateCase(random: Random): Case {
  const parts = [random.pick(DAYS), ...random.several(0, 1, () => random.pick(TIMES))];
  for (const shift of random.several(0, 2, () => random.pick(SHIFTS)))
    parts.splice(random.between(0, parts.length), 0, shift);
  const conversion = (): string =>
    `%${random.chance(0.4) ? random.pick(list("-|_|0|^|#|+|3|10|_5|-4|012|+6|^8")) : ""}${random.pick([..."aAbBcCdDeFgGhHIjklmMnNpPqrRsStTuUVwWxXyYzZ", ":z", "::z", ":::z"])}`;
  const format = random.chance(0.7)
    ? [`+%s.%N %% ${random.several(1, 5, conversion).join("|")}`]
    : random.several(0, 1, () => random.pick(list("-R|-I|-Is|-Ins|-Ih|--rfc-3339=ns|-u")));
  return {
    command: ["date", "-d", random.chance(0.25) ? random.pick(WHOLE_DATES) : parts.join(" "), ...format],
    env: { TZ: random.pick(ZONES) },
  };
}
