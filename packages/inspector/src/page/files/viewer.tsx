import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { FILE_ENCODINGS } from "../../../../core/src/text.ts";
import { encodePath, nameOf } from "../path-encoding.ts";
import { workspaceUrl } from "../routes.ts";
import { formatBytes, formatCount, formatTime, printable, shortPath } from "../text.ts";
import { Blocks } from "../ui/blocks.tsx";
import { Code, useColours } from "../ui/code.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { Empty, Pending } from "../ui/notices.tsx";
import { drafts, MAX_EDITED_BYTES } from "./draft.ts";
import { FileEditor } from "./editor.tsx";
import { loadPreview, type Preview, type Reading, read } from "./preview.ts";
import { isGone } from "./stat.ts";

/** Besides those that are recognised, the browser's commonest, which only a reader can tell apart. */
const READINGS = [...FILE_ENCODINGS, "windows-1250", "windows-1251", "shift_jis", "euc-kr", "gbk", "big5", "hex"];

interface Place {
  path: string;
  /** From 1. */
  line?: number;
}

function Source({ path, line, text }: Place & { text: string }): JSX.Element {
  const colours = useColours(path);
  const box = useRef<HTMLDivElement>(null);
  const lines = useMemo(() => text.replace(/\r?\n$/, "").split(/\r?\n/), [text]);
  useEffect(() => box.current?.querySelector(".wanted")?.scrollIntoView({ block: "center" }), [line]);
  const draw = (start: number, end: number): JSX.Element[] => {
    const run = lines.slice(start, end);
    const tokens = colours?.(run);
    return run.map((one, i) => (
      <div key={i} class={start + i + 1 === line ? "wanted" : undefined} data-line={start + i + 1}>
        <Code text={one} tokens={tokens?.[i]} />
      </div>
    ));
  };
  return useMemo(
    () => (
      <div ref={box} class="source">
        {line !== undefined && line > lines.length && (
          <p class="note">Line {formatCount(line)} is past what is shown here.</p>
        )}
        <Blocks end={lines.length} wanted={line && line - 1}>
          {draw}
        </Blocks>
      </div>
    ),
    [lines, line, colours === undefined],
  );
}

function Content({
  preview: { stat, picture },
  reading,
  ...place
}: Place & { preview: Preview; reading?: Reading }): JSX.Element {
  if (stat.target !== undefined) {
    return (
      <Empty icon="link" title="A symbolic link">
        It points to <code>{printable(stat.target)}</code>.
      </Empty>
    );
  }
  if (stat.type === "directory") {
    return (
      <Empty icon="folder" title="A directory">
        Its entries are in the file tree.
      </Empty>
    );
  }
  if (stat.size === 0) return <Empty icon="file" title={stat.type === "file" ? "An empty file" : `A ${stat.type}`} />;
  return (
    <>
      {picture && <img class="picture" src={picture} alt="The file, drawn" />}
      {reading?.as === "hex" ? (
        <pre class="hex">{reading.text}</pre>
      ) : (
        reading && <Source {...place} text={reading.text} />
      )}
      {reading && reading.shown < stat.size && (
        <p class="note">These are the first {formatBytes(reading.shown)}. Download the file for the rest.</p>
      )}
    </>
  );
}

function Notice({ as, isDamaged }: Reading): JSX.Element | null {
  if (!isDamaged && (as === "utf-8" || as === "hex")) return null;
  return (
    <p class="banner" role="note">
      Read as {as.toUpperCase()}.{isDamaged && " Some bytes are not valid in it, and show as \ufffd."} If that looks
      wrong, choose another encoding above.
    </p>
  );
}

interface Props extends Place {
  /** It looks at the file again whenever this changes. */
  version: string;
  canWrite: boolean;
}

export function FileViewer({ path, line, version, canWrite }: Props): JSX.Element {
  const { value, error } = useLoaded<Preview>((previous) => loadPreview(path, previous), version);
  const { stat, bytes, picture } = value ?? {};
  const [choice, choose] = useState<string>();
  const [isEditing, setEditing] = useState(canWrite && drafts.has(path));
  const reading = useMemo(() => bytes && read(bytes, bytes.length < (stat?.size ?? 0), choice), [bytes, choice]);
  const isText = reading ? reading.as !== "hex" : !picture;

  function edit(on: boolean): void {
    if (on) drafts.set(path, undefined);
    else drafts.delete(path);
    setEditing(on);
  }

  return (
    <section class="viewer" aria-label="File">
      <header>
        <h2 class="path">{shortPath(path)}</h2>
        {stat && (
          <span class="muted">
            {formatBytes(stat.size)} · mode {(stat.mode & 0o7777).toString(8)} · {formatTime(stat.mtimeMs)}
          </span>
        )}
        {reading && !isEditing && (
          <select aria-label="Encoding" value={reading.as} onChange={(event) => choose(event.currentTarget.value)}>
            {READINGS.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
        {canWrite && stat?.type === "file" && isText && stat.size <= MAX_EDITED_BYTES && !isEditing && (
          <button type="button" aria-keyshortcuts="e" onClick={() => edit(true)}>
            Edit
          </button>
        )}
        {stat?.type === "file" && (
          <a class="button" href={`${workspaceUrl}/file${encodePath(path)}`} download={nameOf(path)}>
            Download
          </a>
        )}
      </header>
      {isEditing && <FileEditor path={path} onClose={() => edit(false)} />}
      {!isEditing && reading && <Notice {...reading} />}
      {!isEditing && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div class="scroller" tabIndex={0}>
          {value && <Content preview={value} reading={reading} path={path} line={line} />}
          {!value && !isGone(error) && <Pending error={error} />}
          {isGone(error) && (
            <Empty icon="file" title="No such file">
              It was moved or deleted. If it comes back, it will show here.
            </Empty>
          )}
        </div>
      )}
    </section>
  );
}
