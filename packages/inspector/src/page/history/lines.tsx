/** A patch's lines, unified or side by side. */
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Token } from "../../parts/code.ts";
import { formatCount } from "../text.ts";
import { Blocks } from "../ui/blocks.tsx";
import { Code, type Colours, useColours } from "../ui/code.tsx";
import { changedPart, type Pair, type PatchLine, pairUp } from "./patch.ts";

const FIRST_ROWS = 400;

/** Each side of each hunk is parsed by itself, since the two together are no program. */
function colour(lines: PatchLine[], colours: Colours | undefined): Map<PatchLine, Token[] | undefined> {
  const hunks: PatchLine[][] = [[]];
  for (const line of lines) {
    if (line.kind === "hunk") hunks.push([]);
    else if (line.kind !== "remark") hunks.at(-1)?.push(line);
  }
  const sides = hunks.flatMap((hunk) => ["added", "deleted"].map((other) => hunk.filter(({ kind }) => kind !== other)));
  return new Map(
    sides.flatMap((side) => {
      const tokens = side.length > 0 ? colours?.(side.map(({ text }) => text)) : undefined;
      return side.map((line, i) => [line, tokens?.[i]] as const);
    }),
  );
}

interface Props {
  path: string;
  lines: PatchLine[];
  isSplit: boolean;
}

export function Lines({ path, lines, isSplit }: Props): JSX.Element {
  const colours = useColours(path);
  const [isWhole, setWhole] = useState(false);
  const { pairs, partners } = useMemo(() => pairUp(lines), [lines]);
  const count = isSplit ? pairs.length : lines.length;

  function draw(start: number, end: number): JSX.Element[] {
    const rows: Pair[] = isSplit ? pairs.slice(start, end) : lines.slice(start, end).map((line) => [line, line]);
    const tokens = colour(
      [...new Set(rows.flat())].filter((line) => line !== undefined),
      colours,
    );
    const cell = (line: PatchLine | undefined, numbers: (number | undefined)[], key?: number): JSX.Element => (
      <div key={key} class={`line ${line?.kind ?? "absent"}`}>
        {numbers.map((number, i) => (
          <span key={i} data-line={number} />
        ))}
        {line && (
          <Code text={line.text} tokens={tokens.get(line)} marked={changedPart(line.text, partners.get(line)?.text)} />
        )}
      </div>
    );
    return rows.map(([left, right], index) => {
      const isAcross = !isSplit || left?.kind === "hunk" || left?.kind === "remark";
      if (isAcross) return cell(left, isSplit ? [undefined] : [left?.before, left?.after], index);
      return (
        <div key={index} class="pair">
          {cell(left, [left?.before])}
          {cell(right, [right?.after])}
        </div>
      );
    });
  }

  return useMemo(
    () => (
      <>
        <Blocks key={isSplit} end={isWhole ? count : Math.min(count, FIRST_ROWS)}>
          {draw}
        </Blocks>
        {count > FIRST_ROWS && !isWhole && (
          <button type="button" class="quiet more" onClick={() => setWhole(true)}>
            Show all {formatCount(count)} lines
          </button>
        )}
      </>
    ),
    [lines, isSplit, isWhole, colours === undefined],
  );
}
