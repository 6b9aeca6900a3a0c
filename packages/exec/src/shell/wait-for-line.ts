/** Waits until a command prints a line, as a server does when it is ready. */

import { WorkspaceError } from "../../../core/src/errors.ts";
import { within } from "../../../core/src/within.ts";
import { compilePattern } from "../../../vfs/src/patterns.ts";
import type { ExecEvent, MatchedLine } from "./types.ts";

/** A line with no end, such as a prompt, counts once it has stood for this long. Sooner, "port 30" could be half. */
const SETTLE_MS = 250;
/** A longer line is searched in parts. */
const MAX_LINE = 16 * 1024;
const LAST_WORDS = 500;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the sequences that colour a terminal's text
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;

export async function waitForLine(
  id: string,
  events: AsyncIterator<ExecEvent>,
  wanted: string | RegExp,
  timeoutMs: number,
): Promise<MatchedLine> {
  const pattern = compilePattern(wanted, { literal: typeof wanted === "string" });
  const deadline = Date.now() + timeoutMs;
  const unfinished = { stdout: "", stderr: "" };
  let [seq, latest, isSettled] = [0, "", true];

  const match = (name: MatchedLine["name"], lines: string[]): MatchedLine | undefined => {
    const line = lines.map((one) => one.replace(TERMINAL_CODES, "")).find((one) => pattern.test(one));
    return line === undefined ? undefined : { name, line, seq };
  };
  const matchUnfinished = (): MatchedLine | undefined =>
    match("stdout", [unfinished.stdout].filter(Boolean)) ?? match("stderr", [unfinished.stderr].filter(Boolean));
  const failure = (code: "TIMEOUT" | "EXEC_ENDED", what: string): Error => {
    const shown = typeof wanted === "string" ? JSON.stringify(wanted) : String(wanted);
    const output = latest.trim() ? `Its last output: ${JSON.stringify(latest.trim())}` : "It printed nothing";
    return new WorkspaceError(code, `command ${id} ${what} without printing ${shown}. ${output}`);
  };

  try {
    for (let next = events.next(); ; ) {
      const left = deadline - Date.now();
      const step = left > 0 ? await within(isSettled ? left : Math.min(left, SETTLE_MS), next) : undefined;
      const event: ExecEvent | undefined = step?.value;
      if (!event || event.name === "exit") {
        const found = matchUnfinished();
        if (found) return found;
        if (step) throw failure("EXEC_ENDED", event ? `ended with exit code ${event.value}` : "ended");
        if (Date.now() >= deadline) throw failure("TIMEOUT", `ran on for ${timeoutMs / 1000} s`);
        isSettled = true;
        continue;
      }
      const { name, skipped } = event;
      const lines = `${skipped ? "" : unfinished[name]}${event.value}`.split(/\r\n|\r|\n/);
      const last = lines.pop() ?? "";
      if (last.length > MAX_LINE) lines.push(last);
      unfinished[name] = last.length > MAX_LINE ? last.slice(-MAX_LINE / 2) : last;
      [seq, latest, isSettled] = [event.seq, `${latest}${event.value}`.slice(-LAST_WORDS), false];
      const found = match(name, lines);
      if (found) return found;
      next = events.next();
    }
  } finally {
    // Not awaited: a generator returns only after its pending step, which may wait long for output.
    void Promise.allSettled([events.return?.()]);
  }
}
