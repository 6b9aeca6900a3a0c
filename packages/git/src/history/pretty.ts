/** A commit as `log` and `show` print it. */
import { cut, fromText, linesOf, toText, trim, trimEnd } from "../bytes.ts";
import { fatal, unsupported } from "../errors.ts";
import type { Moment } from "../identity.ts";
import type { Repository } from "../repository.ts";
import type { Commit, Oid, Person } from "../store/formats.ts";
import { HEADS, shortName, TAGS } from "../store/refs.ts";
import { dateFormatter } from "./dates.ts";
import { splitMessage } from "./message.ts";

const STYLES = ["oneline", "short", "medium", "full", "fuller"];
const PLACEHOLDER =
  /%(?:x[0-9a-fA-F]{2}|C(?:red|green|blue|reset|\((?!always)[^)]*\))|[ac].|[<>]\(\d{1,3}(?:,trunc)?\)|.|$)/gs;
const KNOWN = /^%([HhTtPpsbBdDn%]|[ac][nNeElLdDrtiIs]|[xC<>].+)$/s;
const DATE_MODES: Record<string, string> = {
  D: "rfc",
  r: "relative",
  t: "unix",
  i: "iso",
  I: "iso-strict",
  s: "short",
};
/** Text in which each character takes one column. */
const NARROW = /^[ -~\xa1-\xac\xae-\u02ff\u0370-\u0482\u2010-\u2027\u2190-\u21ff]*$/;

function columnsOf(bytes: string): string {
  const text = toText(bytes);
  if (!NARROW.test(text)) throw unsupported("lining up text that has wide or unusual characters");
  return text;
}

const expandTabs = (line: string): string =>
  line.split("\t").reduce((done, part) => done + " ".repeat(8 - (columnsOf(done).length % 8)) + part);

export class Pretty {
  /** One of `STYLES`, or "format". */
  readonly style: string;
  /** Whether a newline ends each commit, or only stands between two. */
  readonly terminates: boolean;
  readonly date: (moment: Moment) => string;
  private readonly format: string;
  private names: Map<Oid, string[]> | undefined;
  private aliases: Map<string, Partial<Person>> | undefined;

  constructor(private readonly repo: Repository) {
    const { args } = repo.git;
    const option = args.last("pretty", "format", "oneline");
    const given = option === "oneline" ? option : option ? args.value(option) : repo.config.get("format.pretty");
    const [, kind, format] = /^(t?format):(.*)$/s.exec(given ?? "") ?? [];
    this.style = given === undefined ? "medium" : STYLES.includes(given) ? given : "format";
    this.format = this.style === "format" ? (format ?? given ?? "") : "";
    if (this.style === "format" && !kind && given && !given.includes("%")) throw unsupported(`the format "${given}"`);
    const unknown = this.format.match(PLACEHOLDER)?.find((placeholder) => !KNOWN.test(placeholder));
    if (unknown) throw unsupported(`the placeholder ${unknown}`);
    this.terminates = this.style === "oneline" || (this.style === "format" && kind !== "format");
    this.date = dateFormatter(args.value("date") ?? repo.config.get("log.date") ?? "default", repo.git.env("TZ"));
  }

  get isEmpty(): boolean {
    return this.style === "format" && this.format === "";
  }

  async text(commit: Commit): Promise<string> {
    if (commit.encoding && !/^utf-?8$/i.test(commit.encoding)) throw unsupported(`commits in ${commit.encoding}`);
    if (this.style === "format") return this.expand(commit);
    const { style, repo } = this;
    const { args } = repo.git;
    const id =
      args.has("oneline", "abbrev-commit") || repo.config.flag("log.abbrevcommit")
        ? await this.short(commit.oid)
        : commit.oid;
    const title = id + (this.decorates ? await this.placeholder("%d", commit) : "");
    if (style === "oneline") return `${title} ${splitMessage(commit.message).subject}`;
    let text = `commit ${title}\n`;
    if (commit.parents.length > 1) text += `Merge: ${await this.placeholder("%p", commit)}\n`;
    text += this.signature("Author", await this.canonical(commit.author));
    if (style.startsWith("full")) text += this.signature("Commit", await this.canonical(commit.committer));
    const lines = linesOf(commit.message).map((line) => trimEnd(line));
    lines.splice(0, lines.findIndex(Boolean));
    if (style === "short" && lines.includes("")) lines.length = lines.indexOf("");
    const indented = lines.map((line) => `    ${style === "short" ? line : expandTabs(line)}\n`);
    return `${trimEnd(`${text}\n${indented.join("")}`)}\n`;
  }

  signature(role: "Author" | "Commit" | "Tagger", person: Person): string {
    const who = `${person.name} <${person.email}>\n`;
    if (this.style === "fuller") return `${role}:     ${who}${role}Date: ${this.date(person)}\n`;
    return `${role}: ${who}${this.style === "medium" ? `Date:   ${this.date(person)}\n` : ""}`;
  }

  /** The person as `.mailmap` names them. */
  async canonical(person: Person): Promise<Person> {
    this.aliases ??= await this.readMailmap();
    const email = person.email.toLowerCase();
    return {
      ...person,
      ...(this.aliases.get(`${email}>${person.name.toLowerCase()}`) ?? this.aliases.get(`${email}>`)),
    };
  }

  private get decoration(): string {
    const { args } = this.repo.git;
    const option = args.last("decorate", "no-decorate");
    if (!option) return this.repo.config.get("log.decorate") ?? "no";
    return option === "decorate" ? (args.value(option) ?? "short") : "no";
  }

  private get decorates(): boolean {
    if (/^(short|full|true|yes|1)$/.test(this.decoration)) return true;
    if (/^(no|auto|false|0)$/.test(this.decoration)) return false;
    throw fatal(`invalid --decorate option: ${this.decoration}`);
  }

  private short(oid: Oid): Promise<string> {
    return this.repo.abbreviate(oid, Number(this.repo.git.args.value("abbrev")) || undefined);
  }

  private async expand(commit: Commit): Promise<string> {
    let [text, at, padding] = ["", 0, ""];
    for (const { 0: placeholder, index } of this.format.matchAll(PLACEHOLDER)) {
      text += this.format.slice(at, index);
      at = index + placeholder.length;
      if (/^%[<>]/.test(placeholder)) padding = placeholder;
      else if (!padding || /^%[C%]/.test(placeholder)) text += await this.placeholder(placeholder, commit);
      else [text, padding] = [text + pad(await this.placeholder(placeholder, commit), padding), ""];
    }
    return text + this.format.slice(at);
  }

  private async placeholder(placeholder: string, commit: Commit): Promise<string> {
    const [, letter = "", part = ""] = placeholder;
    switch (letter) {
      case "H":
      case "T":
        return letter === "H" ? commit.oid : commit.tree;
      case "h":
      case "t":
        return this.short(letter === "h" ? commit.oid : commit.tree);
      case "P":
        return commit.parents.join(" ");
      case "p":
        return (await Promise.all(commit.parents.map((oid) => this.short(oid)))).join(" ");
      case "s":
      case "b":
        return splitMessage(commit.message)[letter === "s" ? "subject" : "body"];
      case "B":
        return commit.message;
      case "d":
      case "D": {
        this.names ??= await this.readNames();
        const names = this.names.get(commit.oid)?.join(", ") ?? "";
        return names && letter === "d" ? ` (${names})` : names;
      }
      case "a":
      case "c": {
        const person = letter === "a" ? commit.author : commit.committer;
        const { name, email } = "NEL".includes(part) ? await this.canonical(person) : person;
        const field = { n: name, e: email, l: cut(email, "@")[0] }[part.toLowerCase()];
        return field ?? (part === "d" ? this.date : dateFormatter(DATE_MODES[part] ?? ""))(person);
      }
      case "x":
        return String.fromCharCode(Number.parseInt(placeholder.slice(2), 16));
      default:
        return letter === "n" ? "\n" : letter === "%" ? "%" : "";
    }
  }

  private async readNames(): Promise<Map<Oid, string[]>> {
    const { refs, objects } = this.repo;
    const names = new Map<Oid, string[]>();
    const add = (oid: Oid, name: string): unknown => names.set(oid, [name, ...(names.get(oid) ?? [])]);
    const shown = (ref: string): string => (this.decoration === "full" ? ref : shortName(ref));
    const head = await refs.resolve("HEAD");
    for (const [ref, oid] of await refs.list()) {
      if (ref.startsWith(TAGS)) add((await objects.peel(oid)) ?? oid, `tag: ${shown(ref)}`);
      else if (ref !== head.name && /^refs\/(heads\/|remotes\/|stash$)/.test(ref)) add(oid, shown(ref));
    }
    if (head.oid) add(head.oid, head.name.startsWith(HEADS) ? `HEAD -> ${shown(head.name)}` : "HEAD");
    for (const oid of objects.shallow) add(oid, "grafted");
    return names;
  }

  private async readMailmap(): Promise<Map<string, Partial<Person>>> {
    const { root } = this.repo.layout;
    const aliases = new Map<string, Partial<Person>>();
    for (const line of linesOf((root && (await this.repo.disk.readText(`${root}/.mailmap`))) ?? "")) {
      const [, name = "", email, oldName = "", oldEmail] =
        /^(?!#)([^<]*)<([^>]+)>(?:([^<]*)<([^>]*)>)?/.exec(line) ?? [];
      if (email === undefined) continue;
      const key = `${oldEmail ?? email}>${trim(oldName)}`.toLowerCase();
      const [newName, newEmail] = [trim(name) ? { name: trim(name) } : {}, oldEmail === undefined ? {} : { email }];
      aliases.set(key, { ...aliases.get(key), ...newName, ...newEmail });
    }
    return aliases;
  }
}

/** `padding` is a placeholder such as `%<(20,trunc)`. */
function pad(value: string, padding: string): string {
  const [width, text] = [Number.parseInt(padding.slice(3), 10), columnsOf(value)];
  if (text.length > width && padding.includes("trunc")) return `${fromText(text.slice(0, Math.max(0, width - 2)))}..`;
  return fromText(padding[1] === "<" ? text.padEnd(width) : text.padStart(width));
}
