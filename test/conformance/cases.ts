/** Cases name no expected value: the local disk supplies it. */
import { CHUNK_SIZE, MAX_INLINE_BYTES } from "../../packages/dofs/src/limits.ts";
import type { Step } from "./steps.ts";

export const EDGE_SIZES = [0, 1, MAX_INLINE_BYTES, MAX_INLINE_BYTES + 1, CHUNK_SIZE - 1, CHUNK_SIZE, CHUNK_SIZE + 1];

/** Steps as lines of words. A word of digits is a number, in octal if it starts with 0. */
const steps = (text: string): Step[] =>
  text
    .split(/[;\n]/)
    .filter((line) => line.trim())
    .map((line) =>
      line
        .trim()
        .split(" ")
        .map((word) => (/^\d+$/.test(word) ? Number.parseInt(word, word[0] === "0" ? 8 : 10) : word)),
    );

const everyUseOf = (path: string) =>
  steps(`stat ${path}; lstat ${path}; readFile ${path}; readdir ${path}; readlink ${path}; realpath ${path}
    chmod ${path} 0700; utimes ${path} 1000; truncate ${path} 1; link ${path} linked; rmdir ${path}
    appendFile ${path} x; writeFile ${path} x; mkdir ${path}; symlink x ${path}; rename ${path} moved; unlink ${path}`);

export const CASES: Record<string, Step[]> = {
  "content of each size around a window's edge is read back": EDGE_SIZES.flatMap((size) => [
    ["writeFile", "f", { size, seed: 1 }],
    ["readFile", "f"],
    ["appendFile", "f", { size: 2, seed: 2 }],
    ["readFile", "f"],
  ]),
  "zeros at the start, middle and end of a file are kept": [0, 1, 0, 0, 2, 0].flatMap((seed, i) => [
    ["appendFile", "f", { size: i % 2 ? 300 : CHUNK_SIZE + 7, seed }],
    ["readFile", "f"],
  ]),
  "a file of many windows is written, extended and copied": [
    ["writeFile", "f", { size: 9 * CHUNK_SIZE + 5, seed: 3 }],
    ["copyFile", "f", "g"],
    ["appendFile", "g", { size: 9 * CHUNK_SIZE, seed: 3 }],
  ],
  "bytes cut by truncate come back as zeros": [CHUNK_SIZE + 9, CHUNK_SIZE, 700, 3, 0].flatMap((length) => [
    ["writeFile", "f", { size: CHUNK_SIZE + 100, seed: 4 }],
    ["truncate", "f", length],
    ["truncate", "f", 2 * CHUNK_SIZE],
    ["readFile", "f"],
  ]),
  "a missing name": everyUseOf("f"),
  "a name in a missing directory": everyUseOf("d/f"),
  "a name below a file": [...steps("writeFile f x"), ...everyUseOf("f/g")],
  "a file": [...steps("writeFile f text"), ...everyUseOf("f")],
  "a directory that is not empty": [...steps("mkdirs d/e"), ...everyUseOf("d"), ...steps("unlink moved")],
  "a symlink to a file": [...steps("writeFile f text; symlink f l"), ...everyUseOf("l")],
  "a symlink to a directory": [...steps("mkdir d; symlink d l; writeFile l/f x"), ...everyUseOf("l")],
  "a symlink to nothing": [...steps("symlink f l"), ...everyUseOf("l")],
  "a loop of symlinks": [...steps("symlink a b; symlink b a"), ...everyUseOf("a/f"), ...everyUseOf("a")],
  "a name of 256 bytes": everyUseOf("é".repeat(128)),
  "odd names are kept as they are": [
    "n".repeat(255),
    " ",
    "a\nb",
    "-rf",
    "é",
    "e\u0301",
    "😀",
    "a\\b",
    "%2f",
    "__proto__",
    "...",
    "A",
    "a",
  ].map((name) => ["writeFile", name, name]),
  "a symlink's target is followed from where the link really is": steps(`
    mkdirs a/b; writeFile a/f inner; writeFile f outer; symlink a/b l; symlink ../f a/b/up; readFile l/up
    symlink l/../f through; readFile through; realpath through; symlink /a/b absolute; readdir absolute
    realpath absolute/up; symlink f/ slash; stat slash; symlink ./a//b/ untidy; readlink untidy; realpath untidy`),
  "mkdir makes parents only when asked": steps(`
    mkdir a/b; mkdirs a/b/c; mkdirs a/b; mkdir a; writeFile f x; mkdirs f; mkdirs f/g; symlink a l; mkdirs l; mkdirs l/d/e`),
  "rename replaces only its own kind": steps(`
    writeFile f one; writeFile g two; mkdir d; mkdir empty; mkdirs full/x; symlink d l
    rename f d; rename d f; rename d full; rename d l; rename f f; rename d d; rename f no/f; rename no f
    rename f g; rename d empty; rename g l; rename full/x empty`),
  "a directory cannot move into itself or over its ancestor": steps(`
    mkdirs a/b/c; symlink a/b l; rename a a/x; rename a a/b/c/x; rename a l/x; rename a/b/c a; rename a/b/c c`),
  "a tree moves whole": steps(
    "mkdirs a/b; writeFile a/b/f x; readdir a/b; rename a z; stat a/b/f; readFile z/b/f; mkdir a; readdir a",
  ),
  "hard links share bytes, mode and times": steps(`
    writeFile f one; mkdir d; link f d/g; link d/g h; readdir d; stat d/g; appendFile h two; chmod f 0600; utimes f 5000
    stat d/g; readFile d/g; link f h; rename f h; unlink f; stat h; writeFile n x; rename n h; stat d/g`),
  "a copy is its own file": steps(
    "writeFile f one; chmod f 0750; copyFile f g; appendFile f two; readFile g; writeFile g three; readFile f",
  ),
  "removing a tree follows no symlink and spares other names": steps(`
    mkdirs t/a/b; mkdir keep; writeFile keep/f x; link keep/f t/a/f; symlink ../keep t/l; symlink keep l
    removeTree t; removeTree l; removeTree t; stat keep/f`),
  "a write changes the file's time, and a rename or chmod does not": steps(`
    writeFile f x; utimes f 1000; chmod f 04755; rename f g; link g h; stat g; chmod g 0644; appendFile g y; stat g
    utimes g 2000; writeFile g xy; stat g`),
  "a directory's time changes with its entries only": steps(`
    mkdir d; writeFile d/f x; utimes d 1000; appendFile d/f y; chmod d/f 0600; stat d; writeFile d/g x; stat d
    utimes d 1000; rename d/g g; stat d; utimes d 1000; unlink d/f; stat d; utimes d 1000; rename d e`),
};
