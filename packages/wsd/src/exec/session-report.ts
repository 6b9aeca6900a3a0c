/** How a session's shell tells the daemon where it ended, and what it had exported. */
import { MAX_SESSION_BYTES } from "../../../rpc/src/session-state.ts";

/** Out of the way of the numbers that scripts use. */
const DESCRIPTOR = 213;
/** The whole environment is sent, of which the session's own variables are a part. */
const MAX_REPORT_BYTES = 16 * MAX_SESSION_BYTES;

/** A report is the directory and each variable, all ended by NUL, and then one NUL more. `set -x` does not show it. */
const REPORT = `{ builtin printf '%s\\0' "\${PWD-}" && builtin command -p env -0 && builtin printf '\\0'; } 2>/dev/null >&${DESCRIPTOR}`;

/** For the launcher, whose descriptor 3 is the daemon's pipe if there is a session. */
export const REPORT_NO_DIRECTORY = "{ printf '\\0\\0' >&3; } 2>/dev/null";

/**
 * Runs `script` and then reports. The trap covers `exit` and `set -e`. The lines after the script are for one that has
 * set an EXIT trap of its own, which has replaced ours.
 */
export const reporting = (script: string): string =>
  [
    `exec ${DESCRIPTOR}>&3 3>&-`,
    `__dws_report() { local status=$?; [[ -n \${__dws_done-} ]] || ${REPORT} || :; __dws_done=1; return $status; }`,
    "trap '{ __dws_report || :; } 2>/dev/null' EXIT",
    script,
    "{ __dws_report && :; } 2>/dev/null",
  ].join("; ");

export class SessionReport {
  private readonly pieces: Buffer[] = [];
  private bytes = 0;

  add(piece: Buffer): void {
    this.bytes += piece.length;
    if (this.bytes <= MAX_REPORT_BYTES) this.pieces.push(piece);
  }

  /** Undefined if the shell sent no whole report, as when it was killed or replaced by `exec`. */
  read(): { cwd: string; exported: Map<string, string> } | undefined {
    const text = Buffer.concat(this.pieces).toString();
    const end = text.indexOf("\0\0");
    if (end < 0) return undefined;
    const [cwd = "", ...pairs] = text.slice(0, end).split("\0");
    const exported = pairs.map(
      (pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)] as const,
    );
    return { cwd, exported: new Map(exported) };
  }
}
