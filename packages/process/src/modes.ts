/** File modes as people write them: `755`, `u+x,go-w` and `-rwxr-xr-x`. */
import {
  fileType,
  PERMISSION_BITS,
  S_IFBLK,
  S_IFCHR,
  S_IFDIR,
  S_IFIFO,
  S_IFLNK,
  S_IFSOCK,
  S_ISGID,
  S_ISUID,
} from "../../dofs/src/model.ts";

/** Gives the new permission bits from the old. The umask limits a clause that names no users, such as `+w`. */
export type ModeChange = (mode: number, isDirectory: boolean, umask: number) => number;

const USERS: Record<string, number> = { u: 0o4700, g: 0o2070, o: 0o1007, a: 0o7777 };
const RIGHTS: Record<string, number> = { r: 0o444, w: 0o222, x: 0o111, s: 0o6000, t: 0o1000 };
const SHIFTS: Record<string, number> = { u: 6, g: 3, o: 0 };
const SET_ID = S_ISUID | S_ISGID;

const bitsOf = (letters: string, table: Record<string, number>): number =>
  [...letters].reduce((bits, letter) => bits | (table[letter] ?? 0), 0);

function operate(operator: string, mode: number, bits: number, cleared: number): number {
  if (operator === "-") return mode & ~bits;
  return (operator === "=" ? mode & ~cleared : mode) | bits;
}

function octalChange(operator: string, digits: string, keepsSetId: boolean): ModeChange | undefined {
  const bits = Number.parseInt(digits, 8);
  if (bits > PERMISSION_BITS) return undefined;
  return (mode, isDirectory) =>
    operate(operator, mode, bits, PERMISSION_BITS & ~(isDirectory && keepsSetId ? SET_ID : 0));
}

function symbolicChange(users: number, operator: string, letters: string): ModeChange {
  const shift = SHIFTS[letters];
  const named = bitsOf(letters, RIGHTS);
  return (mode, isDirectory, umask) => {
    let bits = shift === undefined ? named : ((mode >> shift) & 7) * 0o111;
    if (letters.includes("X") && (isDirectory || mode & 0o111)) bits |= 0o111;
    // A directory keeps its set-id bits unless the clause names them.
    const cleared = (users || PERMISSION_BITS) & ~(isDirectory ? SET_ID & ~named : 0);
    return operate(operator, mode, bits & (users || ~umask), cleared);
  };
}

/** Reads a mode as GNU's `chmod` does. Undefined if it is not one. */
export function parseMode(text: string): ModeChange | undefined {
  if (/^[0-7]+$/.test(text)) return octalChange("=", text, text.length < 5);
  const changes: ModeChange[] = [];
  for (const clause of text.split(",")) {
    const [users = "", ...actions] = clause.split(/([-+=])/);
    if (!/^[ugoa]*$/.test(users) || actions.length === 0) return undefined;
    for (let at = 0; at < actions.length; at += 2) {
      const [operator = "", what = ""] = actions.slice(at, at + 2);
      const isOctal = /^[0-7]+$/.test(what) && users === "" && at + 2 === actions.length;
      if (!isOctal && !/^([ugo]|[rwxXst]*)$/.test(what)) return undefined;
      const change = isOctal
        ? octalChange(operator, what, false)
        : symbolicChange(bitsOf(users, USERS), operator, what);
      if (!change) return undefined;
      changes.push(change);
    }
  }
  return (mode, isDirectory, umask) =>
    changes.reduce((bits, change) => change(bits, isDirectory, umask), mode & PERMISSION_BITS);
}

const TYPE_LETTERS: Record<number, string> = {
  [S_IFDIR]: "d",
  [S_IFLNK]: "l",
  [S_IFIFO]: "p",
  [S_IFSOCK]: "s",
  [S_IFCHR]: "c",
  [S_IFBLK]: "b",
};

/** The first letter of `ls -l`. */
export const typeLetter = (mode: number): string => TYPE_LETTERS[fileType({ mode })] ?? "-";

/** As in `-rwxr-xr-x`. */
export function modeText(mode: number): string {
  const triples = [6, 3, 0].map((shift, i) => {
    const bits = mode >> shift;
    const last = mode & (S_ISUID >> i) ? (shift === 0 ? "Tt" : "Ss") : "-x";
    return (bits & 4 ? "r" : "-") + (bits & 2 ? "w" : "-") + last.charAt(bits & 1);
  });
  return typeLetter(mode) + triples.join("");
}
