/** The order of `sort -V`: Debian's order of versions, with special places for hidden files and extensions. */

const TILDE = 126;
const isDigit = (byte: number): boolean => byte >= 48 && byte <= 57;
const isLetter = (byte: number): boolean => (byte | 32) >= 97 && (byte | 32) <= 122;

/** A tilde comes before even the end of the text, and letters before other bytes. */
function weight(text: string, at: number): number {
  if (at >= text.length) return -1;
  const byte = text.charCodeAt(at);
  return isDigit(byte) ? 0 : isLetter(byte) ? byte : byte === TILDE ? -2 : byte + 256;
}

function compareRuns(a: string, b: string): number {
  let [i, j] = [0, 0];
  while (i < a.length || j < b.length) {
    while ((i < a.length && !isDigit(a.charCodeAt(i))) || (j < b.length && !isDigit(b.charCodeAt(j)))) {
      const order = weight(a, i++) - weight(b, j++);
      if (order) return order;
    }
    while (a[i] === "0") i++;
    while (b[j] === "0") j++;
    let firstDifference = 0;
    for (; isDigit(a.charCodeAt(i)) && isDigit(b.charCodeAt(j)); i++, j++)
      firstDifference ||= a.charCodeAt(i) - b.charCodeAt(j);
    const order = Number(isDigit(a.charCodeAt(i))) - Number(isDigit(b.charCodeAt(j))) || firstDifference;
    if (order) return order;
  }
  return 0;
}

/** Without extensions such as `.tar.gz`. */
function stemOf(name: string): string {
  let end = name.length;
  while (end > 0) {
    const dot = name.lastIndexOf(".", end - 1);
    if (dot < 0 || !/^[A-Za-z~][A-Za-z0-9~]*$/.test(name.slice(dot + 1, end))) break;
    end = dot;
  }
  return name.slice(0, end);
}

const rankOf = (name: string): number =>
  name === "" ? 0 : name[0] !== "." ? 4 : name === "." ? 1 : name === ".." ? 2 : 3;

export const compareVersions = (a: string, b: string): number =>
  rankOf(a) - rankOf(b) || compareRuns(stemOf(a), stemOf(b)) || compareRuns(a, b);
