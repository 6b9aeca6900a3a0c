/** Makes a small project, and a search through it. */
import { Buffer } from "node:buffer";
import type { Case } from "../../../bash/test/shell.ts";
import type { Random } from "../generated.ts";

const NAMES = "a.ts b.py c.md Makefile .env src/d.ts src/e.js src/.f.py src/lib/g.rs build/h.js .cfg/i.txt x.log".split(
  " ",
);
const WORDS = ["foo", "Foo", "foobar", "bar", "x = 12", "def f():", "é", "  ", "a.b", "TODO", ""];
const RULES = "*.log build/ /a.ts !x.log src/*.js **/lib *.py !.env src/** !*.ts #c *.{md,rs} [ab].* lib/".split(" ");
const PATTERNS =
  String.raw`foo Foo bar$ ^foo \d+ fo+|bar (f)(o+) \bbar \w+ a.b é ^$ [A-Z]\w f.*r \s=\s (?i)todo ( o?b zzz`.split(" ");
const SPANNING = String.raw`foo\n bar\s+foo \n\n (?s)foo.*?bar o$ [^o]+`.split(" ");
const OPTIONS = `-n; -n; -n; -i; -S; -w; -x; -F; -l; -c; -o; -v; -q; -a; -b; -H; -I; -N; -0; -u; -uu; -uuu; -P
  -A1; -B 1; -C=2; -m1; -m 2; -r X; -r [$1]; -g *.ts; -g !src; -g src/**; -g *.{js,py}; --iglob *.MD; -t py; -tts
  -T js; -t make; -t sh; -t tsx; --hidden; --no-ignore; --no-ignore-vcs; -d 1; --heading; --no-heading; --column
  --vimgrep; --trim; --passthru; --count-matches; --files-without-match; --include-zero; -M 12; --color=always
  --color never; --context-separator ==; --max-filesize 20; --include x; -e bar; --no-require-git`.split(/[;\n] +/);

export function rgCase(random: Random): Case {
  const content = (): Uint8Array => {
    const ending = random.chance(0.1) ? "\r\n" : "\n";
    const lines = random.several(0, 8, () => random.several(1, 3, () => random.pick(WORDS)).join(" ") + ending);
    const last = random.chance(0.2) ? random.pick(["foo", "foo \xff\n", "bar\0foo\n"]) : "";
    return Buffer.concat([Buffer.from(`start\n${lines.join("")}`), Buffer.from(last, "latin1")]);
  };
  const files: Case["files"] = Object.fromEntries(
    NAMES.filter((name) => name.endsWith(".ts") || random.chance(0.5)).map((name) => [name, content()]),
  );
  for (const name of [".gitignore", "src/.gitignore", ".ignore", ".git/info/exclude"]) {
    if (random.chance(name === ".ignore" ? 0.2 : 0.5))
      files[name] = random.several(1, 3, () => `${random.pick(RULES)}\n`).join("");
  }
  const options = random.several(0, 3, () => random.pick(OPTIONS).split(" ")).flat();
  const what = random.chance(0.1) ? random.pick([["--files"], ["-U", random.pick(SPANNING)]]) : [random.pick(PATTERNS)];
  const paths = random.pick([[], [], [], ["."], ["src"], ["a.ts"], ["src/", "a.ts"], ["a.ts", "missing"]]);
  return {
    command: ["rg", random.chance(0.05) ? "--sortr=path" : "--sort=path", ...options, ...what, ...paths],
    stdin: random.chance(0.15) ? content() : undefined,
    files,
  };
}
