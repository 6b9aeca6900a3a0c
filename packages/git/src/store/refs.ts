/** Branches, tags and HEAD: loose files, `packed-refs`, and their logs. */
import { isDirectory } from "../../../dofs/src/model.ts";
import { compare } from "../../../process/src/text.ts";
import { ancestorsOf, cut, linesOf, trim } from "../bytes.ts";
import { fatal } from "../errors.ts";
import type { Disk } from "./disk.ts";
import { isOid, NO_OID, type Oid } from "./formats.ts";
import type { Transaction } from "./transaction.ts";

export const HEADS = "refs/heads/";
export const TAGS = "refs/tags/";
export const REMOTES = "refs/remotes/";
const MAX_LINKS = 5;

export const shortName = (ref: string): string => ref.replace(/^refs\/(heads|tags|remotes)\//, "");

/** The full names that a short one may stand for, in the order in which git tries them. */
export const expansionsOf = (name: string): string[] => [
  name,
  ...["refs/", TAGS, HEADS, REMOTES].map((prefix) => prefix + name),
  `${REMOTES}${name}/HEAD`,
];

export const isRefName = (name: string): boolean =>
  name !== "@" && !/[^!-~\x80-\xff]|[~^:?*[\\]|\.\.|@\{|(^|\/)(\.|\/|$)|\.lock(\/|$)|\.$/.test(name);

/** Anything else in `.git`, such as `config`, must never be taken for a ref. */
const isFullName = (name: string): boolean => isRefName(name) && /^(refs\/|[A-Z_]+$)/.test(name);

export interface LogEntry {
  from: Oid;
  to: Oid;
  message: string;
}

export interface Resolved {
  /** Where symbolic refs lead. */
  name: string;
  /** Undefined for a branch with no commit yet. */
  oid: Oid | undefined;
}

/** It remembers what it has read, and a change is made only if that still holds. It sees its own changes at once. */
export class Refs {
  private readonly loose = new Map<string, string | undefined>();
  private readonly pending = new Map<string, string | undefined>();
  private packed: { text: string | undefined; oids: Map<string, Oid> } | undefined;
  private packedText: string | undefined;
  private listed = false;

  /** `logger` gives the name and time for a log's line, and is undefined where no logs are kept. */
  constructor(
    private readonly disk: Disk,
    private readonly directory: string,
    private readonly logger: (() => string) | undefined,
  ) {}

  /** Call it once a transaction is committed. */
  settle(): void {
    for (const [name, text] of this.pending) this.loose.set(name, text);
    this.pending.clear();
    if (this.packed) this.packed.text = this.packedText;
  }

  async resolve(start: string): Promise<Resolved> {
    let name = start;
    for (let links = 0; links < MAX_LINKS && isFullName(name); links++) {
      const text = this.pending.has(name) ? this.pending.get(name) : await this.readLoose(name);
      if (text === undefined) return { name, oid: (await this.readPacked()).get(name) };
      if (!text.startsWith("ref:")) {
        if (!isOid(text.slice(0, 40))) throw fatal(`the ref ${name} is broken`);
        return { name, oid: text.slice(0, 40) };
      }
      name = trim(text.slice(4));
    }
    return { name, oid: undefined };
  }

  async get(name: string): Promise<Oid | undefined> {
    return (await this.resolve(name)).oid;
  }

  /** The full name of an existing ref. */
  async expand(name: string): Promise<string | undefined> {
    for (const full of expansionsOf(name)) if (await this.get(full)) return full;
    return undefined;
  }

  /** The shortest name that means this ref and no other. */
  async shorten(ref: string): Promise<string> {
    for (const short of [shortName(ref).replace(/\/HEAD$/, ""), shortName(ref), ref.replace(/^refs\//, "")]) {
      const names = expansionsOf(short);
      let clear = names.includes(ref);
      for (const other of names) clear &&= other === ref || !(await this.get(other));
      if (clear) return short;
    }
    return ref;
  }

  /** Sorted by name. */
  async list(prefix = "refs/"): Promise<[name: string, oid: Oid][]> {
    const found: [string, Oid][] = [];
    for (const name of await this.names()) {
      const oid = name.startsWith(prefix) && (await this.get(name));
      if (oid) found.push([name, oid]);
      if (this.disk.due(100)) await this.disk.rest();
    }
    return found.sort(([a], [b]) => compare(a, b));
  }

  /** The oldest first. */
  async log(name: string): Promise<LogEntry[]> {
    return linesOf((await this.disk.readText(`${this.directory}/logs/${name}`)) ?? "").map((line) => ({
      from: line.slice(0, 40),
      to: line.slice(41, 81),
      message: cut(line, "\t")[1] ?? "",
    }));
  }

  /** Moves the ref that `start` leads to. HEAD's log also hears of a change to its branch. */
  async update(changes: Transaction, start: string, oid: Oid, message: string): Promise<void> {
    const { name, oid: old } = await this.resolve(start);
    const head = await this.resolve("HEAD");
    if (!old) await this.checkVacant(name);
    if (old !== oid) {
      await this.put(changes, name, `${oid}\n`);
      this.record(changes, name, old, oid, message);
    }
    if (name !== "HEAD" && name === head.name) {
      changes.lock("HEAD", this.loose.get("HEAD"));
      this.record(changes, "HEAD", old, oid, message);
    }
  }

  /** Makes `name` itself hold an id, or lead to another ref. */
  async point(changes: Transaction, name: string, target: string, message?: string): Promise<void> {
    const old = await this.get(name);
    await this.put(changes, name, isOid(target) ? `${target}\n` : `ref: ${target}\n`);
    const oid = await this.get(name);
    if (oid && message !== undefined) this.record(changes, name, old, oid, message);
  }

  async remove(changes: Transaction, name: string): Promise<void> {
    await this.put(changes, name, undefined);
    changes.remove(`logs/${name}`, "logs/refs");
    if (!(await this.readPacked()).delete(name)) return;
    const text = this.packedText ?? "";
    const at = text.indexOf(` ${name}\n`);
    // A line that starts with `^` has what the tag before it points to.
    this.packedText = text.slice(0, at - 40) + text.slice(at + name.length + 2).replace(/^\^.*\n/, "");
    changes.lock("packed-refs", this.packed?.text).write("packed-refs", this.packedText);
  }

  /** Writes `packed-refs`, for a repository that has none yet. */
  pack(changes: Transaction, text: string): void {
    if (text) changes.write("packed-refs", text);
    this.setPacked(text || undefined);
  }

  /** Keeps the log. */
  async rename(changes: Transaction, from: string, to: string, message: string): Promise<void> {
    const [oid, log] = [await this.get(from), await this.disk.readText(`${this.directory}/logs/${from}`)];
    if (!oid) return;
    await this.remove(changes, from);
    await this.checkVacant(to);
    await this.put(changes, to, `${oid}\n`);
    if (log !== undefined) changes.write(`logs/${to}`, log);
    this.record(changes, to, oid, oid, message);
  }

  record(changes: Transaction, name: string, from: Oid | undefined, to: Oid, message: string): void {
    if (!this.logger || !/^(HEAD$|refs\/(heads\/|remotes\/|notes\/|stash$))/.test(name)) return;
    const text = trim(message.replace(/[ \t\r\n]+/g, " "));
    changes.append(`logs/${name}`, `${from ?? NO_OID} ${to} ${this.logger()}${text && `\t${text}`}\n`);
  }

  private async put(changes: Transaction, name: string, text: string | undefined): Promise<void> {
    if (!isFullName(name)) throw fatal(`refusing to update ref with bad name '${name}'`);
    changes.lock(name, await this.readLoose(name));
    if (text === undefined) changes.remove(name, name.split("/").slice(0, -1).slice(0, 2).join("/"));
    else changes.write(name, text);
    this.pending.set(name, text);
  }

  /** A ref is a file, so `a` and `a/b` cannot both exist. */
  private async checkVacant(name: string): Promise<void> {
    if (!name.startsWith("refs/")) return;
    const above = ancestorsOf(name);
    for (const other of await this.names()) {
      if ((above.includes(other) || other.startsWith(`${name}/`)) && (await this.get(other))) {
        throw fatal(`cannot lock ref '${name}': '${other}' exists; cannot create '${name}'`);
      }
      if (this.disk.due(10)) await this.disk.rest();
    }
  }

  /** It may hold names of refs that are gone. */
  private async names(): Promise<Set<string>> {
    for (const pending = this.listed ? [] : ["refs"]; pending.length > 0; ) {
      const directory = pending.pop();
      for (const entry of await this.disk.list(`${this.directory}/${directory}`, true)) {
        const name = `${directory}/${entry.name}`;
        if (isDirectory(entry)) pending.push(name);
        else if (isRefName(name)) await this.readLoose(name);
      }
    }
    this.listed = true;
    return new Set([...(await this.readPacked()).keys(), ...this.loose.keys(), ...this.pending.keys()]);
  }

  private async readLoose(name: string): Promise<string | undefined> {
    if (!this.loose.has(name) && !(this.listed && name.startsWith("refs/"))) {
      this.loose.set(name, await this.disk.readText(`${this.directory}/${name}`));
    }
    return this.loose.get(name);
  }

  private async readPacked(): Promise<Map<string, Oid>> {
    return this.packed?.oids ?? this.setPacked(await this.disk.readText(`${this.directory}/packed-refs`));
  }

  private setPacked(text: string | undefined): Map<string, Oid> {
    const lines = linesOf(text ?? "").filter((line) => !/^[#^]/.test(line));
    this.packedText = text;
    this.packed = { text, oids: new Map(lines.map((line) => [line.slice(41), line.slice(0, 40)])) };
    return this.packed.oids;
  }
}
