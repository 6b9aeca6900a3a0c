import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { encodePath } from "../path-encoding.ts";
import { hasCode, workspaceUrl } from "../routes.ts";
import { formatBytes, formatTime, printable, printableLines, shortPath } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Empty, Pending } from "../ui/notices.tsx";
import { loadPreview, type Preview } from "./preview.ts";

function Source({ text }: { text: string }): JSX.Element {
  return useMemo(() => {
    const lines = printableLines(text).replace(/\n$/, "");
    const numbers = lines.split("\n").map((_, index) => index + 1);
    return (
      <div class="source">
        <pre aria-hidden="true">{numbers.join("\n")}</pre>
        <pre>{lines}</pre>
      </div>
    );
  }, [text]);
}

function Content({ preview: { stat, text, hex, picture, shown } }: { preview: Preview }): JSX.Element {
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
      {text !== undefined && <Source text={text} />}
      {hex !== undefined && <pre class="hex">{hex}</pre>}
      {shown !== undefined && shown < stat.size && (
        <p class="note">These are the first {formatBytes(shown)}. Download the file for the rest.</p>
      )}
    </>
  );
}

/** It looks at the file again whenever `version` changes. */
export function FileViewer({ path, version }: { path: string; version: string }): JSX.Element {
  const { value, error } = useLoaded<Preview>((previous) => loadPreview(path, previous), version);
  const stat = value?.stat;
  return (
    <section class="viewer" aria-label="File">
      <header>
        <h2 class="path">{shortPath(path)}</h2>
        {stat && (
          <span class="muted">
            {formatBytes(stat.size)} · mode {(stat.mode & 0o7777).toString(8)} · {formatTime(stat.mtimeMs)}
          </span>
        )}
        {stat?.type === "file" && (
          <a class="button" href={`${workspaceUrl}/file${encodePath(path)}`} download={path.split("/").at(-1)}>
            Download
          </a>
        )}
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div class="scroller" tabIndex={0}>
        {value && <Content preview={value} />}
        {!value && !hasCode(error, "ENOENT", "ENOTDIR") && <Pending error={error} />}
        {hasCode(error, "ENOENT", "ENOTDIR") && (
          <Empty icon="file" title="No such file">
            It was moved or deleted. If it comes back, it will show here.
          </Empty>
        )}
      </div>
    </section>
  );
}
