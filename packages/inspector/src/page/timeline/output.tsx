import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, get, hasCode, inTurn, pause, RETRY_MS, RouteError, unreachable } from "../routes.ts";
import { useCan } from "../session.ts";
import { formatBytes, printableLines, startOf } from "../text.ts";
import { Failure } from "../ui/notices.tsx";
import { terminalHash } from "../ui/paths.tsx";

const KEPT_CHARACTERS = 200_000;
const KEPT_PIECES = 2000;
const POLL_MS = 400;
const STREAMS = ["stdout", "stderr"] as const;

type Stream = (typeof STREAMS)[number];

type Logs = Record<Stream, string> & {
  seq: number;
  terminal?: true;
  truncated?: Partial<Record<Stream, { at: number; bytes: number }>>;
};

interface Piece {
  name: Stream;
  value: string;
  skipped?: number;
}

interface Transcript {
  pieces: Piece[];
  seq?: number;
  /** Its output is for a screen, and cannot be read as text. */
  isTerminal?: boolean;
  cut?: boolean;
  done?: boolean;
  error?: unknown;
}

/** The server-sent events of each read. EventSource would hide why a stream was refused. */
async function* messagesIn({ body }: Response): AsyncGenerator<{ name?: string; data: string }[]> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop() ?? "";
    yield blocks.map((block) => {
      const field = (name: string): string | undefined =>
        block
          .split("\n")
          .find((line) => line.startsWith(`${name}: `))
          ?.slice(name.length + 2);
      return { name: field("event"), data: field("data") ?? "" };
    });
  }
}

function extended(transcript: Transcript, added: Piece[]): Transcript {
  const all = [...transcript.pieces, ...added];
  let first = all.length;
  for (let size = 0; first > 0 && size < KEPT_CHARACTERS && all.length - first < KEPT_PIECES; ) {
    size += all[--first]?.value.length ?? 0;
  }
  const pieces = all.slice(first);
  const [oldest] = pieces;
  const surplus = (oldest?.value.length ?? 0) - KEPT_CHARACTERS;
  if (oldest && surplus > 0)
    pieces[0] = { ...oldest, value: oldest.value.slice(startOf(oldest.value, surplus).length) };
  return { pieces, cut: transcript.cut || first > 0 || surplus > 0 };
}

/** All that a finished command printed, in order. */
async function readWhole(route: string, signal: AbortSignal): Promise<Transcript> {
  let transcript: Transcript = { pieces: [] };
  for await (const messages of messagesIn(await call(route, { signal, headers: { Accept: "text/event-stream" } }))) {
    const output = messages.filter(({ name }) => name === "stdout" || name === "stderr");
    const pieces: Piece[] = output.map(({ data }) => JSON.parse(data));
    transcript = extended(transcript, pieces);
    // The command's own row says why it failed.
    if (messages.some(({ name }) => name === "result" || name === "error")) return { ...transcript, done: true };
  }
  throw unreachable();
}

/** What a running command has printed since. A stream would hold one of the browser's six sockets for as long as it runs. */
async function readOn(route: string, transcript: Transcript): Promise<Transcript> {
  const logs = await inTurn(() => get<Logs>(`${route}/logs`, { after: transcript.seq }));
  if (logs.seq === transcript.seq) return transcript;
  const pieces = STREAMS.flatMap((name): Piece[] => {
    const [text, { at = 0, bytes = 0 } = {}] = [logs[name], logs.truncated?.[name]];
    const parts = [{ value: text.slice(0, at) }, { value: text.slice(at), skipped: bytes }];
    return parts.map((part) => ({ name, ...part })).filter(({ value, skipped }) => value || skipped);
  });
  return { ...extended(transcript, pieces), seq: logs.seq };
}

async function follow(id: string, isRunning: boolean, signal: AbortSignal, show: (shown: Transcript) => void) {
  const route = `/exec/${encodeURIComponent(id)}`;
  let transcript: Transcript = { pieces: [] };
  let isTerminal: boolean | undefined;
  while (!signal.aborted && !transcript.done) {
    try {
      isTerminal ??= (await get<Logs>(`${route}/logs`, { after: Number.MAX_SAFE_INTEGER })).terminal === true;
      if (isTerminal) return show({ pieces: [], isTerminal });
      transcript = await (isRunning ? readOn(route, transcript) : readWhole(route, signal));
      if (!signal.aborted) show(transcript);
      await pause(POLL_MS);
    } catch (error) {
      if (error instanceof RouteError && !error.isPassing) return show({ ...transcript, done: true, error });
      await pause(RETRY_MS);
    }
  }
}

export function Output({ id, isRunning }: { id: string; isRunning: boolean }): JSX.Element {
  const [{ pieces, cut, done, error, isTerminal }, show] = useState<Transcript>({ pieces: [] });
  const canExec = useCan("exec");
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useEffect(() => {
    const controller = new AbortController();
    void follow(id, isRunning, controller.signal, show);
    return () => controller.abort();
  }, [id, isRunning]);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [pieces]);

  if (hasCode(error, "UNKNOWN_EXEC")) return <p class="note">The output is no longer stored.</p>;
  if (error) return <Failure error={error} />;
  if (isTerminal)
    return <p class="note">This is a terminal. {canExec && <a href={terminalHash(id)}>Show its screen</a>}</p>;
  if (pieces.length === 0) return <p class="note">{done ? "No output." : "No output yet."}</p>;
  return (
    <pre
      ref={box}
      class="output"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = scrollHeight - scrollTop - clientHeight < 8;
      }}
    >
      {cut && <span class="muted">{"[earlier output is not shown]\n"}</span>}
      {pieces.map(({ name, value, skipped }, index) => (
        <span key={index} class={name}>
          {skipped ? <span class="muted">{`\n[${formatBytes(skipped)} is no longer stored]\n`}</span> : null}
          {printableLines(value)}
        </span>
      ))}
    </pre>
  );
}
