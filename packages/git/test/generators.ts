/** Random edits of code-like texts, and random histories. */

const FILES_PER_ROUND = 100;
const LINES = [
  "",
  "",
  "}",
  "  }",
  "function f() {",
  "  if (x) {",
  "    call();",
  "\treturn;",
  "class A:",
  "  // note",
  " ",
];

type Random = (below: number) => number;

export function seeded(seed: number): Random {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return Math.floor(((state >>> 0) / 2 ** 32) * below);
  };
}

const linesFrom = (random: Random, count: number): string[] =>
  Array.from({ length: count }, () =>
    random(3) ? (LINES[random(LINES.length)] ?? "") : `  x = ${random(count * 2)};`,
  );

function edited(random: Random, lines: string[]): string[] {
  const result = [...lines];
  for (let edits = random(lines.length > 1000 ? 400 : 5); edits > 0; edits--) {
    const [at, from] = [random(result.length + 1), random(result.length + 1)];
    const added = random(2) ? linesFrom(random, random(6)) : result.slice(random(2) ? at : from).slice(0, random(8));
    result.splice(at, random(2) * random(5), ...added);
  }
  return result;
}

/** Three versions of many files. Some are renamed on our side. */
export function versions(random: Random): Record<string, string> {
  const files: Record<string, string> = {};
  for (let i = 0; i < FILES_PER_ROUND; i++) {
    const base = linesFrom(random, i === 0 ? 2000 + random(3000) : random(60));
    const newline = random(10) ? "\n" : "\r\n";
    const text = (lines: string[]): string => lines.join(newline) + (random(12) ? newline : "");
    const shared = random(3) ? base : edited(random, base);
    files[`base/${i}`] = text(base);
    files[`ours/${i}`] = text(edited(random, shared));
    files[`theirs/${i}`] = text(edited(random, shared));
    files[`moved/${random(3) ? `to/${i}` : `${i}.new`}`] = files[`ours/${i}`] ?? "";
  }
  return files;
}

export const TEXTS = `
cp ../base/* .; save base; git checkout -qb theirs; cp ../theirs/* .; save theirs; git checkout -q main; cp ../ours/* .
git diff; git diff -U0; git diff --histogram; git diff -w; git diff --stat; command git diff > ../patch; git apply -R ../patch; git apply ../patch; save ours
git checkout -qb moved main~; rm *; cp -r ../moved/* .; save moved; git show --stat --summary; git checkout -q main
git -c merge.conflictstyle=diff3 merge theirs; cat *; git merge --abort; git merge theirs; git diff
sed -i '/^[<=>]\\{7\\}/d' *; git diff -U1; save merged; git show`;

export function history(random: Random): string {
  const steps = ["echo > start; save start; git branch a; git branch b; git branch c"];
  const branch = (): string => ["main", "a", "b", "c"][random(4)] ?? "";
  for (let i = 0; i < 20; i++) {
    const change = `mkdir -p d${i % 3}; echo ${i} > d${i % 3}/${i}; save ${i}`;
    steps.push(`git switch -q ${branch()}; ${random(3) ? change : `tick; git merge -q --no-ff ${branch()}`}`);
  }
  const forms = [
    "--all --graph --oneline",
    "--all --graph --date-order --format=%s%n%h",
    "--oneline a..b",
    "--oneline main...c",
    "--all --oneline -- d1",
    "--oneline b..main -- d2",
  ];
  return [...steps, ...forms.map((form) => `git log ${form}`), "git merge-base -a a b"].join("\n");
}

const PATHS = ["a", "b", "d/a", "d/b", "d/e/a", "e", "e/a", "x.log"];
const OPERANDS = [...PATHS, ".", "d", "'*a'"];
const REVISIONS = ["main", "side", "main", "side", "HEAD~", "HEAD"];
/** `@p` stands for a path, `@o` for a pathspec, `@r` for a revision and `@n` for a number. */
const STEPS = `
put @p @n; put @p @n; put @p @n; sed -i '@n s/$/x/' @p; sed -i '@n d' @p; rm -rf @p; chmod +x @p; rm -rf b && ln -s a b; save @n; save @n; save @n
git add @o; git add -A; git add -u; git add -N @p; git rm -r @o; git rm --cached @p; git mv @p @p; git commit -m m; git commit -am m; git commit -m m @o
git checkout @r; git switch @r; git checkout -f @r; git checkout @r -- @o; git checkout -- @o; git restore -S @o; git restore -s @r @o; git restore -SW @o
git reset @r; git reset --hard @r; git reset -- @o; git merge @r; git merge @r; git merge --abort; git stash; git stash -u; git diff; git stash pop; git clean -fd
git status; git status -s --ignored; git status -s @o; git diff @r; git diff --cached; git diff --name-status; git show --stat; git log --oneline -- @o`
  .trim()
  .split(/; |\n/);

/** These are often refused, which ends a session. */
const LAST_STEPS = ["git stash push @o", "git revert @r", "git cherry-pick @r"];

/** Random commands on a few paths, of which many fail. */
export function session(random: Random): string {
  const pick = (choices: string[]): string => choices[random(choices.length)] ?? "";
  const choices: Record<string, string[]> = { p: PATHS, o: OPERANDS, r: REVISIONS, n: ["1", "2", "3", "8", "9"] };
  const steps = [...Array.from({ length: 40 }, () => pick(STEPS)), ...LAST_STEPS].map((step) =>
    step.replace(/@(\w)/g, (_, kind) => pick(choices[kind] ?? [])),
  );
  return [
    'put() { [ -d "$(dirname $1)" ] || rm -f "$(dirname $1)"; rm -rf $1; mkdir -p "$(dirname $1)"; seq -f "$1 %g" $2 20 > $1; }',
    "echo '*.log' > .gitignore; put a 1; put d/a 1; save 1; git checkout -qb side; put b 1; put a 2; save 2; git checkout -q main; put d/b 1; save 3",
    ...steps,
  ].join("\n");
}
