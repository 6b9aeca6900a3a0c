/** Git's four kinds of object, as bytes and as values. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { compare } from "../../../process/src/text.ts";
import { cut, trimEnd } from "../bytes.ts";
import { fatal } from "../errors.ts";

/** Forty hexadecimal digits. */
export type Oid = string;
export type ObjectType = "commit" | "tree" | "blob" | "tag";
export interface GitObject {
  type: ObjectType;
  data: Buffer;
}

export const OID_BYTES = 20;
export const NO_OID = "0".repeat(40);
export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
export const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
export const isOid = (text: string): boolean => /^[0-9a-f]{40}$/.test(text);

export const TREE = 0o40000;
export const FILE = 0o100644;
export const EXECUTABLE = 0o100755;
export const SYMLINK = 0o120000;
export const GITLINK = 0o160000;
export const kindOf = (mode: number): number => mode & 0o170000;
export const isRegular = (mode: number): boolean => kindOf(mode) === kindOf(FILE);
export const canonicalMode = (mode: number): number =>
  isRegular(mode) ? (mode & 0o100 ? EXECUTABLE : FILE) : kindOf(mode);
export const modeText = (mode: number): string => mode.toString(8).padStart(6, "0");
export const typeOfMode = (mode: number): ObjectType => (mode === TREE ? "tree" : mode === GITLINK ? "commit" : "blob");

/** What a path holds in a tree, in the index or on disk. */
export interface Version {
  mode: number;
  oid: Oid;
}
export const sameVersion = (a: Version | undefined, b: Version | undefined): boolean =>
  a?.oid === b?.oid && a?.mode === b?.mode;

export interface TreeEntry extends Version {
  name: string;
}

export interface Person {
  name: string;
  email: string;
  seconds: number;
  /** As `+0100`. */
  zone: string;
}

export interface Commit {
  oid: Oid;
  tree: Oid;
  parents: Oid[];
  author: Person;
  committer: Person;
  encoding: string | undefined;
  message: string;
}

export const objectHeader = ({ type, data }: GitObject): string => `${type} ${data.length}\0`;
export const hashObject = (object: GitObject): Oid =>
  createHash("sha1").update(objectHeader(object)).update(object.data).digest("hex");
export const textObject = (type: ObjectType, text: string): GitObject => ({ type, data: Buffer.from(text, "latin1") });

/** A tree sorts as if its name ended in a slash. */
export const sortKey = ({ name, mode }: TreeEntry): string => (mode === TREE ? `${name}/` : name);

export function parseTree(data: Buffer): TreeEntry[] {
  const text = data.toString("latin1");
  const entries: TreeEntry[] = [];
  for (let at = 0; at < text.length; ) {
    const space = text.indexOf(" ", at);
    const end = text.indexOf("\0", space) + 1;
    if (space < 0 || end === 0 || end + OID_BYTES > text.length) throw fatal("a tree object is corrupt");
    const mode = canonicalMode(Number.parseInt(text.slice(at, space), 8));
    at = end + OID_BYTES;
    entries.push({ mode, name: text.slice(space + 1, end - 1), oid: data.toString("hex", end, at) });
  }
  return entries;
}

export function treeObject(entries: TreeEntry[]): GitObject {
  const sorted = entries.toSorted((a, b) => compare(sortKey(a), sortKey(b)));
  const ids = Buffer.from(sorted.map(({ oid }) => oid).join(""), "hex").toString("latin1");
  const idOf = (i: number): string => ids.slice(OID_BYTES * i, OID_BYTES * (i + 1));
  return textObject("tree", sorted.map(({ mode, name }, i) => `${mode.toString(8)} ${name}\0${idOf(i)}`).join(""));
}

/** The header lines and the message of a commit or a tag. */
export function parseFields(data: Buffer): { all(key: string): string[]; one(key: string): string; message: string } {
  const [head, message = ""] = cut(data.toString("latin1"), "\n\n");
  const lines = head.split("\n");
  const all = (key: string) => lines.filter((line) => line.startsWith(`${key} `)).map((l) => l.slice(key.length + 1));
  return { all, one: (key) => all(key)[0] ?? "", message };
}

export function parsePerson(text: string): Person {
  const [name, rest = ""] = cut(text, "<");
  const [, seconds = "0", zone = "+0000"] = /^ *(\d+) +([+-]\d+)/.exec(rest.slice(rest.lastIndexOf(">") + 1)) ?? [];
  return { name: trimEnd(name), email: cut(rest, ">")[0], seconds: Number(seconds), zone };
}

export const personText = ({ name, email, seconds, zone }: Person): string => `${name} <${email}> ${seconds} ${zone}`;

export function parseCommit(oid: Oid, data: Buffer): Commit {
  const { all, one, message } = parseFields(data);
  const [tree, parents] = [one("tree"), all("parent")];
  if (![tree, ...parents].every(isOid)) throw fatal(`bad commit object ${oid}`);
  const [author, committer] = [parsePerson(one("author")), parsePerson(one("committer"))];
  return { oid, tree, parents, author, committer, encoding: all("encoding")[0], message };
}

export function commitObject({ tree, parents, author, committer, message }: Omit<Commit, "oid" | "encoding">) {
  const links = `tree ${tree}\n${parents.map((parent) => `parent ${parent}\n`).join("")}`;
  return textObject("commit", `${links}author ${personText(author)}\ncommitter ${personText(committer)}\n\n${message}`);
}
