/** Documents as people write them, and expressions on them. */
import type { Case } from "../../../bash/test/shell.ts";
import type { Random } from "../../../tools/test/generated.ts";

const KEYS = ["a", "b", "c", "name"];
const SCALARS = [
  "1",
  "-7",
  "2.50",
  "true",
  "null",
  "",
  "~",
  "word",
  "two words",
  "'single'",
  '"dou\\tble"',
  '"1"',
  "é",
  "x:y",
  "010",
  "1e3",
  "no",
  "v1.2.3",
  "[1, two]",
  "{k: v}",
  "[]",
  "{}",
];
const LITERALS = [
  "1",
  "0.5",
  "true",
  "null",
  '"s"',
  '"1"',
  '""',
  '"a: b"',
  '"x\\ny"',
  '"yes"',
  '"*"',
  '"- x"',
  '"1:30"',
  '"0o7"',
  '"a\\tb"',
  '"😀"',
  '[1, "b"]',
  '{"k": "v"}',
  "[]",
  "{}",
];
const FILTERS = [
  "length",
  "keys",
  "tag",
  "not",
  "to_entries",
  "sort",
  "reverse",
  "unique",
  "flatten",
  "to_json(0)",
  "to_string",
  'has("a")',
  "map(.)",
  "upcase",
  'join(",")',
  "path",
  "key",
  "[.]",
  ".[]",
  "..",
  '{"v": .}',
];

function block(random: Random, margin: string, depth: number, isList: boolean): string[] {
  const step = random.pick(["  ", "  ", "    "]);
  return KEYS.filter((_, i) => i === 0 || random.chance(0.6)).flatMap((key, i) => {
    const above =
      i > 0 && random.chance(0.2) ? random.pick([[""], [`${margin}# above`], ["", `${margin}# above`]]) : [];
    const label = margin + (isList ? "-" : `${key}:`);
    if (depth > 0 && random.chance(0.5)) {
      const inner = block(random, isList ? `${margin}  ` : margin + step, depth - 1, !isList && random.chance(0.5));
      return isList ? [...above, `${label} ${inner[0]?.trimStart()}`, ...inner.slice(1)] : [...above, label, ...inner];
    }
    if (random.chance(0.08))
      return [...above, `${label} ${random.pick(["|", "|-", ">", ">-"])}`, `${margin}    one`, `${margin}    two`];
    const value = random.pick(SCALARS);
    return [...above, `${label} ${value}${value && random.chance(0.15) ? " # beside" : ""}`.trimEnd()];
  });
}

export function generate(random: Random): Case {
  const step = () =>
    random.oneOf(
      () => `.${random.pick(KEYS)}`,
      () => `.${random.pick(KEYS)}`,
      () => random.pick(["[0]", "[]", "[-1]"]),
    );
  const path = () => `.${random.pick(KEYS)}${random.several(0, 2, step).join("")}`;
  const value = () =>
    random.oneOf(
      path,
      () => random.pick(LITERALS),
      () => random.pick(LITERALS),
    );
  const statement = () =>
    random.oneOf(
      path,
      () => `${path()} | ${random.pick(FILTERS)}`,
      () => `${path()} ${random.pick(["=", "=", "|=", "+="])} ${value()}`,
      () => `${path()} ${random.pick(["==", "!=", "//", "+", "and", "*"])} ${value()}`,
      () => `del(${path()})`,
      () =>
        `(.[] | select(${random.pick([".", "tag", ".a"])} == ${random.pick([...LITERALS, '"!!str"'])})) = ${value()}`,
    );
  const options = random.pick([[], [], [], ["-oj"], ["-P"], ["-I4"]]);
  const documents = random.several(1, random.chance(0.2) ? 2 : 1, () => `${block(random, "", 3, false).join("\n")}\n`);
  return { command: ["yq", ...options, random.several(1, 2, statement).join(" | ")], stdin: documents.join("---\n") };
}
