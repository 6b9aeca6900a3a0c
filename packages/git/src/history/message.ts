import { linesOf, trimEnd } from "../bytes.ts";
import { fatal } from "../errors.ts";
import type { Invocation } from "../invocation.ts";

/** Drops white space at the ends of lines, and blank lines at both ends or in a row. */
export function tidy(message: string, dropComments = false): string {
  const lines = linesOf(message).filter((line) => !(dropComments && line.startsWith("#")));
  const text = lines.map((line) => `${trimEnd(line)}\n`).join("");
  return trimEnd(text.replace(/\n{3,}/g, "\n\n").replace(/^\n+/, ""), "\n").replace(/.$/s, "$&\n");
}

/** The subject is the first paragraph, on one line. */
export function splitMessage(message: string): { subject: string; body: string } {
  const lines = message.split("\n");
  const next = (from: number, blank: boolean): number => {
    const at = lines.findIndex((line, i) => i >= from && (trimEnd(line) === "") === blank);
    return at < 0 ? lines.length : at;
  };
  const start = next(0, false);
  const end = next(start, true);
  const subject = lines.slice(start, end).map((line) => trimEnd(line));
  return { subject: subject.join(" "), body: lines.slice(next(end, false)).join("\n") };
}

/** From `-m` or `-F`. */
export async function givenMessage(git: Invocation): Promise<string | undefined> {
  const { args } = git;
  const file = args.value("F");
  if (file !== undefined && args.has("m")) throw fatal("options '-m' and '-F' cannot be used together");
  return file !== undefined ? git.input(file) : args.has("m") ? args.values("m").join("\n\n") : undefined;
}
