/** Makes trees, and calls of `find` whose outcome does not depend on the order of a directory's entries. */
import type { Random } from "../generated.ts";

const NAMES = [
  ..."a b c src lib test node_modules .git .env README.md a.ts b.ts c.js A.TS x.test.ts Makefile data.json".split(" "),
  ...[
    "a b",
    "-dash",
    "[id].tsx",
    "st*r",
    "é.txt",
    "É",
    "日本",
    "new\nline",
    "back\\slash",
    "it's",
    "{}",
    "%p",
    "a.b.c",
  ],
];
const SIZES = [0, 0, 1, 20, 511, 512, 513, 1024, 1025, 5000];
/** Each is far from the limits that the tests name, so the time that a run takes does not matter. */
const AGES_IN_MINUTES = [-600, 20, 100, 720, 2160, 5040, 15_120, 600_000];

export const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export interface Tree {
  /** Makes it in an empty directory. */
  script: string;
  paths: string[];
}

export function generateTree(random: Random, now: number): Tree {
  const [directories, files, paths, lines, times] = [["."], [], [], [], []] as string[][];
  const mayLoop = random.chance(0.2);
  for (let left = random.between(8, 30); left > 0; left--) {
    const parent = random.pick(directories);
    const path = `${parent}/${random.pick(NAMES)}`;
    if (paths.includes(path)) continue;
    const name = quoted(path);
    const top = "../".repeat(parent.split("/").length - 1);
    const kind = random.below(10);
    if (kind < 3) {
      lines.push(`mkdir -m ${random.pick(["755", "755", "700", "775", "1777"])} ${name}`);
      directories.push(path);
    } else if (kind < 5) {
      const target = random.pick([...directories, ...paths, "./missing", mayLoop ? path : "./missing"]);
      lines.push(`ln -s ${quoted(top + target)} ${name}`);
    } else if (kind === 5 && files.length > 0) lines.push(`ln ${quoted(random.pick(files))} ${name}`);
    else {
      const mode = random.pick(["644", "644", "755", "600", "664", "4755", "2750", "666"]);
      lines.push(`printf %${random.pick(SIZES) || ""}s '' > ${name}; chmod ${mode} ${name}`);
      files.push(path);
    }
    paths.push(path);
  }
  for (const path of [".", ...paths]) {
    const seconds = random.chance(0.2) ? 981_173_106 : now - 60 * random.pick(AGES_IN_MINUTES);
    times.push(`touch -h -d @${seconds}.${random.pick(["0", "5", "123456789", "123456790"])} ${quoted(path)}`);
  }
  return { script: [...lines, ...times].join("\n"), paths };
}

const GLOBS =
  String.raw`*.ts *.TS * .* a* ? ?? [a-c]* [!a-c]* *.??? *.[jt]s [[:upper:]]* *[ ]* \[id\].tsx [id].tsx st\*r
  *\\* é* [é日]* *e*e* node_modules .git src a . [ *.* README.md -* *[[:space:]]* [^.]* a/b`.split(/\s+(?!\])/);
const PATH_GLOBS = "./src* */a */a/* */node_modules/* *.ts ./* ./*/* * . ./a a* */.* ./[a-c]* */ ./SRC/* *b".split(" ");
const REGEXES = {
  "": String.raw`.*\.ts .*\.\(ts\|js\) \./[a-c].* .*/[^/]+/[^/]+ .*s? a.ts .*\(.\)\1.* .*/\w+ .*[.]t.* .*(a) .*a\{1\} \( .*é.*`,
  "posix-extended": String.raw`.*\.(ts|js|md) .*/[[:alpha:]]{1,3} (\./)?[^/]+ .*(src|lib)/.* .*/.{2} ( .*\.tsx? ^.*b$`,
  "posix-egrep": String.raw`.*\.(ts|js) .*/[a-z]+ .*/.{1,2}`,
  sed: String.raw`.*\.[a-z]\{2\} .*/\(a\|b\) .*s\? .*a+`,
  "posix-basic": String.raw`.*/[[:lower:]]\{3\} .*\.t*s`,
};
const FIELDS =
  String.raw`%p %P %f %h %H %s %d %m %M %y %Y %l %n %k %b %T@ %TY-%Tm-%Td %TH:%TM %TS %T+ %TT %TF %t %Tb %Tj
  %Ts %TD %Tc %10s %-20p| %.3f %5d %05d %#m %04m %-5y| %% \t \\ \101 %z \q : é %10f %TZ %Ta %010s`.split(/\s+/);
const BROKEN = [
  "-bogus",
  "-name",
  "(",
  ")",
  "-o",
  "!",
  "-type x",
  "-size 1x",
  "-perm 999",
  "-maxdepth x",
  "-mtime x",
  "-exec echo",
  "stray",
  "-newer missing",
  "( )",
  "-type f,f",
];

/** `changes` says that the call may change the tree. */
export function generateFind(random: Random, { paths }: Tree): { argv: string[]; changes: boolean } {
  const changes = random.chance(0.06);
  const signed = (...amounts: (string | number)[]): string => random.pick(["", "+", "-"]) + random.pick(amounts);
  const [type, regexes] = random.chance(0.6) ? ["", REGEXES[""]] : random.pick(Object.entries(REGEXES));
  const steady = [
    () => [random.pick(["-name", "-name", "-iname"]), random.pick(GLOBS)],
    () => ["-name", random.pick(paths).split("/").at(-1) ?? ""],
    () => [random.pick(["-path", "-ipath", "-wholename"]), random.pick([...PATH_GLOBS, random.pick(paths)])],
    () => [random.pick(["-regex", "-iregex"]), random.pick(regexes.split(" "))],
    () => ["-type", random.pick(["f", "f", "d", "d", "l", "f,l", "p"])],
    () => ["-size", signed(0, 1, 2, 8, "1k", "2k", "512c", "20c", "1M", "10w", "1b")],
    () => [
      "-perm",
      random.pick("644 755 -644 -u+x /111 /u=x,g=w -4000 /6000 u=rw,go=r -g+w /o+t -a+r -0 /0 a+X".split(" ")),
    ],
    () => [random.pick(["-empty", "-empty", "-true", "-false"])],
  ];
  const others = [
    () => ["-mtime", signed(0, 1, 2, 3, 7, 10, 365, "0.25")],
    () => ["-mmin", signed(5, 60, 1440)],
    () => [random.pick(["-newer", "-newermm", "-samefile"]), random.pick(paths)],
    () => ["-newermt", random.pick(["2001-02-03 04:05:06", "2010-01-01", "3 days ago", "1 hour ago", "yesterday"])],
    () => [random.pick(["-lname", "-ilname"]), random.pick(PATH_GLOBS)],
    () => ["-xtype", random.pick(["f", "d", "l"])],
    () => ["-links", signed(1, 2, 3)],
    () => [random.pick(["-executable", "-readable", "-writable", "-nouser"])],
  ];
  const test = (): string[] => random.oneOf(...steady, ...(changes ? [] : others));
  const action = (): string[] =>
    random.oneOf(
      () => [random.pick(["-print", "-print", "-print0"])],
      () => ["-printf", `${random.several(1, 4, () => random.pick(FIELDS)).join(random.pick([" ", ""]))}\\n`],
      () => ["-printf", `${random.pick(FIELDS)} %p\\n`],
      () => ["-prune"],
      () => (random.chance(0.7) ? ["-print"] : command()),
    );
  const command = (): string[] => [
    random.pick(["-exec", "-exec", "-execdir"]),
    ...random.pick([
      ["printf", "<%s>\\n", "{}", "+"],
      ["false", "{}", "+"],
      ["echo", "a{}b{}", ";"],
      ["test", "-d", "{}", ";"],
    ]),
  ];
  const term = (depth: number): string[] => {
    const kind = random.below(depth > 2 ? 7 : 10);
    if (kind < 7) return kind < 6 || changes ? test() : action();
    return kind < 9 ? [random.pick(["!", "-not"]), ...term(depth + 1)] : ["(", ...expression(depth + 1), ")"];
  };
  const expression = (depth: number): string[] =>
    random
      .several(1, 3, () => term(depth))
      .flatMap((words, i) => [...(i > 0 ? random.pick([[], [], [], ["-a"], ["-o"], ["-o"], ["-or"]]) : []), ...words]);
  const start = (): string =>
    random.pick([
      ".",
      "./",
      "missing",
      random.pick(paths),
      `${random.pick(paths)}/`,
      random.pick(paths).replace(/^\.\/(?!-)/, ""),
    ]);
  const argv = ["find"];
  if (!changes && random.chance(0.3)) argv.push(random.pick(["-L", "-L", "-H", "-P"]));
  if (random.chance(0.3)) argv.push(...random.several(0, changes ? 1 : 2, start));
  else argv.push(".");
  if (random.chance(0.25)) argv.push("-maxdepth", String(random.below(4)));
  if (random.chance(0.15)) argv.push("-mindepth", String(random.below(3)));
  if (random.chance(0.1)) argv.push("-depth");
  if (type) argv.push("-regextype", type);
  if (!changes && random.chance(0.15)) argv.push(...test(), "-prune", "-o");
  argv.push(...expression(0));
  if (changes)
    argv.push(...random.pick([["-delete"], ["-delete", "-print"], ["-type", "f", "-exec", "rm", "{}", "+"]]));
  else if (random.chance(0.4)) argv.push(...action());
  if (!changes && random.chance(0.08)) argv.push(...action(), ",", ...expression(1), ...action());
  if (random.chance(0.02)) argv.push(...random.pick(BROKEN).split(" "));
  return { argv, changes };
}
