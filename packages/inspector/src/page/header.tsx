import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useActions } from "./history/actions.tsx";
import { unreachable, workspaceName } from "./routes.ts";
import { useCan, useProjection, useSession } from "./session.ts";
import { printable } from "./text.ts";
import { useStore } from "./ui/hooks.ts";
import { Icon } from "./ui/icon.tsx";
import { Failure } from "./ui/notices.tsx";

function Title({ onError }: { onError(error: unknown): void }): JSX.Element {
  const { client } = useSession();
  const title = useProjection("title");
  const shown = printable(title || workspaceName);
  const canWrite = useCan("write");
  const [draft, setDraft] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  const button = useRef<HTMLButtonElement>(null);
  const byKey = useRef(false);
  /** The title as it was when the field opened. Leaving that untouched must not write it back. */
  const opened = useRef("");
  const isEditing = draft !== undefined;
  useEffect(() => {
    document.title = `${shown} · Durable Workspace`;
  }, [shown]);
  useLayoutEffect(() => {
    if (isEditing) input.current?.select();
    if (byKey.current) button.current?.focus();
    byKey.current = false;
  }, [isEditing]);

  function edit(): void {
    // A field of one line drops line ends from its value.
    opened.current = (title ?? "").replace(/[\r\n]/g, "");
    setDraft(opened.current);
  }

  function close(): void {
    onError(undefined);
    setDraft(undefined);
  }

  function save(text: string): void {
    if (text === opened.current || text.trim() === (title ?? "")) close();
    else
      client.setTitle(text.trim()).then(close, (error) => onError(error instanceof TypeError ? unreachable() : error));
  }

  if (!canWrite) return <h1>{shown}</h1>;
  if (!isEditing) {
    return (
      <h1>
        <button ref={button} type="button" class="quiet" title="Edit the title" onClick={edit}>
          <span>{shown}</span>
          <Icon name="pencil" />
        </button>
        {title && <span class="muted">{printable(workspaceName)}</span>}
      </h1>
    );
  }
  return (
    <input
      ref={input}
      aria-label="Title"
      placeholder={workspaceName}
      value={draft}
      onInput={(event) => setDraft(event.currentTarget.value)}
      onBlur={(event) => byKey.current || save(event.currentTarget.value)}
      onKeyDown={(event) => {
        byKey.current = !event.isComposing && (event.key === "Enter" || event.key === "Escape");
        if (!byKey.current) return;
        event.preventDefault();
        if (event.key === "Enter") save(event.currentTarget.value);
        else close();
      }}
    />
  );
}

export function Header({ signOut }: { signOut(): Promise<void> }): JSX.Element {
  const { state } = useStore(useSession().client.status);
  const { snapshot } = useActions();
  const [error, setError] = useState<unknown>();
  useEffect(() => setError(undefined), [state]);
  return (
    <header class="top">
      <div class="bar">
        <span class="logo">
          <Icon name="logo" />
        </span>
        <Title onError={setError} />
        <span class={`connection ${state}`} role="status">
          {state === "live" ? "Live" : state === "connecting" ? "Connecting" : "Offline"}
        </span>
        {useCan("write") && (
          <button type="button" disabled={state !== "live"} onClick={snapshot}>
            <Icon name="flag" />
            Snapshot
          </button>
        )}
        <button type="button" class="quiet muted" onClick={() => signOut().catch(setError)}>
          Sign out
        </button>
      </div>
      {state === "offline" && (
        <p class="banner">
          The server cannot be reached. This is the last known state, and it will catch up by itself.
        </p>
      )}
      {error !== undefined && <Failure error={error} />}
    </header>
  );
}
