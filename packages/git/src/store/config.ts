/** Git's configuration files: reading them, and changing one without touching the rest of its text. */
import { trimEnd } from "../bytes.ts";
import { fatal } from "../errors.ts";

/** A variable or, with no `key`, a section's heading. `start` and `end` are its place in the text. */
export interface Setting {
  section: string;
  key?: string;
  /** Null for a name with no `=`, which means true. */
  value: string | null;
  start: number;
  end: number;
}

const HEADING = /\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]/y;
const NAME = /([A-Za-z][A-Za-z0-9-]*)[ \t]*(=|\r?\n|$)/y;
const SKIPPED = /[ \t\r\n]+|[#;][^\n]*|\xef\xbb\xbf/y;
const VALUE_ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", '"': '"', "\\": "\\", "\n": "" };

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

export function parseConfig(text: string, file: string): Setting[] {
  const settings: Setting[] = [];
  let [section, at] = ["", 0];
  const bad = (): Error => fatal(`bad config line ${text.slice(0, at).split("\n").length} in file ${file}`);
  const readValue = (): string => {
    let [value, spaces, quoted, comment] = ["", "", false, false];
    for (; at < text.length && text[at] !== "\n"; at++) {
      const character = text.charAt(at);
      comment ||= !quoted && "#;".includes(character);
      if (comment) continue;
      if (!quoted && " \t\r".includes(character)) {
        spaces += value && " ";
        continue;
      }
      if (character === "\\" && text.startsWith("\r\n", at + 1)) at++;
      const meant = character === "\\" ? VALUE_ESCAPES[text.charAt(++at)] : character === '"' ? "" : character;
      if (meant === undefined) throw bad();
      if (character === '"') quoted = !quoted;
      [value, spaces] = [value + spaces + meant, ""];
    }
    if (quoted) throw bad();
    at++;
    return value;
  };
  while (at < text.length) {
    let start = at;
    const match = matchAt(SKIPPED, text, at) ?? matchAt(HEADING, text, at) ?? matchAt(NAME, text, at);
    if (!match) throw bad();
    at += match[0].length;
    const [whole, name, more] = match;
    if (name === undefined) continue;
    while (start > 0 && " \t".includes(text.charAt(start - 1))) start--;
    if (whole.startsWith("[")) {
      section = name.toLowerCase() + (more === undefined ? "" : `.${more.replace(/\\(.)/g, "$1")}`);
      settings.push({ section, value: null, start, end: at + (text[at] === "\n" ? 1 : 0) });
    } else {
      const value = more === "=" ? readValue() : null;
      settings.push({ section, key: `${section}.${name.toLowerCase()}`, value, start, end: at });
    }
  }
  return settings;
}

/** Only the middle part of a key keeps its case. Undefined for what is no key. */
export function canonicalKey(key: string): string | undefined {
  const [, section, middle = "", name] = /^([A-Za-z0-9-]+)(\.[^\n]*)?\.([A-Za-z][A-Za-z0-9-]*)$/.exec(key) ?? [];
  return section && name && `${section.toLowerCase()}${middle}.${name.toLowerCase()}`;
}

export function parseBoolean(value: string | null): boolean | undefined {
  if (value === null || /^(true|yes|on)$/i.test(value)) return true;
  if (/^(false|no|off|)$/i.test(value)) return false;
  return /^-?\d+$/.test(value) ? Number(value) !== 0 : undefined;
}

/** Every variable that applies, from the weakest to the strongest. Keys are canonical. */
export class Config {
  constructor(readonly entries: [key: string, value: string | null][]) {}

  all(key: string): string[] {
    return this.entries.filter(([name]) => name === key).map(([, value]) => value ?? "");
  }

  get(key: string): string | undefined {
    return this.all(key).at(-1);
  }

  flag(key: string, fallback = false): boolean {
    const entry = this.entries.findLast(([name]) => name === key);
    const value = entry ? parseBoolean(entry[1]) : fallback;
    if (value === undefined) throw fatal(`bad boolean config value '${entry?.[1]}' for '${key}'`);
    return value;
  }

  /** The middle parts of the keys in a section, such as the names of the remotes. */
  subsections(section: string): string[] {
    const keys = this.entries.map(([key]) => key).filter((key) => key.startsWith(`${section}.`));
    return [...new Set(keys.map((key) => key.slice(section.length + 1, key.lastIndexOf("."))))].filter(Boolean);
  }
}

function headingOf(section: string): string {
  const [name, ...middle] = section.split(".");
  return middle.length > 0 ? `[${name} "${middle.join(".").replace(/["\\]/g, "\\$&")}"]\n` : `[${name}]\n`;
}

function lineOf(key: string, value: string): string {
  const escaped = value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\t", "\\t");
  return `\t${key.slice(key.lastIndexOf(".") + 1)} = ${/^ | $|[;#\r]/.test(value) ? `"${escaped}"` : escaped}\n`;
}

/** The text of one file, to be changed. */
export class ConfigText {
  constructor(
    public text: string,
    private readonly file: string,
  ) {}

  find(key: string): Setting[] {
    const wanted = canonicalKey(key);
    return this.settings.filter((setting) => setting.key === wanted);
  }

  /** Leaves one value, in the place of the last. */
  set(key: string, value: string): this {
    const found = this.find(key);
    if (found.length === 0) return this.add(key, value);
    for (const [i, setting] of found.reverse().entries()) this.replace(setting, i === 0 ? lineOf(key, value) : "");
    return this;
  }

  add(key: string, value: string): this {
    const section = canonicalKey(key)?.replace(/\.[^.]*$/, "");
    const last = this.settings.findLast((setting) => setting.section === section);
    const at = Math.min(last?.end ?? Infinity, this.text.length);
    const heading = last ? "" : headingOf(key.slice(0, key.lastIndexOf(".")));
    this.replace(
      { start: at, end: at },
      (at > 0 && this.text[at - 1] !== "\n" ? "\n" : "") + heading + lineOf(key, value),
    );
    return this;
  }

  /** A section goes with its last variable, unless a comment may be about it. */
  unset(key: string): this {
    for (const found of this.find(key).reverse()) {
      const { settings } = this;
      const at = settings.findIndex(({ start }) => start === found.start);
      const [before, heading, next] = [settings[at - 2], settings[at - 1], settings[at + 1]];
      const end = next?.start ?? this.text.length;
      const around = this.text.slice(before?.end ?? 0, found.start) + this.text.slice(found.end, end);
      const alone = heading && !heading.key && !next?.key && !/[#;]/.test(around);
      this.replace(alone ? { start: heading.start, end } : found, "");
    }
    return this;
  }

  /** With no new name, the section is removed. Says whether there was one. */
  renameSection(section: string, to?: string): boolean {
    const headings = this.settings.filter(({ key }) => !key);
    for (const [i, heading] of [...headings.entries()].reverse()) {
      if (heading.section !== section) continue;
      const end = headings[i + 1]?.start ?? this.text.length;
      const kept = this.text.slice(heading.start, heading.end);
      if (to) this.replace(heading, kept.endsWith("\n") ? headingOf(to) : trimEnd(headingOf(to)));
      else this.replace({ start: heading.start, end }, "");
    }
    return headings.some((heading) => heading.section === section);
  }

  private get settings(): Setting[] {
    return parseConfig(this.text, this.file);
  }

  private replace({ start, end }: Pick<Setting, "start" | "end">, text: string): void {
    this.text = this.text.slice(0, start) + text + this.text.slice(end);
  }
}
