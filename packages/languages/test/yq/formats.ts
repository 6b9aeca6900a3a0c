/** Calls of yq on XML, INI and TOML, and on documents large enough to be composed in batches. */
import type { Case } from "../../../bash/test/shell.ts";

const many = (item: (i: number) => string, gap = ""): string =>
  Array.from({ length: 700 }, (_, i) => item(i)).join(gap);

const FILES: Record<string, string> = {
  "pom.xml": `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE project SYSTEM "a.dtd">
<!-- Licensed
     to you -->
<project xmlns="urn:a" xsi:where='a "b"'>
  <!-- first -->
  <version>1.0</version><!--after-->
  <name lang="fr">caf&#233; &amp; &nbsp;<!-- beside --></name>
  <deps>
    <dep><id>1</id><none/></dep>
    <!-- between -->
    <dep><id><![CDATA[ <2> ]]></id></dep>
  </deps>
  <empty><!-- inside --></empty>
</project>
`,
  "plain.xml": '<a k="">\r\n <b>1</b>\r\n <b>true</b>\r\n <c>x\r\ny</c><?go on?>\r\n <d/></a>',
  "mixed.xml": "<p>one <b>two</b> three</p>",
  "a.ini": `top = 1\n; note\n[db.main]\nhost: "a b" ; why\nlong_name=\`x;y\`\nnone =\n[empty]\n[db.main]\nhost='c'\n`,
  "bad.ini": "[a]\nword\n",
  "cargo.toml": `# About
title = 'a "b"'  # beside

# The package
[package] # lost
version = "1.0"
ratio = 1.50
made = 2020-01-02T03:04:05.5Z
"a.b".c = -3
notes = """
x\\ty"""
list = [
  # first
  1, 2, # second
  [3, { a = 1 }],
]

[deps]
# needed
serde = { version = "1", features = ["x"] }
10 = true

[[bin]]
name = "a"
[bin.more]
n = 1e3
[[bin]]
[only.sub]
# trailing
`,
  "a.yml": "s: héllo wörld\nnone:\nl: [1, a b]\nt:\n  u: {v: 1}\n  w: x;y\nm:\n  - n: 1\n  - n: 2\n",
  "block.yml": `top:\n${many((i) => `  # about ${i}\n  k${i}: &a${i}\n    - ${i}\n    -\n`)}  # end\nlast: *a3\n---\n${many((i) => `- ${i}\n`)}`,
  "flow.yml": `a: [${many((i) => `{"k": ${i}}`, ", ")}, ]\nb: {${many((i) => `k${i}: [${i}]`, ",\n  ")}}\n`,
  "odd.json": '{"id": 12345678901234567891, "n": 1}',
  "odd.csv": "a,b\nx: y,1\n",
  "bad.yml": `${many((i) => `k${i}: ${i === 600 ? "a: b" : i}\n`)}`,
};

const CALLS: Record<string, string[][]> = {
  "pom.xml": [["."], ["-oj"], ["-i", '.project.version = "2"'], [".project.version"], ["-oy", ".project.deps.dep[1]"]],
  "plain.xml": [["-I0"], ["-oy"], ["-r", ".a.b[0]"], [".a.b"], ["-oj", "--xml-attribute-prefix=@"]],
  "mixed.xml": [["-oj", "--xml-content-name", "text"]],
  "a.ini": [["."], ["-oy"], ["-i", '.empty.k = " v"'], ['.["db.main"].host']],
  "bad.ini": [["."]],
  "cargo.toml": [
    ["."],
    ["-oj"],
    ["-i", '.package.version = "2" | .deps.new = "1"'],
    [".package.ratio"],
    ["-oy", ".bin"],
  ],
  "a.yml": [
    ["-ox"],
    ["-oini"],
    ["-otoml"],
    [".m | first, first(.n == 2)"],
    ['setpath(["x", 1, "y"]; .s) | delpaths([["l", 0], ["t"]])'],
    ['.s | match("(?P<v>[éö])(x)?"; "g"), capture("(?<a>h.)(l+)"), test("z"; "g")'],
    [`"it's a.b" | @sh, (@uri | @urid)`],
  ],
  "block.yml": [["."], ["-oj"]],
  "flow.yml": [["."]],
  "odd.json": [[".n"]],
  "odd.csv": [[".[0].b"]],
  "bad.yml": [["length"]],
};

export const FORMAT_CASES: Case[] = Object.entries(CALLS).flatMap(([name, calls]) =>
  calls.map((args) => ({ command: ["yq", ...args, name], files: { [name]: FILES[name] ?? "" } })),
);
