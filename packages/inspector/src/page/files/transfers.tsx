/** The dialogs that make a file, bring files in, and take a folder out. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { absolutePath, nameOf } from "../path-encoding.ts";
import { hasCode, messageOf, newId, withQuery, workspaceUrl } from "../routes.ts";
import { formatBytes, formatCount, plural, shortPath } from "../text.ts";
import { Dialog } from "../ui/dialog.tsx";
import { fileHash } from "../ui/paths.tsx";
import { drafts, put } from "./draft.ts";
import { statOf } from "./stat.ts";

interface Props {
  folder: string;
  onClose(): void;
}

function PathField({ label, value }: { label: string; value: string }): JSX.Element {
  return (
    <label>
      {label}
      <input name="path" class="path" required autocomplete="off" spellcheck={false} defaultValue={value} />
    </label>
  );
}

const pathIn = (form: FormData): string => absolutePath(String(form.get("path")));

export function NewFileDialog({ folder, onClose }: Props): JSX.Element {
  async function run(form: FormData): Promise<void> {
    const path = pathIn(form);
    await put(path, "", undefined);
    drafts.set(path, drafts.get(path));
    onClose();
    location.hash = fileHash(path);
  }
  return (
    <Dialog title="New file" action={{ label: "Create", run }} onClose={onClose}>
      <PathField label="Path" value={`${folder.replace(/\/$/, "")}/`} />
    </Dialog>
  );
}

export function DownloadDialog({ folder, onClose }: Props): JSX.Element {
  async function run(form: FormData): Promise<void> {
    const path = pathIn(form);
    if ((await statOf(path))?.type !== "directory") throw new Error(`There is no folder at ${path}.`);
    const href = workspaceUrl + withQuery("/export", { path, gzip: true });
    Object.assign(document.createElement("a"), { href, download: `${nameOf(path)}.tar.gz` }).click();
    onClose();
  }
  return (
    <Dialog title="Download a folder" action={{ label: "Download", run }} onClose={onClose}>
      <p>It comes as one .tar.gz file, with modes and links.</p>
      <PathField label="Folder" value={folder} />
    </Dialog>
  );
}

interface Upload {
  file: File;
  path: string;
  /** Of the file that is in its way. Only that version is replaced. */
  etag?: string;
}

export function UploadDialog({ folder, onClose }: Props): JSX.Element {
  /** What is still to be sent, once the form has been. */
  const [left, setLeft] = useState<Upload[]>();
  const [progress, setProgress] = useState("");
  // One id makes the whole upload one step to undo.
  const job = useRef({ id: newId(), closed: false }).current;
  useEffect(
    () => () => {
      job.closed = true;
    },
    [],
  );
  const inTheWay = left?.filter(({ etag }) => etag !== undefined) ?? [];

  function chosenIn(form: FormData): Upload[] {
    const files = form.getAll("files").filter((file): file is File => file instanceof File && file.name !== "");
    if (files.length === 0) throw new Error("Choose some files, or a folder.");
    return files.map((file) => ({
      file,
      path: absolutePath(`${pathIn(form)}/${file.webkitRelativePath || file.name}`),
    }));
  }

  async function run(form: FormData): Promise<void> {
    const uploads = left ?? chosenIn(form);
    const refused: Upload[] = [];
    for (const [index, upload] of uploads.entries()) {
      if (job.closed) return;
      const { file, path, etag } = upload;
      setProgress(
        `Sending ${formatCount(index + 1)} of ${formatCount(uploads.length)}: ${shortPath(path)}, ${formatBytes(file.size)}`,
      );
      try {
        await put(path, file, etag, job.id).catch(async (error: unknown) => {
          const stat = hasCode(error, "ETAG_MISMATCH") ? await statOf(path) : undefined;
          if (stat?.type !== "file") throw error;
          refused.push({ file, path, etag: stat.etag });
        });
      } catch (error) {
        setProgress("");
        if (index > 0 || left) setLeft([...refused, ...uploads.slice(index)]);
        throw new Error(`${shortPath(path)} was not uploaded: ${messageOf(error)}`);
      }
    }
    setProgress("");
    if (refused.length > 0) setLeft(refused);
    else onClose();
  }

  const label = inTheWay.length > 0 ? "Replace" : "Upload";
  return (
    <Dialog title="Upload" action={{ label, danger: inTheWay.length > 0, run }} onClose={onClose}>
      {!left && (
        <>
          <label>
            Files
            <input type="file" name="files" multiple />
          </label>
          <label>
            Or a whole folder
            <input type="file" name="files" ref={(input) => input?.setAttribute("webkitdirectory", "")} />
          </label>
          <PathField label="Into" value={folder} />
        </>
      )}
      {left && left.length > inTheWay.length && <p>{plural(left.length - inTheWay.length, "file")} still to send.</p>}
      {inTheWay.length > 0 && (
        <>
          <p>These exist already, and were left as they are. Replace them?</p>
          <ul class="changes">
            {inTheWay.map(({ path }) => (
              <li key={path} class="path">
                {shortPath(path)}
              </li>
            ))}
          </ul>
        </>
      )}
      {progress && <p class="muted">{progress}</p>}
    </Dialog>
  );
}
