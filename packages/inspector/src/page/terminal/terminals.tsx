/** Opens a terminal, or attaches to one that is there. Its id is in the address, so it outlasts a reload. */
import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePart } from "../parts.ts";
import { decodePath } from "../path-encoding.ts";
import { get, invoke, newId, send } from "../routes.ts";
import { useIsLive, useProjection } from "../session.ts";
import { commandText, formatTime, printable } from "../text.ts";
import { Choices } from "../ui/choices.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { Failure, Pending } from "../ui/notices.tsx";
import { terminalHash } from "../ui/paths.tsx";
import { type LinkState, TerminalLink } from "./link.ts";

interface Running {
  id: string;
  command: string | string[];
  backend: string;
  actor?: string;
  startedAt: number;
  terminal?: true;
}

function stateText(link: LinkState): string {
  if (link.state !== "ended") return link.state === "open" ? "Ctrl+` leaves the keyboard to the page" : "Connecting…";
  return link.exitCode === undefined ? "Ended" : `Ended with exit code ${link.exitCode}`;
}

function Attached({ id }: { id: string }): JSX.Element {
  const part = usePart("terminal");
  const host = useRef<HTMLDivElement>(null);
  const back = useRef<HTMLAnchorElement>(null);
  const [state, setState] = useState<LinkState>({ state: "connecting" });
  const [failure, setFailure] = useState<unknown>();
  useLayoutEffect(() => {
    if (!part.value || !host.current) return;
    const screen = part.value.openScreen(host.current, {
      onInput: (bytes, isTyped) => link.type(bytes, isTyped),
      onResize: () => link.resize(),
      onLeave: () => back.current?.focus(),
    });
    const link: TerminalLink = new TerminalLink(id, screen, setState);
    screen.focus();
    return () => {
      link.close();
      screen.close();
    };
  }, [part.value]);
  // An interactive shell ignores SIGTERM.
  const end = (): void =>
    void send("POST", `/exec/${encodeURIComponent(id)}/kill`, { signal: "HUP" }).catch(setFailure);
  const error = (state.state === "ended" ? state.error : undefined) ?? failure;
  return (
    <section class="terminals" aria-label="Terminal">
      <header class="toolbar">
        <h2>
          <a ref={back} href="#terminal">
            All terminals
          </a>
        </h2>
        <span class="muted" aria-live="polite">
          {stateText(state)}
        </span>
        {state.state !== "ended" && (
          <button type="button" onClick={end}>
            End
          </button>
        )}
      </header>
      {!part.value && <Pending error={part.error} />}
      {error !== undefined && <Failure error={error} />}
      <div class="screen">
        <div ref={host} />
      </div>
    </section>
  );
}

function Choose(): JSX.Element {
  const live = useIsLive();
  const attached = useProjection("replicas")?.map(({ backend }) => backend);
  const runningIds = useProjection("execs")?.running.map(({ id }) => id);
  const backends = useLoaded(() => get<{ backends: { id: string }[] }>("/backends"), `${attached}`).value?.backends;
  const execs = useLoaded(() => get<{ execs: Running[] }>("/exec"), `${runningIds}`).value?.execs;
  const open = execs?.filter(({ terminal }) => terminal) ?? [];
  const [{ busy, error }, setState] = useState<{ busy?: boolean; error?: unknown }>({});
  // If the reply is lost, a second try attaches to the first one's terminal.
  const [id] = useState(newId);

  function submit(event: JSX.TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (busy || !live) return;
    setState({ busy: true });
    invoke("shell.terminal", { id, backend: new FormData(event.currentTarget).get("backend") || undefined }).then(
      () => location.assign(terminalHash(id)),
      (cause) => setState({ error: cause }),
    );
  }

  return (
    <section class="terminals" aria-label="Terminals">
      <form class="toolbar" onSubmit={submit}>
        <h2>Terminals</h2>
        <select name="backend" aria-label="Machine">
          <option value="">First that has one</option>
          {backends?.map((backend) => (
            <option key={backend.id} value={backend.id}>
              {printable(backend.id)}
            </option>
          ))}
        </select>
        <button type="submit" id="open-terminal" class="primary" aria-disabled={busy || !live}>
          {busy ? "Starting…" : "Open a terminal"}
        </button>
      </form>
      {error !== undefined && <Failure error={error} />}
      <div class="scroller sheet">
        <p class="muted">
          A terminal runs on when you leave, for up to 12 hours. All that is done in it is one row of the timeline, and
          can be undone.
        </p>
        {open.length > 0 && (
          <Choices
            items={open.map(({ id, command, backend, actor, startedAt }) => [
              terminalHash(id),
              commandText(command),
              [actor, backend, formatTime(startedAt)].filter(Boolean).join(" · "),
            ])}
          />
        )}
      </div>
    </section>
  );
}

export function Terminals({ place }: { place: string }): JSX.Element {
  return place ? <Attached key={place} id={decodePath(place)} /> : <Choose />;
}
