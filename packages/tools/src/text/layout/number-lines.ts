import type { Call } from "../../../../process/src/call.ts";
import { Refusal, ToolError } from "../../../../process/src/errors.ts";
import { isByteLocale } from "../../../../process/src/locale.ts";
import { decodeText, fromLatin1 } from "../../../../process/src/text.ts";
import { Regex, RegexError } from "../../../../regex/src/index.ts";
import { Batch, bytesOf, eachInput, linesOf } from "../streams.ts";
import { countOf, invalid, widthOf } from "../values.ts";

/** Says whether a line gets a number. */
type Style = (line: string) => boolean;

function patternStyle(call: Call, pattern: string): Style {
  const bytes = isByteLocale(call.process.env);
  try {
    const regex = new Regex(bytes ? bytesOf(pattern) : pattern, { syntax: "basic", bytes, pace: call.machine.pace });
    return (line) => regex.test(bytes ? line : decodeText(fromLatin1(line)));
  } catch (error) {
    throw error instanceof RegexError ? new ToolError(error.message) : error;
  }
}

export async function run(call: Call): Promise<void> {
  const { args } = call;
  const joined = countOf(args.value("l") ?? "1", "invalid line number of blank lines", 1);
  let blanks = 0;
  const numbersAll: Style = (line) => {
    blanks = line === "" ? (blanks + 1) % joined : 0;
    return blanks === 0;
  };
  const styleOf = (key: string, usual: string): Style => {
    const text = args.value(key) ?? usual;
    if (text.startsWith("p")) return patternStyle(call, text.slice(1));
    if (text.startsWith("a")) return numbersAll;
    if (text.startsWith("t")) return (line) => line !== "";
    if (text.startsWith("n")) return () => false;
    throw invalid("invalid numbering style", text);
  };
  for (const text of args.values("b", "h", "f"))
    if (!/^[atnp]/.test(text)) throw invalid("invalid numbering style", text);
  let style = styleOf("b", "t");
  let mark = "\\:";
  for (const text of args.values("d").map(bytesOf)) mark = text.length === 1 ? text + mark.slice(1) : text;
  const sections = new Map(
    mark ? [styleOf("f", "n"), style, styleOf("h", "n")].map((each, i) => [mark.repeat(i + 1), each]) : [],
  );

  const format = args.value("n") ?? "rn";
  if (!["ln", "rn", "rz"].includes(format)) throw invalid("invalid line numbering format", format);
  const width = widthOf(args.value("w") ?? "6", "invalid line number field width");
  const separator = bytesOf(args.value("s") ?? "\t");
  const first = countOf(args.value("v") ?? "1", "invalid starting line number", -Infinity);
  const step = countOf(args.value("i") ?? "1", "invalid line number increment", -Infinity);
  let number = first;
  const label = (): string => {
    if (!Number.isSafeInteger(number)) throw new Refusal("this shell has no line numbers past 2^53");
    const [text, sign] = [String(number), number < 0 ? "-" : ""];
    number += step;
    if (format === "rz") return sign + text.slice(sign.length).padStart(width - sign.length, "0");
    return format === "ln" ? text.padEnd(width) : text.padStart(width);
  };
  const numbered = (line: string): string => {
    const section = sections.get(line);
    if (!section) return `${style(line) ? label() + separator : " ".repeat(width + separator.length)}${line}\n`;
    style = section;
    if (!args.has("p")) number = first;
    return "\n";
  };
  const batch = new Batch(call);
  await eachInput(call, async (file) => {
    for await (const lines of linesOf(call, file, "\n")) {
      // A pattern may have taken long on a short line.
      for (const line of lines) if (batch.add(numbered(line)) || call.due(0)) await batch.send();
      await batch.send();
    }
  });
}
