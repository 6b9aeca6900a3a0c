/** One line of a file, in colour. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Token } from "../../parts/code.ts";
import { usePart } from "../parts.ts";
import { plural, printableLines, startOf } from "../text.ts";

const FIRST_CHARACTERS = 2000;
const MORE_CHARACTERS = 50_000;
/** A longer line is data or minified code, and slow to parse. */
const COLOURED_CHARACTERS = 500;

export type Colours = (lines: string[]) => (Token[] | undefined)[];

/** Colours a run of lines by the file's name. Undefined until the parsers have loaded. */
export function useColours(path: string): Colours | undefined {
  const code = usePart("code").value;
  return (
    code &&
    ((lines) => {
      const fits = lines.map((line) => line.length <= COLOURED_CHARACTERS);
      const tokens = code.highlight(
        path,
        lines.map((line, i) => (fits[i] ? line : "")),
      );
      return fits.map((fit, i) => (fit ? tokens?.[i] : undefined));
    })
  );
}

/** The parts of the tokens from `start` up to `end`. */
function spans(tokens: Token[], start: number, end: number): (JSX.Element | string)[] {
  let at = 0;
  return tokens.flatMap(([whole, name]) => {
    const text = printableLines(whole.slice(Math.max(0, start - at), Math.max(0, end - at)));
    at += whole.length;
    return text === "" ? [] : name ? <span class={name}>{text}</span> : text;
  });
}

interface Props {
  text: string;
  tokens?: Token[];
  /** The part to point out. */
  marked?: [start: number, end: number];
}

export function Code({ text, tokens = [[text, ""]], marked = [0, 0] }: Props): JSX.Element {
  const [limit, setLimit] = useState(FIRST_CHARACTERS);
  const shown = startOf(text, limit).length;
  const [start, end] = [Math.min(marked[0], shown), Math.min(marked[1], shown)];
  return (
    <code>
      {spans(tokens, 0, start)}
      {start < end && <mark>{spans(tokens, start, end)}</mark>}
      {spans(tokens, end, shown)}
      {shown < text.length && (
        <button type="button" class="link" onClick={() => setLimit(limit + MORE_CHARACTERS)}>
          … {plural(text.length - shown, "more character")}
        </button>
      )}
      {"\n"}
    </code>
  );
}
