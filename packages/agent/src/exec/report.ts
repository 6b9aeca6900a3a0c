/** A command's output and result, within what a model should be sent. */
import type { ExecResult } from "../../../workspace/src/index.ts";
import { leading, wholeAt } from "../bounds.ts";
import type { ToolWorkspace } from "../tool.ts";

const CHANGES_SHOWN = 50;
const OUTPUT_PATH = /^exec:\/\/(.+)\/(stdout|stderr)$/;

type Stream = "stdout" | "stderr";
type Output = Pick<ExecResult<string>, "id" | Stream | "truncated">;

export function outputOf(output: Output, stream: Stream): string {
  const text = output[stream];
  const cut = output.truncated?.[stream];
  return cut ? `${text.slice(0, cut.at)}\n[${cut.bytes} bytes were not stored]\n${text.slice(cut.at)}` : text;
}

/** All that a command has printed so far, if `path` names it. Paging through it spares running the command again. */
export async function storedOutput(
  { shell }: ToolWorkspace,
  path: string,
): Promise<{ blob: Blob; note?: string } | undefined> {
  const [, id, stream] = OUTPUT_PATH.exec(path) ?? [];
  if (id === undefined) return undefined;
  const logs = await shell.logs(id, { encoding: "utf8" });
  const note = logs.status === "running" ? "The command still runs, so this is its output so far." : undefined;
  return { blob: new Blob([outputOf(logs, stream as Stream)]), note };
}

/**
 * Both streams in `budget` characters. It keeps more of the end, where a failure is usually told. `hint` is how much
 * of the way to the rest applies: an offset only for output from the start, and a path only beside our `read` tool.
 */
export function boundedOutput(
  output: Output,
  budget: number,
  { hint = "offset" }: { hint?: "offset" | "path" | "none" } = {},
): Record<Stream, string> {
  const bounded = (stream: Stream, other: Stream): string => {
    const text = outputOf(output, stream);
    const room = Math.floor(Math.max(budget / 2, budget - output[other].length));
    if (text.length <= room) return text;
    const head = text.slice(0, wholeAt(text, Math.floor(room / 3)));
    const tail = text.slice(wholeAt(text, text.length - (room - head.length)));
    const cut = text.length - head.length - tail.length;
    const offset = hint === "offset" ? ` with offset ${head.split(/\r\n|\r|\n/).length}` : "";
    const how = hint === "none" ? "" : `. To see them, read the path exec://${output.id}/${stream}${offset}`;
    return `${head}\n[${cut} characters were cut here${how}]\n${tail}`;
  };
  return { stdout: bounded("stdout", "stderr"), stderr: bounded("stderr", "stdout") };
}

export function report(result: ExecResult<string>, budget: number) {
  const { id, backend, exitCode, changeCount, uncertain, timedOut, session } = result;
  const changes = leading(result.changes.slice(0, CHANGES_SHOWN), budget / 5);
  const conflicts = leading(result.conflicts, budget / 10);
  const room = Math.max(budget / 2, budget - JSON.stringify([changes, conflicts]).length);
  const notes = [
    timedOut &&
      "The command ran out of time and was killed. Raise timeoutMs if it needs longer, or start a server with background.",
    uncertain &&
      "Something else was at work on this backend, which cannot tell who changed what. The command may have changed " +
        "more than is listed, and undo will refuse it.",
    changes.length < changeCount && `${changes.length} of ${changeCount} changes are listed; diff shows all.`,
    conflicts.length > 0 && `${result.conflicts.length} writes met someone else's; \`kept\` holds the other version.`,
    session?.unsaved && "The next command does not get this one's folder or variables.",
  ];
  return {
    id,
    backend,
    exitCode,
    ...boundedOutput(result, room),
    cwd: session?.cwd,
    changes,
    changeCount,
    uncertain,
    conflicts,
    timedOut,
    undo: changeCount > 0 && !uncertain ? { exec: id } : undefined,
    note: notes.filter(Boolean).join(" ") || undefined,
  };
}
