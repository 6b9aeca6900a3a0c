/** What a workspace tells the platform's log. Many tenants share that log, so a line names its workspace and holds none of its data. */
import { errorCode } from "./errors.ts";

const MAX_MESSAGE = 500;
const MAX_FRAMES = 8;
/** Parsers quote the text that they stumbled on, with no escapes, so this takes all from the first quote to the last. */
const QUOTED = /["'`].*["'`]/s;

/**
 * Logs that something failed. Our own errors name paths and never content, so they go in whole.
 * With `foreign`, the error came from the application's code, and only its type and place are logged.
 */
export type Log = (what: string, error?: unknown, options?: { foreign: boolean }) => void;

function describe(error: unknown, foreign: boolean): string {
  if (!(error instanceof Error)) return `a thrown ${typeof error}`;
  const isOurs = errorCode(error) !== undefined;
  const message = foreign
    ? ""
    : `: ${(isOurs ? error.message : error.message.replace(QUOTED, "…")).slice(0, MAX_MESSAGE)}`;
  // A stack begins with the message, which may have lines that look like frames.
  const frames = (error.stack ?? "").replace(error.message, "").match(/^ +at .*/gm) ?? [];
  return [oneLine(error.name + message), ...frames.slice(0, MAX_FRAMES)].join("\n");
}

const oneLine = (text: string): string => text.replace(/\p{Cc}/gu, " ");

export function createLog(workspace: string, secret: string | undefined, closed: AbortSignal): Log {
  const token = secret?.trim();
  return (what, error, { foreign } = { foreign: false }) => {
    // Closing fails all that is under way, and that is no news.
    if (closed.aborted) return;
    const text = error === undefined ? oneLine(what) : `${oneLine(what)}: ${describe(error, foreign)}`;
    console.error(`durable-workspace ${JSON.stringify(workspace)}: ${token ? text.replaceAll(token, "***") : text}`);
  };
}
