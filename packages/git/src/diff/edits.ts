/** The differences between two texts, line by line, as git chooses them. Many scripts are equally short. */
import { type Change, changesOf, Lines, type Pacer } from "../../../process/src/diff/index.ts";
import { numberLines } from "../../../process/src/diff/lines.ts";
import { fromLatin1 } from "../../../process/src/text.ts";
import { trimEnd } from "../bytes.ts";
import { markEdits } from "./marks.ts";

export interface EditOptions {
  algorithm?: string;
  /** Move each change to where the indentation suggests that it belongs. */
  byIndent?: boolean;
  /** The option that says which white space does not count. */
  ignore?: string;
}

const IGNORING: Record<string, (line: string) => string> = {
  w: (line) => line.replace(/[ \t\r\n]+/g, ""),
  b: (line) => trimEnd(line).replace(/[ \t\r]+/g, " "),
  "ignore-space-at-eol": (line) => trimEnd(line),
  "ignore-cr-at-eol": (line) => line.replace(/\r?\n$/, ""),
};

async function comparedForm(lines: Lines, ignore: string | undefined, pacer: Pacer): Promise<Lines> {
  const simplify = IGNORING[ignore ?? ""];
  if (!simplify) return lines;
  let text = "";
  for (let i = 0; i < lines.count; i++) {
    text += `${simplify(lines.latin1(i))}\n`;
    if (pacer.due(50 + lines.lengthOf(i))) await pacer.rest();
  }
  return Lines.of(fromLatin1(text), pacer);
}

export async function findChanges(before: Lines, after: Lines, pacer: Pacer, options: EditOptions): Promise<Change[]> {
  const { algorithm, byIndent, ignore } = options;
  const [one, other] = [await comparedForm(before, ignore, pacer), await comparedForm(after, ignore, pacer)];
  const [a, b] = await numberLines([one, 0, one.count], [other, 0, other.count], pacer);
  return changesOf(...(await markEdits(a, b, pacer, algorithm, byIndent ? [before, after] : undefined)));
}
