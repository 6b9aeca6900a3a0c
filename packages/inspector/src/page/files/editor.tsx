import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Editor } from "../../parts/code.ts";
import { type Parts, usePart } from "../parts.ts";
import { plural } from "../text.ts";
import { Dialog } from "../ui/dialog.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { Failure, Pending } from "../ui/notices.tsx";
import { type Draft, drafts, isUnsaved, readVersion, save, type Version } from "./draft.ts";

interface Props {
  path: string;
  onClose(): void;
}

interface State {
  busy?: boolean;
  error?: unknown;
  /** What someone else saved first. */
  theirs?: Version;
  note?: string;
  isClosing?: boolean;
}

function OpenEditor({ path, draft, code, onClose }: Props & { draft: Draft; code: Parts["code"] }): JSX.Element {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor>();
  const [state, setState] = useState<State>({});
  const { busy, error, theirs, note, isClosing } = state;
  const isSaving = useRef(false);
  /** A save was asked for while one was on its way. */
  const isWanted = useRef(false);

  async function onSave(): Promise<void> {
    isWanted.current = true;
    if (isSaving.current) return;
    isSaving.current = true;
    setState({ busy: true });
    try {
      do {
        isWanted.current = false;
        const { saved, now } = await save(path, { ...draft });
        if (!saved) return setState({ theirs: now });
        draft.base = now;
      } while (isWanted.current && isUnsaved(draft));
      setState({});
    } catch (cause) {
      setState({ error: cause });
    } finally {
      isSaving.current = false;
    }
  }

  useLayoutEffect(() => {
    const onChange = (text: string): void => {
      draft.text = text;
      setState((now) => ({ ...now }));
    };
    if (host.current) editor.current = code.openEditor(host.current, { path, text: draft.text, onChange, onSave });
    editor.current?.focus();
    return () => editor.current?.close();
  }, []);

  function goOnFrom(base: Version, text: string, then?: string): void {
    draft.base = base;
    editor.current?.replace(text);
    setState({ note: then });
  }

  function combine(base: Version): void {
    const { text, clashes } = code.mergeText(draft.base.text, draft.text, base.text);
    const marked = `You both changed ${plural(clashes, "place")}. Settle what stands between <<<<<<< and >>>>>>>, and save.`;
    goOnFrom(base, text, clashes > 0 ? marked : "Their changes are now in your text. Look it over, and save.");
  }

  function saveAnew(gone: Version): void {
    draft.base = gone;
    void onSave();
  }

  const { format, isCrlf } = draft.base;
  const facts = [format.encoding, format.bom && "BOM", isCrlf && "CRLF", isUnsaved(draft) ? "not saved" : "saved"];
  return (
    <>
      <div class="toolbar">
        <span class="muted" aria-live="polite">
          {facts.filter(Boolean).join(" · ")}
        </span>
        <button type="button" onClick={() => (isUnsaved(draft) ? setState({ ...state, isClosing: true }) : onClose())}>
          Close
        </button>
        <button type="button" class="primary" aria-disabled={busy} title="Ctrl+S" onClick={onSave}>
          {busy ? "Saving…" : "Save"}
        </button>
      </div>
      {error !== undefined && <Failure error={error} />}
      {note && <p class="banner">{note}</p>}
      {theirs && (
        <div class="banner toolbar" role="alert">
          <span>
            Not saved: someone else {theirs.etag === undefined ? "deleted" : "changed"} this file since you opened it.
          </span>
          {theirs.etag === undefined ? (
            <button type="button" onClick={() => saveAnew(theirs)}>
              Make it again
            </button>
          ) : (
            <>
              <button type="button" onClick={() => combine(theirs)}>
                Combine both
              </button>
              <button
                type="button"
                onClick={() => goOnFrom(theirs, theirs.text, "This is their version. Ctrl+Z brings your text back.")}
              >
                Take theirs
              </button>
            </>
          )}
        </div>
      )}
      <div ref={host} class="editor" />
      {isClosing && (
        <Dialog
          title="Discard your changes?"
          action={{ label: "Discard", danger: true, run: async () => onClose() }}
          onClose={() => setState((now) => ({ ...now, isClosing: false }))}
        >
          <p>They have not been saved.</p>
        </Dialog>
      )}
    </>
  );
}

export function FileEditor({ path, onClose }: Props): JSX.Element {
  const code = usePart("code");
  const { value: draft, error } = useLoaded(async () => {
    const kept = drafts.get(path);
    if (kept && isUnsaved(kept)) return kept;
    const base = await readVersion(path);
    const fresh = { text: base.text, base };
    if (drafts.has(path)) drafts.set(path, fresh);
    return fresh;
  }, 0);
  if (draft && code.value) return <OpenEditor path={path} draft={draft} code={code.value} onClose={onClose} />;
  return (
    <div class="toolbar">
      <Pending error={error ?? code.error} />
      <button type="button" onClick={onClose}>
        Close
      </button>
    </div>
  );
}
