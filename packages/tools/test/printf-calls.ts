/** Makes the words of calls to `printf`, `seq` and `expr`. */
import type { Random } from "./generated.ts";

const TEXTS = [
  "",
  "a",
  "hello",
  "a b",
  "é",
  "日本語",
  "it's",
  "a\tb",
  "x\r\n",
  "-n",
  "$x",
  "~",
  "a=b",
  "100%",
  "*",
  '"q"',
];
const INTEGERS = "0 1 7 42 -1 -42 +5 255 65536 010 0x1F 2147483648 9223372036854775807 -9223372036854775808".split(" ");
const FLOATS = "0.5 1.5 2.5 3.14159 -0.0 1e3 1e-5 2.675 0.1 1e21 999999.5 123456789.125 .5 5. 0x1p-2 inf nan".split(
  " ",
);
const ODD_NUMBERS = ["'A", '"é', "'", "12abc", "08", "1.5", " 3", "3 ", "abc", "", "99999999999999999999", "1e5000"];
const ESCAPES =
  String.raw`\n \n \n \t \r \\ \" \' \a \e \033 \0 \101 \0101 \x41 \xff \xc3\xa9 \377 \u00e9 \U0001F600 \q \. \x \c \?`.split(
    " ",
  );

export function printfWords(random: Random): string[] {
  const needs: (() => string)[] = [];
  const escaped = () => random.several(0, 3, () => random.pick(random.pick([TEXTS, ESCAPES]))).join("");
  const decimal = () => `${random.between(-999, 99_999)}.${random.below(10_000)}${random.pick(["", "5", "e-3", "e7"])}`;
  const directive = () => {
    const letter = random.chance(0.01) ? random.pick(["", "y", "-"]) : random.pick([..."sssssddddffgexXoiucbqEGa"]);
    const flags = random.chance(0.3) ? random.pick(["-", "-", "0", "0", "+", " ", "#", "'", "+0", "-0"]) : "";
    const size = random.chance(0.5) ? random.pick(["2", "5", "12", ".0", ".2", "8.3", ".20", ".", "*", ".*"]) : "";
    if (size.includes("*")) needs.push(() => String(random.between(-6, 9)));
    needs.push(() => {
      if (letter === "b") return escaped();
      if ("scq".includes(letter)) return random.pick(TEXTS);
      if (random.chance(0.1)) return random.pick(ODD_NUMBERS);
      return "fgeEGa".includes(letter) ? random.oneOf(decimal, () => random.pick(FLOATS)) : random.pick(INTEGERS);
    });
    return `%${flags}${size}${random.chance(0.03) ? "l" : ""}${letter}`;
  };
  const literal = () => random.pick(["x", " ", "|", ": ", "é", "%%", "line"]);
  const format = random.several(1, 5, () => random.oneOf(directive, directive, literal, () => random.pick(ESCAPES)));
  const words = random.several(1, 2, () => needs.map((make) => make())).flat();
  return [format.join(""), ...(random.chance(0.15) ? words.slice(0, -1) : words)];
}

export function seqWords(random: Random): string[] {
  const odd = ["0.1", "0.25", "-0.5", "1.50", "1e1", "1.5e1", "25e-1", ".5", "2.", "007", "+3", "0x10", "-0", "x", ""];
  const number = () => (random.chance(0.3) ? random.pick(odd) : String(random.between(-5, 12)));
  const formats = ["%g", "%03g", "%.2f", "f%02.0f.txt", "%e", "%%%5.1f", "%d", "none", "%g%g"];
  return [
    ...(random.chance(0.25) ? ["-w"] : []),
    ...(random.chance(0.2) ? ["-s", random.pick([",", " ", "", "-1", "\\n"])] : []),
    ...(random.chance(0.2) ? ["-f", random.pick(formats)] : []),
    ...random.several(1, 3, number),
  ];
}

export function exprWords(random: Random, depth = 0): string[] {
  const atoms = ["0", "1", "5", "-3", "10", "007", "-0", "99999999999999999999", "abc", "", "héllo", "v1.2", "+", ")"];
  const patterns = [".*", "a", "[a-z]*", "v\\([0-9]*\\)", "\\(.*\\)\\.", "^h.", "\\(x\\)*", "b", "\\("];
  const inner = () => exprWords(random, depth + 1);
  if (depth > 2 || random.chance(depth * 0.4)) return [random.pick(atoms)];
  return random.oneOf(
    () => [...inner(), random.pick([..."+-*/%"]), ...inner()],
    () => [...inner(), random.pick(["|", "&", "<", "<=", "=", "==", "!=", ">=", ">"]), ...inner()],
    () => [...inner(), ":", random.pick(patterns)],
    () => ["(", ...inner(), ")"],
    () => [random.pick(["length", "+"]), ...inner()],
    () => [random.pick(["index", "match"]), ...inner(), random.pick(patterns)],
    () => ["substr", ...inner(), ...inner(), random.pick(atoms)],
  );
}
