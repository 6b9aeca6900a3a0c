/** One conflict of a merge, with the ways to settle it. */
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { linesOf } from "../../../../core/src/text.ts";
import { Lines } from "../history/lines.tsx";
import { usePart } from "../parts.ts";
import { printable, shortPath } from "../text.ts";
import { Blocks } from "../ui/blocks.tsx";
import { Code, useColours } from "../ui/code.tsx";
import { useIsNear, useLoaded } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { Pending } from "../ui/notices.tsx";
import { type Hunk, type MergeConflict, type MergeRequest, patchOf } from "./merge.ts";
import { type Choice, hasMarkers, isSettled, markedText, type Side } from "./settling.ts";

const MARKER_LINES = 3;

interface Props {
  source: MergeRequest;
  conflict: MergeConflict;
  choice: Choice | undefined;
  onChoose(choice: Choice): void;
}

function Version({ path, text }: { path: string; text: string }): JSX.Element {
  const colours = useColours(path);
  if (text === "") return <p class="note">No lines.</p>;
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  return (
    <Blocks end={lines.length}>
      {(start, end) => {
        const run = lines.slice(start, end);
        const tokens = colours?.(run);
        return run.map((line, i) => (
          <div key={i} class="line">
            <Code text={line} tokens={tokens?.[i]} />
          </div>
        ));
      }}
    </Blocks>
  );
}

function HunkChoice(props: {
  path: string;
  from: string;
  hunk: Hunk;
  side?: Side;
  onSide(side: Side): void;
}): JSX.Element {
  const { path, from, hunk, side, onSide } = props;
  const name = useId();
  const option = (value: Side, text: string): JSX.Element => (
    <label class="choice">
      <input type="radio" name={name} checked={side === value} onChange={() => onSide(value)} /> {text}
    </label>
  );
  return (
    <fieldset class="hunk-choice">
      <legend>At line {hunk.line}</legend>
      {(["ours", "theirs"] as const).map((one) => (
        <div key={one} class={side && side !== one && side !== "both" ? "passed-over" : undefined}>
          {option(one, one === "ours" ? "Keep these lines" : `Take those of ${printable(from)}`)}
          <Version path={path} text={hunk[one]} />
        </div>
      ))}
      {option("both", "Keep both, in this order")}
    </fieldset>
  );
}

function ByHand({ source, conflict: { path }, choice, onChoose }: Props): JSX.Element {
  const code = usePart("code");
  const host = useRef<HTMLDivElement>(null);
  const choose = useRef(onChoose);
  choose.current = onChoose;
  const { value, error } = useLoaded(async () => {
    if (choice?.how === "hand" && choice.text !== undefined) return { ...choice, text: choice.text };
    const { marked, isCrlf } = await markedText(source, path);
    return { marked, isCrlf, text: isCrlf ? marked.replaceAll("\r\n", "\n") : marked };
  }, 0);
  useLayoutEffect(() => {
    if (!value || !host.current) return;
    const onChange = (text: string): void => choose.current({ ...value, how: "hand", text });
    onChange(value.text);
    return code.value?.openEditor(host.current, { path, text: value.text, onChange, onSave() {} }).close;
  }, [value, code.value]);
  return (
    <>
      {!(value && code.value) && <Pending error={error ?? code.error} />}
      {choice?.how === "hand" && hasMarkers(choice.text ?? "") && (
        <p class="note">Settle what stands between the markers, and delete them.</p>
      )}
      <div ref={host} class="editor" />
    </>
  );
}

/** What settling it so does to the file. The other side may have changed more of it than the lines in dispute. */
function Effect({
  source,
  conflict: { path, hunks = [] },
  take,
}: Props & { take: "theirs" | "markers" }): JSX.Element | null {
  const { value, error } = useLoaded(
    async () => ({ patch: await patchOf({ ...source, resolutions: [{ path, take }] }, path) }),
    0,
  );
  if (!value) return <Pending error={error} />;
  const { lines = [], added, deleted } = value.patch ?? {};
  const disputed = hunks.reduce((sum, { theirs }) => sum + MARKER_LINES + linesOf(theirs).length, 0);
  if (lines.length === 0 || (take === "markers" && deleted === 0 && added === disputed)) return null;
  const from = printable(source.from);
  return (
    <>
      <p class="note">
        {take === "theirs"
          ? `Taking it from ${from} does this:`
          : `All that ${from} brings to this file, with the conflicts between markers:`}
      </p>
      <Lines path={path} lines={lines} isSplit={false} />
    </>
  );
}

export function ConflictCard(props: Props & { children: ComponentChildren }): JSX.Element {
  const { source, conflict, choice, onChoose, children } = props;
  const { path, reason, hunks, moreHunks } = conflict;
  const [box, isNear] = useIsNear<HTMLDivElement>();
  const wasNear = useRef(false);
  wasNear.current ||= isNear;
  const byHunk = hunks !== undefined && !moreHunks;
  const how = choice?.how ?? (byHunk ? "hunks" : "");
  const sides = choice?.how === "hunks" ? choice.sides : [];
  const ways: [Choice, string, boolean][] = [
    [{ how: "hunks", sides: [] }, "Choose line by line", byHunk],
    [{ how: "hand" }, "Edit by hand", hunks !== undefined],
    [{ how: "ours" }, "Keep it as it is here", true],
    [{ how: "theirs" }, `Take it whole from ${printable(source.from)}`, true],
    [{ how: "markers" }, "Merge with conflict markers", hunks !== undefined],
  ];
  const take = hunks && how !== "theirs" ? "markers" : "theirs";
  const settled = isSettled(conflict, choice);
  return (
    <div ref={box} class="file-diff conflict">
      <header>
        <span class={settled ? "added" : "deleted"}>
          <Icon name={settled ? "check" : "warning"} />
        </span>
        <span class="change path">{shortPath(path)}</span>
        <select
          class="stop"
          aria-label={`Settle ${shortPath(path)}`}
          value={how}
          onChange={({ currentTarget: { value } }) => ways.map(([way]) => way.how === value && onChoose(way))}
        >
          {how === "" && <option value="">Choose…</option>}
          {ways.map(
            ([way, text, isOffered]) =>
              isOffered && (
                <option key={way.how} value={way.how}>
                  {text}
                </option>
              ),
          )}
        </select>
        {children}
      </header>
      <p class="note">Conflict: {printable(reason)}.</p>
      {how === "hand" && <ByHand {...props} />}
      {how === "hunks" &&
        hunks?.map((hunk, i) => (
          <HunkChoice
            key={i}
            path={path}
            from={source.from}
            hunk={hunk}
            side={sides[i]}
            onSide={(side) => onChoose({ how: "hunks", sides: hunks.map((_, at) => (at === i ? side : sides[at])) })}
          />
        ))}
      {wasNear.current && how !== "hand" && (how !== "ours" || !hunks) && <Effect key={take} {...props} take={take} />}
    </div>
  );
}
