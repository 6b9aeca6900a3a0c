/** `URL`, `URLSearchParams` and the module `url`. The host parses. */
import { ask, type Callback, coded, define, INSPECT, refuse, wrongType } from "./host.ts";
import { path } from "./path.ts";

type Pair = [string, string];
type Parts = Record<string, string>;
type Inspect = (value: unknown, options: object) => string;

const PARTS = "href origin protocol username password host hostname port pathname search searchParams hash".split(" ");
/** The URL that each `searchParams` belongs to. */
const owners = new WeakMap<URLSearchParams, URL>();

export class URLSearchParams {
  #own: Pair[];

  constructor(init: unknown = "") {
    if (typeof init !== "object" || init === null) this.#own = ask("parseQuery", [String(init)]);
    else {
      const pairs = Symbol.iterator in init ? [...(init as Iterable<Pair>)] : Object.entries(init);
      this.#own = pairs.map(([name, value]) => [String(name), String(value)]);
    }
  }

  get #pairs(): Pair[] {
    const owner = owners.get(this);
    return owner ? ask("parseQuery", [owner.search]) : this.#own;
  }

  set #pairs(pairs: Pair[]) {
    const owner = owners.get(this);
    if (owner) owner.search = ask("formatQuery", [pairs]);
    else this.#own = pairs;
  }

  get size(): number {
    return this.#pairs.length;
  }

  append(name: unknown, value: unknown): void {
    this.#pairs = [...this.#pairs, [String(name), String(value)]];
  }

  delete(name: unknown, value?: unknown): void {
    this.#pairs = this.#pairs.filter(
      (pair) => pair[0] !== String(name) || (value !== undefined && pair[1] !== String(value)),
    );
  }

  get(name: unknown): string | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: unknown): string[] {
    return this.#pairs.flatMap(([key, value]) => (key === String(name) ? [value] : []));
  }

  has(name: unknown, value?: unknown): boolean {
    return this.getAll(name).some((found) => value === undefined || found === String(value));
  }

  set(name: unknown, value: unknown): void {
    const at = this.#pairs.findIndex(([key]) => key === String(name));
    const others = this.#pairs.filter(([key]) => key !== String(name));
    this.#pairs = others.toSpliced(at < 0 ? others.length : at, 0, [String(name), String(value)]);
  }

  sort(): void {
    this.#pairs = this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0));
  }

  forEach(callback: Callback, self?: unknown): void {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  entries(): IterableIterator<Pair> {
    return this.#pairs.map((pair): Pair => [...pair]).values();
  }

  keys(): IterableIterator<string> {
    return this.#pairs.map(([name]) => name).values();
  }

  values(): IterableIterator<string> {
    return this.#pairs.map(([, value]) => value).values();
  }

  [Symbol.iterator](): IterableIterator<Pair> {
    return this.entries();
  }

  toString(): string {
    return ask("formatQuery", [this.#pairs]);
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    const shown = this.#pairs.map((pair) => pair.map((text) => inspect(text, options)).join(" => "));
    if (shown.join(", ").length > 80) return `URLSearchParams {\n  ${shown.join(",\n  ")} }`;
    return shown.length > 0 ? `URLSearchParams { ${shown.join(", ")} }` : "URLSearchParams {}";
  }
}

const parse = (text: unknown, base?: unknown, change?: Parts): Parts | undefined =>
  ask("url", [String(text), base === undefined ? null : String(base), change]);

function parseOrThrow(text: unknown, base?: unknown): Parts {
  const parts = parse(text, base);
  if (parts) return parts;
  throw Object.assign(coded(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input: String(text) });
}

export class URL {
  declare href: string;
  declare protocol: string;
  declare host: string;
  declare pathname: string;
  declare search: string;
  #parts: Parts;
  readonly #query = new URLSearchParams([]);

  constructor(text: unknown, base?: unknown) {
    this.#parts = parseOrThrow(text, base);
    owners.set(this.#query, this);
  }

  static {
    for (const part of PARTS) {
      Object.defineProperty(URL.prototype, part, {
        enumerable: true,
        get(this: URL) {
          return part === "searchParams" ? this.#query : this.#parts[part];
        },
        set(this: URL, value: unknown) {
          if (part === "origin" || part === "searchParams") return;
          this.#parts =
            part === "href" ? parseOrThrow(value) : (parse(this.href, undefined, { [part]: String(value) }) ?? {});
        },
      });
    }
    define(URL.prototype, { [Symbol.toStringTag]: "URL" });
  }

  static canParse(text: unknown, base?: unknown): boolean {
    return parse(text, base) !== undefined;
  }

  static parse(text: unknown, base?: unknown): URL | null {
    return URL.canParse(text, base) ? new URL(text, base) : null;
  }

  static createObjectURL(): never {
    return refuse("URL.createObjectURL");
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }

  [INSPECT](_depth: number, options: object, inspect: Inspect): string {
    return `URL ${inspect(Object.fromEntries(PARTS.map((part) => [part, Reflect.get(this, part)])), options)}`;
  }
}

export function fileURLToPath(given: unknown): string {
  const url = typeof given === "string" ? new URL(given) : given;
  if (!(url instanceof URL)) throw wrongType("path", "of type string or an instance of URL", given);
  if (url.protocol !== "file:") throw coded(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  if (url.host)
    throw coded(TypeError, "ERR_INVALID_FILE_URL_HOST", 'File URL host must be "localhost" or empty on linux');
  return decodeURIComponent(url.pathname);
}

export function pathToFileURL(file: string): URL {
  const absolute = path.resolve(file).replace(/[^/]$/, file.endsWith("/") ? "$&/" : "$&");
  return new URL(`file://${absolute.replace(/[%\\\n\r\t?# ]/g, encodeURIComponent)}`);
}

// The formatter of values looks for these when it loads.
define(globalThis, { URL, URLSearchParams });
