import { describe, expect, test } from "vitest";
import { needs } from "../../../../test/harness/needs.ts";
import { comparable, hasReal, playOnDisk, TestShell, wasRefused } from "../../../bash/test/shell.ts";
import { compareGenerated, refusedShare } from "../generated.ts";
import { rgCase } from "./searches.ts";

const shell = new TestShell();
const files = { a: "a foo foo\nb\nc foo\nd", "src/b.ts": "é foo\r\n", "src/c.log": "foo\n" };
const TYPES = "c cpp make sh r php clojure ruby ocaml readme".split(" ");
const TYPED =
  "a.c a.h.in a.hpp a.cc.in Makefile makefile.am GNUmakefile .bashrc profile a.zsh a.Rmd a.php5 a.cljs Gemfile a.ml README.x";

describe.runIf(needs(hasReal("rg", /^ripgrep 15\./), "ripgrep 15"))("rg gives ripgrep's answer to", () => {
  test("generated searches", { timeout: 0 }, async () => {
    const tally = await compareGenerated(80, rgCase);
    expect(tally.mistakes).toEqual([]);
    expect(refusedShare(tally)).toBeLessThan(0.02);
  });

  test.each([
    "rg foo | sort; rg foo < a; echo foo | rg -H foo; true | rg foo; echo $?; rg -c foo - src < a | sort",
    "rg --json -A1 foo --sort path | sed -E 's/\"(secs|nanos|human)\":[^,}]*//g'",
    "rg --stats foo --sort path | grep -v seconds",
    "rg -g none foo; rg; rg -t nosuch foo; rg 'a\\nb'; rg --ignore-cas foo; rg -A x foo; rg -g '{' foo; echo $?",
    "printf 'foo\\n^b\\n' > p; rg -f p a; rg -f /dev/null a; rg --type-add 'x:*.log' -tx foo; rg -e -x -- a",
    "mkdir .git; echo 'src/*.log' > .gitignore; cd src; rg --files; rg --files --no-ignore-parent | sort; rg -l foo ../src",
    "echo '*.ts' > i; rg --files --ignore-file i | sort",
    "ln -s src l; ln -s gone m; ln -s .. src/up; rg --files | sort; rg -L --files | sort; rg -l foo l | sort",
    "printf '\\xff\\xfef\\0o\\0o\\0\\n\\0' > u; printf '\\xef\\xbb\\xbffoo\\n' > v; rg -b --sort path ^foo u v",
    "printf 'xyz\\nfoo\\n\\0' > z; rg foo z; rg -B1 foo z; echo $?; rg -c foo z; rg foo < z",
    "gzip -k a; rg -z --sort path -n 'c foo'; rm a.gz",
    "seq 100000 > n; rg -nb -C2 '^(23697|23698|99999)$' n; yes | rg -m1 y",
    `rg -M5 --max-columns-preview --column foo a; rg -r '$n-\${1}x$1x$$' '(?P<n>f)o' a; rg -p foo src/b.ts`,
    `mkdir t; cd t; touch ${TYPED}; for t in ${TYPES.join(" ")}; do rg --files --sort path -t $t; echo; done`,
  ])("%s", async (command) => {
    expect(comparable(await shell.play({ command, files }))).toEqual(comparable(playOnDisk({ command, files })));
  });
});

test.each(["--pre cat foo", "-t fortran foo", "--crlf foo"])("rg refuses %s", async (words) => {
  expect(wasRefused(await shell.play({ command: `rg ${words}`, files }))).toBe(true);
});

test("a timeout stops rg on endless input", async () => {
  expect(await shell.run("yes | rg -v y", { timeoutMs: 100 })).toMatchObject({ exitCode: 124 });
});
