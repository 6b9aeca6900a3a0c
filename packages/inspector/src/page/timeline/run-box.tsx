import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { get, isPassing, newId, send } from "../routes.ts";
import { useCan, useIsLive, useProjection } from "../session.ts";
import { printable } from "../text.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Icon } from "../ui/icon.tsx";
import { Failure } from "../ui/notices.tsx";

const MAX_ROWS = 8;

export function RunBox({ onStart }: { onStart(id: string): void }): JSX.Element | null {
  const canExec = useCan("exec");
  const live = useIsLive();
  const attached = useProjection("replicas")?.map(({ backend }) => backend);
  const { value } = useLoaded(() => get<{ backends: { id: string }[] }>("/backends"), `${live} ${attached}`);
  const backends = value?.backends.map(({ id }) => id);
  const [command, setCommand] = useState("");
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: unknown }>({});
  const past = useRef({ commands: [] as string[], at: 0 }).current;
  /** A command whose start was not confirmed. Under the same id it cannot run twice. */
  const unconfirmed = useRef<{ command: string; id: string }>();
  const canRun = live && backends?.length !== 0 && !busy;

  async function run(form: FormData): Promise<void> {
    const typed = String(form.get("command"));
    if (!canRun || typed.trim() === "") return;
    const id = unconfirmed.current?.command === typed ? unconfirmed.current.id : newId();
    unconfirmed.current = { command: typed, id };
    setState({ busy: true });
    onStart(id);
    await send("POST", "/exec", { id, command: typed, backend: form.get("backend") ?? undefined, background: true });
    unconfirmed.current = undefined;
    past.at = past.commands.push(typed);
    setCommand((now) => (now === typed ? "" : now));
    setState({});
  }

  function onKeyDown(event: JSX.TargetedKeyboardEvent<HTMLTextAreaElement>): void {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) event.currentTarget.form?.requestSubmit();
    else if (event.key === "Escape") event.currentTarget.blur();
    else if (step && command === (past.commands[past.at] ?? "")) {
      past.at = Math.max(0, Math.min(past.at + step, past.commands.length));
      setCommand(past.commands[past.at] ?? "");
    } else return;
    event.preventDefault();
  }

  if (!canExec) return null;
  return (
    <form
      class="run"
      onSubmit={(event) => {
        event.preventDefault();
        run(new FormData(event.currentTarget)).catch((cause) => setState({ error: cause }));
      }}
    >
      <div>
        <Icon name="prompt" />
        <textarea
          id="command"
          name="command"
          aria-label="Command"
          placeholder={backends?.length === 0 ? "This workspace has no backend to run commands" : "Run a command"}
          rows={Math.min(command.split("\n").length, MAX_ROWS)}
          spellcheck={false}
          autocapitalize="off"
          value={command}
          onInput={(event) => setCommand(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        {command === "" && <kbd>/</kbd>}
        {backends && backends.length > 0 && (
          <select name="backend" aria-label="Backend">
            {backends.map((id) => (
              <option key={id} value={id}>
                {printable(id)}
              </option>
            ))}
          </select>
        )}
        <button type="submit" class="primary" disabled={!canRun}>
          {busy ? "Starting…" : "Run"}
        </button>
      </div>
      {error !== undefined && <Failure error={error} />}
      {isPassing(error) && <p class="muted">Press Enter to try again. If it has started, it will not run twice.</p>}
    </form>
  );
}
