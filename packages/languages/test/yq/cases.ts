// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are programs
import type { Case } from "../../../bash/test/shell.ts";

/** Laid out as yq writes, so that `-i` has nothing to keep that yq would change. */
const CONFIG = `# About this file
---
name: web # the name
# How many
replicas: 3
ratio: 1.50
big: 123456789012345678901234567890
mode: 0x1F
empty:
on: yes
quoted: "1.0"
single: 'it''s'
tags: [a, "b c", {k: 1}]
none: []
l:
  # the first
  - n: a
    v: 1 # one
  - n: b
    v: 5
    args:
      - --flag
      - x
script: |
  echo one

  echo two
date: 2020-01-02
`;

export const FILES = {
  "c.yml": CONFIG,
  "loose.yml": `a:   1    # spaced\n\n# head\n\nb:\n    c: 'x'\n    # foot\n\n    d:\n    - 1\n\n    - - 2\n      - 3\n    # deep\ne: >\n  folded\n  text\n\nf: long\n  plain\ng: { x: 1,\n  y: 2 }\nh: # why\n    i: !Ref é😀\n\n# the end\n`,
  "anchors.yml": "base: &b\n  x: 1\n  y: &s text\nuse:\n  <<: *b\n  y: 2\nalias: *s\nlist:\n  - *b\n",
  "docs.yml": "kind: A\nn: 1\n---\n# second\nkind: B\nn: 2\n---\nkind: C\n",
  "over.yml": "name: api\nl:\n  - n: c\nextra: {deep: true}\n",
  "d.json": '{"b": [1, 2.50, 1e3, null, "yes", "<é>\\n", "1", ""], "a": {"2": {}, "1": []}}\n{"b": []}',
  "t.toml": '[package]\nname = "x"\nn = 3\n[[bin]]\npath = "a"\n',
  "t.csv": 'id,name\n1,"a,b"\n2,\n',
  "post.md": "---\ntitle: a\n---\n# Text\n",
  "empty.yml": "",
  "bad.yml": "a: b: c\n",
};

const ON_CONFIG = [
  ".",
  ".name",
  ".missing.deep",
  ".l[0]",
  ".l[-1].args[]",
  ".l[].n",
  '.["name"], .tags[2].k',
  ".l[1:]",
  ".name[1:]",
  ".l.n",
  ".l[5]",
  ".*e",
  ".script",
  ".empty",
  "keys",
  ".l | length",
  ".name | length",
  '.l[] | select(.n == "a*") | .v',
  '.l[] | select(.v > 1 and .n != "a") | .n',
  '(.l[] | select(.n == "a") | .v) = 2',
  '.l[] | select(.n == "a") | .v = 2',
  '.name = "new"',
  '.quoted = "x"',
  ".quoted = 2",
  '.replicas = "4"',
  '.a.b[1].c = "yes"',
  ".empty.x = true",
  ".replicas += 1 | .ratio *= 3",
  ".replicas |= . * 2 + 1",
  "5 - 2 - 1, 7 / 2, 4 / 2, 7 % 4",
  '.tags += ["z"] | .none += "q"',
  '.l += {"n": "c", "v": [1, {}]}',
  '.tags -= ["a"]',
  "del(.l[] | select(.v == 1))",
  "del(.replicas, .tags[0], .nope)",
  '.x = .missing // "default"',
  ".x = .missing",
  ".name = strenv(WORD) | .n = env(COUNT) | .m = env(MAP)",
  ".x = env(UNSET)",
  '"\\(.name):\\(.replicas)"',
  '.name + "-" + .replicas',
  '{"n": .name, "all": [.l[].v]}',
  ".l[] | {.n: .v}",
  ".l | map(.v)",
  ".l | sort_by(.n) | reverse",
  "[.l[].v] | max",
  ".l | group_by(.n)",
  '[1, "1", 2, 1] | unique',
  ".l[0] | to_entries",
  'with_entries(select(.key | test("^r")))',
  ".l[0] | with_entries(.key |= upcase)",
  'has("name"), has("x"), (.tags | contains(["a"]))',
  ".[] | tag",
  '.. | select(. == "x") | path',
  ".l[].v | key",
  '.name |= sub("(w)e", "${1}$1x-")',
  '.tags[0:2] | join("+") | split(" ")',
  '. * load("over.yml")',
  '. *+ load("over.yml")',
  '. *d load("over.yml")',
  '. *n load("over.yml")',
  '. *? load("over.yml")',
  "sort_keys(..)",
  '... comments = ""',
  '.name line_comment = "changed"',
  ".name | line_comment",
  '.name style = "double"',
  '.tags style = ""',
  '.replicas tag = "!!str"',
  ".name as $n | .l[].n = $n",
  ".l[] as $i ireduce (0; . + $i.v)",
  "with(.l[0]; .v = 9 | .w = 1)",
  'pick(["l", "name"])',
  ".l | to_json, @json, to_yaml",
  ".l[] | [.n, .v] | @csv",
  ".name | @base64 | ., @base64d",
  '.x = ("{\\"a\\": 1}" | from_json)',
  '.x = "a\\nb" | .y = "a: b" | .z = " " | .w = "" | .v = "#" | .u = "1_0" | .t = "null"',
  '.tags += ["a,b", "a:b", "x\\ny"]',
  '.script += "more\\n"',
  ".replicas | to_string",
  ".quoted | to_number",
  ".l | any_c(.v > 4)",
  ".l | map_values(.v)",
  ".a = 1, .b = 2",
  "if . then 1 end",
  ".l[",
  'select(.name == "x")',
  'select(.name == "x") | "text"',
  ".name = .l[].n",
  ".l[1].v = .l[1].args",
  ".l = 1",
  '.date = "2021-01-01"',
];

const ARGUMENTS = [
  ...ON_CONFIG.map((expression) => [expression, "c.yml"]),
  ...ON_CONFIG.filter((expression) => / [-+*|]?= |del/.test(expression)).map((expression) => [
    "-i",
    expression,
    "c.yml",
  ]),
  ["c.yml"],
  ["e", "-o=json", "c.yml"],
  ["-oj", "-I0", ".l", "c.yml"],
  ["-oj", ".name", "c.yml"],
  ["-ojson", "-r", ".name", "c.yml"],
  ["-P", "c.yml"],
  ["-I4", "c.yml"],
  ["-c", "c.yml"],
  ["--unwrapScalar=false", ".single, .name", "c.yml"],
  ["-e", ".missing", "c.yml"],
  ["-ie", ".missing", "c.yml"],
  ["-o", "props", "over.yml", "--expression", ".l"],
  ["loose.yml"],
  [".b", "loose.yml"],
  ["-oj", "loose.yml"],
  ["del(.b.c)", "loose.yml"],
  ["anchors.yml"],
  ["-oj", "anchors.yml"],
  [".use.x, .alias, .list[0].y", "anchors.yml"],
  ["explode(.)", "anchors.yml"],
  [".base.y = 3", "anchors.yml"],
  ["docs.yml"],
  [".kind", "docs.yml", "over.yml"],
  ["-N", ".kind", "docs.yml"],
  ['select(.kind == "B")', "docs.yml"],
  ["-i", "(select(di == 1) | .n) = 7", "docs.yml"],
  ["-i", 'select(.kind != "A")', "docs.yml"],
  ['{"k": .kind}', "docs.yml"],
  ["[.kind]", "docs.yml"],
  ["ea", "[.kind]", "docs.yml"],
  ["ea", ". as $d ireduce ({}; . * $d)", "c.yml", "over.yml"],
  ["ea", "select(fi == 0) * select(fi == 1)", "c.yml", "over.yml"],
  ["d.json"],
  ["-oy", "d.json"],
  ["-P", "-p", "json", "d.json"],
  ["-i", ".c = 1", "d.json"],
  ["-P", "-pyaml", "-oy", ".a", "post.md"],
  [".package.name", "t.toml"],
  ["-oj", "t.toml"],
  ["-oy", "t.csv"],
  ["t.csv"],
  ["-o", "tsv", '.l | map(pick(["n", "v"]))', "c.yml"],
  ["-f", "extract", ".title", "post.md"],
  ["-i", "--front-matter=process", '.title = "b"', "post.md"],
  ["-n", '.a.b = "c"'],
  [".a"],
  [".a", "-"],
  ["-i", ".a = 1", "empty.yml"],
  [".", "empty.yml"],
  ["-i", ".a = 1", "bad.yml"],
  [".", "missing.yml"],
  ["--bogus"],
  ["-i", "."],
];

export const CASES: Case[] = ARGUMENTS.map((args) => ({
  command: ["yq", ...args],
  stdin: "a: from stdin\n",
  env: { WORD: "true", COUNT: "12", MAP: "{a: 1}" },
  files: FILES,
}));
