/** Values that must not be stored or shown, and how they are masked in text and in a stream of bytes. */
import * as z from "zod";
import { encodeName, fromByteString, toByteString } from "../../dofs/src/index.ts";

/** A shorter value would turn up by chance, and its masks would give it away. */
const MIN_LENGTH = 4;
const MAX_LENGTH = 16_384;
const MAX_LEARNED = 256;
const MASK = "***";

export const REDACT = z
  .array(z.string().min(MIN_LENGTH, `a value to mask has at least ${MIN_LENGTH} characters`).max(MAX_LENGTH))
  .max(256);

/** Its time depends only on the length of `given`. */
export function sameSecret(given: string, secret: string): boolean {
  let difference = given.length ^ secret.length;
  for (let i = 0; i < given.length; i++) difference |= given.charCodeAt(i) ^ secret.charCodeAt(i % secret.length);
  return difference === 0;
}

/** A terminal turns each line end into two characters. */
const formsOf = (value: string): string[] => [
  value,
  value.replace(/\r?\n/g, "\r\n"),
  JSON.stringify(value).slice(1, -1),
  encodeURIComponent(value.replace(/\p{Cs}/gu, "\uFFFD")),
];

class Matcher {
  /** The longest first, so that a value which begins with another is masked whole. */
  readonly forms: string[];

  constructor(forms: string[]) {
    this.forms = [...new Set(forms)].sort((a, b) => b.length - a.length);
  }

  /** The stretches of `text` that hold a value, in order. Values that overlap make one stretch. */
  stretches(text: string): [start: number, end: number][] {
    const found: [number, number][] = [];
    for (const form of this.forms) {
      for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length)) {
        found.push([at, at + form.length]);
      }
    }
    const merged: [number, number][] = [];
    for (const stretch of found.sort(([a], [b]) => a - b)) {
      const last = merged.at(-1);
      if (last && stretch[0] < last[1]) last[1] = Math.max(last[1], stretch[1]);
      else merged.push(stretch);
    }
    return merged;
  }

  /** From where on `text` could be the beginning of a value. */
  openEnd(text: string, from: number): number {
    let first = text.length;
    for (const form of this.forms) {
      const initial = form.charAt(0);
      let at = text.indexOf(initial, Math.max(from, text.length - form.length + 1));
      while (at >= 0 && at < first && !form.startsWith(text.slice(at))) at = text.indexOf(initial, at + 1);
      if (at >= 0) first = Math.min(first, at);
    }
    return first;
  }
}

export class Secrets {
  private readonly learned = new Set<string>();
  private matchers?: { of: string[]; text: Matcher; bytes: Matcher };
  private all: string[];

  /** @param wider Its values are masked too, also those that it learns later. */
  constructor(
    private readonly given: readonly string[] = [],
    private readonly wider?: Secrets,
  ) {
    this.all = [...given];
  }

  get isEmpty(): boolean {
    return this.all.length === 0 && (this.wider?.isEmpty ?? true);
  }

  get inBytes(): Matcher {
    return this.current().bytes;
  }

  /** For credentials, which may change with each request. The latest are kept. */
  learn(values: string[]): void {
    const fresh = values.filter(({ length }) => length >= MIN_LENGTH && length <= MAX_LENGTH);
    const isNew = fresh.some((value) => !this.learned.has(value));
    for (const value of fresh) {
      this.learned.delete(value);
      this.learned.add(value);
    }
    if (!isNew) return;
    for (const old of [...this.learned].slice(0, -MAX_LEARNED)) this.learned.delete(old);
    this.all = [...this.given, ...this.learned];
    this.matchers = undefined;
  }

  mask(text: string): string {
    if (this.isEmpty) return text;
    let masked = "";
    let at = 0;
    for (const [start, end] of this.current().text.stretches(text)) {
      masked += text.slice(at, start) + MASK;
      at = end;
    }
    return masked + text.slice(at);
  }

  /** Masks the strings of a JSON text, and leaves it valid. */
  maskJson(json: string): string {
    if (this.mask(json) === json) return json;
    return JSON.stringify(JSON.parse(json, (_, value) => (typeof value === "string" ? this.mask(value) : value)));
  }

  private current(): NonNullable<Secrets["matchers"]> {
    const of = (this.wider ?? this).all;
    if (this.matchers?.of === of) return this.matchers;
    const forms = [...this.all, ...(this.wider?.all ?? [])].flatMap(formsOf);
    this.matchers = { of, text: new Matcher(forms), bytes: new Matcher(forms.map(encodeName)) };
    return this.matchers;
  }
}

/** What a masker holds back, in a form that may be stored: its length, how much of it was shown, and a short checksum. */
export type Held = [length: number, shown: number, checksum: number];

/** One byte, which is enough to pick among a few values and too little to guess one by. */
const checksumOf = (text: string): number => [...text].reduce((sum, char) => (31 * sum + char.charCodeAt(0)) % 251, 0);

/** Masks a stream. The end of a piece that could begin a value waits for the next piece. */
export class Masker {
  private waiting = "";
  private shown = 0;

  /**
   * With `eager`, the first few bytes do not wait, so that what a person types is echoed.
   * With `sameLength`, a mask is as long as its value, so that a body keeps its length.
   */
  constructor(
    private readonly secrets: Secrets,
    private readonly style: { eager?: boolean; sameLength?: boolean } = {},
  ) {}

  get held(): Held | undefined {
    return this.waiting ? [this.waiting.length, this.shown, checksumOf(this.waiting)] : undefined;
  }

  restore([length, shown, checksum]: Held): void {
    const beginnings = this.secrets.inBytes.forms.map((form) => form.slice(0, length));
    this.waiting = beginnings.find((text) => text.length === length && checksumOf(text) === checksum) ?? "";
    this.shown = this.waiting ? shown : 0;
  }

  push(bytes: Uint8Array): Uint8Array {
    return this.secrets.isEmpty ? bytes : this.take(this.waiting + toByteString(bytes), false);
  }

  flush(): Uint8Array {
    return this.take(this.waiting, true);
  }

  private take(text: string, isLast: boolean): Uint8Array {
    const matcher = this.secrets.inBytes;
    const plain = (from: number, to: number): string => text.slice(Math.max(from, this.shown), to);
    let wait = isLast ? text.length : matcher.openEnd(text, 0);
    let masked = "";
    let at = 0;
    for (const [start, end] of matcher.stretches(text)) {
      if (start >= wait) break;
      masked += plain(at, start) + (this.style.sameLength ? "*".repeat(end - start) : MASK);
      at = end;
      if (wait < at) wait = matcher.openEnd(text, at);
    }
    const showsAll = this.style.eager && text.length - wait < MIN_LENGTH;
    masked += plain(at, showsAll ? text.length : wait);
    this.waiting = text.slice(wait);
    this.shown = showsAll ? this.waiting.length : Math.max(0, this.shown - wait);
    return fromByteString(masked);
  }
}
