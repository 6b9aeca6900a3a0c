/** just-bash's sed, awk and jq take a pattern that does not compile for one that matches nothing. Patches call these. */

const BACK_REFERENCE = /^(?:[^\\]|\\[^1-9k])*\\[1-9k]/;
const LOOKAROUND = /\(\?<?[=!]/;
/** In a tool's complaint, when a real program would have taken the pattern. */
export const NEEDS_BACKTRACKING = /: this shell has no (back-references|lookaround), as in /;

export class PatternError extends SyntaxError {}

/** What to say of a pattern that RE2 does not take. */
export function faultOf(pattern: string, reason = ""): string {
  const lacked = BACK_REFERENCE.test(pattern) ? "back-references" : LOOKAROUND.test(pattern) && "lookaround";
  return lacked ? `this shell has no ${lacked}, as in '${pattern}'` : `invalid pattern '${pattern}': ${reason}`;
}

export function letThrough(error: unknown): void {
  if (error instanceof PatternError) throw error;
}

/** RE2 would read `\<` as a plain character, and `\10` as an octal one. */
export function fromSed(pattern: string): string {
  return pattern.replace(/\\./gs, (pair) => {
    if (/[1-9]/.test(pair)) throw new PatternError(faultOf(pattern));
    return /[<>]/.test(pair) ? "\\b" : pair;
  });
}
