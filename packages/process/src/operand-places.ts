import { Arguments, type Syntax } from "./arguments.ts";

/** Which of the words are operands, for a tool that cares where they stand among the options. */
export function operandPlaces(words: string[], { options, refused }: Syntax): Set<number> {
  const tagged = words.map((word, i) => (/^-./s.test(word) ? word : String(i)));
  const { operands } = new Arguments(tagged, { options, refused });
  // An operand that looks like an option is behind `--`, and so is all that follows it.
  const escaped = operands.findIndex((operand) => operand.startsWith("-"));
  return new Set(operands.map((tag, i) => (escaped >= 0 && i >= escaped ? words.length - operands.length + i : +tag)));
}
