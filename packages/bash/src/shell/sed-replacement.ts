const PARTS = /\\(.)|&|[^\\&]+|\\/gs;
const CONTROLS: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

const inCase = (text: string, letter: string): string =>
  /u/i.test(letter) ? text.toUpperCase() : /l/i.test(letter) ? text.toLowerCase() : text;

/** What sed's `s` puts in place of a match. just-bash's own would print the `U` of `\U`. */
export function expand(template: string, match: string, groups: (string | undefined)[]): string {
  let result = "";
  let lasting = "E";
  let once = "";
  for (const [part, escaped = ""] of template.matchAll(PARTS)) {
    if (/[ULE]/.test(escaped)) lasting = escaped;
    else if (/[ul]/.test(escaped)) once = escaped;
    else {
      let text = escaped ? (CONTROLS[escaped] ?? escaped) : part;
      if (part === "&" || escaped === "0") text = match;
      else if (/\d/.test(escaped)) text = groups[Number(escaped) - 1] ?? "";
      text = inCase(text, lasting);
      result += once ? text.replace(/^./su, (first) => inCase(first, once)) : text;
      if (text) once = "";
    }
  }
  return result;
}
