import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, hasCode, RouteError } from "../routes.ts";
import { formatBytes, printableLines } from "../text.ts";
import { Failure } from "../ui/notices.tsx";

const KEPT_CHARACTERS = 200_000;
const KEPT_PIECES = 2000;
const RETRY_MS = 1000;

interface Piece {
  seq: number;
  name: "stdout" | "stderr";
  value: string;
  skipped?: number;
}

interface Transcript {
  pieces: Piece[];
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
  return { pieces: all.slice(first), cut: transcript.cut || first > 0 };
}

/** Reads a command's output to its end, resuming after the last piece whenever the stream breaks. */
async function follow(id: string, signal: AbortSignal, show: (transcript: Transcript) => void): Promise<void> {
  let transcript: Transcript = { pieces: [] };
  while (!signal.aborted) {
    try {
      const route = `/exec/${encodeURIComponent(id)}?resume=${transcript.pieces.at(-1)?.seq ?? "full"}`;
      for await (const messages of messagesIn(
        await call(route, { signal, headers: { Accept: "text/event-stream" } }),
      )) {
        const output = messages.filter(({ name }) => name === "stdout" || name === "stderr");
        const pieces: Piece[] = output.map(({ data }) => JSON.parse(data));
        transcript = extended(transcript, pieces);
        // The command's own row says why it failed.
        const done = messages.some(({ name }) => name === "result" || name === "error");
        show({ ...transcript, done });
        if (done) return;
      }
    } catch (error) {
      const isRefusal = error instanceof RouteError && !hasCode(error, "OFFLINE", "HTTP");
      if (isRefusal) return show({ ...transcript, done: true, error });
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export function Output({ id }: { id: string }): JSX.Element {
  const [{ pieces, cut, done, error }, show] = useState<Transcript>({ pieces: [] });
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useEffect(() => {
    const controller = new AbortController();
    void follow(id, controller.signal, show);
    return () => controller.abort();
  }, [id]);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [pieces]);

  if (hasCode(error, "UNKNOWN_EXEC")) return <p class="note">The output is no longer stored.</p>;
  if (error) return <Failure error={error} />;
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
      {pieces.map(({ seq, name, value, skipped }) => (
        <span key={seq} class={name}>
          {skipped ? <span class="muted">{`\n[${formatBytes(skipped)} is no longer stored]\n`}</span> : null}
          {printableLines(value)}
        </span>
      ))}
    </pre>
  );
}
